import math

import pytest
from helpers import CARTPOLE, edited, write

from cartpole_mpc import InputError, load_task
from cartpole_mpc.paths import bundled_tasks
from cartpole_mpc.task.file import task_file_text

HEAD = f"/**:\n  ros__parameters:\n    model.urdf: {CARTPOLE}\n"


@pytest.mark.parametrize("text", ["10", "10.0", "1e1", "'10'", "+1.0E+1"])
def test_a_number_is_the_same_however_it_is_typed(text, tmp_path):
    path = write(
        tmp_path / "t.yaml",
        f"{HEAD}    joints: {{slider: {{max_effort: {text}}}}}\n    mpc.steps: {text}\n",
    )
    task = load_task(path)
    assert (task.joints["slider"].max_effort, task.joints["slider"].min_effort) == (10, -10)
    assert repr(task.mpc.steps) == "10"


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("mpc.horizn", 1, "Did you mean 'mpc.horizon'"),
        ("model.gravty", 1, "Did you mean 'model.gravity'"),
        ("model.colour", 1, "The keys of model are urdf, gravity"),
        ("mpc.time_weight", 1, r"'mpc.time_weight'\. The keys of mpc are horizon, steps"),
        ("joints.slidr.max_effort", 1, "Did you mean 'slider'"),
        ("joints.slider.max_efort", 1, "Did you mean 'joints.slider.max_effort'"),
        ("joints.slider.max_effort", -1, "max_effort must be from"),
        ("joints.slider.max_effort", math.inf, "finite"),
        ("joints.slider.max_effort", True, "finite"),
        ("joints.slider.max_effort", "2,5", "such as 2.5"),
        ("joints.slider.min_position", 2, "below max_position"),
        ("joints.hinge.min_effort", -1, "needs a max_effort"),
        ("mpc.steps", 10**9, "mpc.steps must be from 2 to 5000"),
        ("mpc.steps", 10.5, "whole number"),
        ("plant.backend", "mujocco", "Did you mean 'mujoco'"),
        ("plant.lockstep", "maybe", "true or false"),
        ("plant.push_link", "tipp", "Did you mean 'tip'"),
        ("plant.push_force", [1, 2], "three numbers"),
        ("mrt.controller", "my controller", "mrt.controller"),
        ("version", 2, "version"),
    ],
)
def test_a_bad_key_or_value_is_named(key, value, message):
    with pytest.raises(InputError, match=message):
        load_task("cartpole", {key: value})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a task file"),
        ("mpc: {steps: 5}", "must be under"),
        (HEAD + "\tmpc: 1", "not valid YAML"),
        (HEAD + "    mpc.steps: 5\n    mpc: {steps: 6}", "line 5: mpc.steps is given twice"),
        (HEAD + "    mpc: &a {b: *a}", "nested too deeply|limit"),
        ("/**: {ros__parameters: {mpc.steps: 5}}", "model.urdf is missing"),
    ],
)
def test_a_malformed_file_is_named(text, message, tmp_path):
    with pytest.raises(InputError, match=rf"t\.yaml.*({message})"):
        load_task(write(tmp_path / "t.yaml", text))


def test_a_missing_task():
    with pytest.raises(InputError, match="Did you mean 'cartpole'"):
        load_task("cartpol")
    with pytest.raises(InputError, match=r"gone\.yaml: No such file"):
        load_task("gone.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_finds_its_urdf(encoding, tmp_path):
    (folder := tmp_path / "mes tâches").mkdir()
    edited(folder)
    text = "# réglé\n/mpc_node:\n  ros__parameters:\n    use_sim_time: false\n"
    text += "    model: {urdf: rig.urdf}\n"
    (folder / "t.yaml").write_text(text, encoding, newline="\r\n")
    assert load_task(folder / "t.yaml").actuated == ["slider"]


@pytest.mark.parametrize("name", bundled_tasks())
def test_a_resolved_task_reads_back_the_same(name, tmp_path):
    task = load_task(name)
    assert (
        load_task(write(tmp_path / "t.yaml", task_file_text(task.stated()))).values == task.values
    )


def test_the_goal_is_the_top_wherever_zero_lies(tmp_path):
    path = edited(tmp_path, '<origin xyz="0 -0.09 0"/>', '<origin xyz="0 0 0" rpy="0 1 0"/>')
    hinge = load_task(path).joints["hinge"]
    assert (hinge.target_position, hinge.initial_position) == pytest.approx((-1, math.pi - 1))


def test_an_unclear_actuator_is_asked_for(tmp_path):
    path = edited(tmp_path, 'type="continuous">', 'type="continuous"><limit effort="1000"/>')
    with pytest.raises(
        InputError, match=r"(?s)--set joints.slider.max_effort=.*--set joints.hinge"
    ):
        load_task(path)
