"""Runs with a law in the MPC's place."""

import math
from itertools import pairwise

import numpy as np

from bench import faults
from bench.loop import Bench, encoder_keys
from bench.machines import DC_CART, GRAVITY, ROTARY, STEPPER, random_machine
from cartpole_mpc import Controller, Mode, load_task

ONE_POLE = ("cartpole", "cartpole_rig", "ocs2_cartpole", "pendulum", "furuta", "reaction_wheel")
ONE_POLE += ("dc_cart", "stepper_cart", "desktop_rotary")
CLASS_RIGS = {machine.bundled: machine for machine in (DC_CART, STEPPER, ROTARY)}


class Wild:
    """Full commands, each held for a random time from one period to a second."""

    def __init__(self, seed):
        self._rng = np.random.default_rng(seed)
        self._until = -1.0

    def __call__(self, t, x):
        if t >= self._until:
            self._until = t + 0.005 * 200 ** self._rng.random()
            self._command = [1e3 * self._rng.choice([-1, 1])]
        return self._command


def random_run(name, seed, duration=5.0):
    """The motor is 15% weak or strong. A stepper is neither, as its steps set its motion."""
    keys = encoder_keys(name)
    controller = Controller(load_task(name, keys), law=Wild(seed))
    wrong = [] if "stepper" in name else [faults.Motor(1 + 0.15 * (-1) ** seed)]
    return Bench(name, keys, wrong, controller=controller).run(duration)


def reckless_run(seed, duration=5.0):
    """A random machine under that law, with a wrong model and up to 25 ms of unstated delay.

    Half of them have a speed limit. Gives the run, and its greatest speed over that limit.
    """
    rng = np.random.default_rng([seed, 4])
    machine = random_machine(seed)
    speed = machine.max_speed
    keys = {"mrt.delay": 0.005, "plant.delay": 0.005 * rng.integers(1, 7), "plant.seed": seed}
    if machine.drive != "stepper" and rng.random() < 0.5:
        natural = math.sqrt(GRAVITY * machine.pole_length) / (machine.arm_length or 1.0)
        speed = keys[f"joints.{machine.joint}.max_velocity"] = rng.uniform(0.2, 1) * natural
    wrong = [faults.Masses(tuple(rng.uniform(0.95, 1.05, 2)))]
    wrong += [faults.Motor(rng.uniform(0.85, 1.15))] * (machine.drive != "stepper")
    controller = Controller(machine.task(keys), law=Wild(seed))
    trace = Bench(machine, keys, wrong, controller=controller).run(duration, after_stop=1.0)
    return trace, abs(trace.velocity[:, 0]).max() / speed


def lqr_gain(name, seed):
    """[4] with weights from a tenth to ten times the natural ones, and a wider range for effort."""
    rng = np.random.default_rng([seed, 5])
    task = load_task(name)
    Q = np.diag(10 ** rng.uniform(-1, 1, 4) / task.rig.state_scale[:4] ** 2)
    R = 10 ** rng.uniform(-1.5, 1.5) / task.rig.command_scale**2
    return task.linearize().lqr(Q, [R]).gain[0]


def wrong_gain(name, seed):
    """An LQR's, with entries of the wrong sign or size, or left out, so that it is unstable."""
    rng = np.random.default_rng([seed, 6])
    system, gain = load_task(name).linearize().discretize(0.005), lqr_gain(name, seed)
    while True:
        factors = rng.choice([1, 1, 1, -1, 0], 4) * 10 ** (
            rng.normal(0, 0.4, 4) + rng.normal(0, 0.7)
        )
        if abs(np.linalg.eigvals(system.A - system.B * gain * factors)).max() > 1.0001:
            return gain * factors


def blunder(name, seed):
    """A law with an LQR's gain, and one of five mistakes that students make."""
    rng = np.random.default_rng([seed, 8])
    gain, entry = lqr_gain(name, seed), np.arange(4) == rng.integers(4)
    size, time = 10 ** rng.uniform(1, 3), rng.uniform(1, 5)
    factor = [
        lambda t: 0,
        lambda t: -1,
        lambda t: np.where(entry, -size / 30, 1),
        lambda t: size,
        lambda t: np.where(entry, math.cos(t / time * math.pi), 1),  # it drifts
    ][seed // 2 % 5]
    return lambda t, x, target: [gain * factor(t) @ (target - x)]


def unstable(name, seed):
    return feedback(wrong_gain(name, seed))


def feedback(gain):
    return lambda t, x, target: [gain @ (target - x)]


def class_bench(name, law, keys=None, wrong=()):
    """Under mrt.assist, with the pole up, unless `keys` say otherwise."""
    keys = {"mrt.assist": True, "joints.hinge.initial_position": 0.02} | (keys or {})
    controller = Controller(load_task(name, keys), law=law)
    return Bench(CLASS_RIGS[name], keys, wrong, controller=controller)


def hand_over(bench):
    while bench.controller.mode is not Mode.TRACKING:
        assert bench.time < 20, "the law never gets the rig"
        bench.step()


def run_steps(bench, places, seconds):
    """To each place in turn, as a share of the travel, with that long for each."""
    joint = bench.task.actuated[0]
    for place in places:
        travel = bench.task.joints[joint].max_position
        bench.controller.tune({f"joints.{joint}.target_position": place * travel})
        bench.run(bench.time + seconds)
    return bench.trace()


def rescues(trace):
    return sum(pair == (Mode.TRACKING, Mode.ASSISTING) for pair in pairwise(trace.modes))
