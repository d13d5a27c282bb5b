"""Getting a plan from nothing: a race between first guesses, then convergence."""

from collections.abc import Iterable

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.solver.ilqr import Ilqr, Snapshot

FIRST_ROUND = 5  # iterations that every guess gets
RACE_TOLERANCE, TOLERANCE = 1e-4, 1e-6  # of the merit
MAX_OUTER, MAX_INNER = 12, 100


def race(solver: Ilqr, guesses: Iterable[Snapshot]) -> None:
    """Leave the best guess in the solver, by successive halving. The work is bounded."""
    field, iterations = list(guesses), FIRST_ROUND
    while len(field) > 1:
        for i, guess in enumerate(field):
            solver.restore(guess)
            solver.descend(iterations, RACE_TOLERANCE)
            field[i] = solver.save()
        field = sorted(field, key=lambda guess: guess.merit)[: len(field) // 2]
        iterations = min(iterations * 3 // 2, MAX_INNER)
    solver.restore(field[0])


def converge(solver: Ilqr, tolerance: Array) -> bool:
    """The method of multipliers, until no limit is passed by more than `tolerance` [nz]."""
    v, nx = solver.v, len(solver.v.x0)
    penalty, worst = v.penalty.copy(), np.inf
    for _ in range(MAX_OUTER):
        stationary = solver.descend(MAX_INNER, TOLERANCE)
        before = v.multiplier[:nx, 1:].copy()
        solver.update_multipliers()
        # How far the multipliers moved measures both violation and a limit that pushes needlessly.
        moved = abs(v.multiplier[:nx, 1:] - before).max(axis=1) / v.penalty[:nx]
        previous, worst = worst, (np.append(moved, solver.excess[nx:]) / tolerance).max()
        if done := stationary and worst <= 1:
            break
        if worst > max(previous / 4, 1):
            v.penalty[:nx] = np.minimum(v.penalty * 10, penalty * 1e4)[:nx]
        solver.roll_out()
    v.penalty[:] = penalty
    return bool(done)
