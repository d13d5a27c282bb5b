"""The MPC's answer: a plan, and feedback about it."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from operator import mul

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array, as_array
from cartpole_mpc.model.angles import wrap


class Status(StrEnum):
    """In the order of their codes on `mpc_policy`."""

    CONVERGED = "converged"
    IMPROVING = "improving"  # usable; the next update goes on from here
    LIMITS_VIOLATED = "the plan passes a position or velocity limit"
    TARGET_UNREACHABLE = "the target is out of reach"
    BAD_STATE = "the state is not finite; kept the last plan"
    DIVERGED = "no finite plan was found; kept the last plan"


STATUSES = tuple(Status)
FAILURES = (Status.BAD_STATE, Status.DIVERGED)


@dataclass
class Policy:
    """u = inputs(t) + gains(t) (x - states(t)). Each array has one row for each node."""

    times: Array  # [N + 1] s
    states: Array  # [N + 1, nx]
    inputs: Array  # [N + 1, nu], within the limits and held to the next node; the last repeats
    gains: Array  # [N + 1, nu, nx]
    multipliers: Array  # [N + 1, limits], of those on the state, on the command, and the user's
    cost: float
    status: Status
    violation: float  # how far a limit is passed or the target is out of reach, in its own unit
    iterations: int
    solve_time: float  # s
    wraps: tuple[bool, ...] = ()  # for each joint, whether its whole turns don't count

    @property
    def message(self) -> str:
        """The status in words, with the size of any violation."""
        if self.status in (Status.LIMITS_VIOLATED, Status.TARGET_UNREACHABLE):
            return f"{self.status} by {self.violation:.3g}"
        return str(self.status)

    @cached_property
    def nodes(self) -> Array:
        """[N + 1, 1 + nx + nu + nu nx]: each node's time, state, input and gain, row by row."""
        gains = self.gains.reshape(len(self.times), -1)
        return np.column_stack([self.times, self.states, self.inputs, gains])

    def evaluate(self, t: float, x: ArrayLike) -> Array:
        """The command [nu] for the state `x` at time `t`. It is not clipped to the limits.

        Before the first node and after the last, the law of the nearest one holds.
        """
        return self.law(float(as_array("t", t)), as_array("x", x, self.states.shape[1]).tolist())

    def interval(self, t: float) -> int:
        """The node at which the interval of `t` begins, or else the nearest interval."""
        # The microsecond keeps a stamp that was rounded to nanoseconds in its own interval.
        k = int(self.times.searchsorted(t + 1e-6)) - 1
        return min(max(k, 0), len(self.times) - 2)

    def law(self, t: float, state: list[float]) -> Array:
        """`evaluate`, for arguments that are known to be good."""
        k = self.interval(t)
        start, end = self.times[k : k + 2].tolist()
        share = min(max((t - start) / (end - start), 0.0), 1.0)

        # Plain floats: on a few numbers they are several times faster than NumPy.
        before, after = self.states[k : k + 2].tolist()
        error = [xi - a - share * (b - a) for xi, a, b in zip(state, before, after, strict=True)]
        n = len(self.wraps)
        for i in range(n):  # positions follow a parabola, since velocities follow a line
            error[i] += share * (1 - share) * (end - start) / 2 * (after[n + i] - before[n + i])
        error[:n] = wrap(error[:n], self.wraps)
        # Not by BLAS, whose rounding depends on how the gains lie in memory. Lock step is exact.
        return self.inputs[k] + [sum(map(mul, row, error)) for row in self.gains[k].tolist()]
