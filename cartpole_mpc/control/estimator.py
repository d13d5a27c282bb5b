"""From encoders and past commands to the state at which the next command will act."""

import math
from collections import deque
from collections.abc import Iterator

import casadi as ca
import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.integrators import rk4
from cartpole_mpc.model.symbolic import Evaluator
from cartpole_mpc.task.task import Task

# How far the model is trusted, in the rig's own scales of length and time.
ACCELERATION_NOISE = 0.05
DRIFT_ACTUATED, DRIFT_PASSIVE = 0.01, 0.001
MAX_GLITCHES = 3  # impossible measurements in a row that are passed over


class Commands:
    """The efforts sent, by the time at which they reach the plant."""

    def __init__(self, task: Task) -> None:
        self._delay, self._longest = task.mrt.delay, task.mpc.horizon / task.mpc.steps / 2
        self._none = np.zeros(len(task.actuated))
        self.clear()
        n, x, h = len(task.joints), ca.SX.sym("x", 2 * len(task.joints)), ca.SX.sym("h")
        d, u = ca.SX.sym("d", n), ca.SX.sym("u", len(task.actuated))
        tau, period = ca.DM(task._S) @ u + d, min(1 / task.mrt.rate, self._longest)
        after = rk4(lambda x: task.model._rate(x, tau, period), x, h)
        self._step = Evaluator([x, d, u, h], after)
        with_jacobian = ca.horzcat(after, ca.jacobian(after, ca.vertcat(x, d)))
        self.linearized_step = Evaluator([x, d, u, h], with_jacobian, matrix=True)

    def clear(self) -> None:
        self._sent = deque([(-math.inf, self._none)])

    def add(self, t: float, effort: Array) -> None:
        """Record the answer to the measurement at `t`. Nothing before `t` is asked for again."""
        self._sent.append((t + self._delay, effort))
        while self._sent[1][0] <= t and len(self._sent) > 2:
            self._sent.popleft()

    def between(self, start: float, end: float) -> Iterator[tuple[Array, float]]:
        """The effort that acts from `start` to `end`, as pieces (effort, duration)."""
        effort = self._sent[0][1]
        for begins, following in (*self._sent, (end, effort)):
            if (span := min(begins, end) - start) > 1e-6:
                pieces = math.ceil(span / self._longest)
                yield from [(effort, span / pieces)] * pieces
                start += span
            if begins >= end:
                return
            effort = following

    def predict(self, t: float, x: Array, disturbance: Array) -> Array:
        """The state one delay after `t`, once the commands in flight have acted."""
        for effort, h in self.between(t, t + self._delay):
            x = self._step(x, disturbance, effort, h)
        return x


class Estimator:
    """An extended Kalman filter on z = [q, v, d], where d is a steady effort on each joint."""

    def __init__(self, task: Task, commands: Commands) -> None:
        scales, self._commands, self._n = task._scales, commands, len(task.joints)
        w, actuated = scales.frequencies[0], task._S.sum(axis=1)
        speed = scales.position * w
        effort = task.model.mass_matrix(task._column("target_position")).diagonal() * speed * w
        drift = effort * np.where(actuated, DRIFT_ACTUATED, DRIFT_PASSIVE)
        encoder = task._column("encoder_noise")
        self._W = np.diag(np.concatenate([0 * speed, speed * ACCELERATION_NOISE, drift]) ** 2 * w)
        # A driver's velocity is usually a difference of positions, so it is trusted no further.
        self._V = np.concatenate([encoder, encoder * task.mrt.rate / 4]) ** 2
        self._jump, self._fastest = scales.position / 10, 4 * speed
        self._initial = np.diag(np.concatenate([encoder, speed, drift]) ** 2)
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
                step = self._commands.linearized_step(z[:nx], z[nx:], effort, h)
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
