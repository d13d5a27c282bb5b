"""Arming and the guard."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pytest
from bench import Bench, faults
from helpers import under

from cartpole_mpc import Controller, Mode, load_task

ENCODERS = {"mrt.guard": True, "mrt.rate": 200, "mpc.rate": 50, "plant.measure_velocity": False}
ENCODERS |= {"plant.joints.hinge.resolution": math.tau / 4096}
RIGS = ["cartpole", "dc_cart", "stepper_cart", "desktop_rotary"]


@pytest.mark.parametrize("name", RIGS)
def test_a_reversed_motor_is_stopped_and_comes_to_rest_inside_its_limits(name):
    trace = Bench(name, ENCODERS, [faults.Motor(-1)]).run(5)
    assert trace.stop_time < 1
    assert "reversed" in trace.reason
    assert not trace.since(trace.stop_time + 1).command.any()
    assert trace.travel.max() < 1


@pytest.mark.parametrize("name", ["cartpole", "dc_cart"])
@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ([faults.Motor(-1)], "'slider' pushes the wrong way"),
        ([faults.Motor(0)], "unplugged"),
        ([faults.Frozen(0), faults.Frozen(1)], "frozen"),
        ([faults.Frozen(0)], "'slider'.*frozen"),
        ([faults.Frozen(1)], "'hinge'.*frozen"),
        ([faults.Mirrored(0)], "encoder of 'slider'.*reversed"),
        ([faults.Mirrored(1)], "encoder of 'hinge'.*reversed"),
    ],
)
def test_each_fault_is_stopped_within_a_second_and_named(name, broken, cause):
    trace = Bench(name, ENCODERS, broken).run(2.1)
    assert trace.stop_time <= 1
    assert set(trace.since(trace.stop_time + 1).modes) == {Mode.STOPPED}
    assert not trace.since(trace.stop_time + 1).command.any()
    assert re.search(cause, trace.reason)


def test_a_stalled_motor_is_told_from_an_unplugged_one_when_the_pole_swings():
    """The swings shake a free cart, and not a stuck one. At rest the two are alike."""
    keys = ENCODERS | {"joints.hinge.initial_position": 2.0}
    stalled = Bench("cartpole", keys, [faults.Stalled()]).run(2, after_stop=0)
    assert "'slider'" in stalled.reason and "stalled" in stalled.reason
    unplugged = Bench("cartpole", keys, [faults.Motor(0)]).run(2, after_stop=0)
    assert "unplugged" in unplugged.reason and "stalled" not in unplugged.reason


def test_a_stop_at_a_position_limit_holds_until_enable_and_then_the_cart_may_come_back():
    keys = under("joints.slider", initial_position=0.95, initial_velocity=0.7)
    bench = Bench("cartpole", ENCODERS | keys | {"joints.hinge.target_position": math.pi})
    assert "'slider' passed its position limit" in bench.run(0.5, after_stop=0).reason
    bench.plant.set_speed(0, 0.0)
    held = bench.run(1.5).since(1)
    assert set(held.modes) == {Mode.STOPPED}
    assert not held.command.any()
    bench.plant.set_speed(0, 0.0)
    bench.controller.enable()
    trace = bench.run(3)
    assert trace.modes[-1] is Mode.TRACKING
    assert trace.travel[-1] < 1


@pytest.mark.parametrize("name", RIGS)
def test_noise_delay_wrong_masses_and_a_push_do_not_stop_a_healthy_rig(name):
    keys = under("plant", mass_error=0.25, delay=0.01, push_times=[1.0], push_link="tip")
    keys |= {"plant.push_force": [0.02, 0, 0], "plant.joints.hinge.position_noise": 1e-3}
    trace = Bench(name, ENCODERS | keys | {"mrt.delay": 0.005}).run(2)
    assert trace.modes[-1] is Mode.TRACKING, trace.reason


@pytest.mark.parametrize("error", [1.0, -1.6])
def test_a_pole_that_does_not_swing_about_its_zero_is_stopped(error):
    trace = Bench("dc_cart", ENCODERS, [faults.Offset(1, error)]).run(15, after_stop=0)
    assert trace.reason.startswith("disabled: ") and "'hinge'" in trace.reason


def test_a_disabled_controller_commands_zero_even_in_a_new_run():
    controller = Controller(load_task("cartpole", {"mrt.start_enabled": False}))
    assert controller.mode is Mode.STOPPED
    assert controller.step(0, [0, 0.02], [0, 0]) == 0
    controller.enable(True)
    assert controller.step(0.01, [0, 0.02], [0, 0]) > 0
    controller.enable(False)
    assert [controller.step(t, [0, 0.02], [0, 0])[0] for t in (0.01, 0.02, 0)] == [0, 0, 0]
    assert controller.mode is Mode.STOPPED


@dataclass
class Lift(faults.Fault):
    """A firm hand steadies the driven joint, and turns the pole to the top until it is caught."""

    seconds: float = 1.5
    caught = False

    def load(self, bench, efforts):
        self.caught |= bench.time > 0 and bench.controller.mode is Mode.TRACKING
        if self.caught:
            return
        q, v = np.array([bench.plant.q, bench.plant.v])
        phase = math.pi * min(bench.time / self.seconds, 1)
        goal = [0, bench.task.joints["hinge"].initial_position * (1 + math.cos(phase)) / 2]
        efforts[:] = bench.task.model.inverse_dynamics(q, v, 900 * (goal - q) - 60 * v)


class Slow(faults.Fault):
    """A hand slows the pole, or it might come over the top so slowly as to be caught again."""

    def load(self, bench, efforts):
        efforts[1] -= 8 * bench.rig.scales.inertia[1] * bench.plant.v[1]


@pytest.mark.parametrize("name", RIGS)
def test_with_no_swing_up_it_waits_for_a_hand_balances_and_lets_go_after_a_fall(name):
    bench = Bench(name, ENCODERS | {"mrt.swing_up": False}, [Lift()])
    bench.step()
    while not bench.step():
        assert "lift the pole" in bench.controller.reason and bench.time < 3
    assert bench.trace().tilt[-1] < 0.2
    trace = bench.run(bench.time + 2.5)
    assert trace.modes[-1] is Mode.TRACKING, trace.reason
    assert trace.tilt[-1] < 0.05

    bench.plant.set_speed(1, 15.0)  # a blow that no drive can make good
    trace = bench.run(bench.time + 0.2)
    assert trace.modes[-1] is Mode.BRAKING, trace.reason
    bench.add(Slow())
    trace = bench.run(bench.time + 2.5)
    assert not trace.since(bench.time - 0.5).command.any()
    assert "lift the pole" in trace.reason
