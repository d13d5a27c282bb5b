"""The textbook pendulum, in batches."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array, InputError, as_array


@dataclass(frozen=True)
class PendulumDynamics:
    """A uniform rod, 0 upright: theta'' = 3 g / (2 l) sin(theta) + 3 tau / (m l^2).

    Arguments have shape [B, 1], and results [B, 2]. Nothing is clipped or wrapped.
    """

    g: float = 10.0  # m/s^2
    l: float = 1.0  # m
    m: float = 1.0  # kg
    dt: float = 0.05  # s

    def __post_init__(self) -> None:
        if as_array("g, l, m and dt", [self.g, self.l, self.m, self.dt], 4)[1:].min() <= 0:
            raise InputError("l, m and dt must be positive")

    def derivative(self, theta: ArrayLike, thetad: ArrayLike, tau: ArrayLike) -> Array:
        """Rate and acceleration."""
        theta = as_array("theta", theta, None, 1)
        thetad, tau = as_array("thetad", thetad, len(theta), 1), as_array("tau", tau, len(theta), 1)
        thetadd = 3 * self.g / (2 * self.l) * np.sin(theta) + 3 * tau / (self.m * self.l**2)
        return np.hstack([thetad, thetadd])

    def step(self, theta: ArrayLike, thetad: ArrayLike, tau: ArrayLike) -> Array:
        """The next angle and rate, by explicit Euler."""
        change = self.dt * self.derivative(theta, thetad, tau)
        return np.column_stack([theta, thetad]) + change
