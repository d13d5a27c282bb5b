import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cartpole_mpc import load_task
from cartpole_mpc.control.mpc.progress import (
    GOOD_ENOUGH,
    MERIT_JUMP,
    RETRY_PERIOD,
    REVIEW_PERIOD,
    Progress,
    has_leapt,
)
from cartpole_mpc.task.rig import Rig

HORIZON = 5.0
NATURAL_COST = 1.0
PERIOD = 0.01


def searches(cost, merit=None, seconds=HORIZON):
    """The times at which a search is asked for, if none of them helps."""
    merit = merit or cost
    progress = Progress(HORIZON)
    progress.start(0.0, cost(0.0))
    times = []
    for t in np.arange(PERIOD, seconds, PERIOD):
        if progress.is_poor(t, cost(t), merit(t), NATURAL_COST):
            progress.searched(t, cost(t))
            times.append(t)
    return times


def test_a_plan_that_gets_cheaper_is_left_alone():
    assert searches(lambda t: 100 * math.exp(-t)) == []


def test_a_cheap_plan_is_left_alone_even_if_it_stalls_or_jumps():
    assert searches(lambda t: GOOD_ENOUGH / 2) == []
    assert searches(lambda t: GOOD_ENOUGH / 2 if t > 1 else 1e-9) == []


def test_a_stalled_plan_gets_a_search_at_each_review():
    gaps = np.diff([0, *searches(lambda t: 10.0)])
    assert len(gaps) > 1
    assert_allclose(gaps, REVIEW_PERIOD * HORIZON, atol=1.5 * PERIOD)


def test_a_jump_in_cost_gets_one_search_at_once():
    times = searches(lambda t: 10.0 if t < 0.095 else 20 * MERIT_JUMP, seconds=0.5)
    assert times == pytest.approx([0.1])


def test_a_limit_that_cannot_be_met_gets_searches_at_a_bounded_rate():
    gaps = np.diff(searches(lambda t: 10.0, merit=lambda t: 1e6))
    assert len(gaps) > 1
    assert_allclose(gaps, RETRY_PERIOD * HORIZON, atol=1.5 * PERIOD)


@pytest.mark.parametrize(
    ("state", "elapsed", "leapt"),
    [
        ([0.01, 0.05, 0.05, 0.2], 0.01, False),
        ([0, math.tau, 0, 0], 0.01, False),
        ([0, 2, 0, 0], 0.01, True),
        ([0, 0, 0, 10], 0.01, True),
        ([0, 2, 0, 0], 0.5, False),
    ],
)
def test_a_leap_is_more_than_the_rig_could_move(state, elapsed, leapt):
    assert has_leapt(Rig.from_task(load_task()), state, [0.0] * 4, elapsed) is leapt


def test_a_plan_is_handicapped_only_while_it_keeps_stalling():
    progress = Progress(HORIZON)
    progress.start(0.0, 10.0)
    handicaps = []
    for review, cost in enumerate([10.0] * 8 + [1.0], start=1):
        progress.is_poor(1.01 * review * REVIEW_PERIOD * HORIZON, cost, cost, NATURAL_COST)
        handicaps.append(progress.handicap)
    assert handicaps == [1, 1.5, 2, 2.5, 3, 3, 3, 3, 1]
