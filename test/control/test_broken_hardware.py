"""Broken hardware stops the controller, which names the joint and the cause."""

import pytest
from bench import CARTPOLE, SMALL_CART, SMALL_STEPPER, Bench, faults
from bench.cases import BROKEN, CLOSED_FORM, applies, broken_run

from cartpole_mpc import Mode

RIGS = ("closed-small", "closed-dc", "closed-stepper", "closed-rotary")


def assert_stopped(trace, onset, within, words):
    assert trace.stop_time is not None, trace.reason
    assert onset <= trace.stop_time <= onset + within, trace.reason
    assert trace.modes[-1] is Mode.STOPPED
    assert trace.reason.startswith("disabled: ")
    assert all(word in trace.reason for word in words), trace.reason
    assert not trace.command[-10:].any()


@pytest.mark.parametrize("kind", BROKEN)
def test_each_kind_is_named(kind):
    """Wires and weak steppers are wrong from the start, and the rest break in mid-swing."""
    phase = "hanging" if kind.startswith(("reversed", "unplugged", "lost")) else "swinging"
    machine = SMALL_STEPPER if kind.startswith("lost-steps") else SMALL_CART
    assert applies(machine, kind, phase)
    bench, onset, words = broken_run(machine, kind, phase, wait=1.5)
    assert_stopped(bench.trace(), onset, 1.5, words)


@pytest.mark.parametrize("kind", ["frozen-driven", "frozen-pole", "frozen-both"])
@pytest.mark.parametrize("rig", RIGS)
def test_an_encoder_that_freezes_while_balancing_is_caught(rig, kind):
    bench, onset, words = broken_run(CLOSED_FORM[rig], kind, "balancing", wait=3)
    assert_stopped(bench.trace(), onset, 3, words)
    assert not bench.impact


@pytest.mark.parametrize(("joint", "count"), [(1, -32600), (0, 28000)])
def test_a_counter_that_wraps_is_a_jump_in_that_joints_reading(joint, count):
    trace = Bench(SMALL_CART, faults=[faults.Wrap(joint, count)]).run(5)
    assert_stopped(trace, 0, 3.5, [("'slider'", "'hinge'")[joint], "jump", "slipped"])
    assert not trace.impact


def test_a_pole_encoder_that_slips_while_balancing_is_named_inside_the_rail():
    trace = Bench(SMALL_CART, faults=[faults.Offset(1, 0.15, at=4.0)]).run(6.5)
    assert_stopped(trace, 4, 1, ["'hinge'", "jump", "slipped"])
    assert trace.travel.max() < 1


@pytest.mark.parametrize("counted", [True, False])
def test_a_stepper_too_weak_for_its_swing_up_has_lost_steps(counted):
    trace = Bench(SMALL_STEPPER, faults=[faults.LostSteps(4.0, counted)]).run(8, after_stop=1.5)
    assert_stopped(trace, 0, 6.5, ["'slider'", "lost steps"])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("machine", [CARTPOLE, SMALL_CART], ids=["long", "short"])
def test_lost_readings_do_not_hide_a_reversed_motor(machine, seed):
    broken = [faults.Motor(-1), faults.LostReadings(0.05)]
    trace = Bench(machine, {"plant.seed": seed}, broken).run(2)
    assert_stopped(trace, 0, 0.5, ["'slider'", "pushes the wrong way", "reversed"])
    assert trace.travel[trace.time <= trace.stop_time].max() < 0.5
