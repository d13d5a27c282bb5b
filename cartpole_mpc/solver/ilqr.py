"""iLQR with a line search and regularisation, inside an augmented Lagrangian.

The equations of each pass are in equations.py. This is the order in which they run, as a chart.
"""

import math

import casadi as ca
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Expr, all_of, any_of, clip, none_of
from cartpole_mpc.solver.chart import Chart, procedure
from cartpole_mpc.solver.equations import Equations
from cartpole_mpc.solver.passes import Pass
from cartpole_mpc.solver.plan import Plan
from cartpole_mpc.solver.problem import Problem

SHORTEST_STEP = 0.005
LONG_STEPS = (1.2, 3.0)  # the range of lengths over 1 that are worth trying
ARMIJO = 0.05  # the share of the expected decrease that a step must achieve
MU_MIN = 1e-2
MU_MAX = 1e6

# An update trusts the local model with a step that promises so little, if the gaps are small too.
SMALL_STEP = 0.03  # of the merit, over the square of the iterations allowed
SLIGHT_MERIT = 1e-5  # or this share of the natural cost
SMALL_GAP = 0.05  # natural sizes
TRUST_RADIUS = 0.3  # natural sizes, over the iterations allowed
# A rollout has diverged if it multiplies the merit by so much, and adds this share of the natural
# cost. Multiple shooting then takes over, for as long as the gaps are not large.
DIVERGENCE = 1.5
DIVERGENCE_FLOOR = 0.01
LARGE_GAP = 10.0  # natural sizes
SHOTS = 2  # for each iteration allowed: they roll nothing out, so they cost about half as much

# Each penalty is a multiple of the natural cost, for an excess of the limit's natural size.
LIMIT_PENALTY = 10.0
INPUT_PENALTY = 1e4
MAX_PENALTY_GROWTH = 1e4
NEGLIGIBLE_MERIT = 1e-9  # of the natural cost


