"""What counts as a time, and as one run."""

import math

from cartpole_mpc.errors import InputError, as_array
from cartpole_mpc.task.task import Task

MAX_TIME = 1e10  # s
PATIENCE = 8  # odd stamps in a row, after which it is the clock that is wrong


class Clock:
    """Notices stamps by which no rig can be controlled."""

    def __init__(self, task: Task) -> None:
        self._longest_gap = longest_gap(task)
        self._time = math.nan
        self._position: list[float] = []
        self._odd = 0

    def check(self, t: float, position: list[float]) -> str:
        """What is wrong, or ""."""
        elapsed = t - self._time
        last_position = self._position
        self._time = t
        self._position = position
        if 0 < elapsed < self._longest_gap:
            self._odd = 0
            return ""
        if not math.isfinite(t):
            return "the time is not finite"
        if elapsed == 0:  # a plant may wait, but then its readings do too
            self._odd += position != last_position
            complaint = f"the stamp has stopped at {t:.3f} s, while the readings change"
        else:
            self._odd = self._odd + 1 if elapsed > 0 else 0
            complaint = f"the stamps are {elapsed:g} apart: they must be in seconds"
        return complaint if self._odd >= PATIENCE else ""


def as_time(t: float) -> float:
    if type(t) is float and abs(t) < MAX_TIME:
        return t
    t = float(as_array("t", t, finite=False))
    if MAX_TIME <= abs(t) < math.inf:
        raise InputError(f"t must be in seconds, and {t:g} is too large for that")
    return t


def longest_gap(task: Task) -> float:
    """The most time between two stamps of one run, s."""
    return max(1.0, 4 / task.mrt.rate)


def longest_step(task: Task) -> float:
    """s: half the planner's, so that no other use of the model is coarser than the MPC's."""
    return task.mpc.horizon / task.mpc.steps / 2
