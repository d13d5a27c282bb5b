"""Runs with a law in the MPC's place."""

import numpy as np

from bench import faults
from bench.loop import Bench, encoder_keys
from cartpole_mpc import Controller, load_task

ONE_POLE = ("cartpole", "cartpole_rig", "ocs2_cartpole", "pendulum", "furuta", "reaction_wheel")
ONE_POLE += ("dc_cart", "stepper_cart", "desktop_rotary")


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
