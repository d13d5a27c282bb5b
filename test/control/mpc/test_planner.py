"""Work is counted in operations, so these hold on a machine of any speed."""

import math
import pickle

import numpy as np
import pytest
from helpers import tilt
from numpy.testing import assert_allclose, assert_array_equal
from planner_parts import optimizer, read

from cartpole_mpc import Mpc, Target, load_task
from cartpole_mpc.control.goal import FALLEN
from cartpole_mpc.control.mpc.effort import UPDATE_WORK
from cartpole_mpc.control.mpc.optimizer import WORK_RATE
from cartpole_mpc.solver.vector import flatten


def budget(mpc):
    return UPDATE_WORK * optimizer(mpc).program.work.model


def has_recovered(mpc):
    """From a jump, by a search in which the old plan raced too."""
    return read(mpc, "search.size.polish") > 0


def closed_loop(mpc, x, start, end):
    """Yields the policy, the operations that it took, and the state after it."""
    system = mpc.task.model.system(mpc.task.actuated)
    for k in range(round(start * 100), round(end * 100)):
        policy = mpc.solve(k / 100, x)
        x = system.step(x, policy.inputs[0], 0.01)
        yield policy, policy.work, x


def test_a_search_is_spread_over_updates_and_finds_the_new_target():
    mpc = Mpc("double_cartpole")
    *_, (_, _, x) = closed_loop(mpc, np.zeros(6), 0, 0.1)
    mpc.set_target(Target.set_point([0, 0, np.pi, 0, 0, 0]))
    _, work, (*_, x) = zip(*closed_loop(mpc, x, 0.1, 8), strict=True)
    assert tilt(x[1]) < 0.05 and tilt(x[2] - np.pi) < 0.05
    assert sum(each > budget(mpc) / 2 for each in work) > 3
    assert max(work) < 2 * budget(mpc)


def test_a_jump_gets_a_plan_that_swings_up_in_that_same_update():
    mpc = Mpc("cartpole")
    list(closed_loop(mpc, np.zeros(4), 0, 0.1))
    states = mpc.solve(0.1, [0.0, 3.0, 0.0, 2.0]).states
    assert tilt(states[-1, 1]) < FALLEN
    assert abs(states[:, 0]).max() < 1
    assert read(mpc, "solver.work") < 1.4 * WORK_RATE / mpc.task.mpc.rate


@pytest.mark.parametrize(
    ("state", "elapsed", "jumped"),
    [
        ([0.01, 0.05, 0.05, 0.2], 0.01, False),
        ([0, math.tau, 0, 0], 0.01, False),
        ([0, 2, 0, 0], 0.01, True),
        ([0, 0, 0, 10], 0.01, True),
        ([0, 2, 0, 0], 0.5, False),
    ],
)
def test_a_jump_is_more_than_the_rig_could_move(state, elapsed, jumped):
    mpc = Mpc("cartpole")
    mpc.solve(0, [0, 0, 0, 0])
    mpc.solve(elapsed, state)
    assert has_recovered(mpc) == jumped


@pytest.mark.parametrize(("speed", "jumped"), [(100, False), (-100, True)])
def test_a_fast_move_that_the_plan_foresaw_is_no_jump(speed, jumped):
    mpc = Mpc(load_task("cartpole", {"mpc.horizon": 0.5, "mpc.steps": 200, "mpc.iterations": 1}))
    foreseen = mpc.solve(0.0, [0, 0, 0, 100]).states[4]
    assert foreseen[1] > 0.9
    mpc.solve(0.01, foreseen * [1, speed / 100, 1, 1])
    assert has_recovered(mpc) == jumped


