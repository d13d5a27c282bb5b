"""What counts as a time, and as one run."""

import math

from cartpole_mpc.errors import InputError, as_array
from cartpole_mpc.task.task import Task

MAX_TIME = 1e10  # s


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
