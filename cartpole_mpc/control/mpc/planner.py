"""Keeping one good plan as time passes: solve, then improve, and search when that is no use.

This is the flow chart of one update. No update after the first does much more than its budget of
work, which is counted in operations and not on the clock, so lock step stays exact. A search takes
many updates, so it is made from the state that the present plan will have reached when it ends.
"""

import math

import casadi as ca
from numpy.typing import ArrayLike

from cartpole_mpc.control.mpc.formulation import Formulation
from cartpole_mpc.control.mpc.guesses import Guesses
from cartpole_mpc.control.mpc.progress import Progress
from cartpole_mpc.control.mpc.reference import Reference
from cartpole_mpc.control.mpc.result import Result
from cartpole_mpc.control.mpc.search import Search, Size, Work
from cartpole_mpc.control.mpc.tilt import NEAR, TiltLimit
from cartpole_mpc.control.policy import Status
from cartpole_mpc.model.symbolic import Expr, all_of, any_of, none_of
from cartpole_mpc.solver import race
from cartpole_mpc.solver.chart import Chart, procedure
from cartpole_mpc.solver.ilqr import Ilqr, finite_or_infinite
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.schema import MpcKeys

LONGEST_SEARCH = 1 / 12  # of the horizon
ADOPTION_ITERATIONS = 4  # that fit a search's result to the state that was really reached
PATIENCE = 0.3  # time constants for which plans may break the limit on the tilt, before it goes
# The most that the state can move between updates, in natural sizes: so much at once, and so much
# more in each of the fastest time constants.
LEAP_AT_ONCE = 0.4
LEAP_RATE = 8.0


