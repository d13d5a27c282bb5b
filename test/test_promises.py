"""What each release offered keeps working, and what it stored still opens.

Only public names are used here, and additions are allowed.
"""

import ast
import csv
import inspect
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from operator import attrgetter

import numpy as np
import pytest
from helpers import ROOT, cli
from releases import DATA, MANIFEST, STORED, missing

import cartpole_mpc
from cartpole_mpc import InputError, load_task

KEYS = MANIFEST["task_keys"]
TESTED_APART = ["terms.<name>", "mpc.equilibrium"]
LIVE_KEYS = [key for key in KEYS if KEYS[key]["live"] and key not in TESTED_APART]


def plain(value):
    """As YAML gives it back."""
    return list(value) if isinstance(value, tuple) else value


def assert_holds(values, expected):
    for key, value in expected.items():
        assert plain(values[key]) == pytest.approx(value), key


def assert_has_the_json_keys(figures, command):
    for key, kinds in MANIFEST["commands"][command]["json"].items():
        assert type(figures[key]).__name__ in kinds.split(" or "), key


# The Python API


def symbols_of(task):
    given = []
    cartpole_mpc.Mpc(task, lambda s: given.append(s) or [])
    return given[0]


@pytest.fixture(scope="module")
def objects():
    """One of each class, since some members exist only on an instance."""
    task = load_task("cartpole")
    mpc = cartpole_mpc.Mpc(task)
    system = task.model.system(task.actuated)
    linear = system.linearize(np.zeros(4), [0])
    controller = cartpole_mpc.Controller(task)
    return {
        "Controller": controller,
        "Controller.setpoint": controller.setpoint,
        "LinearSystem": linear,
        "LinearSystem.lqr()": linear.lqr(np.eye(4), [[1]]),
        "Model": task.model,
        "Mpc": mpc,
        "Policy": mpc.solve(0.0, task.initial_state),
        "Task": task,
        "simulate()": cartpole_mpc.simulate(task, 0.01),
        "terms(s)": symbols_of(task),
    }


def test_the_names_are_exported():
    assert missing(MANIFEST["names"], cartpole_mpc.__all__) == []
    assert missing(MANIFEST["names"], dir(cartpole_mpc)) == []
    assert issubclass(InputError, ValueError)


@pytest.mark.parametrize("name", MANIFEST["attributes"])
def test_an_object_keeps_its_attributes(name, objects):
    for attribute in MANIFEST["attributes"][name]:
        assert not callable(getattr(objects[name], attribute)), attribute


def parameters(name):
    found = inspect.signature(attrgetter(name)(cartpole_mpc)).parameters
    return [parameter for parameter in found.values() if parameter.name != "self"]


@pytest.mark.parametrize("name", MANIFEST["signatures"])
def test_a_call_keeps_its_arguments_their_order_and_their_defaults(name):
    promised, offered = MANIFEST["signatures"][name], parameters(name)
    kept, added = offered[: len(promised)], offered[len(promised) :]
    for text, parameter in zip(promised, kept, strict=True):
        argument, _, default = text.partition("=")
        assert parameter.name == argument
        assert parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        assert not default or parameter.default == ast.literal_eval(default)
    for parameter in added:
        variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        assert variadic or parameter.default is not parameter.empty


@pytest.mark.parametrize("name", MANIFEST["enums"])
def test_an_enum_keeps_its_names_values_and_order(name):
    promised, members = MANIFEST["enums"][name], list(getattr(cartpole_mpc, name))
    offered = [(member.name, member) for member in members]  # a member equals its text
    assert offered[: len(promised)] == list(promised.items())


def test_what_is_learnt_keeps_its_names():
    controller = cartpole_mpc.Controller(load_task("cartpole", {"mrt.adapt": True}))
    assert missing(MANIFEST["learnt"], controller.learnt) == []


# Tasks


def on_the_cartpole(key):
    return key.replace("<joint>", KEYS[key].get("joint", "slider"))


def task_for(key):
    return KEYS[key].get("task", "cartpole")


def accepted_values(key):
    promised = KEYS[key]
    return promised.get("range") or promised.get("choices") or promised["examples"]


@pytest.mark.parametrize("key", [key for key in KEYS if "<name>" not in key])
def test_a_key_keeps_its_type_and_its_range(key):
    name, needs = on_the_cartpole(key), KEYS[key].get("needs", {})
    for value in accepted_values(key):
        taken = plain(load_task(task_for(key), needs | {name: value}).values[name])
        assert taken == value
        assert type(taken).__name__ == KEYS[key]["type"]


