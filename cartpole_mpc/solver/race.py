"""Finding a good plan among many first guesses, one iteration at a time.

It is successive halving: all guesses get a few iterations, the better half more, and so on.
"""

import math

import casadi as ca

from cartpole_mpc.model.symbolic import Expr, all_of
from cartpole_mpc.solver.chart import procedure
from cartpole_mpc.solver.ilqr import Ilqr

FIRST_ROUND = 5  # iterations that every guess gets
GROWTH = 1.5  # of the iterations, from round to round
TOLERANCE = 1e-4  # of the merit


class Race:
    """Its plans lie on a shelf, so between its steps the solver is free for other work."""

    def __init__(self, solver: Ilqr) -> None:
        self.chart = chart = solver.chart
        self._solver = solver
        self.size = chart.variable("race.size")  # how many plans are in it
        self.is_over = chart.variable("race.is_over")
        self._plans = solver.plan.shelf("candidates")
        self._merit = chart.variable("race.merit")
        self._merits = chart.shelf("merits", self._merit)
        self._worst = chart.variable("race.worst")
        self._worst_merit = chart.variable("race.worst_merit")
        self._seeded = chart.variable("race.seeded")  # the first so many are sure of a place
        self._survivors = chart.variable("race.survivors")
        self._turn = chart.variable("race.turn")  # whose it is
        self._taken = chart.variable("race.taken")  # iterations in this turn
        self._allowed = chart.variable("race.allowed")  # iterations for each turn of this round

    def clear(self) -> None:
        for variable in self.size, self._seeded, self._turn, self._taken, self.is_over:
            self.chart.let(variable, 0)
        self.chart.let(self._allowed, FIRST_ROUND)

    def seed(self) -> None:
        """The solver's plan starts, however good the guesses are."""
        self._store(0)
        self.chart.let(self.size, 1)
        self.chart.let(self._seeded, 1)

    def qualify(self, places: Expr) -> None:
        """The solver's plan takes one of so many places, if it is free or has a worse plan."""
        chart = self.chart
        with chart.when(self.size < self._seeded + places):
            self._store(self.size)
            chart.let(self.size, self.size + 1)
        with chart.otherwise():
            self._find_worst()
            with chart.when(self._solver.plan.merit < self._worst_merit):
                self._store(self._worst)

    def step(self, polish: Expr) -> None:
        """One iteration for one plan. The winner gets `polish` of them."""
        chart = self.chart
        solver = self._solver
        allowed = ca.if_else(self.size > 1, self._allowed, polish)
        with chart.when(allowed > 0):
            chart.load(self._plans, self._turn)
            with chart.when(self._taken == 0):
                solver.roll_out()  # x0 may have changed
            solver.iterate(TOLERANCE)
            self._store(self._turn)
        goes_on = all_of(solver.improvable, self._taken + 1 < allowed)
        chart.let(self._taken, ca.if_else(goes_on, self._taken + 1, 0))
        chart.let(self._turn, self._turn + (self._taken == 0))
        with chart.when(self._turn == self.size):
            chart.let(self.is_over, self.size == 1)
            chart.let(self._turn, 0)
            chart.let(self._allowed, ca.floor(GROWTH * self._allowed))
            self._keep(ca.fmax(ca.floor(self.size / 2), 1))

    def stop(self) -> None:
        """Leave the best so far in the solver."""
        self._keep(1)
        self.chart.load(self._plans, 0)

    def _keep(self, survivors: Expr) -> None:
        self.chart.let(self._survivors, survivors)
        self._eliminate()

    @procedure
    def _eliminate(self) -> None:
        chart = self.chart
        chart.let(self._seeded, 0)
        with chart.repeat_while(self.size > self._survivors):
            self._find_worst()
            chart.let(self.size, self.size - 1)
            chart.load(self._plans, self.size)
            self._store(self._worst)

    @procedure
    def _find_worst(self) -> None:
        chart = self.chart
        place = self._merits.place
        chart.let(self._worst_merit, -math.inf)
        chart.let(place, self._seeded)
        with chart.repeat_while(place < self.size):
            chart.load(self._merits, place)
            chart.let(self._worst, ca.if_else(self._merit >= self._worst_merit, place, self._worst))
            chart.let(self._worst_merit, ca.fmax(self._merit, self._worst_merit))
            chart.let(place, place + 1)

    def _store(self, place: Expr) -> None:
        self.chart.let(self._plans.place, place)
        self._store_in_place()

    @procedure
    def _store_in_place(self) -> None:
        self.chart.let(self._merit, self._solver.plan.merit)
        self.chart.store(self._merits, self._plans.place)
        self.chart.store(self._plans, self._plans.place)


def race_iterations(guesses: int) -> int:
    """The most that a race between so many takes, with one for the start of each turn."""
    total = 0
    iterations = FIRST_ROUND
    while guesses > 1:
        total += guesses * (iterations + 1)
        guesses //= 2
        iterations = math.floor(GROWTH * iterations)
    return total
