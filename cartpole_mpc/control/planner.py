"""Keeping one good plan as time passes: solve, then improve, and search when that is no use."""

import math

import numpy as np

from cartpole_mpc.control.objective import Objective
from cartpole_mpc.control.progress import Progress, has_leapt
from cartpole_mpc.errors import Array
from cartpole_mpc.solver.ilqr import TOLERANCE, Candidate, Ilqr
from cartpole_mpc.solver.problem import Problem
from cartpole_mpc.solver.search import race
from cartpole_mpc.solver.workspace import CompiledProblem

POLISH = 20  # iterations for the winner of a search


class Planner:
    def __init__(self, problem: Problem, objective: Objective) -> None:
        task = objective.settings.task
        self._keys = task.mpc
        period = 1 / min(task.mpc.rate, task.mrt.rate)
        self.solver = Ilqr(CompiledProblem(problem, task.mpc.steps), task.mpc.horizon, period)
        self._progress = Progress(task.mpc.horizon)
        self._disturbance: Array | None = None
        self.pursue(objective)
        self.reset()

    def pursue(self, objective: Objective) -> None:
        """Work toward `objective` from the next update on."""
        self.objective = objective
        self.solver.set_parameters(objective.parameters)
        self.solver.set_scales(objective.natural_cost, objective.limit_sizes)
        self.solver.grid.set_events(objective.settings.target.events)
        self._follow_reference(self._disturbance)

    def reset(self) -> None:
        """Forget the plan, so that the next update solves afresh."""
        self._time = -math.inf
        self._state: list[float] = []

    def update(self, t: float, state: list[float], disturbance: Array | None) -> bool:
        """Leave a plan from `state` at time `t` in the solver. True if it has converged."""
        solver = self.solver
        solver.iterations = 0
        solver.set_state(state)
        elapsed = t - self._time
        warm = self._keys.warm_start and 0 <= elapsed < self._keys.horizon / 2
        if warm:
            solver.advance(t)
        else:
            solver.grid.start(t)
        disturbed = disturbance is not None or self._disturbance is not None
        if disturbed or self.objective.reference.moves:
            self._follow_reference(disturbance)

        before = self._state
        self._state = state
        if warm:
            converged = self._improve(t, has_leapt(self.objective.rig, state, before, elapsed))
        else:
            converged = self._solve_afresh(t)
        self._time = t if solver.merit < math.inf else -math.inf
        return converged

    def _solve_afresh(self, t: float) -> bool:
        self._rng = np.random.default_rng(0)  # so that a run repeats after a reset
        race(self.solver, self._guesses())
        converged = self.solver.converge()
        self._progress.start(t, self.solver.cost)
        return converged

    def _improve(self, t: float, leapt: bool) -> bool:
        solver = self.solver
        stepped = solver.resume()
        converged = solver.descend(self._keys.iterations - stepped, TOLERANCE)
        poor = self._progress.is_poor(t, solver.cost, solver.merit, self.objective.natural_cost)
        if leapt or poor or solver.merit == math.inf:
            solver.forget_multipliers()  # or the present plan would race with a handicap
            race(solver, [solver.save(), *self._guesses()])
            converged = solver.descend(POLISH, TOLERANCE)
            self._progress.searched(t, solver.cost)
        solver.update_multipliers()
        return converged

    def _guesses(self) -> list[Candidate]:
        reference = self.objective.reference.at(self.solver.grid.times, self._disturbance)
        return self.objective.guesses.best(self.solver, np.array(self._state), reference, self._rng)

    def _follow_reference(self, disturbance: Array | None) -> None:
        self._disturbance = disturbance
        reference = self.objective.reference.at(self.solver.grid.times, disturbance)
        self.solver.set_references({"x_ref": reference.states, "u_ref": reference.inputs})
        self.solver.set_parameters({"p": self.objective.rig.disturbed(disturbance)})
