"""The guard names one true cause."""

import math

import pytest
from bench import DC_CART, ROTARY, SMALL_CART, STEPPER, Bench, faults
from bench.troubles import KINDS, troubled_run

from cartpole_mpc import Controller, Mode, Plant, load_task


def test_troubles_from_random_moments_are_named_alone_and_nothing_broken_is_driven_on():
    runs = [troubled_run(seed) for seed in range(len(KINDS))]
    assert [run.kind for run in runs if run.is_driven_on] == []
    misnamed = [(run.kind, run.said) for run in runs if not run.is_right]
    assert len(misnamed) <= 1, misnamed  # one in twenty may be


@pytest.mark.parametrize(
    ("seed", "kind"), [(6, "reversed-driven"), (252, "reversed-motor"), (135, "delay")]
)
def test_what_sends_a_rig_past_its_limit_before_it_is_proven_is_not_called_a_push(seed, kind):
    run = troubled_run(seed)
    assert run.kind == kind and run.is_right, run.said


def test_a_stepper_that_is_reversed_in_mid_swing_has_not_lost_steps():
    run = troubled_run(28)
    assert run.kind == "reversed-motor" and run.bench.rig.prescribed[0] and run.is_right, run.said


def test_a_stepper_that_slips_past_its_limit_was_not_pushed():
    run = troubled_run(489)
    assert run.kind == "lost-steps-encoder" and run.is_right, run.said


@pytest.mark.parametrize(("seed", "kind"), [(50, "push"), (79, "delay"), (74, "delay")])
def test_a_push_and_a_delay_that_changes_are_told_apart(seed, kind):
    run = troubled_run(seed)
    assert run.kind == kind and run.is_right, run.said


@pytest.mark.parametrize("machine", [DC_CART, STEPPER], ids=["dc", "stepper"])
def test_an_unstated_delay_is_measured_allowed_for_and_named_alone(machine):
    bench = Bench(machine, faults=[faults.Delay(0.09)])
    trace = bench.run(6)
    assert trace.up_since < 5 and trace.travel.max() < 1
    assert trace.reason.split("; ")[1:] == ["the rig answers after 0.09 s, but mrt.delay is 0 s"]


@pytest.mark.parametrize("factor", [-1, 57.3, 0])
def test_a_velocity_in_the_wrong_sign_or_unit_stops_the_rig(factor):
    keys = {"plant.measure_velocity": True, "joints.hinge.initial_position": 0.05}
    trace = Bench(SMALL_CART, keys, [faults.WrongVelocity(1, factor)]).run(2)
    assert trace.stop_time < 1 and trace.modes[-1] is Mode.STOPPED
    assert "velocity of 'hinge' disagrees with its position" in trace.reason


@pytest.mark.parametrize(("share", "duration"), [(4.0, 0.1), (-3.0, 0.05)])
def test_a_push_that_no_motor_could_hold_is_not_called_a_reversed_wire(share, duration):
    keys = {"joints.hinge.initial_position": 0.02}
    trace = Bench(SMALL_CART, keys, [faults.Push(0, share, duration, at=1.0)]).run(3, after_stop=0)
    assert "passed its position limit" in trace.reason and "'slider' was pushed" in trace.reason
    assert "reversed" not in trace.reason


def test_a_steady_push_of_twice_what_the_motor_brakes_with_is_named_beside_a_reversed_motor():
    keys = {"joints.hinge.initial_position": 0.02}
    trace = Bench(SMALL_CART, keys, [faults.Push(0, 3.0, 0.25, at=1.0)]).run(3, after_stop=0)
    assert "'slider' was pushed, or because the motor of 'slider'" in trace.reason


@pytest.mark.parametrize("start", [0.7, 1.1, 1.5])
def test_a_swing_during_a_gap_in_the_measurements_is_no_jump_of_a_count(start):
    controller, plant = Controller("dc_cart"), Plant("dc_cart")
    reading = plant.reset(seed=0)
    while reading.time < start + 0.5:
        is_lost = start < reading.time < start + 0.25
        reading = plant.step([0.0] if is_lost else controller.step(*reading))
    assert not controller.condition.stop


def test_a_joint_that_rests_where_its_angle_wraps_is_not_stalled():
    controller = Controller(load_task("pendubot"))
    for k, side in enumerate([1] * 50 + [-1] * 300):
        controller.step(k / 400, [side * (math.pi - 1e-12), 0], [0, 0])
    assert controller.mode is Mode.TRACKING


def test_a_rotary_rigs_motor_that_is_unplugged_while_it_balances_is_found():
    trace = Bench(ROTARY, faults=[faults.Motor(0, at=3.0)]).run(6, after_stop=0)
    assert trace.stop_time < 5 and "unplugged" in trace.reason