class Planner:
    """Draws the chart. All times are in s."""

    def __init__(self, formulation: Formulation, rig: Rig) -> None:
        problem = formulation.problem
        self.chart = chart = Chart()
        self.node = problem.node
        self._rig = rig
        variable = chart.variable

        # What each update is given. Only the user's terms and the policy's times read `now`.
        self._now = variable("now")
        self._elapsed = variable("elapsed")  # since the last update
        self._state = variable("state", rig.nx)
        self.inputs = [self._now, self._elapsed, self._state, problem.parameters["disturbance"]]
        self._plant_time = problem.parameters["plant_time"]

        # What its user sets after a change, and an update clears.
        self._afresh = variable("afresh", initial=True)
        self._retargeted = variable("retargeted")
        self._resized = variable("resized")  # the plan was made for another horizon

        # Numbers.
        self._warm_start = variable("warm_start")
        self._budget = variable("budget")
        self._recovery_budget = variable("recovery_budget")
        self._search_time = variable("search_time")
        self._first_size = variable("first_size", len(Size._fields))
        self._search_size = variable("search_size", len(Size._fields))
        self._recovery_size = variable("recovery_size", len(Size._fields))
        self._state_scale = variable("state_scale", 2 * rig.n)
        self._leap_rate = variable("leap_rate")
        self._patience = variable("patience")

        # What it remembers.
        self._clock = variable("clock")  # that of the waypoints and the events
        self._last_state = variable("last_state", rig.nx)
        self._leapt = variable("leapt")
        self._broken_for = variable("broken_for")  # since a plan kept the limit on the tilt
        self._catch_in = variable("catch_in")
        self._search_ends_in = variable("search_ends_in")
        self._to_beat = variable("to_beat")  # the merit that a new plan must be under
        self._last_merit = variable("last_merit")

        self.solver = Ilqr(chart, problem)
        self._plan = plan = self.solver.plan
        self._reference = Reference(chart, problem, plan.grid)
        self._tilt = TiltLimit(chart, problem, rig, self._state)
        self._progress = Progress(chart, plan.cost, plan.grid.horizon)
        self._guesses = Guesses(self.solver, formulation, rig)
        self._search = Search(self.solver, self._guesses)
        self.result = Result(self.solver, problem, self._tilt.without(plan.excess))
        self._update()

    def _update(self) -> None:
        chart = self.chart
        elapsed = self._elapsed
        with chart.when(none_of(all_of(ca.fabs(ca.vertcat(elapsed, self._state)) < math.inf))):
            self.result.fail(Status.BAD_STATE)
        chart.let(self._clock, self._clock + elapsed)
        chart.let(self.solver.iterations, 0)
        self._plan_from(self._state, 0)
        self._tilt.follow_limits(at_once=self._afresh)
        recent = all_of(elapsed >= 0, elapsed < self._plan.grid.horizon / 2)
        with chart.when(all_of(none_of(self._afresh), self._warm_start, recent)):
            self._follow_state()
            self._improve()
        with chart.otherwise():
            self._solve_afresh()
        chart.let(self._last_state, self._state)
        chart.let(self._retargeted, False)
        chart.let(self._resized, False)
        chart.let(self._afresh, self._plan.merit == math.inf)
        with chart.when(self._afresh):
            self.result.fail(Status.DIVERGED)
        self.result.publish(self._now)

    def _follow_state(self) -> None:
        """Take any whole turns into the plan, find whether the state has leapt, and move on."""
        chart = self.chart
        plan = self._plan
        turns = self._state - self._last_state - self._rig.difference(self._state, self._last_state)
        with chart.when(any_of(ca.fabs(turns) > math.pi)):
            plan.translate(turns)
        chart.let(self._leapt, self._has_leapt_from(self._last_state))
        with chart.when(self._leapt):  # a light link can whip round as fast, but as it was planned
            plan.foresee(self._elapsed)
            chart.let(self._leapt, self._has_leapt_from(plan.forecast))
        fallen = any_of(self._leapt, all_of(self._retargeted, none_of(self._tilt.is_up)))
        self._tilt.enforce(all_of(self._tilt.in_force, none_of(fallen)))
        with chart.when(self._resized):
            plan.grid.restart()
        plan.advance(self._elapsed)
        self._reference.sample()

    def _has_leapt_from(self, before: Expr) -> Expr:
        """Whether the state is further than the rig could move, as after a reset or a hard push."""
        moved = self._rig.difference(self._state, before)[: self._state_scale.numel()]
        most = LEAP_AT_ONCE + self._leap_rate * self._elapsed
        return any_of(ca.fabs(moved) > most * self._state_scale)

    @procedure
    def _improve(self) -> None:
        chart = self.chart
        solver = self.solver
        progress = self._progress
        with chart.when(any_of(self._leapt, self._resized)):
            self._recover()
            chart.leave()
        with chart.when(self._retargeted):
            progress.forget_stalls()
            chart.let(self._broken_for, 0)
            with chart.when(none_of(self._search.is_idle)):
                self._search.cancel()
                progress.give_up()

        solver.update()
        with chart.when(self._plan.merit == math.inf):
            self._tilt.enforce(False)
            self._recover()
            chart.leave()
        solver.update_multipliers()
        self.result.note_solver()
        self._mind_tilt()
        progress.judge(self._elapsed, self._plan.merit, solver.natural_cost)

        chart.let(self._catch_in, self._catch_in - self._elapsed)
        chart.let(self._search_ends_in, self._search_ends_in - self._elapsed)
        with chart.when(self._search.is_idle):
            # The pole may be up while the plan lets it go, as when a hand has lifted it.
            may_catch = all_of(self._tilt.is_up, none_of(self._tilt.in_force), self._catch_in <= 0)
            chart.leave_if(none_of(progress.is_poor, may_catch))
            chart.let(self._catch_in, self._patience)
            self._try_balancing()
            chart.leave_if(none_of(progress.is_poor))
            self._search.begin(self._search_size)
            chart.let(self._search_ends_in, self._search_time)
        self._go_on_searching()

    def _mind_tilt(self) -> None:
        """Limit it once a plan keeps it small, and free it when the pole must fall."""
        chart = self.chart
        tilt = self._tilt
        broken = all_of(tilt.in_force, self._tilt_limit_fails())
        chart.let(self._broken_for, ca.if_else(broken, self._broken_for + self._elapsed, 0))
        with chart.when(self._broken_for > self._patience):
            tilt.enforce(False)
        with chart.otherwise():
            with chart.when(all_of(broken, self._search.is_idle)):
                self._progress.give_up()
            with chart.when(all_of(none_of(tilt.in_force), tilt.is_up)):
                tilt.measure_plan()
                tilt.enforce(tilt.of_plan < 1)

    def _tilt_limit_fails(self) -> Expr:
        """The rig's own limits matter more."""
        return any_of(self._tilt.is_broken(self._plan.excess), self.result.violates_limits)

    # Beginning again.

    def _solve_afresh(self) -> None:
        """The limit on the tilt plays no part in the first plan, unless the pole would fall."""
        chart = self.chart
        tilt = self._tilt
        chart.let(self._afresh, True)  # in case it is never finished
        tilt.enforce(False)
        self._solve()
        tilt.measure_plan()
        with chart.when(all_of(tilt.is_up, tilt.of_plan >= NEAR)):
            tilt.enforce(True)
            self._solve()
            with chart.when(self._tilt_limit_fails()):
                tilt.enforce(False)
                self._solve()
        with chart.otherwise():
            tilt.enforce(all_of(tilt.is_up, tilt.of_state < 1))
        chart.let(self._catch_in, 0)
        chart.let(self._broken_for, 0)
        self._progress.start()
        self.result.note_solver()

    @procedure
    def _solve(self) -> None:
        self.solver.relax()
        self._guesses.rewind()
        self._plan.grid.restart()
        self._reference.sample()
        self._search.begin(self._first_size)
        self._search.work_until(math.inf)
        self._search.stop()
        self.solver.converge()

    @procedure
    def _recover(self) -> None:
        """The plan is of no use here. Make the best one that this update allows, and search on."""
        solver = self.solver
        self._plan.forget_multipliers()  # or the old plan would race with a handicap
        solver.roll_out()
        self._search.begin(self._recovery_size, with_plan=True)
        self._search.work_until(self._recovery_budget)
        self._search.stop()
        solver.descend(0, solver.tolerance)
        solver.update_multipliers()
        self.result.note_solver()
        self._progress.start()
        self._progress.give_up()

    # Searching, while the present plan lies aside.

    def _try_balancing(self) -> None:
        """Simply balancing from here needs no forecast of where the rig will be."""
        chart = self.chart
        self._challenge()
        chart.let(self._last_merit, self._plan.merit)
        self._search.begin(ca.DM(Size(guesses=1, tries=1, polish=0)))
        self._search.work_until(math.inf)
        self._search.stop()
        with chart.when(self._plan.merit < self._last_merit):
            self._adopt_if_better()
        with chart.otherwise():
            self._take_back()

    def _go_on_searching(self) -> None:
        chart = self.chart
        plan = self._plan
        with chart.when(self._search_ends_in < plan.grid.period / 2):
            self._challenge()
            self._search.stop()
            plan.advance(-self._search_ends_in)
            self._reference.sample()
            self.solver.roll_out()
            self._adopt_if_better()
            chart.leave()
        chart.leave_if(self._search.is_done)
        chart.store(self.solver.aside)
        plan.foresee(self._search_ends_in)
        self._plan_from(plan.forecast, self._search_ends_in)
        plan.grid.restart()
        self._reference.sample()
        self._search.work_until(self._budget)
        self._take_back()

    @procedure
    def _challenge(self) -> None:
        """Set the plan aside, and find its merit with no multipliers, as a fresh plan has none."""
        self.chart.store(self.solver.aside)
        self._plan.forget_multipliers()
        self.solver.try_step(0)
        handicap = ca.if_else(self._tilt.is_down, self._progress.handicap, 1)
        merit = finite_or_infinite(self.solver.variables.trial.merit)
        self.chart.let(self._to_beat, handicap * merit)

    @procedure
    def _adopt_if_better(self) -> None:
        chart = self.chart
        self.solver.descend(ADOPTION_ITERATIONS, race.TOLERANCE)
        with chart.when(self._plan.merit < self._to_beat):
            self.solver.update_multipliers()
            self.result.note_new_plan(ADOPTION_ITERATIONS)
            chart.let(self._progress.is_poor, False)
        with chart.otherwise():
            self._take_back()
        self._progress.searched()

    @procedure
    def _take_back(self) -> None:
        self.chart.load(self.solver.aside)
        self._plan_from(self._state, 0)
        self._plan.grid.lay()
        self._reference.sample()

    def _plan_from(self, state: Expr, ahead: Expr) -> None:
        self.chart.let(self.solver.variables.x0, state)
        self.chart.let(self._plan.grid.start, self._clock + ahead)
        self.chart.let(self._plant_time, self._now + ahead)


def planner_numbers(
    rig: Rig, keys: MpcKeys, period: float, budget: float, work: Work
) -> dict[str, ArrayLike]:
    """For updates that come each `period`, and may do `budget` operations."""
    longest = max(math.floor(LONGEST_SEARCH * keys.horizon / period), 1)  # updates
    spare = max(budget - 2 * work.model, work.model)  # in each of them
    search = Size.within(longest * spare, keys.guesses, work)
    recovery = Size.within(2 * budget, keys.guesses, work)
    return {
        "horizon": keys.horizon,
        "period": period,
        "allowed_iterations": keys.iterations,
        "warm_start": keys.warm_start,
        "budget": budget,
        "first_size": Size.full(keys.guesses, polish=0),
        "search_size": search,
        "search_time": min(math.ceil(search.work(work) / spare), longest) * period,
        "recovery_size": recovery,
        "recovery_budget": max(budget, Size(1, recovery.tries, 3).work(work) / 3),
        "state_scale": rig.state_scale[: 2 * rig.n],
        "leap_rate": LEAP_RATE * rig.scales.frequencies[-1],
        "patience": PATIENCE / rig.scales.frequency,
    }
