"""iLQR with a line search and regularisation, inside an augmented Lagrangian.

The equations of each pass are in equations.py. This is the order in which they run.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array
from cartpole_mpc.solver.grid import Grid
from cartpole_mpc.solver.workspace import CompiledProblem, Workspace

STEP_LENGTHS = (1.0, 0.5, 0.25, 0.12, 0.06, 0.02, 0.005)
LONG_STEPS = (1.2, 3.0)  # the range of lengths over 1 that are worth trying
ARMIJO = 0.05  # the share of the expected decrease that a step must achieve
MU_MIN = 1e-2
MU_MAX = 1e6
ABSURD = 1e100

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
        self.update_multipliers = work.update_multipliers
        self.plan = work.plan
        self.states = work.x.T  # [N + 1, nx], in place
        self.cost = math.inf
        self.merit = math.inf  # the cost, and the penalties of the limits
        self.excess = [0.0] * len(work.penalty)  # the most by which the plan passes each limit
        self.iterations = 0  # counted until the caller zeroes it
        self._inputs = slice(len(work.x), len(work.x) + len(work.u))  # among the limits
        self.work = 0  # operations, likewise
        self.model_work = compiled.model_work  # of a linearisation and a backward pass
        self.rollout_work = compiled.rollout_work
        self._stationary = False
        self._natural_cost = 0.0
        self._slight = 0.0
        self._negligible = 0.0
        self._mu = 0.0
        self._first_length = 1.0

    # The algorithm.

    def converge(self, after_step: Callable[[], None] = lambda: None) -> bool:
        """The method of multipliers. True if the plan is stationary and keeps its limits."""
        work = self.workspace
        penalty = work.penalty.copy()
        ceiling = MAX_PENALTY_GROWTH * penalty
        ceiling[self._inputs] = penalty[self._inputs]
        error = math.inf
        for _ in range(MAX_OUTER):
            for _ in self.iterate(MAX_INNER, TOLERANCE):
                after_step()
            previous_error = error
            error = self._dual_step()
            converged = self._stationary and error <= LIMIT_TOLERANCE
            if converged:
                break
            if error > max(previous_error / 4, LIMIT_TOLERANCE):
                work.penalty[:] = np.minimum(10 * work.penalty, ceiling)
            self.roll_out()
        work.penalty[:] = penalty
        return converged

    def descend(self, iterations: int, tolerance: float) -> bool:
        """Take up to `iterations` steps. True if the next promises under `tolerance` of merit."""
        for _ in self.iterate(iterations, tolerance):
            pass
        return self._stationary

    def iterate(self, iterations: int, tolerance: float) -> Iterator[None]:
        """The same, with a pause after each step."""
        self._stationary = False
        while self.merit < math.inf:
            expected, _ = self._backward_pass()
            if abs(expected) <= tolerance * (self.merit + self._negligible):
                self._stationary = self._mu < 1
                if self._stationary:
                    return
                self._mu = 0.0  # the step was small only because it was damped
                continue
            if not iterations:
                return
            iterations -= 1
            self._regularize(self._line_search(expected))
            yield

    def update(self, iterations: int) -> bool:
        """Improve the plan for a new x0, in up to `iterations` steps. True if it is stationary.

        Usually the step is so small that the local model can be trusted with it, and nothing need
        be rolled out. That is the real-time iteration of Diehl, Bock and Schloeder (2005).
        """
        work = self.workspace
        work.first_state[:] = work.x0
        expected, gap = self._backward_pass()
        # Whoever allows more iterations wants a smaller remainder.
        tolerance = SMALL_STEP / iterations**2
        if gap < SMALL_GAP**2 and abs(expected) < tolerance * self.merit + self._slight:
            work.radius[0] = TRUST_RADIUS / iterations
            work.linear_forward()
            self.iterations += 1
            if self._mu:
                self._regularize(1.0)
            return abs(expected) <= TOLERANCE * (self.merit + self._negligible)
        diverged = DIVERGENCE * self.merit + DIVERGENCE_FLOOR * self._natural_cost
        if self._forward_pass(0.0) < diverged or not gap < LARGE_GAP**2:
            self._accept()
            self._regularize(self._line_search(expected))
        elif self._forward_pass(1.0) < diverged:  # only the step keeps the rollout on the plan
            self._accept()
            self.iterations += 1
        else:
            self._shoot(iterations)
            return False
        return iterations > 1 and self.descend(iterations - 1, max(tolerance / 10, TOLERANCE))

    def _shoot(self, iterations: int) -> None:
        """Close the gaps by whole steps on the local model, as in multiple shooting.

        Saturated feedback cannot hold an unstable rig to a plan that it has been pushed off. These
        steps are not clipped, so they keep the plan's shape until the bounds' penalty has acted.
        """
        work = self.workspace
        kept = self.save()
        work.radius[0] = ABSURD
        for _ in range(SHOTS * iterations):
            work.leeway[0] = ABSURD
            work.linear_forward()
            work.leeway[0] = 0.0
            self.iterations += 1
            expected, gap = self._backward_pass()
            if not gap < LARGE_GAP**2 or math.isnan(expected):
                self.restore(kept)
                self.descend(iterations // 2, TOLERANCE)
                return
            if gap < SMALL_GAP**2 and abs(expected) < SMALL_STEP * self.merit:
                return

    def _backward_pass(self) -> tuple[float, float]:
        """Linearise, and find the step and the gains.

        Gives the decrease of the merit that they promise, and the plan's summed squared gaps.
        """
        work = self.workspace
        work.mu[0] = self._mu
        work.linearize()
        work.backward()
        self.work += self.model_work
        expected, gap, self.cost, self.merit, *self.excess = work.totals.tolist()
        if not abs(expected) + self.merit < ABSURD:  # NaN too
            work.k[:] = 0.0
            work.K[:] = 0.0
            self.merit = self.merit if self.merit < ABSURD else math.inf
            return math.nan, gap
        return expected, gap

    def _line_search(self, expected: float) -> float:
        """Take the longest step that lowers the merit enough. Gives its length, or 0."""
        longer = (self._first_length,) if self._first_length > LONG_STEPS[0] else ()
        self._first_length = 1.0
        self.iterations += 1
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
        self.work += self.rollout_work
        return work.totals[3]

    def _accept(self) -> None:
        self.workspace.accept_trial()
        _, _, self.cost, merit, *self.excess = self.workspace.totals.tolist()
        self.merit = merit if merit < ABSURD else math.inf  # NaN too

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

    def bare_merit(self) -> float:
        """The merit with no multipliers, by which it can be compared with a fresh plan's."""
        multipliers = self.workspace.multiplier.copy()
        self.forget_multipliers()
        merit = self._forward_pass(0.0)
        self.workspace.multiplier[:] = multipliers
        return merit if merit < ABSURD else math.inf

    def save(self) -> Candidate:
        return Candidate(self.merit, self.workspace.iterate.copy(), self._mu)

    def restore(self, candidate: Candidate) -> None:
        self.workspace.iterate[:] = candidate.iterate
        self._mu = candidate.mu
        self.roll_out()

    # Giving the problem its numbers, and taking the result.

    def set_state(self, x0: list[float]) -> None:
        self.workspace.set_x0(*x0)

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
        self._natural_cost = cost
        self._slight = SLIGHT_MERIT * cost
        self._negligible = NEGLIGIBLE_MERIT * cost

    def advance(self, t: float) -> None:
        """Move the horizon on to begin at `t`, and the plan with it."""
        if passed := self.grid.advance(t):
            self.workspace.shift(min(passed, len(self.grid.times) - 2))

    def translate(self, offset: Array) -> None:
        """Add `offset` [nx] to every state of the plan."""
        self.workspace.x += offset[:, None]

    def first_state(self) -> Array:
        return np.array(self.workspace.x0)

    def state_at(self, t: float) -> list[float]:
        return [np.interp(t, self.grid.times, row) for row in self.workspace.x]
