"""A wrong model is no broken hardware: the controller keeps going, and says what it sees."""

import math
from dataclasses import replace

import numpy as np
import pytest
from bench import DC_CART, ROTARY, SMALL_CART, Bench, encoder_keys, faults, sticky_cart
from numpy.testing import assert_allclose

from cartpole_mpc import Mode

REMARKS = ("weaker", "stronger", "pull", "zero", "drifts", "mrt.rate", "bunch")
WRONG = {
    "weak motor": (SMALL_CART, [faults.Motor(0.8)], ["weaker"]),
    "strong motor": (SMALL_CART, [faults.Motor(1.3)], ["stronger"]),
    "cable": (ROTARY, [faults.Spring(0, 0.01, 0.8), faults.Spring(0, -0.002)], ["pull"]),
    "spring": (SMALL_CART, [faults.Spring(0, 5.0, 0.3)], ["pull"]),
    "steady pull": (SMALL_CART, [faults.Pull(0, 1.5)], ["pull"]),
    "leaning rail": (SMALL_CART, [faults.Lean(0.05)], ["zero", "lean"]),
    "leaning stand": (ROTARY, [faults.Lean(0.05)], ["zero", "lean"]),
    "far-off zero": (SMALL_CART, [faults.Offset(1, 0.15)], ["zero", "lean"]),
    "far-off zero on an arm": (ROTARY, [faults.Offset(1, -0.15)], ["zero", "lean"]),
    "drifting zero": (SMALL_CART, [faults.Drift(1, 0.03)], ["drifts"]),
}


@pytest.mark.parametrize("case", WRONG)
def test_it_swings_up_balances_and_remarks_on_what_is_wrong(case):
    machine, wrong, words = WRONG[case]
    trace = Bench(machine, faults=wrong).run(14 if "drift" in case else 8)
    assert trace.modes[-1] is Mode.TRACKING, trace.reason
    assert trace.travel.max() < 1
    assert trace.up_since < 6
    assert all(word in trace.reason for word in words), trace.reason


@pytest.mark.parametrize("machine", [SMALL_CART, DC_CART, ROTARY], ids=["cart", "dc", "rotary"])
def test_a_right_model_draws_no_remark(machine):
    trace = Bench(machine).run(8)
    assert trace.up_since < 4
    assert not any(word in trace.reason for word in REMARKS), trace.reason


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("joint", [0, 1])
def test_an_acrobot_settles_with_encoders_a_zero_a_degree_off_and_masses_3_percent_off(joint, sign):
    wrong = [faults.Offset(joint, sign * math.radians(1))]
    wrong.append(faults.Masses((1 + 0.03 * sign, 1 - 0.03 * sign)))
    trace = Bench("acrobot", encoder_keys("acrobot"), wrong).run(10)
    assert trace.modes[-1] is Mode.TRACKING, trace.reason
    assert trace.up_since < 8
    assert np.ptp(trace.since(8).position, axis=0).max() < 0.1


@pytest.mark.parametrize("dead_band", [0.0, 1.5])
@pytest.mark.parametrize(("mass", "length"), [(0.25, 0.25), (1.5, 0.6), (4.0, 1.0)])
def test_a_sticky_dc_cart_hunts_by_under_15_mm(mass, length, dead_band):
    machine = sticky_cart(mass, length, dead_band)
    trace = Bench(machine, {"joints.hinge.initial_position": 0.02}).run(14)
    assert trace.stop_time is None, trace.reason
    assert np.ptp(trace.since(6).position[:, 0]) < 0.015


def test_balancing_does_not_wear_a_learnt_damping_away():
    """Hunting shows nothing of the damping, so a minute of it must leave that where it is."""
    bench = Bench(replace(DC_CART, bundled="", damping=0.2), {"mrt.adapt": True, "mpc.rate": 25})
    bench.run(5)
    before = bench.controller.learnt["slider.damping"]
    assert bench.run(65).up_since < 5
    assert bench.controller.learnt["slider.damping"] == pytest.approx(before, abs=0.002)


@pytest.mark.parametrize("before", [0.01, 50.0])
def test_a_tuned_max_effort_acts_as_if_the_task_had_stated_it(before):
    keys = {"plant.measure_velocity": False, "plant.joints.hinge.position_noise": 3e-3}
    keys |= {"mrt.guard": True, "mrt.rate": 200}
    tuned = Bench("cartpole", keys | {"joints.slider.max_effort": before})
    tuned.controller.tune({"joints.slider.max_effort": 5.0})
    assert_allclose(tuned.run(2).command, Bench("cartpole", keys).run(2).command, atol=1e-3)


def test_a_heavy_cart_that_has_been_learnt_is_not_called_a_weak_motor():
    bench = Bench(DC_CART, {"mrt.adapt": True, "mpc.rate": 25}, [faults.Masses((2.0, 1.0))])
    assert "weaker" not in bench.run(4).reason
    assert bench.controller.learnt["cart.mass"] == pytest.approx(2 * DC_CART.carrier, rel=0.2)
