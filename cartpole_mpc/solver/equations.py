"""The passes of iLQR, each written for one node of a Problem.

Limits enter by an augmented Lagrangian. For a limit lower <= c <= upper, with the amount

    s = c + multiplier / penalty - clip(c + multiplier / penalty, lower, upper)

the merit function adds penalty * s^2 / 2, and the next multiplier is penalty * s. So the merit is
a sum of weighted squares, and its Hessian is taken by Gauss-Newton.

A plan's states may leave gaps to where the dynamics lead, as in multiple shooting.

Tassa, Erez and Todorov, Synthesis and stabilization of complex behaviors through online trajectory
optimization (2012); Bertsekas, Constrained Optimization and Lagrange Multiplier Methods (1982);
Giftthaler et al., A family of iterative Gauss-Newton shooting methods (2018).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import casadi as ca

from cartpole_mpc.model.symbolic import Expr, beyond, clip, solve_positive, symmetric
from cartpole_mpc.solver.passes import Carry, Pass, Rows
from cartpole_mpc.solver.problem import Cost, Problem
from cartpole_mpc.solver.variables import SolverNumbers, Totals, variables_of


class LocalModel(NamedTuple):
    """The dynamics to first order, and the merit to second order, about the plan."""

    A: Expr
    B: Expr
    F: Expr  # where the node's step ends
    l_x: Expr
    l_u: Expr
    l_xx: Expr
    l_ux: Expr
    l_uu: Expr  # with the regularisation
    totals: Expr  # its cost, its merit, and how far it passes each limit
    # Of the input bounds, whose penalty is left out of l.
    shifted: Expr  # u + multiplier / penalty
    penalty: Expr  # its value


class Equations:
    """runtime/ilqr.c has the order in which the `passes` run.

    With `simd`, as much as can be is found for all nodes at once, and kept. That takes memory.
    """

    def __init__(self, problem: Problem, numbers: SolverNumbers, simd: bool) -> None:
        self.problem = problem
        self.numbers = numbers
        self.variables = variables = variables_of(problem)
        node = problem.node
        nx = node.x.numel()
        self.inputs = slice(nx, nx + node.u.numel())  # the input bounds, among all limits

        # A limit on the input means nothing at the last node, whose input is never applied.
        limits = problem.limits
        on_input = ca.DM(ca.which_depends(limits.expression, node.u, 1, True))
        self._applies = 1 - on_input * (node.h == 0)
        self._shifted = limits.expression + variables.multiplier * (1 / variables.penalty)
        self._s = self._applies * beyond(self._shifted, limits.lower, limits.upper)

        # The input bounds are weighted by time, like the cost of the input.
        others = [i for i in range(self._s.numel()) if not nx <= i < self.inputs.stop]
        self._limit_penalty = Cost(self._s[others], ca.diag(variables.penalty[others]))
        self._input_penalty = Cost(
            self._s[self.inputs], ca.diag(node.h * variables.penalty[self.inputs])
        )

        linearize, self.local_model = self._linearize(simd)
        forward = self._forward(), self._linear_forward()
        self.passes = linearize, self._add_up(), self._backward(), *forward, *self._dual_step()

    def _linearize(self, simd: bool) -> tuple[Pass, LocalModel]:
        """Derivatives of the dynamics and the merit. Nodes are independent, so it runs in SIMD."""
        node = self.problem.node
        nx = node.x.numel()
        z = ca.vertcat(node.x, node.u)
        F_z = self.problem.dynamics_jacobian
        l_z = ca.SX.zeros(z.numel())
        l_zz = ca.SX.zeros(z.numel(), z.numel())
        for cost in (*self.problem.costs, self._limit_penalty):
            J = ca.jacobian(cost.residual, z)
            l_z += J.T @ (cost.weight @ cost.residual)
            l_zz += J.T @ (cost.weight @ J)

        variables = self.variables
        # At the last node every term is zero, so add 1 there to keep the matrix invertible.
        regularization = node.h * variables.plan.mu * self.numbers.input_metric + (node.h == 0)
        l_zz = symmetric(l_zz)
        model = LocalModel(
            A=F_z[:, :nx],
            B=F_z[:, nx:],
            F=self.problem.dynamics,
            l_x=l_z[:nx],
            l_u=l_z[nx:],
            l_xx=l_zz[:nx, :nx],
            l_ux=l_zz[nx:, :nx],
            l_uu=l_zz[nx:, nx:] + ca.diag(regularization),
            totals=self._totals(),
            shifted=self._shifted[self.inputs],
            penalty=_value(self._input_penalty),
        )
        rows, entries, stored = _store(model if simd else model[:3])
        self.variables = variables._replace(local_model=rows)
        return Pass("linearize", [(rows, entries)]), LocalModel(*stored, *model[len(stored) :])

    def _add_up(self) -> Pass:
        """The plan's totals, and its gaps."""
        variables = self.variables
        node = self.problem.node
        gap = (self.local_model.F - variables.x_carried) * (1 / self.numbers.size[: node.x.numel()])
        carries = [
            Carry(variables.x_carried, node.x),
            Carry(variables.gap, variables.gap + (node.h > 0) * ca.sumsqr(gap)),
            *_sums(variables.plan.totals, self.local_model.totals),
        ]
        return Pass("add_up", [], carries, reverse=True)

    def _backward(self) -> Pass:
        """The Riccati recursion, from the last node to the first."""
        variables = self.variables
        A, B, F, l_x, l_u, l_xx, l_ux, l_uu, *_ = self.local_model
        V_xx = symmetric(variables.V_xx)
        V_x = variables.V_x + V_xx @ (F - variables.x_carried)

        Q_x = l_x + A.T @ V_x
        Q_u = l_u + B.T @ V_x
        Q_xx = l_xx + A.T @ (V_xx @ A)
        Q_ux = l_ux + (V_xx @ B).T @ A
        Q_uu = l_uu + B.T @ (V_xx @ B)

        k, K, change = self._bounded_step(Q_u, Q_ux, Q_uu)
        carries = [
            Carry(variables.V_x, Q_x + Q_ux.T @ k),
            Carry(variables.V_xx, symmetric(Q_xx + Q_ux.T @ K)),
            Carry(variables.expected, variables.expected - change),
            Carry(variables.x_carried, self.problem.node.x),
        ]
        return Pass("backward", [(variables.k, k), (variables.plan.K, K)], carries, reverse=True)

    def _bounded_step(self, Q_u: Expr, Q_ux: Expr, Q_uu: Expr) -> tuple[Expr, Expr, Expr]:
        """The step k, the gain K, and the change of the merit that the step promises.

        It penalises the bounds that the step would reach, not those that the plan has reached.
        That minimises the piecewise quadratic exactly, so a stiff penalty does not shorten steps.
        """
        bounds = self.problem.input_bounds
        rho = self.problem.node.h * self.variables.penalty[self.inputs]
        shifted = self.local_model.shifted

        k = -solve_positive(Q_uu, Q_u)
        for _ in range(2 * k.numel() - 1):
            bound = clip(shifted + k, bounds.lower, bounds.upper)
            active = ca.if_else(bound != shifted + k, rho, 0)
            gradients = ca.horzcat(Q_u + active * (shifted - bound), Q_ux)
            gains = -solve_positive(Q_uu + ca.diag(active), gradients)
            k = gains[:, 0]
            K = gains[:, 1:]

        penalty_after = ca.dot(active, (shifted + k - bound) ** 2) / 2
        return k, K, ca.dot(k, Q_u + Q_uu @ k / 2) + penalty_after - self.local_model.penalty

    def _forward(self) -> Pass:
        """Roll out a step of length alpha from x0, which leaves no gaps."""
        problem = self.problem
        variables = self.variables
        node = problem.node
        x = variables.x_carried
        u = self._law(variables.alpha, problem.difference(x, node.x))
        x_next, totals = ca.substitute([problem.dynamics, self._totals()], [node.x, node.u], [x, u])
        carries = [Carry(variables.x_carried, x_next, start=variables.x0)]
        carries += _sums(variables.trial, totals)
        return Pass("forward", [(variables.x_trial, x), (variables.u_trial, u)], carries)

    def _linear_forward(self) -> Pass:
        """Take the whole step on the local model, which leaves gaps of the second order.

        Saturated feedback lets an unstable model run away, and would ruin a good plan. So the step
        ends at the first node that would leave its trust region, and the rest stay as they are.
        With no trust region, the feedback is not saturated either.
        """
        variables = self.variables
        node = self.problem.node
        A, B, F, *_ = self.local_model
        radius = variables.radius * self.numbers.size[: node.x.numel()]
        dx = variables.x_carried - node.x
        u = self._law(1, dx, leeway=ca.if_else(variables.radius < math.inf, 0, math.inf))
        x_next = F + A @ dx + B @ (u - node.u)
        strayed = ca.fmax(variables.strayed, ca.mmax(ca.fabs(dx) - radius))
        writes = [
            (node.x, ca.if_else(strayed > 0, node.x, variables.x_carried)),
            (node.u, ca.if_else(strayed > 0, node.u, u)),
        ]
        carries = [
            Carry(variables.x_carried, x_next, start=variables.x0),
            Carry(variables.strayed, strayed),
        ]
        return Pass("linear_forward", writes, carries)

    def _law(self, alpha: Expr, dx: Expr, leeway: Expr = 0) -> Expr:
        """Feedback may not go deeper into the input's penalty than the backward pass chose to."""
        bounds = self.problem.input_bounds
        planned = self.problem.node.u + alpha * self.variables.k
        lower = ca.fmin(bounds.lower, planned)
        upper = ca.fmax(bounds.upper, planned)
        return clip(planned + self.variables.plan.K @ dx, lower - leeway, upper + leeway)

    def _totals(self) -> Expr:
        limits = self.problem.limits
        cost = sum(map(_value, self.problem.costs))
        merit = cost + _value(self._limit_penalty) + _value(self._input_penalty)
        excess = ca.fmax(limits.expression - limits.upper, limits.lower - limits.expression)
        return ca.vertcat(cost, merit, self._applies * excess)

    def _dual_step(self) -> tuple[Pass, Pass]:
        """It is bounded, or a limit that cannot be met would wind it up for ever.

        How far it moves a multiplier measures both a violation and a limit that pushes needlessly.
        """
        variables = self.variables
        limits = self.problem.limits
        size = self.numbers.size
        most = clip((limits.upper - limits.lower) / 20, size / 10, size)
        multiplier = variables.penalty * clip(self._s, -most, most)

        movable = self.problem.node.t > 0  # the first node's state is not the plan's to move
        error = movable * ca.fabs(multiplier - variables.multiplier) / variables.penalty
        error[self.inputs] = variables.plan.totals.excess[self.inputs]
        unsettled = ca.fmax(variables.unsettled, ca.mmax(error / size))
        return (
            Pass("update_multipliers", [(variables.multiplier, multiplier)]),
            Pass("check_multipliers", [], [Carry(variables.unsettled, unsettled)]),
        )


def _store(values: Sequence[Expr]) -> tuple[Expr, Expr, list[Expr]]:
    """Rows to keep `values` in, the entries to write there, and what later passes read instead.

    Constant entries are not kept, so later passes still know the zeros and ones.
    """
    stored = [ca.densify(ca.SX(value)) for value in values]
    entries = {
        e.element_hash(): e for each in stored for e in each.elements() if not e.is_constant()
    }
    rows = Rows(len(entries))
    places = dict(zip(entries, rows.elements(), strict=True))
    for matrix in stored:
        for i, entry in enumerate(matrix.elements()):
            matrix[i] = places.get(entry.element_hash(), entry)
    return rows, ca.vertcat(*entries.values()), stored


def _sums(sums: Totals, node: Expr) -> list[Carry]:
    return [
        Carry(sums.cost, sums.cost + node[0]),
        Carry(sums.merit, sums.merit + node[1]),
        Carry(sums.excess, ca.fmax(sums.excess, node[2:])),
    ]


def _value(cost: Cost) -> Expr:
    return ca.dot(cost.residual, cost.weight @ cost.residual) / 2
