"""Keeping one good plan as time passes: solve, then improve, and search when that is no use.

No update after the first does more than a fixed amount of work. It is counted in operations and
not on the clock, so lock step stays exact. A search takes many updates, so a second solver makes
it, from the state that the present plan will have reached when the search ends.
"""

import math

import numpy as np

from cartpole_mpc.console import still_working
from cartpole_mpc.control.mpc.objective import Objective
from cartpole_mpc.control.mpc.progress import Progress, has_leapt
from cartpole_mpc.control.mpc.search import Search, Size
from cartpole_mpc.errors import Array
from cartpole_mpc.solver.ilqr import TOLERANCE, Candidate, Ilqr
from cartpole_mpc.solver.problem import Problem
from cartpole_mpc.solver.workspace import CompiledProblem

# In operations, of which a desktop's core does about 5e9 a second.
UPDATE_WORK = 14e6
WORK_RATE = 2e9  # for each second, if updates are so frequent that this is less
LONGEST_SEARCH = 1 / 12  # of the horizon
ADOPTION_ITERATIONS = 4  # that fit a search's result to the state that was really reached
PATIENCE = 0.3  # time constants for which plans may break the fence, before it is taken down


class Planner:
    def __init__(self, problem: Problem, objective: Objective) -> None:
        task = objective.settings.task
        self._keys = task.mpc
        self._period = 1 / min(task.mpc.rate, task.mrt.rate)
        self._budget = min(UPDATE_WORK, WORK_RATE * self._period)
        compiled = CompiledProblem(problem, task.mpc.steps)
        self.solver = Ilqr(compiled, task.mpc.horizon, self._period)
        self._scout = Ilqr(compiled, task.mpc.horizon, self._period)
        self._progress = Progress(task.mpc.horizon)
        self._disturbance: Array | None = None
        self._search: Search | None = None
        self._deadline = math.inf  # of that search
        self._fenced = False
        self._held_at = -math.inf  # when the plan last kept inside that fence
        self._resized = False  # the plan was made for another horizon
        self.objective = objective
        self.reset()
        self.pursue(objective)

    def pursue(self, objective: Objective) -> None:
        """Work toward `objective` from the next update on."""
        if objective.settings.target is not self.objective.settings.target and self._search:
            self._search = None
            self._progress.give_up()
        self.objective = objective
        self._keys = objective.settings.task.mpc
        if self._keys.horizon != self.solver.grid.horizon:
            self._resized = True
            self._progress = Progress(self._keys.horizon)
        for solver in self.solver, self._scout:
            if self._resized:
                solver.grid.resize(self._keys.horizon)
            solver.set_parameters(objective.parameters)
            solver.set_scales(objective.natural_cost, objective.limit_sizes)
            solver.grid.set_events(objective.settings.target.events)
            self._give_reference(solver)
        self._set_fence(self._fenced and objective.fence.applies(self._state))

    def reset(self) -> None:
        """Forget the plan, so that the next update solves afresh."""
        self._time = -math.inf
        self._state: list[float] = []
        self._catch_at = -math.inf
        self._fenced = False

    @property
    def excess(self) -> list[float]:
        """The most by which the plan passes each of the problem's limits."""
        excess = self.solver.excess
        if self._fenced and any(excess):
            return self.objective.fence.without(excess, self.solver.states)
        return excess

    def update(self, t: float, state: list[float], disturbance: Array | None) -> bool:
        """Leave a plan from `state` at time `t` in `solver`. True if it has converged."""
        solver = self.solver
        solver.iterations = solver.work = 0
        solver.set_state(state)
        objective = self.objective
        elapsed = t - self._time
        before = self._state
        self._time = t
        self._state = state
        moves = (
            disturbance is not None or self._disturbance is not None or objective.reference.moves
        )
        self._disturbance = disturbance
        if not (0 <= elapsed < self._keys.horizon / 2 and self._keys.warm_start):
            return self._solve_afresh(t)

        leapt = False
        if math.dist(state, before) > objective.ordinary_move:
            leapt = self._follow_move(before, elapsed)
        solver.advance(t)
        if moves:
            self._give_reference(solver)
        if leapt or self._resized:
            return self._recover(t)
        converged = solver.update(self._keys.iterations)
        if solver.merit == math.inf:
            self._set_fence(False)
            return self._recover(t)
        solver.update_multipliers()
        self._mind_fence(t)
        poor = self._progress.is_poor(t, solver.cost, solver.merit, objective.natural_cost)
        if self._search is None:
            if (poor or self._may_catch(t)) and self._balance_instead(t):
                return False
            if poor:
                self._begin_search(t)
        if self._search is not None:
            return self._go_on_searching(self._search, t) and converged
        return converged

    def _follow_move(self, before: list[float], elapsed: float) -> bool:
        """Take any whole turns of a large move into the plan. True if the state has leapt."""
        rig = self.objective.rig
        moved = np.subtract(self._state, before)
        self.solver.translate(moved - rig.difference(moved, 0))
        leapt = has_leapt(rig, self._state, before, elapsed)
        if leapt:  # a light last link can whip round as fast as that, but then the plan foresees it
            leapt = has_leapt(rig, self._state, self.solver.state_at(self._time), elapsed)
        self._set_fence(self._fenced and not leapt)
        return leapt

    def _solve_afresh(self, t: float) -> bool:
        """The fence plays no part in the first plan, unless that would let the pole fall."""
        fence = self.objective.fence
        self._set_fence(False)
        converged = self._solve(t)
        up = fence.applies(self._state)
        if up and all(map(fence.applies, self.solver.states.tolist())):
            self._set_fence(fence.surrounds(np.array(self._state)))
        elif up:
            self._set_fence(True)
            converged = self._solve(t)
            if self._fence_fails():
                self._set_fence(False)
                converged = self._solve(t)
        self._forget_if_lost()
        return converged

    def _solve(self, t: float) -> bool:
        solver = self.solver
        self._search = None
        self._resized = False
        self._catch_at = t
        self._rng = np.random.default_rng(0)  # so that a run repeats after a reset
        solver.grid.start(t)
        self._give_reference(solver)
        search = self._new_search(solver, Size.full(self._keys.guesses, polish=0))
        remark = still_working("searching for a first plan")
        while not search.done:
            search.work_until(solver.work + UPDATE_WORK)
            remark()
        converged = solver.converge(remark)
        self._progress.start(t, solver.cost)
        return converged

    def _mind_fence(self, t: float) -> None:
        """Put it up round a plan that stays inside, and take it down when the pole must fall."""
        fence = self.objective.fence
        if not self._fenced:
            if fence.applies(self._state) and fence.surrounds(self.solver.states):
                self._set_fence(True)
        elif not (any(self.solver.excess) and self._fence_fails()):
            self._held_at = t
        elif t - self._held_at > PATIENCE / self.objective.rig.scales.frequency:
            self._set_fence(False)
        elif self._search is None:
            self._progress.give_up()

    def _may_catch(self, t: float) -> bool:
        """Now and then, if the pole is up and the plan lets it go, as when a hand has lifted it."""
        if self._fenced or t < self._catch_at or not self.objective.fence.applies(self._state):
            return False
        self._catch_at = t + PATIENCE / self.objective.rig.scales.frequency
        return True

    def _fence_fails(self) -> bool:
        """The rig's own limits matter more."""
        objective = self.objective
        return objective.fence.is_broken(self.solver.excess) or objective.is_violated(self.excess)

    def _set_fence(self, fenced: bool) -> None:
        self._fenced = fenced
        self._held_at = self._time
        objective = self.objective
        bounds = objective.fence.bounds(self._state) if fenced else objective.rig.planning_limits
        for solver in self.solver, self._scout:
            solver.set_parameters({"x_bounds": bounds})

    def _recover(self, t: float) -> bool:
        """The plan is of no use here. Make the best one that this update allows, and search on."""
        solver = self.solver
        self._resized = False
        solver.forget_multipliers()  # or the old plan would race with a handicap
        solver.roll_out()
        size = Size.within(2 * (self._budget - solver.work), self._keys.guesses, solver)
        search = self._new_search(solver, size, solver.save())
        search.work_until(max(self._budget, solver.work + Size(1, size.tries, 3).work(solver) / 3))
        search.stop()
        converged = solver.descend(0, TOLERANCE)
        solver.update_multipliers()
        self._search = None
        if not self._forget_if_lost():
            self._progress.start(t, solver.cost)
            self._progress.give_up()
        return converged

    def _balance_instead(self, t: float) -> bool:
        """Try simply balancing from here, which needs no forecast of where the rig will be."""
        scout = self._scout
        scout.grid.start(t)
        scout.set_state(self._state)
        self._give_reference(scout)
        scout.work = self.solver.work
        self._new_search(scout, Size(guesses=1, tries=1, polish=0)).finish()
        promising = scout.merit < self.solver.merit
        self.solver.work = scout.work
        return promising and self._adopt_if_better(t)

    def _begin_search(self, t: float) -> None:
        scout = self._scout
        longest = max(math.floor(LONGEST_SEARCH * self._keys.horizon / self._period), 1)
        spare = max(self._budget - 2 * scout.model_work, scout.model_work)  # in each update
        size = Size.within(longest * spare, self._keys.guesses, scout)
        self._deadline = t + min(math.ceil(size.work(scout) / spare), longest) * self._period
        scout.grid.start(self._deadline)
        scout.set_state(self.solver.state_at(self._deadline))
        self._give_reference(scout)
        self._search = self._new_search(scout, size)

    def _go_on_searching(self, search: Search, t: float) -> bool:
        """False if the search has replaced the plan."""
        solver = self.solver
        scout = self._scout
        if t < self._deadline - self._period / 2:
            if not search.done:
                scout.work = solver.work
                scout.set_state(solver.state_at(self._deadline))
                search.work_until(self._budget)
            return True

        search.stop()
        self._search = None
        scout.set_state(self._state)
        scout.advance(t)
        self._give_reference(scout)
        scout.roll_out()
        return not self._adopt_if_better(t)

    def _adopt_if_better(self, t: float) -> bool:
        solver = self.solver
        scout = self._scout
        scout.descend(ADOPTION_ITERATIONS, TOLERANCE)
        swinging_up = self.objective.fence.is_far(self._state)
        handicap = self._progress.handicap if swinging_up else 1.0
        better = scout.merit < handicap * solver.bare_merit()
        if better:
            scout.iterations = solver.iterations + ADOPTION_ITERATIONS
            scout.update_multipliers()
            self.solver, self._scout = scout, solver
        self._progress.searched(t, self.solver.cost)
        return better

    def _new_search(self, solver: Ilqr, size: Size, *rivals: Candidate) -> Search:
        return Search(solver, self.objective, self._disturbance, self._rng, size, list(rivals))

    def _forget_if_lost(self) -> bool:
        if lost := self.solver.merit == math.inf:
            self._time = -math.inf
        return lost

    def _give_reference(self, solver: Ilqr) -> None:
        reference = self.objective.reference.at(solver.grid.times, self._disturbance)
        solver.set_references({"x_ref": reference.states, "u_ref": reference.inputs})
        solver.set_parameters({"p": self.objective.rig.disturbed(self._disturbance)})
