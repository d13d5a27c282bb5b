import math

import pytest
from helpers import (
    edited,
)
from numpy.testing import assert_array_equal

from cartpole_mpc import InputError, Mpc, Status, load_task
from cartpole_mpc.protocol.wire import PolicyFormat, checksum


def test_a_policy_reads_back_as_the_same_law():
    task = load_task()
    policy = Mpc(task).solve(0, [0, 0.1, 0, 0])
    wire = PolicyFormat(task)
    copy, revision = wire.decode(wire.encode(policy, 7))
    assert (revision, copy.status, copy.cost) == (7, policy.status, policy.cost)
    x = [0.01, 0.1 + math.tau, 0, 0]
    assert_array_equal(copy.evaluate(0.07, x), policy.evaluate(0.07, x))


def test_the_layout_is_the_manuals():
    task = load_task()
    policy = Mpc(task).solve(0, [0, 0.1, 0, 0])
    data = PolicyFormat(task).encode(policy, 7)
    figures = [policy.cost, policy.violation, policy.iterations, policy.solve_time]
    assert data[:8].tolist() == [1, checksum(task), 7, list(Status).index(policy.status), *figures]
    node = [policy.times[3], *policy.states[3], *policy.inputs[3], *policy.gains[3, 0]]
    assert data[8:].reshape(len(policy.times), 10)[3].tolist() == node


def test_a_live_node_refuses_a_policy_for_other_masses(tmp_path):
    task = load_task()
    data = PolicyFormat(task).encode(Mpc(task).solve(0, [0, 0.1, 0, 0]))
    heavier = load_task("cartpole", {"model.urdf": str(edited(tmp_path, '"2"/>', '"2.01"/>'))})
    with pytest.raises(InputError, match="another robot"):
        PolicyFormat(heavier).decode(data)
