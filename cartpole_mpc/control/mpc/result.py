"""What an update hands over: the plan as commands, and its status."""

import casadi as ca

from cartpole_mpc.control.policy import STATUSES, Status
from cartpole_mpc.model.symbolic import Expr, any_of, clip
from cartpole_mpc.solver.ilqr import Ilqr
from cartpole_mpc.solver.passes import Carry, Pass
from cartpole_mpc.solver.problem import Problem


class Result:
    """`excess` is the most by which the plan passes each of the problem's limits."""

    def __init__(self, solver: Ilqr, problem: Problem, excess: Expr) -> None:
        self.chart = chart = solver.chart
        self._solver = solver
        self._problem = problem
        nu = problem.node.u.numel()
        self._shortfall = chart.variable("shortfall")  # how far the target is out of reach
        self._dead_band = chart.variable("dead_band", nu)
        margin = chart.variable("margin", excess.numel())  # of the real limits, beyond the plan's
        slack = chart.variable("slack", excess.numel())
        self._worst = ca.fmax(ca.mmax(excess - margin), 0)
        self.violates_limits = any_of(excess > margin + slack)
        self._converged = chart.variable("result.converged")
        self._law = chart.variable("result.law", nu + solver.variables.K.numel())

        # In the order in which a Policy reads them.
        self._cost = chart.variable("result.cost")
        self._status = chart.variable("result.status")
        self._violation = chart.variable("result.violation")
        self._iterations = chart.variable("result.iterations")
        self.numbers = [self._cost, self._status, self._violation, self._iterations]
        self._time = chart.row("time")
        self._command = chart.row("command", nu)
        variables = solver.variables
        self.rows = [self._time, problem.node.x, self._command, variables.K, variables.multiplier]

    def note_solver(self) -> None:
        """Before a search has the use of it."""
        self.chart.let(self._converged, self._solver.converged)
        self.chart.let(self._iterations, self._solver.iterations)

    def note_new_plan(self, iterations: int) -> None:
        self.chart.let(self._converged, False)
        self.chart.let(self._iterations, self._iterations + iterations)

    def fail(self, status: Status) -> None:
        self.chart.let(self._status, STATUSES.index(status))
        self.chart.leave()

    def publish(self, now: Expr) -> None:
        chart = self.chart
        node = self._problem.node
        bounds = self._problem.input_bounds
        net = clip(node.u, bounds.lower, bounds.upper)
        command = net + self._dead_band * ca.sign(net)
        chart.run(Pass("publish", [(self._time, now + node.t), (self._command, command)]))
        # The last node has no input or gain of its own, so it repeats the one before.
        law = ca.veccat(self._command, self._solver.variables.K)
        held = ca.if_else(node.h > 0, law, self._law)
        chart.run(Pass("hold", [(law, held)], [Carry(self._law, law)], nodes=slice(-2, None)))

        code = STATUSES.index
        unreachable = self._shortfall > 0
        status = ca.if_else(self._converged, code(Status.CONVERGED), code(Status.IMPROVING))
        status = ca.if_else(unreachable, code(Status.TARGET_UNREACHABLE), status)
        status = ca.if_else(self.violates_limits, code(Status.LIMITS_VIOLATED), status)
        chart.let(self._status, status)
        is_short = self._status == code(Status.TARGET_UNREACHABLE)
        chart.let(self._violation, ca.if_else(is_short, self._shortfall, self._worst))
        chart.let(self._cost, self._solver.plan.cost)
