import ctypes
import math
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from planner_parts import built_beside

from cartpole_mpc import Mpc

GOOD_ENOUGH, MERIT_JUMP, RETRY_PERIOD, REVIEW_PERIOD = 0.05, 1.5, 0.04, 0.2  # of progress.c
HORIZON = 5.0
PERIOD = 0.01
ALONE = """
static PlannerNumbers n = {.solver = {.horizon = 5, .natural_cost = 1}};
static Ilqr s = {.numbers = &n};
static Progress g;
double stall_factor;
int judge(double elapsed, double cost, double merit) {
  s.v.plan.totals.cost = cost, s.v.plan.totals.merit = merit;
  if (elapsed == 0) progress_start(&g, &s);
  progress_judge(&g, &s, elapsed);
  stall_factor = progress_stall_factor(&g);
  if (g.is_poor) progress_searched(&g, &s); /* and no search helps */
  return g.is_poor;
}
"""


@cache
def library():
    return built_beside(Mpc("pendulum"), ALONE, "progress.c")


def judge_from(first_cost):
    """A function that judges one update, and says whether it asks for a search."""

    def judge(*numbers):
        return library().judge(*map(ctypes.c_double, numbers))

    judge(0, first_cost, first_cost)
    return judge


def searches(cost, merit=None, seconds=HORIZON):
    """The times at which a search is asked for."""
    merit = merit or cost
    judge = judge_from(cost(0.0))
    times = np.arange(PERIOD, seconds, PERIOD)
    return [t for t in times if judge(PERIOD, cost(t), merit(t))]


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


def test_a_plan_counts_as_dearer_only_while_it_keeps_stalling():
    judge = judge_from(10.0)
    factors = []
    for cost in [10.0] * 8 + [1.0]:
        judge(1.01 * REVIEW_PERIOD * HORIZON, cost, cost)
        factors.append(ctypes.c_double.in_dll(library(), "stall_factor").value)
    assert factors == [1, 1.5, 2, 2.5, 3, 3, 3, 3, 1]
