"""iLQR with a line search and regularisation, inside an augmented Lagrangian.

The equations are in equations.py; this is the order in which they run.
"""

import math
from dataclasses import dataclass

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.solver.cache import load_library
from cartpole_mpc.solver.equations import Step, ilqr_passes
from cartpole_mpc.solver.passes import Loop, Symbols, Views, c_source
from cartpole_mpc.solver.variables import Variables

STEP_LENGTHS = (1.0, 0.5, 0.25, 0.12, 0.06, 0.02, 0.005)
MAX_STRETCH = 3.0
ARMIJO = 0.05  # the share of the expected decrease that a step must achieve
MU_MIN, MU_MAX = 1e-2, 1e6


@dataclass
class Snapshot:
    merit: float
    rows: Array
    mu: float


class Ilqr:
    """Improves the plan in `self.v`, where the caller also states the problem."""

    def __init__(self, F: Step, angles: list[bool], nu: int, steps: int) -> None:
        nx, node, shared = len(angles), Symbols(), Symbols()
        passes = ilqr_passes(Variables(node, shared, nx, nu), F, angles)
        loops = [Loop(step, node, shared) for step in passes]
        # Rounded up, so that horizons of similar length share a library; and off a power of two,
        # or all rows would compete for one set of the processor's cache.
        stride = max(128, 2 ** math.ceil(math.log2(steps))) + 8
        library = load_library(c_source(loops, stride))
        table, values = np.zeros((len(node.all), stride))[:, : steps + 1], np.zeros(len(shared.all))
        self._linearize, self._backward, self._forward, self.update_multipliers = (
            loop.bind(library, table, values) for loop in loops
        )
        self.v = Variables(Views(table), Views(values), nx, nu)
        rows = Variables(Views(np.arange(len(table))), Views(values), nx, nu)

        def span(first: Array, last: Array) -> slice:
            return slice(first.flat[0], last.flat[-1] + 1)

        self._plan = table[span(rows.t, rows.multiplier)]
        self._memory = table[span(rows.K, rows.k)]
        self._z = table[span(rows.x, rows.u)]
        self._z_trial = table[span(rows.x_trial, rows.u_trial)]
        self._columns = [span(row, row) for row in (rows.x, rows.u_safe, rows.K, rows.multiplier)]
        self._gain_shape = (steps + 1, nu, nx)
        self.cost = self.merit = math.inf
        self.excess = [0.0] * (nx + nu)
        self.iterations = 0  # counted until the caller zeroes it
        self.floor = 0.0  # a merit too small to be worth improving on
        self._mu, self._expected, self._stretch = 0.0, 0.0, 1.0

    def roll_out(self) -> None:
        """Follow the plan's feedback from x0, and make the result the plan."""
        self.v.alpha[0] = 0.0
        self._forward()
        self._accept()

    def resume(self) -> bool:
        """Roll out from a new x0, with the step that `prepare` left if that does no harm.

        The usual update then needs one rollout, not two. Returns whether the step was taken.
        """
        self.v.K[..., 0] = 0.0  # it was made for the last x0, an update earlier
        self.v.alpha[0] = 1.0
        self._forward()
        if stepped := self.v.merit.item() <= self.merit:
            self._accept()
            self.iterations += 1
        else:
            self.roll_out()
        return stepped

    def prepare(self, tolerance: float) -> bool:
        """Find the next step and the gains. True if it promises under `tolerance` of the merit."""
        self.v.mu[0] = self._mu
        self._linearize()
        self._backward()
        self._expected = self.v.expected.item()
        if not math.isfinite(self._expected):
            self.v.k[:], self.v.K[:] = 0.0, 0.0
        small = abs(self._expected) <= tolerance * (self.merit + self.floor)
        if small and self._mu >= 1:  # only because it was damped
            self._mu = 0.0
            return self.prepare(tolerance)
        return small

    def descend(self, iterations: int, tolerance: float) -> bool:
        """Take up to `iterations` steps, and prepare one more. True if none is worth taking."""
        if self.merit == math.inf:
            return False
        while not (converged := self.prepare(tolerance)) and iterations:
            iterations, self.iterations = iterations - 1, self.iterations + 1
            alpha = self._line_search()
            if alpha >= 0.5:
                self._mu = self._mu / 4 if self._mu > MU_MIN else 0.0
            elif alpha < 0.25:
                self._mu = min(max(self._mu * (4 if alpha else 16), MU_MIN), MU_MAX)
        return converged

    def restart(self) -> None:
        """Forget the plan, the multipliers and the regularisation."""
        self._memory[:], self._mu, self._stretch = 0.0, 0.0, 1.0

    def shift(self, nodes: int) -> None:
        """Drop the first nodes. The new last ones repeat the last input, with no feedback."""
        memory, end = self._memory, self._memory.shape[1] - nodes - 1
        memory[:, :end] = memory[:, nodes:-1]
        memory[:, end:-1] = memory[:, -2:-1]
        self.v.K[..., end:], self.v.k[:, end:] = 0.0, 0.0

    def result(self) -> tuple[Array, Array, Array, Array, Array]:
        """A copy of the times, states, inputs, gains and multipliers, with a row for each node."""
        plan, (x, u, K, multiplier) = self._plan.copy().T, self._columns
        held = slice(u.start, K.stop)
        plan[-1, held] = plan[-2, held]
        gains = plan[:, K].reshape(self._gain_shape)
        return plan[:, 0], plan[:, x], plan[:, u], gains, plan[:, multiplier]

    def save(self) -> Snapshot:
        return Snapshot(self.merit, self._memory.copy(), self._mu)

    def restore(self, snapshot: Snapshot) -> None:
        self._memory[:], self._mu = snapshot.rows, snapshot.mu
        self.roll_out()

    def _line_search(self) -> float:
        """Take the longest step that lowers the merit enough, and return its length, or 0."""
        expected, first, self._stretch = max(self._expected, 1e-300), self._stretch, 1.0
        for alpha in (first, *STEP_LENGTHS) if first > 1.2 else STEP_LENGTHS:
            self.v.alpha[0] = alpha
            self._forward()
            if (gain := (self.merit - self.v.merit.item()) / expected) > ARMIJO * alpha:
                # iLQR leaves out the curvature of the dynamics, and often steps short. Next time,
                # begin where a parabola through this step has its minimum.
                self._stretch = alpha**2 / max(2 * alpha - gain, alpha**2 / MAX_STRETCH)
                self._accept()
                return alpha
        return 0.0

    def _accept(self) -> None:
        self._z[:] = self._z_trial
        merit = self.v.merit.item()
        self.merit = merit if merit < 1e100 else math.inf  # NaN too
        self.cost, self.excess = self.v.cost.item(), self.v.excess.tolist()
