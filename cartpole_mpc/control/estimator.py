"""The state and the steady disturbance, from encoders and past commands."""

import math
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.commands import Commands
from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Evaluator, function
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

# How far the model is trusted, in the rig's own scales of length and time.
ACCELERATION_NOISE = 0.05
DRIFT_DRIVEN = 0.01
DRIFT_PASSIVE = 0.001
MAX_GLITCHES = 3  # impossible measurements in a row that are passed over


class Estimate(NamedTuple):
    state: Array  # [nx]
    disturbance: Array  # [n]


class Estimator:
    """An extended Kalman filter on z = [x, d], where d is a steady effort on each joint."""

    def __init__(self, rig: Rig, task: Task, commands: Commands) -> None:
        self._rig = rig
        self._commands = commands
        scales = rig.scales
        speed = scales.velocity
        drift = scales.natural_effort * np.where(scales.effort, DRIFT_DRIVEN, DRIFT_PASSIVE)
        drives = np.zeros(rig.nx - 2 * rig.n)
        encoder = task.column("encoder_noise")
        # Process noise W for each second, and measurement noise V.
        wander = np.concatenate([0 * speed, speed * ACCELERATION_NOISE, drives, drift])
        self._W = np.diag(wander**2 * scales.pace)
        # A driver's velocity is usually a difference of positions, so it is trusted no further.
        self._V = np.concatenate([encoder, encoder * task.mrt.rate / 4]) ** 2
        self._initial = np.diag(np.concatenate([encoder, speed, drives, drift]) ** 2)
        self._largest_jump = scales.position / 10
        self._fastest = 4 * speed

        x, u, p, h = rig.dynamics.symbols()
        d = ca.SX.sym("d", rig.n)
        z = ca.vertcat(x, d)
        after = ca.vertcat(rig.step(x, u, rig.disturbed(d, p), h), d)
        linearized = function([z, u, p, h], ca.horzcat(after, ca.jacobian(after, z)))
        self._linearized_step = Evaluator(linearized, matrix=True)
        self.clear()

    def clear(self) -> None:
        self._z: Array | None = None
        self._P: Array = self._initial
        self._time = -math.inf
        self._glitches = 0

    def update(self, t: float, y: Array) -> Estimate:
        """Take the measurement y = q, or y = [q, v], at time `t`."""
        if self._z is None:
            z = np.append(y, np.zeros(len(self._P) - len(y)))
            P = self._P
        else:
            z, P = self._predict(self._z, self._P, t)
            innovation = y - z[: len(y)]
            possible = self._largest_jump + self._fastest * (t - self._time)
            if (abs(innovation[: self._rig.n]) < possible).all():
                z, P = self._correct(z, P, innovation)
                self._glitches = 0
            else:
                self._glitches += 1
            if self._glitches > MAX_GLITCHES or not abs(z).max() < 1e6:  # it is we who are lost
                self.clear()
                return self.update(t, y)
        self._time = t
        self._z = z.copy()
        self._P = (P + P.T) / 2
        return Estimate(z[: self._rig.nx], z[self._rig.nx :])

    def _predict(self, z: Array, P: Array, t: float) -> tuple[Array, Array]:
        for command, h in self._commands.between(self._time, t):
            step = self._linearized_step(z, command, self._rig.p, h)
            z = step[:, 0]
            F = step[:, 1:]
            P = F @ P @ F.T + self._W * h
        return z, P

    def _correct(self, z: Array, P: Array, innovation: Array) -> tuple[Array, Array]:
        m = len(innovation)
        S = P[:m, :m] + np.diag(self._V[:m])
        K = np.linalg.solve(S, P[:m]).T
        return z + K @ innovation, P - K @ P[:m]
