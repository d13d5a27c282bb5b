"""The bench itself: its two plants agree, and its faults do what they say."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import write
from numpy.testing import assert_allclose

from bench import (
    DC_CART,
    ROTARY,
    SMALL_CART,
    SMALL_STEPPER,
    STEPPER,
    Bench,
    faults,
    random_machine,
)
from cartpole_mpc import Mode


class OpenLoop:
    """Commands by the clock, and keeps what it is told."""

    mode = Mode.TRACKING
    reason = ""

    def __init__(self, command):
        self.heard = []
        self.setpoint = SimpleNamespace(velocity=np.zeros(1))
        self._command = command

    def step(self, t, position, velocity):
        self.heard.append([t, *position])
        self.setpoint.velocity += self._command(t) / 200
        return np.array([self._command(t)])


def shaken(source, machine, keys, wrong=(), until=1.0):
    controller = OpenLoop(lambda t: 0.8 * machine.max_command * math.cos(20 * t))
    bench = Bench(source, keys | {"mrt.rate": 200}, wrong, controller=controller)
    return bench.run(until), np.array(controller.heard)


@pytest.mark.parametrize("machine", [DC_CART, ROTARY, STEPPER, *map(random_machine, range(6))])
def test_the_closed_form_moves_as_mujoco_does(machine, tmp_path):
    wrong = [faults.Lean(0.05, 1.0), faults.Masses((1.2, 0.8), at=0.1), faults.Push(1, 0.2, at=0.2)]
    wrong += [faults.Motor(0.9, at=0.3), faults.Stalled(at=0.8)]
    source = machine.bundled or write(tmp_path / "machine.urdf", machine.urdf())
    keys = {} if machine.bundled else machine.keys()
    ours, _ = shaken(machine, machine, keys, wrong)
    theirs, _ = shaken(source, machine, keys, wrong)
    error = abs(ours.position - theirs.position).max(axis=0)
    assert (error < 0.03 * np.ptp(theirs.position, axis=0)).all()
    assert np.ptp(theirs.since(0.8).position[:, 0]) < 1e-6


@pytest.mark.parametrize("source", [DC_CART, "dc_cart"])
def test_a_stop_is_met_just_beyond_the_limit_and_braking_is_judged_by_the_room_left(source):
    def crash(at):
        bench = Bench(source, {}, [faults.Noise(1, 0, at=at)], controller=OpenLoop(lambda t: 12))
        return bench.run(1), bench.could_have_braked()

    trace, in_time = crash(at=0.2)
    assert trace.travel.max() == pytest.approx(1.05)
    assert trace.impact.speed == pytest.approx((12 - 1.5 - 1.5) / 8, rel=0.1)
    assert in_time
    assert not crash(at=trace.impact.time - 0.015)[1]


def test_faults_of_an_encoder():
    def misread(fault):
        trace, heard = shaken(SMALL_CART, SMALL_CART, {}, [fault])
        return heard[100:, 1], trace.position[100:, 0]

    read, true = misread(faults.Mirrored(0, at=0.5))
    assert_allclose(read - true[0], true[0] - true, atol=2e-5)
    read, true = misread(faults.Frozen(0, at=0.5))
    assert_allclose(read, true[0], atol=2e-5)
    read, true = misread(faults.Wrap(0, 32700, at=0.5))
    assert set(np.round((read - true) / 2.5e-5 / 2**16, 4)) == {0, -1}


def test_a_count_of_steps_does_not_see_those_that_are_lost():
    healthy, _ = shaken(SMALL_STEPPER, SMALL_STEPPER, {})
    trace, heard = shaken(SMALL_STEPPER, SMALL_STEPPER, {}, [faults.LostSteps(2.0)])
    assert_allclose(heard[:, 1], healthy.position[:, 0], atol=2e-5)
    assert abs(trace.position[:, 0] - heard[:, 1]).max() > 0.005


@pytest.mark.parametrize("late", [False, True])
def test_bunched_stamps(late):
    trace, heard = shaken(SMALL_CART, SMALL_CART, {}, [faults.Bunched(2, late)], until=0.02)
    assert_allclose(heard[:, 0], [0.005, 0.00503, 0.015, 0.01503])
    assert (trace.command[0] == 0) == late
