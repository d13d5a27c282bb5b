import pytest
from numpy.testing import assert_array_equal

from cartpole_mpc import InputError, Target, load_task
from cartpole_mpc.control.settings import Settings

WEIGHT = "joints.slider.position_weight"


@pytest.fixture
def initial():
    return Settings.initial(load_task("cartpole", {"joints.slider.target_position": 0.2}))


def test_the_first_target_is_the_tasks_at_rest(initial):
    assert_array_equal(initial.target.states, [[0.2, 0, 0, 0]])
    assert initial.revision == 0
    assert not initial.changes


def test_changes_add_up_and_leave_earlier_settings_alone(initial):
    weight = initial.task.values[WEIGHT]
    assert initial.rig.command_limits.upper == [5]
    tuned = initial.tuned({WEIGHT: 30}).tuned({"joints.slider.max_effort": 2})
    assert tuned.revision == 2
    assert tuned.changes == {WEIGHT: 30, "joints.slider.max_effort": 2}
    assert tuned.task.values[WEIGHT] == 30
    assert_array_equal(tuned.rig.command_limits, [[-2], [2]])
    assert initial.task.values[WEIGHT] == weight
    assert_array_equal(initial.rig.command_limits, [[-5], [5]])
    assert not initial.changes


def test_waypoints_last_until_a_target_position_is_tuned(initial):
    waypoints = Target([0, 1], [[0, 0, 0, 0], [0.5, 0.1, 0.3, 0]])
    aimed = initial.aimed(waypoints)
    assert aimed.revision == 1
    assert_array_equal(aimed.tuned({WEIGHT: 30}).target.states, waypoints.states)
    moved = aimed.tuned({"joints.slider.target_position": -0.4})
    assert_array_equal(moved.target.states, [[-0.4, 0.1, 0, 0]])


def test_an_earlier_target_position_does_not_come_back(initial):
    settings = initial.tuned({"joints.slider.target_position": -0.4})
    settings = settings.aimed(Target.set_point([0.6, 0, 0, 0])).tuned({WEIGHT: 30})
    assert_array_equal(settings.target.states, [[0.6, 0, 0, 0]])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda s: s.aimed([0, 0, 0, 0]), "takes a Target"),
        (lambda s: s.aimed(Target.set_point([0, 0])), "states must have shape"),
        (lambda s: s.aimed(Target([0], [[0] * 4], [[0, 0]])), "inputs must have shape"),
        (lambda s: s.tuned({"mpc.steps": 5}), "cannot change"),
        (lambda s: s.tuned({WEIGHT: -1}), "position_weight must be from"),
    ],
)
def test_a_bad_change_is_named(initial, mistake, message):
    with pytest.raises(InputError, match=message):
        mistake(initial)


def test_waypoints_on_a_wrapping_joint_go_the_short_way(initial):
    waypoints = Target(range(4), [[0, angle, 0, 0] for angle in (2.6, 3.0, -2.9, -2.5)])
    angles = initial.aimed(waypoints).target.states[:, 1]
    assert angles[-1] - angles[0] == pytest.approx(1.183, abs=1e-3)


def test_the_equilibrium_follows_the_target_however_that_was_set(initial):
    down = initial.tuned({"mpc.equilibrium": "down"})
    assert (initial.equilibrium, down.equilibrium) == ("up", "down")
    assert down.target.states[-1, 0] == 0.2
    assert down.aimed(Target.set_point([0, 1, 0, 0])).equilibrium == ""
