"""How much an update may do, and the sizes of the searches that fit. Work is in operations."""

import math
from typing import NamedTuple

from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.task.schema import MpcKeys

SAMPLES = 24  # laws rolled out for each guess kept; a rollout is far cheaper than optimising it
FIRST_ROUND = 5  # iterations that every guess gets. Each later round has half as many more.
POLISH = 20  # iterations for the winner
UPDATE_WORK = 12  # times that of the local model, which is most of a usual update
LONGEST_SEARCH = 1 / 12  # of the horizon


class Work(NamedTuple):
    model: int  # of a linearisation and a backward pass
    rollout: int


class SearchSize(NamedTuple):
    guesses: int
    tries: int  # laws from which the guesses are picked
    polish: int

    @classmethod
    def within(cls, budget: float, guesses: int, work: Work) -> "SearchSize":
        """The largest search, of up to so many guesses, that is likely to take no more."""
        sizes = [cls(count, SAMPLES * count, POLISH) for count in range(guesses, 0, -1)]
        sizes += [cls(1, tries, POLISH) for tries in (SAMPLES // 2, SAMPLES // 4)]
        return next((size for size in sizes if size.work(work) <= budget), sizes[-1])

    def work(self, work: Work) -> int:
        """Each turn of a race begins with a rollout, and an iteration takes two on average."""
        iterations = self.polish
        racing, each = self.guesses + 1, FIRST_ROUND
        while racing > 1:
            iterations += racing * (each + 1)
            racing, each = racing // 2, each + each // 2
        return iterations * work.model + (self.tries + 2 * iterations) * work.rollout


class Effort(NamedTuple):
    warm_start: Expr
    feedback: Expr
    first: SearchSize  # with no plan to go on from
    search: SearchSize  # while a poor plan is followed
    search_time: Expr  # s
    budget: Expr  # of each update in that time
    recovery: SearchSize  # at once, as the plan is of no use
    recovery_budget: Expr


def effort_of(keys: MpcKeys, period: float, most: float, work: Work) -> Effort:
    """For updates that come each `period`, and may never do over `most` operations."""
    budget = min(UPDATE_WORK * work.model, most)
    longest = max(math.floor(LONGEST_SEARCH * keys.horizon / period), 1)  # updates
    spare = max(budget - 2 * work.model, work.model)  # in each of them
    search = SearchSize.within(longest * spare, keys.guesses, work)
    recovery = SearchSize.within(2 * most, keys.guesses, work)
    return Effort(
        warm_start=keys.warm_start,
        feedback=keys.feedback,
        first=SearchSize(keys.guesses, SAMPLES * keys.guesses, 0),
        search=search,
        search_time=min(math.ceil(search.work(work) / spare), longest) * period,
        budget=budget,
        recovery=recovery,
        recovery_budget=max(most, SearchSize(1, recovery.tries, 3).work(work) / 3),
    )