def test_a_xacro_argument_is_a_key(tmp_path):
    head = '<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="rig">'
    head += '<xacro:arg name="top" default="tip"/>'
    text = (DATA / "release_1/up/robot.urdf").read_text().replace('"tip"', '"$(arg top)"')
    (tmp_path / "rig.xacro").write_text(re.sub("<robot[^>]*>", head, text))
    keys = {"model.arguments.top": "peak", "joints.slider.max_effort": 5}
    assert "peak" in load_task(tmp_path / "rig.xacro", keys).model.link_names


def test_a_parameter_of_a_term_is_a_live_key(monkeypatch):
    def terms(s):
        return [
            cartpole_mpc.Limit(s.position(link="tip")[0], upper=s.parameter(name="a", default=1))
        ]

    monkeypatch.setenv("CC", "false")  # nothing is solved, so spare the compiling
    mpc = cartpole_mpc.Mpc("cartpole", terms)
    for value in accepted_values("terms.<name>"):
        mpc.tune({"terms.a": value})
        assert mpc.task.values["terms.a"] == value


def test_the_keys_keep_their_stated_defaults():
    task = load_task(ROOT / "urdf/cartpole.urdf", {"joints.slider.max_effort": 5})
    stated = [key for key in KEYS if "default" in KEYS[key]]
    assert_holds(task.values, {on_the_cartpole(key): KEYS[key]["default"] for key in stated})


def test_the_keys_are_attributes_of_their_sections():
    task = load_task("cartpole")
    sections = {"mpc": task.mpc, "mrt": task.mrt, "plant": task.plant}
    sections["joints.slider"] = task.joints["slider"]
    for key in KEYS:
        name = key.replace("<joint>", "slider")
        section, _, leaf = name.rpartition(".")
        if section in sections and task_for(key) == "cartpole":
            assert getattr(sections[section], leaf) == task.values[name]


@pytest.mark.parametrize("key", LIVE_KEYS)
def test_a_live_key_can_be_tuned(key):
    needs = KEYS[key].get("needs", {})
    mpc, name = cartpole_mpc.Mpc(load_task(task_for(key), needs)), on_the_cartpole(key)
    value = -0.75 if ".min_" in name else 0.75
    mpc.tune({name: value})
    assert mpc.task.values[name] == value


def test_the_equilibrium_can_be_tuned():
    mpc = cartpole_mpc.Mpc("cartpole")
    mpc.tune({"mpc.equilibrium": "down"})
    assert np.cos(mpc.target.state_at(0)[1]) == pytest.approx(-1)


@pytest.mark.parametrize("name", MANIFEST["bundled_tasks"])
def test_a_bundled_task_keeps_its_name_and_its_joints(name):
    task, promised = load_task(name), MANIFEST["bundled_tasks"][name]
    assert list(task.model.joint_names) == promised["joints"]
    assert list(task.actuated) == promised["actuated"]
    assert load_task(promised["urdf"], {f"joints.{task.actuated[0]}.max_effort": 1}).actuated


# Commands


