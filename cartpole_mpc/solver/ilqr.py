"""iLQR with a line search and regularisation, inside an augmented Lagrangian.

The equations of each pass are in equations.py. This is the order in which they run.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array
from cartpole_mpc.solver.grid import Grid
from cartpole_mpc.solver.workspace import CompiledProblem, Plan, Workspace

STEP_LENGTHS = (1.0, 0.5, 0.25, 0.12, 0.06, 0.02, 0.005)
LONG_STEPS = (1.2, 3.0)  # the range of lengths over 1 that are worth trying
ARMIJO = 0.05  # the share of the expected decrease that a step must achieve
MU_MIN = 1e-2
MU_MAX = 1e6

# Each penalty is a multiple of the natural cost, for an excess of the limit's natural size.
LIMIT_PENALTY = 10.0
INPUT_PENALTY = 1e4
MAX_PENALTY_GROWTH = 1e4
NEGLIGIBLE_MERIT = 1e-9  # of the natural cost

MAX_OUTER = 12
MAX_INNER = 100
TOLERANCE = 1e-6  # of the merit
LIMIT_TOLERANCE = 1e-4  # of each limit's natural size


class Candidate(NamedTuple):
    """A plan that is set aside, to go on with later."""

    merit: float
    iterate: Array
    mu: float


class Ilqr:
    """Improves one plan, over a horizon that moves with time."""

    def __init__(self, compiled: CompiledProblem, horizon: float, period: float) -> None:
        self.workspace = work = Workspace(compiled)
        self.grid = Grid(work.t, work.h, work.event, horizon, period)
        self.cost = math.inf
        self.merit = math.inf  # the cost, and the penalties of the limits
        self.excess = [0.0] * len(work.penalty)  # the most by which the plan passes each limit
        self.iterations = 0  # counted until the caller zeroes it
        self._inputs = slice(len(work.x), len(work.x) + len(work.u))  # among the limits
        self._negligible = 0.0
        self._mu = 0.0
        self._first_length = 1.0

    # The algorithm.

    def converge(self) -> bool:
        """The method of multipliers. True if the plan is stationary and keeps its limits."""
        work = self.workspace
        penalty = work.penalty.copy()
        ceiling = MAX_PENALTY_GROWTH * penalty
        ceiling[self._inputs] = penalty[self._inputs]
        error = math.inf
        for _ in range(MAX_OUTER):
            stationary = self.descend(MAX_INNER, TOLERANCE)
            previous_error = error
            error = self._dual_step()
            converged = stationary and error <= LIMIT_TOLERANCE
            if converged:
                break
            if error > max(previous_error / 4, LIMIT_TOLERANCE):
                work.penalty[:] = np.minimum(10 * work.penalty, ceiling)
            self.roll_out()
        work.penalty[:] = penalty
        return converged

    def descend(self, iterations: int, tolerance: float) -> bool:
        """Take up to `iterations` steps, and find one more.

        True if that one promises less than `tolerance` of the merit.
        """
        if self.merit == math.inf:
            return False
        while True:
            self.workspace.linearize()
            expected = self._backward_pass()
            if abs(expected) <= tolerance * (self.merit + self._negligible):
                if self._mu < 1:
                    return True
                self._mu = 0.0  # the step was small only because it was damped
                continue
            if not iterations:
                return False
            iterations -= 1
            self.iterations += 1
            alpha = self._line_search(expected)
            self._regularize(alpha)

    def _backward_pass(self) -> float:
        """Find the step and the gains. Gives the decrease of the merit that they promise."""
        work = self.workspace
        work.mu[0] = self._mu
        work.backward()
        expected = work.expected[0]
        if not math.isfinite(expected):
            work.k[:] = 0.0
            work.K[:] = 0.0
        return expected

    def _line_search(self, expected: float) -> float:
        """Take the longest step that lowers the merit enough. Gives its length, or 0."""
        longer = (self._first_length,) if self._first_length > LONG_STEPS[0] else ()
        self._first_length = 1.0
        for alpha in longer + STEP_LENGTHS:
            ratio = (self.merit - self._forward_pass(alpha)) / max(expected, 1e-300)
            if ratio > ARMIJO * alpha:
                # iLQR leaves out the curvature of the dynamics, and often steps short. Next time,
                # begin where a parabola through this step has its minimum.
                self._first_length = alpha**2 / max(2 * alpha - ratio, alpha**2 / LONG_STEPS[1])
                self._accept()
                return alpha
        return 0.0

    def _forward_pass(self, alpha: float) -> float:
        """Roll out a trial step from x0. Gives its merit."""
        work = self.workspace
        work.alpha[0] = alpha
        work.forward()
        return work.totals[1]

    def _accept(self) -> None:
        self.workspace.accept_trial()
        self.cost, merit, *self.excess = self.workspace.totals.tolist()
        self.merit = merit if merit < 1e100 else math.inf  # NaN too

    def _regularize(self, alpha: float) -> None:
        """Trust the local model more after a long step, and less after a short one."""
        if alpha >= 0.5:
            self._mu = self._mu / 4 if self._mu > MU_MIN else 0.0
        elif alpha < 0.25:
            growth = 4 if alpha else 16
            self._mu = min(max(self._mu * growth, MU_MIN), MU_MAX)

    def _dual_step(self) -> float:
        """Update the multipliers. Gives how far the limits are from settled, in natural sizes."""
        work = self.workspace
        before = work.multiplier[:, 1:].copy()  # the first node's state is not the plan's to move
        work.update_multipliers()
        # How far they moved measures both a violation and a limit that pushes needlessly.
        error = abs(work.multiplier[:, 1:] - before).max(axis=1) / work.penalty
        error[self._inputs] = self.excess[self._inputs]
        return float((error / work.size).max())

    # Starting it.

    def roll_out(self) -> None:
        """Follow the plan's feedback from x0, and make the result the plan."""
        self._forward_pass(0.0)
        self._accept()

    def resume(self) -> bool:
        """Roll out from a new x0, with the step that `descend` found last if that does no harm.

        The usual update then needs one rollout, not two. Returns whether the step was taken.
        """
        self.workspace.first_gain.fill(0.0)  # it was made for the last x0, an update earlier
        if self._forward_pass(1.0) <= self.merit:
            self._accept()
            self.iterations += 1
            return True
        self.roll_out()
        return False

    def follow(self, states: Array, inputs: Array, gains: Array) -> None:
        """Make the plan from the law u = inputs + gains (x - states). The last axis is the node."""
        work = self.workspace
        work.x[:] = states
        work.u[:] = inputs
        work.K[:] = gains
        self.roll_out()

    def forget(self) -> None:
        """Drop the plan, the multipliers and the regularisation."""
        self.workspace.iterate[:] = 0.0
        self._mu = 0.0
        self._first_length = 1.0

    def forget_multipliers(self) -> None:
        self.workspace.multiplier[:] = 0.0

    def save(self) -> Candidate:
        return Candidate(self.merit, self.workspace.iterate.copy(), self._mu)

    def restore(self, candidate: Candidate) -> None:
        self.workspace.iterate[:] = candidate.iterate
        self._mu = candidate.mu
        self.roll_out()

    # Giving the problem its numbers, and taking the result.

    def set_state(self, x0: ArrayLike) -> None:
        self.workspace.x0[...] = x0

    def set_parameters(self, values: Mapping[str, ArrayLike]) -> None:
        self.workspace.set_parameters(values)

    def set_references(self, values: Mapping[str, Array]) -> None:
        """Each has the grid's nodes as its last axis."""
        self.workspace.set_references(values)

    def set_scales(self, cost: float, sizes: Array) -> None:
        """A typical cost, and a typical size of each limited expression. They set the penalties."""
        work = self.workspace
        input_weight = cost / self.grid.horizon / sizes[self._inputs] ** 2
        work.size[:] = sizes
        work.penalty[:] = LIMIT_PENALTY * cost / sizes**2
        work.penalty[self._inputs] = INPUT_PENALTY * input_weight
        work.input_metric[:] = input_weight / 10
        self._negligible = NEGLIGIBLE_MERIT * cost

    def advance(self, t: float) -> None:
        """Move the horizon on to begin at `t`, and the plan with it."""
        if passed := self.grid.advance(t):
            self.workspace.shift(min(passed, len(self.grid.times) - 2))

    def update_multipliers(self) -> None:
        self.workspace.update_multipliers()

    def plan(self) -> Plan:
        return self.workspace.plan()
