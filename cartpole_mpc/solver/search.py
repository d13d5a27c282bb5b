"""Finding a good plan among many first guesses, in small steps that a caller can spread out."""

from collections.abc import Iterable, Iterator

from cartpole_mpc.solver.ilqr import MAX_INNER, Candidate, Ilqr

FIRST_ROUND = 5  # iterations that every guess gets
TOLERANCE = 1e-4  # of the merit


class Race:
    """Successive halving: all guesses get a few iterations, the better half more, and so on."""

    def __init__(self, solver: Ilqr) -> None:
        self._solver = solver
        self.field: list[Candidate] = []

    def run(self, guesses: Iterable[Candidate]) -> Iterator[None]:
        """Pauses after each iteration, and ends with the winner in the solver."""
        solver = self._solver
        self.field = list(guesses)
        iterations = FIRST_ROUND
        while len(self.field) > 1:
            for i, guess in enumerate(self.field):
                solver.restore(guess)
                yield
                yield from solver.iterate(iterations, TOLERANCE)
                self.field[i] = solver.save()
            self.field = sorted(self.field, key=lambda guess: guess.merit)[: len(self.field) // 2]
            iterations = min(iterations * 3 // 2, MAX_INNER)
        solver.restore(self.field[0])

    def stop(self) -> None:
        """Leave the best so far in the solver."""
        field = [self._solver.save(), *self.field]
        self._solver.restore(min(field, key=lambda guess: guess.merit))


def race_iterations(guesses: int) -> int:
    """The most that a race between so many takes, with the one that ends each turn."""
    total = 0
    iterations = FIRST_ROUND
    while guesses > 1:
        total += guesses * (iterations + 1)
        guesses //= 2
        iterations = iterations * 3 // 2
    return total
