"""Runs the manual's examples. `python test/test_docs.py` rewrites the task reference."""

import re
import shlex
import signal
import subprocess
import sys

import pytest
from helpers import ROOT, cli, executable

from cartpole_mpc.cli.arguments import parse
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.schema import KEYS, SECTIONS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE, MARK = ROOT / "docs/task.md", "## Keys\n"


def entry(name, key):
    default = key.default
    if default is None:
        default = "its own" if name.startswith("terms.") else "derived"
    elif default in ("", (), UNLIMITED) or (key.kind is float and default < key.low):
        default = "none"
    else:
        default = f"`{str(list(default) if isinstance(default, tuple) else default).lower()}`"
    choices = f" One of {', '.join(f'`{each}`' for each in key.choices)}." * bool(key.choices)
    return f"- `{name}` ({default}): {key.text}{choices}{' **Live.**' * key.live}"


def reference():
    """A list for each section, and one paragraph for the simulator's copies of a joint's keys."""
    copies = [k for k in KEYS if k.startswith("plant.joints.") and k.removeprefix("plant.") in KEYS]
    lines = [MARK, "Each has its default in brackets.\n"]
    listed = [name for name in KEYS if name not in copies]
    for prefix in ("", *SECTIONS):
        lines += [f"### `{prefix}`\n"] * bool(prefix)
        for name in listed:
            head = name.rpartition(".")[0]
            if prefix == (head if head in SECTIONS else ""):
                lines.append(entry(name, KEYS[name]))
        if prefix == "plant.joints.<joint>":
            leaves = ", ".join(f"`{name.rpartition('.')[2]}`" for name in copies)
            lines.append(f"\nHere the simulator also takes its own value of a joint's {leaves}.")
        lines.append("")
    return "\n".join(lines)


def rehearse(up, send):
    """Two terminals. A run that shakes ends by itself, and another by Ctrl-C."""
    pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")
    command = [executable("cartpole-mpc"), *up]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("disabled" in line for line in process.stderr)
            cli(*send)
            if "--excite" not in up:
                process.send_signal(signal.SIGINT)
            _, said = process.communicate(timeout=120)
            assert process.returncode == 0, said
        finally:
            process.terminate()


def test_the_manual_is_short():
    assert sum(len(page.read_text().split()) for page in PAGES) < 21_000


def test_the_task_reference_is_the_schema():
    assert REFERENCE.read_text().endswith(reference())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert page.read_text().startswith("# ")
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    """A block whose first line is a comment that names a file is saved as that file."""
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(), {}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language in ("xml", "yaml"):
            (tmp_path / re.match(r"(?:<!--|#) (\S+)", block)[1]).write_text(block)
        elif language == "python":
            exec(block, names)
        for line in re.findall(r"^cartpole-mpc (.*)", block.replace("\\\n", ""), re.MULTILINE):
            arguments = shlex.split(line, comments=True)
            parse(arguments)
            if "--rehearse" in arguments:
                rehearse(arguments, shlex.split(block.splitlines()[1], comments=True)[1:])
            elif arguments[0] not in ("up", "send"):  # they need each other, or hardware
                cli(*arguments, status=int("fails" in line))


@pytest.mark.parametrize(
    ("example", "package", "least"),
    [("gymnasium_pendulum", "gymnasium", -170), ("dm_control_cartpole", "dm_control", 875)],
)
def test_the_outside_environments_are_driven(example, package, least):
    pytest.importorskip(package)
    command = [sys.executable, ROOT / f"examples/{example}.py", "3"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert float(printed.split()[-1]) > least


if __name__ == "__main__":
    REFERENCE.write_text(REFERENCE.read_text().partition(MARK)[0] + reference())
