import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cartpole_mpc import InputError, Mpc, Status, Target, load_task
from cartpole_mpc.protocol.wire import PolicyFormat


def test_the_mpc_takes_a_jump_of_a_whole_turn_in_its_stride():
    first, second = Mpc(load_task()), Mpc(load_task())
    for mpc in (first, second):
        mpc.solve(0, [0, 3, 0, 0])
    jumped = second.solve(0.01, [0, 3 - math.tau, 0, 0])
    assert_allclose(jumped.inputs, first.solve(0.01, [0, 3, 0, 0]).inputs, atol=1e-6)


@pytest.mark.parametrize(
    ("x", "status"),
    [
        ([0, math.nan, 0, 0], Status.BAD_STATE),
        ([0, 0, 0, 1e200], Status.DIVERGED),
        ([1.4, 0, 0, 0], Status.LIMITS_VIOLATED),
    ],
)
@pytest.mark.parametrize("warm", [False, True])
def test_a_bad_state_gives_a_safe_policy_and_the_next_update_recovers(x, status, warm):
    mpc = Mpc(load_task())
    if warm:
        mpc.solve(0, [0, 0.05, 0, 0])
    policy = mpc.solve(0.01, x)
    assert policy.status is status
    assert policy.times[0] == 0.01  # or the MRT could not tell which observation it answers
    assert np.isfinite(PolicyFormat(mpc.task).encode(policy)).all()
    assert abs(policy.inputs).max() <= 5
    if status is Status.LIMITS_VIOLATED:
        assert policy.violation == pytest.approx(0.4, abs=0.02)
    after = mpc.solve(0.02, [0, 0.05, 0, 0])
    assert after.status in (Status.CONVERGED, Status.IMPROVING)
    assert after.cost < 1


def test_a_target_in_the_margin_is_reported():
    policy = Mpc(load_task("cartpole", {"joints.slider.target_position": 0.99})).solve(0, [0] * 4)
    assert policy.message == "the target is out of reach by 0.02"


def test_a_tuned_weight_replaces_earlier_matrices():
    plain, other = Mpc("cartpole"), Mpc("cartpole")
    other.set_weights(Q=np.eye(4))
    for mpc in (plain, other):
        mpc.tune({"joints.slider.position_weight": 30})
    assert other.solve(0, [0.2, 0, 0, 0]).cost == plain.solve(0, [0.2, 0, 0, 0]).cost


@pytest.mark.parametrize("solved_before", [False, True])
def test_a_new_target_gets_first_guesses_of_its_own(solved_before):
    up_down = np.array([0, 0, math.pi, 0, 0, 0])
    near = up_down + np.array([0, 0.05, 0, 0, 0, 0])
    mpc = Mpc("double_cartpole")
    if solved_before:
        mpc.solve(0, np.zeros(6))
        mpc.reset()
    mpc.set_target(Target.set_point(up_down))
    policy = mpc.solve(0, near)
    assert policy.cost < 0.1
    assert abs(policy.states[:, 1:3] - up_down[1:3]).max() < 0.2  # it balances, and never swings


def test_a_system_is_not_taken_for_a_file():
    with pytest.raises(InputError, match=r"a task is a Task.*not a System"):
        Mpc(load_task().model.system())
