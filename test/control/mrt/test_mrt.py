import math

import numpy as np
import pytest
from helpers import UPRIGHT, simulate
from numpy.testing import assert_allclose

from cartpole_mpc import Controller, InputError, Mode, Mpc, load_task
from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.protocol.wire import PolicyFormat
from cartpole_mpc.simulation.simulator import Simulator


def test_a_known_delay_is_predicted_exactly():
    task = load_task("cartpole", {"plant.backend": "dummy", "plant.delay": 0.05, "mrt.delay": 0.05})
    _, steps = simulate("cartpole", dict(task.stated()), 1)
    assert_allclose(
        steps[200].policy.states[0], np.concatenate(steps[220].measurement[1:]), atol=1e-8
    )


def test_no_corruption_of_a_policy_gets_a_bad_effort_out():
    task, rng = load_task(), np.random.default_rng(0)
    wire = PolicyFormat(task)
    good = wire.encode(Mpc(task).solve(0, [0, 0.1, 0, 0]))
    mrt = Mrt(task)
    refused = 0
    for _ in range(300):
        data = good.copy()
        data[rng.integers(0, 30, 2)] = rng.choice([math.nan, math.inf, 1e300, 1e90, -7.0, 0.0])
        mrt.restart()
        mrt.ask(mrt.observe(0, [0, 0.1], [0, 0]))
        try:
            mrt.accept(wire.decode(data).policy)
        except InputError:
            refused += 1
        mrt.observe(0.0025, [0, 0.11], [0, 0.1])
        assert abs(mrt.command()[0]) <= 5
    assert 200 < refused < 300


def test_a_policy_whose_inputs_do_not_give_its_states_is_refused():
    task = load_task()
    policy, mrt = Mpc(task).solve(0, [0, 0.01, 0, 0]), Mrt(task)
    mrt.ask(mrt.observe(0, [0, 0.01], [0, 0]))
    policy.inputs[:] = 5
    with pytest.raises(InputError, match="first step"):
        mrt.accept(policy)


def test_a_stamp_that_repeats_across_enabling_does_no_harm():
    task = load_task("cartpole", UPRIGHT | {"mrt.guard": True, "plant.measure_velocity": False})
    simulator, controller = Simulator(task), Controller(task)
    for k in range(400):
        command = controller.step(*simulator.measurement)
        if k == 20:
            estimate = controller.estimate
            controller.enable(False)
            controller.enable(True)
            assert_allclose(controller.estimate, estimate)
            command = controller.step(*simulator.measurement)
        simulator.step(command)
    assert controller.mode is Mode.TRACKING
    assert_allclose(controller.estimate, simulator.plant.state, atol=0.01)
