"""The efforts sent to the plant, and where those still in flight will take it."""

import math
from collections import deque
from collections.abc import Iterator

import casadi as ca
import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.integrators import rk4
from cartpole_mpc.model.symbolic import Evaluator, Expr
from cartpole_mpc.task.task import Task


def longest_step(task: Task) -> float:
    """s: half the planner's, so that the MRT's model is no coarser than the MPC's."""
    return task.mpc.horizon / task.mpc.steps / 2


def short_step(task: Task) -> tuple[list[Expr], Expr]:
    """The symbols (x, disturbance, u, h), and the state after one RK4 step of length h."""
    n = len(task.joints)
    x, d, u, h = symbols = [ca.SX.sym("s", size) for size in (2 * n, n, len(task.actuated), 1)]
    tau, period = ca.DM(task._S) @ u + d, min(1 / task.mrt.rate, longest_step(task))
    return symbols, rk4(lambda x: task.model._rate(x, tau, period), x, h)


class Commands:
    """The efforts sent, by the time at which they reach the plant."""

    def __init__(self, task: Task) -> None:
        self._delay, self._longest = task.mrt.delay, longest_step(task)
        self._none = np.zeros(len(task.actuated))
        self._step = Evaluator(*short_step(task))
        self.clear()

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
