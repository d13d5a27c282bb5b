"""The guard names one true cause."""

import math

import pytest
from bench import DC_CART, ROTARY, SMALL_CART, STEPPER, Bench, faults
from bench.troubles import KINDS, troubled_run

from cartpole_mpc import Controller, Mode, load_task


def test_troubles_from_random_moments_are_named_alone_and_nothing_broken_is_driven_on():
    runs = [troubled_run(seed) for seed in range(len(KINDS))]
    assert [run.kind for run in runs if run.is_driven_on] == []
    misnamed = [(run.kind, run.said) for run in runs if not run.is_right]
    assert len(misnamed) <= 3, misnamed  # one in twenty may be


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


def test_a_push_that_no_motor_could_hold_is_not_called_a_reversed_wire():
    keys = {"joints.hinge.initial_position": 0.02}
    trace = Bench(SMALL_CART, keys, [faults.Push(0, 4.0, at=1.0)]).run(3)
    assert "passed its position limit" in trace.reason and "'slider' was pushed" in trace.reason


def test_a_joint_that_rests_where_its_angle_wraps_is_not_stalled():
    controller = Controller(load_task("pendubot"))
    for k, side in enumerate([1] * 50 + [-1] * 300):
        controller.step(k / 400, [side * (math.pi - 1e-12), 0], [0, 0])
    assert controller.mode is Mode.TRACKING


def test_a_rotary_rigs_motor_that_is_unplugged_while_it_balances_is_found():
    trace = Bench(ROTARY, faults=[faults.Motor(0, at=3.0)]).run(6, after_stop=0)
    assert trace.stop_time < 5 and "unplugged" in trace.reason
