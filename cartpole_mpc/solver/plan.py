"""The plan that the solver is working on, and what can be done to it besides improving it."""

import casadi as ca

from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.solver.chart import Chart, Shelf
from cartpole_mpc.solver.grid import Grid
from cartpole_mpc.solver.passes import Carry, Pass
from cartpole_mpc.solver.problem import Node
from cartpole_mpc.solver.variables import Variables


class Plan:
    def __init__(self, chart: Chart, node: Node, variables: Variables) -> None:
        self.chart = chart
        self.grid = Grid(chart, node)
        self.cost, self.merit, self.excess = variables.plan
        self.first_length = chart.variable("first_length")  # of its next line search
        self.forecast = chart.variable("forecast", node.x.numel())
        self._node = node
        self._variables = variables
        self._offset = chart.variable("plan.offset", node.x.numel())
        self._time = chart.variable("plan.time")
        self._rows = [node.x, variables.K, variables.multiplier, node.u, variables.k]
        self._later = [chart.variable(f"later.{i}", *row.shape) for i, row in enumerate(self._rows)]

    def shelf(self, name: str) -> Shelf:
        """For plans that are set aside, with all that one iteration hands to the next."""
        numbers = [self._variables.mu, *self._variables.plan, self.grid.second, self.first_length]
        return self.chart.shelf(name, *self._rows, *numbers)

    def replace(self, name: str, x: Expr, u: Expr, K: Expr) -> None:
        """Begin again from a law, with no multipliers and no regularisation."""
        values = [x, K, 0 * self._variables.multiplier, u, 0 * u]
        self.chart.run(Pass(name, list(zip(self._rows, values, strict=True))))
        self.chart.let(self._variables.mu, 0)
        self.chart.let(self.first_length, 1)

    def forget_multipliers(self) -> None:
        multiplier = self._variables.multiplier
        self.chart.run(Pass("forget_multipliers", [(multiplier, 0 * multiplier)]))

    def translate(self, offset: Expr) -> None:
        """Add `offset` [nx] to every state."""
        self.chart.let(self._offset, offset)
        self.chart.run(Pass("translate", [(self._node.x, self._node.x + self._offset)]))

    def foresee(self, t: Expr) -> None:
        """Leave the state at time `t` in `forecast`."""
        node = self._node
        x_next = self._variables.x_carried
        between = node.x + (self._time - node.t) / node.h * (x_next - node.x)
        so_far = ca.if_else(self._time < node.t + node.h, between, self.forecast)
        forecast = ca.if_else(node.h > 0, so_far, node.x)
        carries = [Carry(self.forecast, forecast), Carry(x_next, node.x)]
        self.chart.let(self._time, t)
        self.chart.run(Pass("foresee", [], carries, reverse=True))

    def advance(self, elapsed: Expr) -> None:
        """Move the horizon on, and the plan with it."""
        self.grid.advance(elapsed, lambda: self.chart.run(self._shift()))

    def _shift(self) -> Pass:
        """Drop the first node. The new last interval repeats the last input, with no feedback."""
        x, K, multiplier, u, k = self._rows
        later = self._later
        remaining = self.chart.steps - self.chart.index
        writes = [
            (x, ca.if_else(remaining > 0, later[0], x)),
            (K, ca.if_else(remaining > 1, later[1], 0)),
            (multiplier, ca.if_else(remaining > 1, later[2], multiplier)),
            (u, ca.if_else(remaining > 1, later[3], u)),
            (k, ca.if_else(remaining > 1, later[4], 0)),
        ]
        return Pass("shift", writes, list(map(Carry, later, self._rows)), reverse=True)
