"""The loop with its lags, against the MuJoCo plant, whose drives and delay are written apart."""

import numpy as np
import pytest
from helpers import ROOT

from cartpole_mpc import Plant, load_task, simulate

SMOOTH = {"joints.hinge.initial_position": 1e-4, "joints.hinge.friction": 0}
SMOOTH |= {f"plant.joints.{joint}.resolution": 0 for joint in ("slider", "hinge")}
SMOOTH |= {f"joints.slider.{key}": 0 for key in ("dead_band", "friction", "static_friction")}


def delayed(delay):
    return {"mrt.delay": delay, "plant.delay": delay}


def highest_gain(task):
    """An LQR's gain, scaled up until the model's loop is on the edge of stability."""
    K = task.linearize().lqr(np.diag([100, 100, 1, 1]), [[0.1]]).gain
    loop = task.linearize(lags=True)
    while abs(np.linalg.eigvals(loop.A - loop.B @ K @ loop.C)).max() < 1:
        K = 1.01 * K
    return K


@pytest.mark.parametrize("delay", [0, 0.02])
@pytest.mark.parametrize("name", ["dc_cart", "stepper_cart"])
def test_the_plant_goes_unstable_at_the_gain_at_which_the_model_does(name, delay):
    task = load_task(name, SMOOTH | delayed(delay))
    K, plant = highest_gain(task), Plant(task)

    def growth(factor):
        plant.reset()
        commands = []
        for _ in range(600):
            commands.append(-factor * K @ plant.state)
            plant.step(commands[-1])
        return np.abs(commands[-100:]).max() / abs(commands[0].item())

    assert growth(0.95) < 0.5 and growth(1.05) > 2


@pytest.mark.parametrize("delay", [0, 0.02])
def test_a_law_takes_the_gain_of_the_loop_with_no_delay_as_it_is_given_a_prediction(delay):
    K = highest_gain(load_task("dc_cart", SMOOTH))
    task = load_task("dc_cart", SMOOTH | delayed(delay))
    calm, wild = (simulate(task, 2, law=lambda t, x, k=k: -k @ x) for k in (0.8 * K, 1.2 * K))
    assert abs(calm.commands[-100:]).max() < 1 and abs(wild.commands[-100:]).max() > 10


@pytest.mark.parametrize(("delay", "in_flight"), [(0, 0), (0.003, 1), (0.024, 3), (0.07, 7)])
def test_two_drives_answer_as_the_plant_does_with_any_share_of_a_period_of_delay(delay, in_flight):
    """The plant's delay is in whole periods, so it runs at ten times the rate."""
    keys = delayed(delay) | {"joints.trolley.lag": 0.03, "joints.bridge.initial_position": 0}
    task = load_task(ROOT / "examples/crane.yaml", keys | {"mrt.rate": 100})
    loop, plant = task.linearize(lags=True), Plant(task.changed({"mrt.rate": 1000}))
    assert loop.dt == 0.01 and loop.B.shape == (8 + 1 + 2 * in_flight, 2)
    x = np.zeros(len(loop.A))
    for u in np.random.default_rng(0).uniform(-1, 1, (30, 2)):
        x = loop.A @ x + loop.B @ u
        for _ in range(10):
            plant.step(u)
        assert (loop.C @ x)[4:] == pytest.approx(plant.state[4:], abs=2e-6)
    assert abs(plant.state[4:]).min() > 2e-4
