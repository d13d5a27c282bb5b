"""The MPC's answer: a plan, and feedback about it."""

import math
from dataclasses import dataclass
from enum import StrEnum

from cartpole_mpc.errors import Array


class Status(StrEnum):
    """In the order of their codes on `mpc_policy`."""

    CONVERGED = "converged"
    IMPROVING = "improving"  # usable; the next update goes on from here
    LIMITS_VIOLATED = "the plan passes a position or velocity limit"
    TARGET_UNREACHABLE = "the target is out of reach"
    BAD_STATE = "the state is not finite; kept the last plan"
    DIVERGED = "no finite plan was found; kept the last plan"


@dataclass(slots=True)
class Policy:
    """u = inputs(t) + gains(t) (x - states(t)). Each array has one row for each node."""

    times: Array  # [N + 1] s
    states: Array  # [N + 1, nx]
    inputs: Array  # [N + 1, nu], within the limits and held to the next node; the last repeats
    gains: Array  # [N + 1, nu, nx]
    multipliers: Array  # [N + 1, nx + nu], of the limits on the state and the effort
    cost: float
    status: Status
    violation: float  # how far a limit is passed or the target is out of reach, in its own unit
    iterations: int
    solve_time: float  # s

    @property
    def message(self) -> str:
        """The status in words, with the size of any violation."""
        if self.status in (Status.LIMITS_VIOLATED, Status.TARGET_UNREACHABLE):
            return f"{self.status} by {self.violation:.3g}"
        return str(self.status)

    def _effort(self, t: float, x: Array, periodic: list[int]) -> Array:
        """The unclipped effort. Whole turns of the `periodic` entries of x don't count."""
        # The microsecond keeps a stamp that was rounded to nanoseconds in its own interval.
        k = min(max(int(self.times.searchsorted(t + 1e-6)) - 1, 0), len(self.times) - 2)
        start, end = self.times[k : k + 2].tolist()
        s, n = min(max((t - start) / (end - start), 0.0), 1.0), len(x) // 2
        # Plain floats: on a few numbers they are several times faster than NumPy.
        before, after = self.states[k : k + 2].tolist()
        error = [xi - a - s * (b - a) for xi, a, b in zip(x.tolist(), before, after, strict=True)]
        for i in range(n):  # positions follow a parabola, since velocities follow a line
            error[i] += s * (1 - s) * (end - start) / 2 * (after[n + i] - before[n + i])
        for i in periodic:
            error[i] = math.remainder(error[i], math.tau)
        return self.inputs[k] + self.gains[k].dot(error)
