import dataclasses
import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cartpole_mpc import Controller, InputError, Mpc, Policy, Status, load_task


@pytest.fixture
def policy():
    """One joint that accelerates from rest at 2 rad/s^2, with another law at each node."""
    times = np.array([1.0, 1.5, 2.5])
    return Policy(
        times=times,
        states=np.array([on_plan(t) for t in times]),
        inputs=np.array([[3.0], [-1.0], [-1.0]]),
        gains=np.array([[[-10.0, -2.0]], [[-20.0, -4.0]], [[-20.0, -4.0]]]),
        multipliers=np.zeros((3, 0)),
        cost=0.0,
        status=Status.CONVERGED,
        violation=0.0,
        iterations=1,
        solve_time=0.0,
        wraps=(True,),
    )


def on_plan(t):
    return np.array([(t - 1) ** 2, 2 * (t - 1)])


@pytest.mark.parametrize(("t", "node"), [(1, 0), (1.2, 0), (1.499, 0), (1.5, 1), (2, 1), (2.5, 1)])
def test_the_law_of_a_node_holds_until_the_next_about_a_state_that_moves(policy, t, node):
    error = np.array([0.1, -0.3])
    assert_allclose(policy.evaluate(t, on_plan(t)), policy.inputs[node])
    expected = policy.inputs[node] + policy.gains[node] @ error
    assert_allclose(policy.evaluate(t, on_plan(t) + error), expected)


def test_a_stamp_rounded_to_nanoseconds_gets_the_law_of_its_node(policy):
    assert_allclose(policy.evaluate(1.5 - 1e-9, on_plan(1.5)), [-1])


def test_outside_the_horizon_the_nearest_node_holds(policy):
    assert_allclose(policy.evaluate(-5, policy.states[0]), [3])
    assert_allclose(policy.evaluate(50, policy.states[-1]), [-1])


def test_whole_turns_count_only_where_a_joint_does_not_wrap(policy):
    assert_allclose(policy.evaluate(1, [2 * math.tau, 0]), [3])
    assert_allclose(policy.evaluate(1, [0, math.tau]), [3 - 2 * math.tau])
    assert_allclose(replace(policy, wraps=(False,)).evaluate(1, [math.tau, 0]), [3 - 10 * math.tau])


@pytest.mark.parametrize(
    ("t", "x", "message"),
    [
        (1, [0], "x must have shape"),
        (1, [0, math.nan], "x must be finite"),
        (math.nan, [0, 0], "t must be finite"),
    ],
)
def test_a_bad_argument_is_named(policy, t, x, message):
    with pytest.raises(InputError, match=message):
        policy.evaluate(t, x)


def test_the_controller_follows_the_law_with_each_step_of_the_input_made_a_slope():
    controller = Controller(load_task("cartpole", {"mpc.rate": 10}))
    times = np.arange(20) / 400  # the first interval
    commands = [controller.step(t, [0, 0.02], [0, 0]) for t in times]
    policy = controller.policy
    added = np.ravel(commands) - [policy.evaluate(t, [0, 0.02, 0, 0])[0] for t in times]
    assert added.mean() == pytest.approx(0, abs=1e-9)
    assert_allclose(np.diff(added), (policy.inputs[1, 0] - policy.inputs[0, 0]) / 20)


def test_nodes_hold_the_time_state_input_and_gain(policy):
    assert policy.nodes[1].tolist() == [1.5, 0.25, 1.0, -1.0, -20.0, -4.0]


def test_the_mpcs_policy_is_like_any_other():
    mpc = Mpc(load_task("cartpole", {"joints.hinge.max_effort": 0.2}))
    policy = mpc.solve(2.0, [0, 0.1, 0, 0])
    fields = {field.name: getattr(policy, field.name) for field in dataclasses.fields(Policy)}
    nodes = Policy(**fields).nodes
    mpc.solve(2.01, [0, 0.2, 0, 0])
    for same in policy, replace(policy, cost=1.0), pickle.loads(pickle.dumps(policy)):
        assert_array_equal(same.nodes, nodes)
    assert_array_equal(nodes[-1, 5:], nodes[-2, 5:])
    assert not replace(policy, inputs=0 * policy.inputs).nodes[:, 5:7].any()
