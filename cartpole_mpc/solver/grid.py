"""Where the nodes lie in time, which is counted from the first of them.

The last node is one horizon later. Those between stay where they are as time passes, so the last
plan is an exact start for the next, and a multiplier stays with its instant. The node nearest to
each event moves onto it.
"""

from collections.abc import Callable

import casadi as ca

from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.solver.chart import Chart, Lookup, procedure
from cartpole_mpc.solver.passes import Pass
from cartpole_mpc.solver.problem import Node

HALF = 0.499  # just under, so that rounding never decides for an event that is midway


class Grid:
    """Keeps the node's `t`, `h` and `event` up to date. All times are in s."""

    def __init__(self, chart: Chart, node: Node) -> None:
        self.chart = chart
        self.horizon = chart.variable("horizon")
        self.period = chart.variable("period")  # between two updates
        self.start = chart.variable("grid.start")  # of the first node, on the clock of the events
        self.second = chart.variable("grid.second")  # of the second node, had no event moved it
        self._moved_second = chart.variable("grid.moved_second")
        self._event = chart.variable("grid.event")
        self._events = Lookup(chart, "events", self._event)

        self._spacing = self.horizon / chart.steps
        # An input planned for a mere instant would be a poor one to hold until the next update.
        self._shortest = HALF * ca.fmin(self._spacing, self.period)
        self._latest = self.horizon - self._shortest  # of the inner nodes
        due = self._event - self.start
        self._nearest = 1 + ca.floor((due - self.second) / self._spacing + HALF)
        self._due = ca.fmin(due, self._latest)
        self._space = self._space_evenly(node)
        self._mark = self._mark_event(node)

    def restart(self) -> None:
        """Space the nodes evenly."""
        self.chart.let(self.second, self._spacing)
        self.lay()

    def advance(self, elapsed: Expr, shift: Callable[[], None]) -> None:
        """Move the ends on, and call `shift` for each node that falls behind."""
        chart = self.chart
        chart.let(self.second, self.second - elapsed)
        self.lay()
        with chart.repeat_while(self._moved_second <= self._shortest):
            shift()
            chart.let(self.second, self.second + self._spacing)
            self.lay()

    @procedure
    def lay(self) -> None:
        chart = self.chart
        chart.run(self._space)
        chart.let(self._moved_second, self.second)
        chart.leave_if(self._events.length < 2)
        self._events.load_first_after(self.start + self.second - HALF * self._spacing)
        with chart.repeat_while(self._nearest < chart.steps):
            chart.run(self._mark)
            second = ca.if_else(self._nearest == 1, self._due, self._moved_second)
            chart.let(self._moved_second, second)
            self._events.load_first_after(self._event)

    def _space_evenly(self, node: Node) -> Pass:
        index = self.chart.index
        steps = self.chart.steps

        def time(k: Expr) -> Expr:
            inner = ca.fmin(self.second + (k - 1) * self._spacing, self._latest)
            return ca.if_else(k < steps, (k > 0) * inner, self.horizon)

        t = time(index)
        return Pass(
            "space", [(node.t, t), (node.h, time(index + 1) - t), (node.event, index == steps)]
        )

    def _mark_event(self, node: Node) -> Pass:
        index = self.chart.index
        moves = ca.logic_and(index == self._nearest, index > 0)
        t = ca.if_else(moves, self._due, node.t)
        end = ca.if_else(index + 1 == self._nearest, self._due, node.t + node.h)
        return Pass(
            "mark", [(node.t, t), (node.h, end - t), (node.event, ca.fmax(node.event, moves))]
        )
