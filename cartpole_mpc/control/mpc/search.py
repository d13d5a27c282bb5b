"""A search for a better plan, which can be done a little at a time."""

from enum import IntEnum
from typing import NamedTuple

import casadi as ca

from cartpole_mpc.control.mpc.guesses import Guesses
from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.solver.chart import procedure
from cartpole_mpc.solver.ilqr import Ilqr
from cartpole_mpc.solver.race import Race, race_iterations

SAMPLES = 24  # laws rolled out for each guess kept; a rollout is far cheaper than optimising it
POLISH = 20  # iterations for the winner


class Phase(IntEnum):
    IDLE = 0
    GUESSING = 1
    RACING = 2
    DONE = 3  # its result waits to be taken


class Work(NamedTuple):
    """In operations."""

    model: int  # of a linearisation and a backward pass
    rollout: int


class Size(NamedTuple):
    guesses: int
    tries: int  # laws from which the guesses are picked
    polish: int

    @classmethod
    def full(cls, guesses: int, polish: int = POLISH) -> "Size":
        return cls(guesses, SAMPLES * guesses, polish)

    @classmethod
    def within(cls, budget: float, guesses: int, work: Work) -> "Size":
        """The largest search, of up to so many guesses, that is likely to take no more."""
        sizes = [cls.full(count) for count in range(guesses, 0, -1)]
        sizes += [cls(1, tries, POLISH) for tries in (SAMPLES // 2, SAMPLES // 4)]
        return next((size for size in sizes if size.work(work) <= budget), sizes[-1])

    def work(self, work: Work) -> int:
        """An iteration takes two rollouts, on average."""
        iterations = race_iterations(self.guesses + 1) + self.polish
        return iterations * work.model + (self.tries + 2 * iterations) * work.rollout


class Search:
    """From the solver's x0 and on its grid. It overwrites the solver's plan."""

    def __init__(self, solver: Ilqr, guesses: Guesses) -> None:
        self.chart = chart = solver.chart
        self._solver = solver
        self._guesses = guesses
        self._race = Race(solver)
        self._phase = chart.variable("search.phase")
        self._size = chart.variable("search.size", len(Size._fields))
        self._tried = chart.variable("search.tried")
        self._until = chart.variable("search.until")
        self.is_idle = self._phase == Phase.IDLE
        self.is_done = self._phase == Phase.DONE

    def begin(self, size: Expr, with_plan: bool = False) -> None:
        """`with_plan`, the solver's present plan races with the guesses."""
        self.chart.let(self._phase, Phase.GUESSING)
        self.chart.let(self._size, size)
        self.chart.let(self._tried, 0)
        self._race.clear()
        if with_plan:
            self._race.seed()

    def work_until(self, work: Expr) -> None:
        """Take one step, and more until the chart's count of work reaches `work`."""
        self.chart.let(self._until, work)
        self._work()

    def stop(self) -> None:
        """Leave the best plan so far in the solver."""
        self._race.stop()
        self.cancel()

    def cancel(self) -> None:
        self.chart.let(self._phase, Phase.IDLE)

    @procedure
    def _work(self) -> None:
        chart = self.chart
        phase = self._phase
        guesses, tries, polish = self._size.elements()
        with chart.repeat_while(phase != Phase.DONE):
            with chart.when(phase == Phase.GUESSING):
                self._guesses.follow(self._tried, tries)
                self._race.qualify(guesses)
                chart.let(self._tried, self._tried + 1)
                chart.let(phase, ca.if_else(self._tried > tries, Phase.RACING, phase))
            with chart.otherwise():
                self._race.step(polish)
                chart.let(phase, ca.if_else(self._race.is_over, Phase.DONE, phase))
            chart.leave_if(chart.work >= self._until)
