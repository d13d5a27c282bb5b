"""Telling a stray stamp from a clock that has really jumped."""

import math

from cartpole_mpc.errors import InputError, as_array
from cartpole_mpc.task.task import Task

CONFIRMATIONS = 3
MAX_TIME = 1e10  # s


def as_time(t: float) -> float:
    t = float(as_array("t", t, finite=False))
    if MAX_TIME <= abs(t) < math.inf:
        raise InputError(f"t must be in seconds, and {t:g} is too large for that")
    return t


def longest_gap(task: Task) -> float:
    """The most time between two stamps of one run, s."""
    return max(1.0, 4 / task.mrt.rate)


class Stamps:
    def __init__(self, task: Task) -> None:
        self._longest_gap, self._stray, self._strays = longest_gap(task), math.nan, 0

    def follows(self, t: float, last: float) -> bool:
        """Whether `t` continues the run whose last stamp was `last`, or is its first."""
        if ordinary := last == -math.inf or 0 <= t - last <= self._longest_gap:
            self._strays = 0
        return ordinary

    def confirms_jump(self, t: float) -> bool:
        """Count a stamp that doesn't follow. A few in a row that agree begin a new run."""
        agrees = 0 <= t - self._stray <= self._longest_gap
        self._stray, self._strays = t, self._strays + 1 if agrees else 1
        return self._strays >= CONFIRMATIONS
