"""The MPC: the newest state and the target in, a policy out."""

import math
import operator
import os
from collections.abc import Mapping
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.control.goal import (
    Offsets,
    holding_effort,
    margin,
    offset_gains,
    shortfall,
    task_weights,
    within_limits,
)
from cartpole_mpc.control.grid import Grid
from cartpole_mpc.control.guesses import Guesses
from cartpole_mpc.control.policy import Policy, Status
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.control.stamps import MAX_TIME, as_time
from cartpole_mpc.control.target import Target, interpolate
from cartpole_mpc.errors import InputError, as_array
from cartpole_mpc.model.system import positive_semidefinite
from cartpole_mpc.solver.ilqr import Ilqr
from cartpole_mpc.solver.search import converge, race
from cartpole_mpc.task.load import as_task
from cartpole_mpc.task.task import Task

# Penalties and thresholds are multiples of the cost of an error of the rig's natural size.
STATE_PENALTY, EFFORT_PENALTY = 10.0, 1e4
GOOD_ENOUGH = 0.05
UPDATE_TOLERANCE = 1e-6


class Mpc:
    """Solves the task's control problem over a horizon that moves with time."""

    def __init__(self, task: Task | str | os.PathLike[str]) -> None:
        task = as_task(task)
        angles = task._angles.tolist() + [False] * len(task.joints)
        self._solver = Ilqr(task._step, angles, len(task.actuated), task.mpc.steps)
        self._v, self._nx = self._solver.v, len(angles)
        self._v.periodic[:] = task._periodic
        self._grid = Grid(self._v, task.mpc.horizon, 1 / min(task.mpc.rate, task.mrt.rate))
        self._guesses = Guesses(task)
        self._matrices: dict[str, Any] = {}
        self._load(Settings.initial(task))
        self.reset()

    @property
    def task(self) -> Task:
        return self._task

    @property
    def target(self) -> Target:
        return self._settings.target

    def reset(self) -> None:
        """Forget the plan, so that the next call solves afresh. The target stays."""
        self._last: Policy | None = None
        self._time = -math.inf
        self._state: list[float] = []

    def set_target(self, target: Target) -> None:
        self._load(self._settings.aimed(target))

    def set_weights(
        self, Q: ArrayLike | None = None, R: ArrayLike | None = None, Q_f: ArrayLike | None = None
    ) -> None:
        """Use full matrices in place of the task's diagonal weights. None leaves one as it is."""
        sizes = {"Q": self._nx, "R": len(self._task.actuated), "Q_f": self._nx}
        given = {
            name: positive_semidefinite(name, matrix, size)
            for (name, size), matrix in zip(sizes.items(), (Q, R, Q_f), strict=True)
            if matrix is not None
        }
        if "R" in given and np.linalg.eigvalsh(given["R"])[0] <= 0:
            raise InputError("R must be positive definite")
        self._matrices |= given
        self._load(self._settings)

    def tune(self, changes: Mapping[str, Any]) -> None:
        """Change weights, limits or target positions, by their task keys. Nothing recompiles.

        Tuning a weight drops the matrices of `set_weights`, which would hide it.
        """
        settings = self._settings.tuned(changes)
        if any(key.endswith("_weight") for key in changes or ()):
            self._matrices = {}
        self._load(settings)

    def solve(self, t: float, x: ArrayLike, disturbance: ArrayLike | None = None) -> Policy:
        """The policy from state `x` [nx] at time `t`, with a known effort on each joint.

        The first call solves to convergence; later ones improve the last solution.
        """
        began, solver, v, keys = perf_counter(), self._solver, self._v, self._task.mpc
        v.x0[:] = state = as_array("x", x, self._nx, finite=False)
        if type(t) is not float or not abs(t) < MAX_TIME:
            t = as_time(t)
        if not math.isfinite(t + sum(values := state.tolist())):
            return self._failure(t if math.isfinite(t) else max(self._time, 0.0), Status.BAD_STATE)
        if disturbance is not None or self._disturbed:
            self._set_disturbance(disturbance)
        solver.iterations = 0
        if keys.warm_start and 0 <= t - self._time < keys.horizon / 2:
            converged = self._update(t, self._leapt(t, values))
        else:
            converged = self._solve_afresh(t)
        if solver.merit == math.inf:
            self._time = -math.inf
            return self._failure(t, Status.DIVERGED)

        status = Status.CONVERGED if converged else Status.IMPROVING
        violation = max(0.0, *map(operator.sub, solver.excess, self._margin))
        if violation > self._slack:
            status = Status.LIMITS_VIOLATED
        elif self._shortfall:
            status, violation = Status.TARGET_UNREACHABLE, self._shortfall
        self._time, self._state = t, values
        self._last = policy = Policy(
            *solver.result(), solver.cost, status, violation, solver.iterations, 0.0
        )
        if not keys.feedback:
            policy.gains[:] = 0.0
        policy.solve_time = perf_counter() - began
        return policy

    def _solve_afresh(self, t: float) -> bool:
        self._rng, self._retry_at = np.random.default_rng(0), t  # so a run repeats after a reset
        self._grid.start(t)
        self._follow_target()
        race(self._solver, self._guesses(self._solver, self._rng))
        converged = converge(self._solver, self._tolerance)
        self._review(t)
        return converged

    def _update(self, t: float, leapt: bool) -> bool:
        solver, before = self._solver, self._solver.cost
        if passed := self._grid.advance(t):
            solver.shift(min(passed, self._task.mpc.steps - 1))
        if self._stale_reference:
            self._follow_target()
        converged = solver.descend(self._task.mpc.iterations - solver.resume(), UPDATE_TOLERANCE)

        # Look for a better plan if this one has gone bad, or is getting nowhere.
        jumped = solver.merit > 1.5 * before + self._good_enough and t >= self._retry_at
        stalled = False
        if t >= self._review_at:
            stalled = solver.cost > max(0.7 * self._reviewed_cost, self._good_enough)
            self._review(t)
        if leapt or jumped or stalled or solver.merit == math.inf:
            self._v.multiplier[:] = 0.0  # or the present plan would race with a handicap
            race(solver, [solver.save(), *self._guesses(solver, self._rng)])
            converged = solver.descend(20, UPDATE_TOLERANCE)
            self._retry_at = t + self._task.mpc.horizon / 25
            self._review(t)
        solver.update_multipliers()
        return converged

    def _leapt(self, t: float, state: list[float]) -> bool:
        """Whether the state has moved further since the last update than the rig could."""
        most = 0.4 + 8 * self._pace * (t - self._time)
        entries = zip(state, self._state, self._sizes, self._turns, strict=True)
        for now, before, size, turn in entries:
            if abs(math.remainder(now - before, turn)) > most * size:
                return True
        return False

    def _review(self, t: float) -> None:
        """Note the cost now, to see a little later whether the plan is getting anywhere."""
        self._review_at: float = t + self._task.mpc.horizon / 5
        self._reviewed_cost: float = self._solver.cost

    def _load(self, settings: Settings) -> None:
        """Hand the task's weights and limits, and the target, to the solver."""
        task, target, v = settings.task, settings.target, self._v
        self._settings, self._task = settings, task
        v.Q[:], v.R[:], v.Q_f[:] = Q, R, Q_f = task_weights(task)._replace(**self._matrices)
        reserve = margin(task)
        v.lower[:] = np.append(task._min_state + reserve, task._min_effort)
        v.upper[:] = np.append(task._max_state - reserve, task._max_effort)

        # Scale the penalties and tolerances to the cost, so that they suit any weights.
        horizon, position = task.mpc.horizon, task._scales.position
        size = np.minimum(
            np.append(task._scales.state, task._scales.effort @ task._S), (v.upper - v.lower) / 2
        )
        effort = size[self._nx :]
        cost = float((horizon * Q + Q_f).diagonal()[: len(position)] @ position**2 / 2)
        cost += float(horizon * R.diagonal() @ effort**2 / 2)
        v.penalty[: self._nx] = STATE_PENALTY * cost / size[: self._nx] ** 2
        v.penalty[self._nx :] = EFFORT_PENALTY * cost / horizon / effort**2
        v.effort_metric[:] = cost / horizon / effort**2 / 10
        self._good_enough: float = GOOD_ENOUGH * cost
        self._solver.floor = 1e-9 * cost
        self._tolerance, self._slack = 1e-4 * size, 1e-3 * size[: self._nx].min()
        # As plain floats, which are faster than NumPy on so few.
        self._margin, self._sizes = reserve.tolist(), task._scales.state.tolist()
        self._turns = [math.tau if periodic else math.inf for periodic in task._periodic]
        self._pace = float(task._scales.frequencies[-1])

        self._states = within_limits(task, target.states)
        if target.inputs is None:
            self._inputs = np.array([holding_effort(task, state) for state in self._states])
        else:
            self._inputs = target.inputs
        self._shortfall = shortfall(task, target.states)
        self._offsets: Offsets | None = None  # found when a disturbance first needs them
        self._grid.set_events(target.events)
        self._stale_reference, self._disturbed = True, bool(v.disturbance.any())

    def _follow_target(self) -> None:
        v, target = self._v, self.target
        v.x_ref[:] = interpolate(v.t[0], target.times, self._states)
        v.u_ref[:] = interpolate(v.t[0], target.times, self._inputs)
        if self._disturbed:
            self._offsets = self._offsets or offset_gains(self._task, self._states[-1])
            v.x_ref += self._offsets.lean @ v.disturbance[:, None]
            v.u_ref += self._offsets.push @ v.disturbance[:, None]
        self._stale_reference = len(target.times) > 1

    def _set_disturbance(self, disturbance: ArrayLike | None) -> None:
        d = self._v.disturbance
        d[:] = 0.0 if disturbance is None else as_array("disturbance", disturbance, len(d))
        self._disturbed, self._stale_reference = disturbance is not None, True

    def _failure(self, t: float, status: Status) -> Policy:
        """What is left of the last good plan, and after that no effort."""
        last, (_, *plan) = self._last, self._solver.result()
        times = t + np.linspace(0, self._task.mpc.horizon, len(plan[0]))
        states, inputs, gains, multipliers = map(np.zeros_like, plan)
        states[:] = self._states[-1]
        if last is not None and t >= last.times[0]:
            left = times[times < last.times[-1]]
            held = last.times.searchsorted(left, "right") - 1
            states[: len(left)] = interpolate(left, last.times, last.states).T
            inputs[: len(left)], gains[: len(left)] = last.inputs[held], last.gains[held]
        cost = 0.0 if last is None else last.cost
        return Policy(times, states, inputs, gains, multipliers, cost, status, 0.0, 0, 0.0)
