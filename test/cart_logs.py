"""Logs of a cart-pole whose equations are written out here, apart from the product's."""

import math
from typing import NamedTuple

import numpy as np

HEADER = "time,slider.position,hinge.position,slider.command"
STEP = 0.002  # s
STEPS_PER_ROW = 5


class Cart(NamedTuple):
    """By default, the bundled one."""

    mass: float = 2.0
    pole_mass: float = 0.2
    length: float = 1.0  # of a uniform rod
    damping: float = 0.0
    hinge_damping: float = 0.0
    gain: float = 1.0
    delay: float = 0.0  # a whole number of steps
    zero: float = 0.0
    steady_force: float = 0.0

    def rate(self, x, command, push=0.0):
        _, angle, speed, spin = x
        moment = self.pole_mass * self.length / 2
        a = self.mass + self.pole_mass
        b = moment * math.cos(angle)
        c = self.pole_mass * self.length**2 / 3
        force = self.gain * command + self.steady_force - self.damping * speed
        force += moment * math.sin(angle) * spin**2
        torque = moment * 9.81 * math.sin(angle) - self.hinge_damping * spin + push
        accelerations = np.array([c * force - b * torque, a * torque - b * force]) / (a * c - b * b)
        return np.array([speed, spin, *accelerations])

    def record(self, seconds=10.0, force=4.0, swing=0.0, noise=1e-4, seed=0, pushes=()):
        """Rows under HEADER, from `swing` rad beside hanging, with commands up to `force`.

        Each push is a time, and a torque on the pole that lasts 0.1 s.
        """
        times = STEP * np.arange(round(seconds / STEP))
        row_times = times[::STEPS_PER_ROW]
        commands = force / 3 * np.cos(np.outer(row_times, [1.7, 4.1, 9.3])).sum(axis=1)
        late = np.zeros(round(self.delay / STEP))
        applied = np.append(late, commands.repeat(STEPS_PER_ROW))
        x = np.array([0.0, math.pi - swing, 0.0, 0.0])
        positions = []
        for t, command in zip(times.tolist(), applied, strict=False):
            push = sum(torque for start, torque in pushes if 0 <= t - start < 0.1)
            positions.append(x[:2] + np.array([0.0, self.zero]))
            k1 = self.rate(x, command, push)
            k2 = self.rate(x + STEP / 2 * k1, command, push)
            k3 = self.rate(x + STEP / 2 * k2, command, push)
            k4 = self.rate(x + STEP * k3, command, push)
            x = x + STEP / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        readings = np.random.default_rng(seed).normal(positions[::STEPS_PER_ROW], noise)
        return np.column_stack([row_times, readings, commands])


def save(path, rows, header=HEADER):
    np.savetxt(path, rows, "%.16g", ",", header=header, comments="")
    return path
