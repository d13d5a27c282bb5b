"""The state and the steady disturbance, from encoders and past commands."""

import math

import casadi as ca
import numpy as np

from cartpole_mpc.control.commands import Commands, short_step
from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Evaluator
from cartpole_mpc.task.task import Task

# How far the model is trusted, in the rig's own scales of length and time.
ACCELERATION_NOISE = 0.05
DRIFT_ACTUATED, DRIFT_PASSIVE = 0.01, 0.001
MAX_GLITCHES = 3  # impossible measurements in a row that are passed over


class Estimator:
    """An extended Kalman filter on z = [q, v, d], where d is a steady effort on each joint."""

    def __init__(self, task: Task, commands: Commands) -> None:
        scales, self._commands, self._n = task._scales, commands, len(task.joints)
        w, actuated = scales.frequencies[0], task._S.sum(axis=1)
        speed = scales.position * w
        effort = task.model.mass_matrix(task._column("target_position")).diagonal() * speed * w
        drift = effort * np.where(actuated, DRIFT_ACTUATED, DRIFT_PASSIVE)
        encoder = task._column("encoder_noise")
        # Process noise W for each second, and measurement noise V.
        self._W = np.diag(np.concatenate([0 * speed, speed * ACCELERATION_NOISE, drift]) ** 2 * w)
        # A driver's velocity is usually a difference of positions, so it is trusted no further.
        self._V = np.concatenate([encoder, encoder * task.mrt.rate / 4]) ** 2
        self._jump, self._fastest = scales.position / 10, 4 * speed
        self._initial = np.diag(np.concatenate([encoder, speed, drift]) ** 2)
        symbols, after = short_step(task)
        jacobian = ca.jacobian(after, ca.vertcat(*symbols[:2]))
        self._linearized_step = Evaluator(symbols, ca.horzcat(after, jacobian), matrix=True)
        self.clear()

    def clear(self) -> None:
        self._z: Array | None = None
        self._glitches = 0
        self._t: float = -math.inf
        self._P: Array = self._initial

    def update(self, t: float, y: Array) -> tuple[Array, Array]:
        """The state and the disturbance, given y = q or y = [q, v] at time `t`."""
        m, nx = len(y), 2 * self._n
        if self._z is None:
            z, P = np.append(y, np.zeros(3 * self._n - m)), self._P
        else:
            z, P, F = self._z, self._P, np.eye(3 * self._n)
            for effort, h in self._commands.between(self._t, t):
                step = self._linearized_step(z[:nx], z[nx:], effort, h)
                z[:nx], F[:nx] = step[:, 0], step[:, 1:]
                P = F @ P @ F.T + self._W * h
            innovation = y - z[:m]
            if (abs(innovation[: self._n]) < self._jump + self._fastest * (t - self._t)).all():
                gain = np.linalg.solve(P[:m, :m] + np.diag(self._V[:m]), P[:m]).T
                z, P, self._glitches = z + gain @ innovation, P - gain @ P[:m], 0
            else:
                self._glitches += 1
            if self._glitches > MAX_GLITCHES or not abs(z).max() < 1e6:  # it is we who are lost
                self.clear()
                return self.update(t, y)
        self._t, self._z, self._P = t, z.copy(), (P + P.T) / 2
        return z[:nx], z[nx:]
