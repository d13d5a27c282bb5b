"""Deciding when the present plan is not worth improving, and a better one must be searched for."""

import casadi as ca

from cartpole_mpc.model.symbolic import Expr, all_of, any_of, clip
from cartpole_mpc.solver.chart import Chart

GOOD_ENOUGH = 0.05  # of the natural cost: no search could gain much on so cheap a plan
MERIT_JUMP = 1.5  # a merit this many times the last update's cost means that the plan has gone bad
RETRY_PERIOD = 1 / 25  # of the horizon, between searches for that reason
REVIEW_PERIOD = 1 / 5  # of the horizon
PROGRESS = 0.7  # a plan whose cost keeps more than this share over a review period has stalled
MOST_HANDICAP = 3.0


class Progress:
    """Follows the `cost` of the plan from update to update. Its times count down, in s."""

    def __init__(self, chart: Chart, cost: Expr, horizon: Expr) -> None:
        self.chart = chart
        self._cost = cost
        self._horizon = horizon
        self.is_poor = chart.variable("progress.is_poor")
        self._retry_in = chart.variable("progress.retry_in")
        self._review_in = chart.variable("progress.review_in")
        self._reviewed_cost = chart.variable("progress.reviewed_cost")
        self._last_cost = chart.variable("progress.last_cost")
        self._stalls = chart.variable("progress.stalls")  # in a row
        # The factor on the plan's merit, when it is compared with another's. A plan that keeps
        # stalling puts its arrival off for ever, so it costs more than it shows.
        self.handicap = clip((self._stalls + 1) / 2, 1, MOST_HANDICAP)

    def start(self) -> None:
        """A run begins with this plan."""
        self.forget_stalls()
        self._review()
        self.chart.let(self._retry_in, 0)

    def forget_stalls(self) -> None:
        self.chart.let(self._stalls, 0)

    def searched(self) -> None:
        self._review()
        self.chart.let(self._retry_in, RETRY_PERIOD * self._horizon)

    def give_up(self) -> None:
        """Have the next judgement ask for a search, unless its plan is good enough."""
        self.chart.let(self._last_cost, 0)
        self.chart.let(self._retry_in, 0)

    def judge(self, elapsed: Expr, merit: Expr, natural_cost: Expr) -> None:
        """Find whether the plan has gone bad or is getting nowhere."""
        chart = self.chart
        good_enough = GOOD_ENOUGH * natural_cost
        chart.let(self._retry_in, self._retry_in - elapsed)
        chart.let(self._review_in, self._review_in - elapsed)
        jumped = merit > MERIT_JUMP * self._last_cost + good_enough
        chart.let(self.is_poor, all_of(jumped, self._retry_in <= 0))
        chart.let(self._last_cost, self._cost)
        chart.let(self._stalls, ca.if_else(self.is_poor, 0, self._stalls))
        with chart.when(self._review_in <= 0):
            stalled = self._cost > ca.fmax(PROGRESS * self._reviewed_cost, good_enough)
            chart.let(self._stalls, ca.if_else(stalled, self._stalls + 1, 0))
            chart.let(self.is_poor, any_of(self.is_poor, stalled))
            self._review()

    def _review(self) -> None:
        self.chart.let(self._review_in, REVIEW_PERIOD * self._horizon)
        self.chart.let(self._reviewed_cost, self._cost)
        self.chart.let(self._last_cost, self._cost)