def test_the_usual_update_rolls_nothing_out_and_still_follows_the_dynamics():
    mpc = Mpc("cartpole")
    system = mpc.task.model.system(mpc.task.actuated)
    policies, work, _ = zip(*closed_loop(mpc, mpc.task.initial_state, 0, 3), strict=True)
    for policy in policies:
        for k in (0, 50):
            after = system.step(policy.states[k], policy.inputs[k], np.diff(policy.times)[k])
            assert abs(after - policy.states[k + 1]).max() < 0.01
    assert np.median(work) < sum(optimizer(mpc).program.work)


def test_a_new_target_forgets_the_stalls_on_the_way_to_the_last():
    mpc = Mpc("cartpole")
    for k in range(250):  # the rig is held, so no plan gets anywhere
        mpc.solve(k / 100, [0, 3, 0, 0])
    assert read(mpc, "progress.stalls") > 0
    mpc.tune({"joints.slider.target_position": 0.01})
    mpc.solve(2.5, [0, 3, 0, 0])
    assert read(mpc, "progress.stalls") == 0


def test_a_copy_goes_on_identically_in_the_middle_of_a_search():
    first = Mpc("double_cartpole")
    first.solve(0, np.zeros(6))
    swung = np.array([0, 3, 0.5, 0, 0, 0])
    for _ in range(3):
        first.solve(0, swung)
    assert read(first, "search.phase")
    second = pickle.loads(pickle.dumps(first))
    runs = (closed_loop(mpc, swung, 0.01, 0.5) for mpc in (first, second))
    for (one, _, _), (other, _, _) in zip(*runs, strict=True):
        assert_array_equal(one.nodes, other.nodes)


@pytest.mark.parametrize("origin", [0.0, 1.8e9])
def test_waypoints_are_followed_whenever_they_are_given(origin):
    """Heavy weights on a driven joint put the plan on the reference."""
    keys = {"max_effort": 1e4, "position_weight": 1e8, "velocity_weight": 0, "effort_weight": 1e-4}
    mpc = Mpc(load_task("pendulum", {f"joints.hinge.{k}": v for k, v in keys.items()}))
    times = np.linspace(0.5, 3, 1000)
    angles = 0.1 * (1 - np.cos(np.linspace(0, 3 * np.pi, 1000)))
    mpc.solve(origin, [0, 0])
    mpc.set_target(Target(origin + times, np.column_stack([angles, 0 * angles])))
    for k in range(1, 30):
        policy = mpc.solve(origin + k / 100, [0, 0])
    assert_allclose(policy.states[:, 0], np.interp(policy.times - origin, times, angles), atol=1e-3)


def test_a_learnt_model_is_wholly_in_force_after_a_few_updates():
    task = load_task("dc_cart", {"mrt.adapt": True})
    spread, at_once = Mpc(task), Mpc(task)
    theta = np.random.default_rng(0).uniform(0, 1, len(spread.settings.learnt))
    before = optimizer(spread).numbers.parts.guessing.balancing_gain.copy()
    for mpc in spread, at_once:
        mpc.believe(theta)
    at_once.configure(at_once.settings)
    for k in range(6):
        spread.solve(k / 100, [0, 0, 0, 0])
    ours, theirs = (optimizer(mpc).numbers.parts for mpc in (spread, at_once))
    for part in "model", "offsets", "weights", "guessing":
        assert_array_equal(flatten(getattr(ours, part)), flatten(getattr(theirs, part)))
    assert (ours.guessing.balancing_gain != before).any()


def test_what_follows_from_a_learnt_model_waits_for_a_light_update_but_not_for_ever():
    mpc = Mpc(load_task("dc_cart", {"mrt.adapt": True, "mpc.warm_start": False, "mpc.guesses": 1}))
    gain = optimizer(mpc).numbers.parts.guessing.balancing_gain
    before = gain.copy()
    mpc.believe(np.full(len(mpc.settings.learnt), 0.5))
    is_old = []
    for k in range(30):
        mpc.solve(k / 100, [0, 3, 0, 0])
        is_old.append((gain == before).all())
    assert is_old[10] and not is_old[-1]