class Ilqr:
    """Improves one plan, which begins at `x0`."""

    def __init__(self, chart: Chart, problem: Problem) -> None:
        self.chart = chart
        self.equations = Equations(chart, problem)
        self.variables = self.equations.variables
        self.plan = Plan(chart, problem.node, self.variables)
        self.aside = self.plan.shelf("aside")  # of one plan
        self._node = problem.node

        self.natural_cost = chart.variable("natural_cost")
        self._usual_penalty = chart.variable("usual_penalty", self.variables.penalty.numel())
        self._allowed = chart.variable("allowed_iterations")  # in an update
        # Variables, as single precision and a slow processor need others.
        self.tolerance = chart.variable("tolerance", initial=1e-6)  # of the merit
        self._limit_tolerance = chart.variable("limit_tolerance", initial=1e-4)  # natural sizes
        self._max_outer = chart.variable("max_outer", initial=12)
        self._max_inner = chart.variable("max_inner", initial=100)

        self.iterations = chart.variable("iterations")  # counted until the caller zeroes it
        self.converged = chart.variable("converged")
        self._wanted = chart.variable("wanted_tolerance")
        self._left = chart.variable("iterations_left")
        self._outer = chart.variable("outer")
        self._was_unsettled = chart.variable("was_unsettled")
        self.improvable = all_of(none_of(self.converged), self.plan.merit < math.inf)

    def scales(self, cost: float, sizes: Array, horizon: float) -> dict[str, ArrayLike]:
        """The numbers that follow from a typical cost, and a typical size of each limit."""
        inputs = self.equations.inputs
        input_weight = cost / horizon / sizes[inputs] ** 2
        penalty = LIMIT_PENALTY * cost / sizes**2
        penalty[inputs] = INPUT_PENALTY * input_weight
        return {
            "natural_cost": cost,
            "size": sizes,
            "penalty": penalty,
            "usual_penalty": penalty,
            "input_metric": input_weight / 10,
        }

    def converge(self) -> None:
        """The method of multipliers. It has converged if the plan is stationary and settled."""
        chart = self.chart
        v = self.variables
        ceiling = MAX_PENALTY_GROWTH * self._usual_penalty
        ceiling[self.equations.inputs] = self._usual_penalty[self.equations.inputs]
        chart.let(self._outer, 0)
        chart.let(self.converged, False)
        chart.let(v.unsettled, math.inf)
        with chart.repeat_while(all_of(none_of(self.converged), self._outer < self._max_outer)):
            chart.let(self._outer, self._outer + 1)
            chart.let(self._was_unsettled, v.unsettled)
            self.descend(self._max_inner, self.tolerance)
            chart.run(self.equations.check_multipliers)
            self.update_multipliers()
            chart.let(self.converged, all_of(self.converged, v.unsettled <= self._limit_tolerance))
            with chart.when(none_of(self.converged)):
                slow = v.unsettled > ca.fmax(self._was_unsettled / 4, self._limit_tolerance)
                chart.let(v.penalty, ca.fmin(ca.if_else(slow, 10, 1) * v.penalty, ceiling))
                self.roll_out()
        self.relax()

    def relax(self) -> None:
        """Give the penalties their usual size."""
        self.chart.let(self.variables.penalty, self._usual_penalty)

    def update_multipliers(self) -> None:
        self.chart.run(self.equations.update_multipliers)

    def descend(self, iterations: Expr, tolerance: Expr) -> None:
        """Take up to `iterations` steps, until the next promises under `tolerance` of the merit."""
        self.chart.let(self._left, iterations)
        self.chart.let(self._wanted, tolerance)
        self._descend()

    @procedure
    def _descend(self) -> None:
        self._find_step()
        with self.chart.repeat_while(all_of(self.improvable, self._left > 0)):
            self.chart.let(self._left, self._left - 1)
            self._line_search()
            self._find_step()

    def iterate(self, tolerance: Expr) -> None:
        """One such step."""
        self.chart.let(self._wanted, tolerance)
        self._find_step()
        with self.chart.when(self.improvable):
            self._line_search()

    @procedure
    def update(self) -> None:
        """Improve the plan for a new x0.

        Usually the step is so small that the local model can be trusted with it, and nothing need
        be rolled out. That is the real-time iteration of Diehl, Bock and Schloeder (2005).
        """
        chart = self.chart
        v = self.variables
        merit = self.plan.merit
        chart.run(Pass("embed", [(self._node.x, v.x0)], nodes=slice(1)))
        self._backward_pass()
        tolerance = SMALL_STEP / self._allowed**2  # more iterations ask for a smaller remainder
        with chart.when(self._is_small(tolerance * merit + SLIGHT_MERIT * self.natural_cost)):
            self._linear_step(TRUST_RADIUS / self._allowed)
            self._regularize(1)
            chart.let(self.converged, self._is_stationary(self.tolerance))
            chart.leave()

        chart.let(self.converged, False)
        holds = v.trial.merit < DIVERGENCE * merit + DIVERGENCE_FLOOR * self.natural_cost
        self.try_step(0)
        with chart.when(any_of(holds, none_of(v.gap < LARGE_GAP**2))):
            self._accept()
            self._line_search()
        with chart.otherwise():
            self.try_step(1)  # perhaps the step keeps the rollout on the plan
            with chart.when(none_of(holds)):
                self._shoot()
                chart.leave()
            self._accept()
            chart.let(self.iterations, self.iterations + 1)
        with chart.when(self._allowed > 1):
            self.descend(self._allowed - 1, ca.fmax(tolerance / 10, self.tolerance))

    def _shoot(self) -> None:
        """Close the gaps by whole steps on the local model, as in multiple shooting.

        Saturated feedback cannot hold an unstable rig to a plan that it has been pushed off. These
        steps are not clipped, so they keep the plan's shape until the bounds' penalty has acted.
        """
        chart = self.chart
        v = self.variables
        chart.store(self.aside)
        chart.let(self._left, SHOTS * self._allowed)
        with chart.repeat_while(self._left > 0):
            self._linear_step(math.inf)
            self._backward_pass()
            closed = self._is_small(SMALL_STEP * self.plan.merit)
            chart.let(self._left, ca.if_else(closed, 0, self._left - 1))
            with chart.when(none_of(all_of(v.gap < LARGE_GAP**2, v.expected < math.inf))):
                chart.load(self.aside)
                self.roll_out()
                self.descend(ca.floor(self._allowed / 2), self.tolerance)
                chart.let(self.converged, False)
                chart.let(self._left, 0)

    @procedure
    def _find_step(self) -> None:
        chart = self.chart
        mu = self.variables.mu
        self._backward_pass()
        with chart.when(all_of(self._is_stationary(self._wanted), mu >= 1)):
            chart.let(mu, 0)  # the step may be small only because it is damped
            self._backward_pass()
        chart.let(self.converged, self._is_stationary(self._wanted))

    @procedure
    def _backward_pass(self) -> None:
        """Linearise, and find the step, the gains and the decrease that they promise."""
        chart = self.chart
        v = self.variables
        chart.run(self.equations.linearize)
        chart.run(self.equations.backward)
        chart.leave_if(ca.fabs(v.expected) + self.plan.merit < math.inf)
        chart.run(Pass("open_loop", [(v.k, 0 * v.k), (v.K, 0 * v.K)]))
        chart.let(v.expected, math.nan)
        chart.let(self.plan.merit, finite_or_infinite(self.plan.merit))

    @procedure
    def _line_search(self) -> None:
        """Take the longest step that lowers the merit enough, if there is one."""
        chart = self.chart
        v = self.variables
        alpha = v.alpha
        first = self.plan.first_length
        ratio = (self.plan.merit - v.trial.merit) / ca.if_else(v.expected < 0, 0, v.expected)
        chart.let(self.iterations, self.iterations + 1)
        chart.let(alpha, ca.if_else(first > LONG_STEPS[0], first, 1))
        with chart.repeat_while(alpha > SHORTEST_STEP):
            chart.run(self.equations.forward)
            with chart.when(ratio > ARMIJO * alpha):
                # iLQR leaves out the curvature of the dynamics, and often steps short. Next time,
                # begin where a parabola through this step has its minimum.
                chart.let(first, alpha**2 / ca.fmax(2 * alpha - ratio, alpha**2 / LONG_STEPS[1]))
                self._accept()
                self._regularize(alpha)
                chart.leave()
            chart.let(alpha, ca.if_else(alpha > 1, 1, alpha / 2))
        chart.let(first, 1)
        self._regularize(0)

    def _regularize(self, alpha: Expr) -> None:
        """Trust the local model more after a long step, and less after a short one."""
        mu = self.variables.mu
        less = ca.if_else(mu > MU_MIN, mu / 4, 0)
        more = clip(mu * ca.if_else(alpha > 0, 4, 16), MU_MIN, MU_MAX)
        self.chart.let(mu, ca.if_else(alpha >= 0.5, less, ca.if_else(alpha < 0.25, more, mu)))

    def _linear_step(self, radius: Expr) -> None:
        self.chart.let(self.variables.radius, radius)
        self.chart.run(self.equations.linear_forward)
        self.chart.let(self.iterations, self.iterations + 1)

    def try_step(self, alpha: float) -> None:
        """Roll a step out from x0, as the trial."""
        self.chart.let(self.variables.alpha, alpha)
        self.chart.run(self.equations.forward)

    @procedure
    def roll_out(self) -> None:
        """Follow the plan's feedback from x0, and make the result the plan."""
        self.try_step(0)
        self._accept()

    @procedure
    def _accept(self) -> None:
        v = self.variables
        self.chart.run(Pass("accept", [(self._node.x, v.x_trial), (self._node.u, v.u_trial)]))
        self.chart.let(v.plan.cost, v.trial.cost)
        self.chart.let(v.plan.merit, finite_or_infinite(v.trial.merit))
        self.chart.let(v.plan.excess, v.trial.excess)

    def _is_stationary(self, tolerance: Expr) -> Expr:
        scale = self.plan.merit + NEGLIGIBLE_MERIT * self.natural_cost
        return ca.fabs(self.variables.expected) <= tolerance * scale

    def _is_small(self, decrease: Expr) -> Expr:
        """Whether the gaps are small, and the step promises less than `decrease`."""
        v = self.variables
        return all_of(v.gap < SMALL_GAP**2, ca.fabs(v.expected) < decrease)


def finite_or_infinite(merit: Expr) -> Expr:
    """A plan with NaN is worse than any other."""
    return ca.if_else(merit < math.inf, merit, math.inf)
