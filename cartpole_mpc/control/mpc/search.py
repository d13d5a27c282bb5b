"""A search for a better plan, which can be done a little at a time."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.mpc.guesses import SAMPLES
from cartpole_mpc.control.mpc.objective import Objective
from cartpole_mpc.errors import Array
from cartpole_mpc.solver.ilqr import TOLERANCE, Candidate, Ilqr
from cartpole_mpc.solver.search import Race, race_iterations

POLISH = 20  # iterations for the winner
ROLLOUTS = 2  # in an iteration, on average


class Size(NamedTuple):
    guesses: int
    tries: int  # laws from which the guesses are picked
    polish: int

    @classmethod
    def full(cls, guesses: int, polish: int = POLISH) -> "Size":
        return cls(guesses, SAMPLES * guesses, polish)

    @classmethod
    def within(cls, work: float, guesses: int, solver: Ilqr) -> "Size":
        """The largest search, of up to so many guesses, that is likely to take no more work."""
        sizes = [cls.full(count) for count in range(guesses, 0, -1)]
        sizes += [cls(1, tries, POLISH) for tries in (SAMPLES // 2, SAMPLES // 4)]
        return next((size for size in sizes if size.work(solver) <= work), sizes[-1])

    def work(self, solver: Ilqr) -> int:
        iterations = race_iterations(self.guesses + 1) + self.polish
        rollouts = self.tries + self.guesses + ROLLOUTS * iterations
        return iterations * solver.model_work + rollouts * solver.rollout_work


class Search:
    """From the solver's present state and grid. `rivals` are plans that race with the guesses."""

    def __init__(
        self,
        solver: Ilqr,
        objective: Objective,
        disturbance: Array | None,
        rng: np.random.Generator,
        size: Size,
        rivals: list[Candidate],
    ) -> None:
        self.done = False
        self._solver = solver
        self._race = Race(solver)
        self._race.field = rivals
        self._steps = self._run(objective, disturbance, rng, size)

    def work_until(self, work: float) -> None:
        """Take one step, and more until the solver's count of work reaches `work`."""
        for _ in self._steps:
            if self._solver.work >= work:
                return
        self.done = True

    def finish(self) -> None:
        self.work_until(math.inf)

    def stop(self) -> None:
        """Leave the best plan so far in the solver."""
        if not self.done:
            self._race.stop()

    def _run(
        self, objective: Objective, disturbance: Array | None, rng: np.random.Generator, size: Size
    ) -> Iterator[None]:
        solver = self._solver
        reference = objective.reference.at(solver.grid.times, disturbance)
        guesses = yield from objective.guesses.best(
            solver, reference, rng, size.guesses, size.tries
        )
        yield from self._race.run([*self._race.field, *guesses])
        if size.polish:
            yield from solver.iterate(size.polish, TOLERANCE)
