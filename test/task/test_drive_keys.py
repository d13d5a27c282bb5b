import pytest
from helpers import CARTPOLE, block, under, write
from numpy.testing import assert_allclose

from cartpole_mpc import InputError, load_task
from cartpole_mpc.task.file import task_file_text


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"max_effort": 5, "max_acceleration": 5}, "has max_effort and max_acceleration"),
        ({"max_voltage": 12}, "needs the motor's torque_constant and resistance"),
        ({"max_voltage": 12, "resistance": 1}, "needs the motor's torque_constant"),
        ({"max_acceleration": 5, "min_effort": -1}, "min_effort needs a max_effort"),
        ({"max_effort": 5, "gain": 0}, "gain cannot be 0"),
        ({"max_effort": 5, "dead_band": 5}, "dead_band must be below max_effort"),
        ({"max_effort": 5, "lag": -1}, "lag must be from 0"),
        ({"max_effort": 5, "max_slew": 0}, "max_slew must be from"),
        ({"max_effort": 5, "friction": 2, "static_friction": 1}, "cannot be below friction"),
        ({"max_effort": 5, "command_interface": "velocity"}, "command_interface must be"),
        ({"max_acceleration": 5, "command_interface": "effort"}, "command_interface must be"),
    ],
)
def test_a_drive_that_makes_no_sense_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        load_task(CARTPOLE, under("joints.slider", **keys))


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("joints.slider.resistance", "that joint is commanded by effort"),
        ("plant.joints.slider.gear_ratio", "that joint is commanded by effort"),
        ("joints.hinge.lag", "that joint is not driven"),
    ],
)
def test_a_key_of_another_kind_of_drive_gets_a_note(key, cause):
    assert f"{key} does nothing, as {cause}" in load_task("cartpole", {key: 2}).notes


@pytest.mark.parametrize("interface", ["velocity", "position"])
def test_a_joint_that_takes_motion_commands_is_not_taken_for_an_effort_drive(interface, tmp_path):
    urdf = block(tmp_path, interface)
    with pytest.raises(InputError, match=f"slider.max_acceleration.*takes {interface} commands"):
        load_task(urdf)
    (note,) = load_task(urdf, {"joints.slider.max_effort": 5}).notes
    assert f"takes {interface} commands" in note
    stepper = load_task(urdf, {"joints.slider.max_acceleration": 5})
    assert stepper.joints["slider"].command_interface == interface
    assert not stepper.notes


def test_a_joint_that_takes_effort_commands_is_an_effort_drive(tmp_path):
    assert load_task(block(tmp_path, "effort")).joints["slider"].max_effort == 20


def test_the_model_has_the_joints_values_and_not_the_plants(tmp_path):
    keys = under("joints.slider", max_effort=5, armature=1, damping=3, friction=0.5, stiffness=7)
    keys |= under("plant.joints.slider", armature=9, damping=9, friction=9, stiffness=9)
    model = load_task(block(tmp_path), keys).model
    assert_allclose(model.mass_matrix([0]), [[3]])
    assert_allclose(model.inverse_dynamics([0.1], [2], [4]), [3 * 4 + 3 * 2 + 0.5 + 7 * 0.1])


@pytest.mark.parametrize("name", ["dc_cart", "stepper_cart", "desktop_rotary", "reaction_wheel"])
def test_a_saved_drive_loads_the_same_and_with_no_notes(name, tmp_path):
    task = load_task(name)
    again = load_task(write(tmp_path / "task.yaml", task_file_text(task.stated())))
    assert again.values == task.values
    assert not again.notes