LINES = {
    "inspect": "inspect --write-task task.yaml --write-mjcf model.xml --json",
    "solve": "solve cartpole --json",
    "run": "run --set plant.seed=1 --plant dummy --duration 0.1 --out run --json",
    "sweep": "sweep --vary plant.delay,mrt.delay=0.01 --seeds 1 --duration 0.1 --out sweep --json",
    "identify": "identify release_2/adapt/task.yaml release_2/adapt/adapt.mcap --out fit --json",
    "compare": "report release_2/stopped run_v1 --json",
    "version": "--version",
    **{f"help of {command}": f"{command} --help" for command in MANIFEST["commands"]},
    **{path: f"report {path} --json" for path in STORED["recordings"]},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Where the commands run, with a copy of what was stored."""
    return shutil.copytree(DATA, tmp_path_factory.mktemp("promises") / "data")


@pytest.fixture(scope="module")
def printed(folder):
    """Gives a command's output, once it has ended with the right status. Two run at a time."""
    pool = ThreadPoolExecutor(2)

    def start(command, status=0):
        return pool.submit(cli, *command.split(), status=status, cwd=folder)

    started = {name: start(line) for name, line in LINES.items()}
    started |= {name: start(**case) for name, case in MANIFEST["exit_statuses"].items()}
    yield lambda name: started[name].result().stdout
    pool.shutdown(cancel_futures=True)


def test_the_executables_are_installed():
    offered = distribution("cartpole_mpc").entry_points.select(group="console_scripts")
    assert missing(MANIFEST["executables"], offered.names) == []


def test_the_version_is_printed(printed):
    assert re.search(r"\d+\.\d+", printed("version"))


@pytest.mark.parametrize("command", MANIFEST["commands"])
def test_a_command_keeps_its_flags(command, printed):
    offered = re.findall(r"--[\w-]+", printed(f"help of {command}"))
    assert missing(MANIFEST["commands"][command]["flags"], offered) == []


def test_inspect_keeps_its_json_and_its_files(printed, folder):
    assert_has_the_json_keys(json.loads(printed("inspect")), "inspect")
    assert load_task(folder / "task.yaml").values == load_task("cartpole").values
    assert "<mujoco" in (folder / "model.xml").read_text()


def test_solve_keeps_its_json(printed):
    assert_has_the_json_keys(json.loads(printed("solve")), "solve")


def test_run_keeps_its_json_and_its_files(printed, folder):
    pytest.importorskip("rosbags")
    assert_has_the_json_keys(json.loads(printed("run")), "run")
    for pattern in MANIFEST["recording_files"]:
        assert any((folder / "run").glob(pattern)), pattern
    columns = next(csv.reader((folder / "run/run.csv").read_text().splitlines()))
    assert missing(MANIFEST["run_columns"], columns) == []


def test_identify_keeps_its_json_and_its_files(printed, folder):
    pytest.importorskip("rosbags")
    figures = json.loads(printed("identify"))
    assert_has_the_json_keys(figures, "identify")
    assert missing(MANIFEST["learnt"], figures["values"]) == []
    assert missing(MANIFEST["identified_value"], figures["values"]["cart.mass"]) == []
    assert load_task(folder / "fit/task.yaml").actuated == ["slider"]
    assert (folder / "fit/report.html").is_file()


def test_a_comparison_keeps_its_json_and_its_file(printed, folder):
    pytest.importorskip("rosbags")
    assert_holds(json.loads(printed("compare"))["other"], STORED["recordings"]["run_v1"]["figures"])
    assert (folder / "release_2/stopped/comparison.html").is_file()


def test_sweep_keeps_its_json_and_its_files(printed, folder):
    assert_has_the_json_keys(json.loads(printed("sweep")), "sweep")
    (row,) = csv.DictReader((folder / "sweep/sweep.csv").read_text().splitlines())
    assert missing(MANIFEST["sweep_columns"], row) == []
    assert (folder / "sweep/sweep.png").is_file()


@pytest.mark.parametrize("outcome", MANIFEST["exit_statuses"])
def test_an_outcome_keeps_its_exit_status(outcome, printed):
    printed(outcome)  # raises on any other status


def launch_defaults():
    """From a table of name: (default, help), or from plain calls of DeclareLaunchArgument."""
    found = {}
    for node in ast.walk(ast.parse((ROOT / "launch/cartpole.launch.py").read_text())):
        match node:
            case ast.Dict(keys=names, values=entries):
                for name, entry in zip(names, entries, strict=True):
                    if isinstance(name, ast.Constant) and isinstance(entry, ast.Tuple):
                        found[name.value] = ast.literal_eval(entry.elts[0])
            case ast.Call(func=ast.Name(id="DeclareLaunchArgument"), args=[ast.Constant(name)]):
                keywords = {keyword.arg: keyword.value for keyword in node.keywords}
                found[name] = ast.literal_eval(keywords["default_value"])
    return found


def test_the_launch_file_keeps_its_arguments_and_their_defaults():
    assert_holds(launch_defaults(), MANIFEST["launch_arguments"])


# What was stored


@pytest.mark.parametrize("path", STORED["task_files"])
def test_a_stored_task_file_gives_the_same_values(path):
    task, expected = load_task(DATA / path), STORED["task_files"][path]
    assert_holds(task.values, expected["values"])
    assert list(task.actuated) == expected["actuated"]
    acceleration = task.model.forward_dynamics(*STORED["q_v_tau"])
    assert acceleration == pytest.approx(expected["acceleration"])


@pytest.mark.parametrize("path", STORED["recordings"])
def test_a_stored_recording_opens_whole(path, printed, folder):
    pytest.importorskip("rosbags")
    figures, expected = json.loads(printed(path)), STORED["recordings"][path]
    assert_has_the_json_keys(figures, "report")
    assert_holds(figures, expected["figures"])

    page = (folder / path / "report.html").read_text()
    assert missing(expected.get("marks", []), page) == []  # which its script draws
    text = re.sub(r"(?s)<style.*?</style>|<script.*?</script>|<[^>]*>", " ", page)
    assert re.search(r"\bplans?\b", text, re.IGNORECASE)
    assert missing(expected["mentions"], text) == []
    numbers = [float(number) for number in re.findall(r"\d+\.?\d*", text)]
    for milliseconds in expected["solve_times"].values():  # known only from the policies
        assert pytest.approx(milliseconds, rel=0.01, abs=0.006) in numbers
