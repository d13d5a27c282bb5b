"""The solver's own symbols, beside those of the problem."""

from typing import NamedTuple

import casadi as ca

from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.solver.chart import Chart
from cartpole_mpc.solver.problem import Problem


class Totals(NamedTuple):
    cost: Expr
    merit: Expr  # the cost, and the penalties of the limits
    excess: Expr  # the most by which each limit is passed


class Variables:
    def __init__(self, chart: Chart, problem: Problem) -> None:
        node = problem.node
        nx = node.x.numel()
        nu = node.u.numel()
        limits = problem.limits.expression.numel()
        self._chart = chart
        variable = chart.variable
        chart.variables.update(problem.parameters)
        chart.rows += [node.t, node.h, node.event, *problem.references.values(), node.x, node.u]

        # These have a value at each node.
        self.k = chart.row("k", nu)  # feedforward step
        self.K = chart.row("K", nu, nx)  # feedback gain
        self.multiplier = chart.row("multiplier", limits)  # positive at an upper bound
        self.x_trial = chart.row("x_trial", nx)
        self.u_trial = chart.row("u_trial", nu)
        self.stored: list[Expr] = []  # see store()

        # These are settings of the passes.
        self.x0 = variable("x0", nx)
        self.alpha = variable("alpha")  # step length
        self.radius = variable("radius")  # of a node's trust region, in natural sizes
        self.input_metric = variable("input_metric", nu)  # what mu multiplies
        self.penalty = variable("penalty", limits)
        self.size = variable("size", limits)  # the natural size of each limited expression
        self.mu = variable("mu")  # regularisation

        # These are carried from node to node, and left as a pass's result.
        self.plan, self.trial = (
            Totals(
                variable(f"{of}.cost"), variable(f"{of}.merit"), variable(f"{of}.excess", limits)
            )
            for of in ("plan", "trial")
        )
        self.x_carried = variable("x_carried", nx)
        self.strayed = variable("strayed")  # the furthest that a node has left its trust region
        self.V_x = variable("V_x", nx)
        self.V_xx = variable("V_xx", nx, nx)
        self.expected = variable("expected")  # the decrease of the merit that a full step promises
        self.gap = variable("gap")  # squared and summed, in natural sizes
        self.unsettled = variable("unsettled")  # how far the limits are from that, in natural sizes

    def store(self, value: Expr, writes: list[tuple[Expr, Expr]]) -> Expr:
        """Have a pass keep `value` at each node, and give what later passes read in its place.

        Constant entries are not kept, so later passes still know its zeros and ones.
        """
        kept = ca.densify(value)
        symbols: dict[int, Expr] = {}
        for i, entry in enumerate(kept.elements()):
            if entry.is_constant():
                continue
            if entry.element_hash() not in symbols:
                symbols[entry.element_hash()] = self._chart.row("stored")
                writes.append((symbols[entry.element_hash()], entry))
            kept[i] = symbols[entry.element_hash()]
        self.stored += symbols.values()
        return kept
