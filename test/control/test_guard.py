"""Arming and the guard. Faults are put in between the plant and the controller."""

import math
import re

import numpy as np
import pytest
from helpers import tilt, under

from cartpole_mpc import Controller, Mode, load_task
from cartpole_mpc.simulation.simulator import Simulator

ENCODERS = {"mrt.guard": True, "mrt.rate": 200, "mpc.rate": 50, "plant.measure_velocity": False}
ENCODERS |= {"plant.joints.hinge.resolution": math.tau / 4096}
RIGS = ["cartpole", "dc_cart", "stepper_cart", "desktop_rotary"]


class Bench:
    def __init__(self, name, keys):
        self.task = load_task(name, ENCODERS | keys)
        self.simulator = Simulator(self.task)
        self.controller = Controller(self.task)

    def step(self, read=lambda q: q, gain=1):
        t, q, _ = self.simulator.measurement
        command = self.controller.step(t, read(q))
        self.simulator.step(gain * command)
        return command[0]

    def run(self, seconds, **fault):
        """The commands, until the time is up or the controller has stopped."""
        end = self.simulator.time + seconds
        commands = [self.step(**fault)]
        while self.simulator.time < end and self.controller.mode is not Mode.STOPPED:
            commands.append(self.step(**fault))
        return commands


@pytest.mark.parametrize("name", RIGS)
def test_a_reversed_motor_is_stopped_inside_its_limits(name):
    bench = Bench(name, {})
    assert bench.run(1, gain=-1)[-1] == 0
    assert "reversed" in bench.controller.reason
    driven = bench.task.joints[bench.task.actuated[0]]
    assert driven.min_position < bench.simulator.plant.state[0] < driven.max_position


@pytest.mark.parametrize("name", ["cartpole", "dc_cart"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"gain": 0}, "unplugged"),
        ({"read": lambda q: [0, math.pi]}, "frozen"),
        ({"read": lambda q: [0, q[1]]}, "'slider'.*frozen"),
        ({"read": lambda q: [q[0], math.pi]}, "'hinge' is frozen"),
        ({"read": lambda q: [-q[0], q[1]]}, "encoder of 'slider'.*reversed"),
        ({"read": lambda q: [q[0], -q[1]]}, "encoder of 'hinge'.*reversed"),
    ],
)
def test_each_fault_is_stopped_within_a_second_and_named(name, fault, cause):
    bench = Bench(name, {})
    assert bench.run(1, **fault)[-1] == 0
    assert bench.controller.mode is Mode.STOPPED
    assert re.search(cause, bench.controller.reason)


def test_a_stalled_motor_is_named():
    bench = Bench("dc_cart", under("plant.joints.slider", friction=100))
    bench.run(1)
    assert "stalled" in bench.controller.reason


def test_a_stop_at_a_position_limit_holds_until_enable_and_then_the_cart_may_come_back():
    keys = under("joints.slider", initial_position=0.95, initial_velocity=0.7)
    bench = Bench("cartpole", keys | {"joints.hinge.target_position": math.pi})
    bench.run(0.5)
    assert "'slider' passed its position limit" in bench.controller.reason
    bench.simulator.plant.hold(0)
    assert not any(bench.step() for _ in range(100))
    bench.simulator.plant.hold(0)
    bench.controller.enable()
    bench.run(1.5)
    assert bench.controller.mode is Mode.TRACKING
    assert bench.simulator.plant.state[0] < 1


@pytest.mark.parametrize("name", RIGS)
def test_noise_delay_wrong_masses_and_a_push_do_not_stop_a_healthy_rig(name):
    keys = under("plant", mass_error=0.25, delay=0.01, push_times=[1.0], push_link="tip")
    keys |= {"plant.push_force": [0.02, 0, 0], "plant.joints.hinge.position_noise": 1e-3}
    bench = Bench(name, keys | {"mrt.delay": 0.005})
    bench.run(2)
    assert bench.controller.mode is Mode.TRACKING, bench.controller.reason


def test_the_guard_is_on_by_default_only_with_hardware():
    assert load_task("cartpole", {"plant.backend": "external"}).mrt.guard
    assert not load_task("cartpole").mrt.guard


def test_a_disabled_controller_commands_zero_even_in_a_new_run():
    controller = Controller(load_task("cartpole", {"mrt.start_enabled": False}))
    assert controller.mode is Mode.STOPPED
    assert controller.step(0, [0, 0.02], [0, 0]) == 0
    controller.enable(True)
    assert controller.step(0.01, [0, 0.02], [0, 0]) > 0
    controller.enable(False)
    assert [controller.step(t, [0, 0.02], [0, 0])[0] for t in (0.01, 0.02, 0)] == [0, 0, 0]
    assert controller.mode is Mode.STOPPED


def lift(bench, seconds=1.5):
    """A firm hand steadies the driven joint, and turns the pole smoothly to the top."""
    q, v = np.split(bench.simulator.plant.state, 2)
    phase = math.pi * min(bench.simulator.time / seconds, 1)
    goal = [0, bench.task.joints["hinge"].initial_position * (1 + math.cos(phase)) / 2]
    effort = bench.task.model.inverse_dynamics(q, v, 900 * (goal - q) - 60 * v)
    bench.simulator.plant.data.qfrc_applied = effort


@pytest.mark.parametrize("name", RIGS)
def test_with_no_swing_up_it_waits_for_a_hand_balances_and_lets_go_after_a_fall(name):
    bench = Bench(name, {"mrt.swing_up": False})
    simulator = bench.simulator
    controller = bench.controller
    bench.step()
    while not bench.step():
        assert "lift the pole" in controller.reason and simulator.time < 3
        lift(bench)
    assert tilt(simulator.plant.state[1]) < 0.2
    simulator.plant.data.qfrc_applied = 0
    bench.run(2.5)
    assert controller.mode is Mode.TRACKING, controller.reason
    assert tilt(simulator.plant.state[1]) < 0.05

    simulator.plant.data.qvel[1] = 15.0  # a blow that no drive can make good
    bench.run(0.2)
    assert controller.mode is Mode.BRAKING, controller.reason
    # The hand slows it, or it might come over the top so slowly as to be caught again.
    inertia = bench.task.model.mass_matrix([0, 0])[1, 1]
    simulator.plant.model.dof_damping[1] = 2 * inertia
    bench.run(2)
    assert not any(bench.run(0.5))
    assert "lift the pole" in controller.reason
