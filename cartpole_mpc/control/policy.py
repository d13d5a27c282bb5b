"""The MPC's answer: a plan, and feedback about it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array, as_array
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.model.symbolic import Expr, clip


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

    @property
    def nodes(self) -> Array:
        """[N + 1, 1 + nx + nu + nu nx]: each node's time, state, input and gain, row by row."""
        gains = self.gains.reshape(len(self.times), -1)
        return np.column_stack([self.times, self.states, self.inputs, gains])

    def c_rows(self) -> tuple[Any, int]:
        """As runtime/mrt.h takes a policy."""
        return self.nodes.T.tobytes(), len(self.times)

    def evaluate(self, t: float, x: ArrayLike) -> Array:
        """The command [nu] for the state `x` at time `t`. It is not clipped to the limits.

        Before the first node and after the last, the law of the nearest one holds.
        """
        t = float(as_array("t", t))
        x = as_array("x", x, self.states.shape[1])
        # The microsecond keeps a stamp that was rounded to nanoseconds in its own interval.
        k = min(max(int(self.times.searchsorted(t + 1e-6)) - 1, 0), len(self.times) - 2)
        start, end = (
            Node(self.times[i], self.states[i], self.inputs[i], self.gains[i]) for i in (k, k + 1)
        )
        return start.u + feedback(start, end, t, x, self.wraps)


class Node(NamedTuple):
    t: Expr
    x: Expr
    u: Expr
    K: Expr


def feedback(start: Node, end: Node, t: Expr, x: Expr, wraps: tuple[bool, ...]) -> Expr:
    """K (x - states(t)) between two nodes, on numbers or on symbols."""
    n = len(wraps)
    h = end.t - start.t
    share = clip((t - start.t) / h, 0, 1)
    planned = start.x + share * (end.x - start.x)
    # Positions follow a parabola, since velocities follow a line.
    planned[:n] -= share * (1 - share) * h / 2 * (end.x - start.x)[n : 2 * n]
    return start.K @ wrap(x - planned, wraps + (False,) * (x.shape[0] - n))
