"""Robot files that load, but are not what their authors meant."""

from pathlib import Path

import pytest
from helpers import simulate, write

from cartpole_mpc import InputError, load_task
from cartpole_mpc.paths import bundled_tasks

ROBOTS = Path(__file__).parents[1] / "data/robots"


def test_a_rig_with_nothing_to_balance_is_a_success_only_if_it_has_somewhere_to_go():
    verdict, _ = simulate(ROBOTS / "beam_only.urdf", {}, 1)
    assert verdict.failed and not verdict.settled
    assert "nothing to balance" in verdict.findings()[0]
    for target in (0.02, 0.2):
        keys = {"joints.tilt.target_position": target}
        assert simulate(ROBOTS / "beam_only.urdf", keys, 2)[0].settled


def test_two_hinges_in_line_are_named():
    notes = load_task(ROBOTS / "two_hinges.urdf", {"joints.turn.max_effort": 0.1}).notes
    assert any("'bearing' and 'clamp'" in note and "fixed" in note for note in notes)
    assert not any(
        "same line" in note for name in bundled_tasks() for note in load_task(name).notes
    )


def test_a_missing_xacro_argument_is_asked_for():
    path = ROBOTS / "needs_arg.urdf.xacro"
    with pytest.raises(InputError, match=r"--set model\.arguments\.drive_mode=VALUE"):
        load_task(path)
    assert load_task(path, {"model.arguments.drive_mode": "a", "joints.pivot.max_effort": 1}).joints


def test_all_missing_xacro_arguments_are_asked_for_at_once(tmp_path):
    text = (ROBOTS / "needs_arg.urdf.xacro").read_text()
    more = '<xacro:arg name="a" default="1"/><gazebo>$(arg a) $(arg b) $(arg c)</gazebo></robot>'
    path = write(tmp_path / "robot.xacro", text.replace("</robot>", more))
    with pytest.raises(InputError, match=r": --set \S+\.drive_mode=VALUE --set \S+\.c=VALUE$"):
        load_task(path, {"model.arguments.b": "1"})
