"""What the releases stored still opens, whole.

Each data/release_N/stored.yaml records what that release read from its samples. Never change one
to make a test pass.
"""

import re
import shutil

import pytest
import yaml
from helpers import ROOT, cli_json

from cartpole_mpc import Status, load_task
from cartpole_mpc.protocol.wire import checksum

DATA = ROOT / "test/data"
RECORDS = [yaml.safe_load(path.read_text()) for path in sorted(DATA.glob("release_*/stored.yaml"))]
TASK_FILES = {path: each for record in RECORDS for path, each in record["task_files"].items()}
RECORDINGS = {path: each for record in RECORDS for path, each in record["recordings"].items()}


def assert_holds(values, expected):
    for key, value in expected.items():
        found = list(values[key]) if isinstance(values[key], tuple) else values[key]
        assert found == pytest.approx(value), key


def missing(expected, text):
    return [item for item in expected if item not in text]


@pytest.mark.parametrize("path", TASK_FILES)
def test_a_stored_task_file_gives_the_same_values(path):
    task, expected = load_task(DATA / path), TASK_FILES[path]
    assert_holds(task.values, expected["values"])
    assert list(task.actuated) == expected["actuated"]
    acceleration = task.model.forward_dynamics(*RECORDS[0]["q_v_tau"])
    assert acceleration == pytest.approx(expected["acceleration"])


@pytest.mark.parametrize("path", RECORDINGS)
def test_a_stored_recording_opens_whole(path, tmp_path):
    pytest.importorskip("rosbags")
    folder, expected = shutil.copytree(DATA / path, tmp_path / "run"), RECORDINGS[path]
    assert_holds(cli_json("report", folder), expected["figures"])

    page = (folder / "report.html").read_text()
    assert missing(expected.get("marks", []), page) == []  # which its script draws
    text = re.sub(r"(?s)<style.*?</style>|<script.*?</script>|<[^>]*>", " ", page)
    assert re.search(r"\bplans?\b", text, re.IGNORECASE)
    assert missing(expected["mentions"], text) == []
    numbers = [float(number) for number in re.findall(r"\d+\.?\d*", text)]
    for milliseconds in expected["solve_times"].values():  # known only from the policies
        assert pytest.approx(milliseconds, rel=0.01, abs=0.006) in numbers


def test_the_robots_checksums_and_the_status_codes_are_those_in_recordings():
    sums = {
        "cartpole": 887880934,
        "dc_cart": 1749103580,
        "furuta": 828509930,
        "pendulum": 2564495449,
    }
    assert {name: checksum(load_task(name)) for name in sums} == sums
    codes = "CONVERGED IMPROVING LIMITS_VIOLATED TARGET_UNREACHABLE BAD_STATE DIVERGED"
    assert " ".join(status.name for status in Status).startswith(codes)
