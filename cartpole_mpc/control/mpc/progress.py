"""Deciding when the present plan is not worth improving, and a better one must be searched for."""

import math

import numpy as np

from cartpole_mpc.task.rig import Rig

GOOD_ENOUGH = 0.05  # of the natural cost: no search could gain much on so cheap a plan
MERIT_JUMP = 1.5  # a merit this many times the last update's cost means that the plan has gone bad
RETRY_PERIOD = 1 / 25  # of the horizon, between searches for that reason
REVIEW_PERIOD = 1 / 5  # of the horizon
PROGRESS = 0.7  # a plan whose cost keeps more than this share over a review period has stalled
HANDICAP = 0.5  # of its merit: what a plan is charged for each stall in a row after the first
MOST_HANDICAP = 3.0
# The most that the state can move between updates, in natural sizes: so much at once, and so much
# more in each of the fastest time constants.
LEAP_AT_ONCE = 0.4
LEAP_RATE = 8.0


def has_leapt(rig: Rig, state: list[float], before: list[float], elapsed: float) -> bool:
    """Whether the state has moved further than the rig could, as after a reset or a hard push."""
    most = LEAP_AT_ONCE + LEAP_RATE * rig.scales.frequencies.item(-1) * elapsed
    moved = abs(rig.difference(np.array(state), np.array(before))) / rig.state_scale
    return bool(moved[: 2 * rig.n].max() > most)


class Progress:
    """Follows the cost of the plan from update to update."""

    def __init__(self, horizon: float) -> None:
        self._horizon = horizon
        self._retry_at = -math.inf
        self._review_at = math.inf
        self._reviewed_cost = math.inf
        self._last_cost = math.inf
        self._stalls = 0  # in a row

    @property
    def handicap(self) -> float:
        """The factor on the plan's merit, when it is compared with a rival's.

        A plan that keeps stalling puts its arrival off for ever, so it costs more than it shows.
        """
        return min(1 + HANDICAP * max(self._stalls - 1, 0), MOST_HANDICAP)

    def start(self, t: float, cost: float) -> None:
        """A run begins with a plan of this cost."""
        self._stalls = 0
        self._review(t, cost)
        self._retry_at = t

    def searched(self, t: float, cost: float) -> None:
        self._review(t, cost)
        self._retry_at = t + RETRY_PERIOD * self._horizon

    def give_up(self) -> None:
        """Have the next update search, unless its plan is good enough."""
        self._last_cost = 0.0
        self._retry_at = -math.inf

    def is_poor(self, t: float, cost: float, merit: float, natural_cost: float) -> bool:
        """Take an update's result, and say whether the plan has gone bad or is getting nowhere."""
        good_enough = GOOD_ENOUGH * natural_cost
        jumped = merit > MERIT_JUMP * self._last_cost + good_enough and t >= self._retry_at
        self._last_cost = cost
        if jumped:
            self._stalls = 0
        if t < self._review_at:
            return jumped
        stalled = cost > max(PROGRESS * self._reviewed_cost, good_enough)
        self._stalls = self._stalls + 1 if stalled else 0
        self._review(t, cost)
        return jumped or stalled

    def _review(self, t: float, cost: float) -> None:
        self._review_at = t + REVIEW_PERIOD * self._horizon
        self._reviewed_cost = cost
        self._last_cost = cost
