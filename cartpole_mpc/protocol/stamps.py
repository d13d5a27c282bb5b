"""Telling a stray stamp from a clock that has really jumped."""

import math

from cartpole_mpc.control.clock import longest_gap
from cartpole_mpc.task.task import Task

CONFIRMATIONS = 3


class Stamps:
    def __init__(self, task: Task) -> None:
        self._longest_gap = longest_gap(task)
        self._stray = math.nan
        self._strays = 0

    def follows(self, t: float, last: float) -> bool:
        """Whether `t` continues the run whose last stamp was `last`, or is its first."""
        if ordinary := last == -math.inf or 0 <= t - last <= self._longest_gap:
            self._strays = 0
        return ordinary

    def confirms_jump(self, t: float) -> bool:
        """Count a stamp that doesn't follow. A few in a row that agree begin a new run."""
        agrees = 0 <= t - self._stray <= self._longest_gap
        self._stray = t
        self._strays = self._strays + 1 if agrees else 1
        return self._strays >= CONFIRMATIONS
