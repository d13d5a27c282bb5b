"""Finding a good plan among many first guesses."""

from collections.abc import Iterable

from cartpole_mpc.solver.ilqr import MAX_INNER, Candidate, Ilqr

FIRST_ROUND = 5  # iterations that every guess gets
TOLERANCE = 1e-4  # of the merit


def race(solver: Ilqr, guesses: Iterable[Candidate]) -> None:
    """Leave the best guess in the solver, by successive halving. The work is bounded."""
    field = list(guesses)
    iterations = FIRST_ROUND
    while len(field) > 1:
        for i, guess in enumerate(field):
            solver.restore(guess)
            solver.descend(iterations, TOLERANCE)
            field[i] = solver.save()
        field = sorted(field, key=lambda guess: guess.merit)[: len(field) // 2]
        iterations = min(iterations * 3 // 2, MAX_INNER)
    solver.restore(field[0])
