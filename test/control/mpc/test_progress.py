import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cartpole_mpc.control.mpc.progress import (
    GOOD_ENOUGH,
    MERIT_JUMP,
    RETRY_PERIOD,
    REVIEW_PERIOD,
    Progress,
)
from cartpole_mpc.solver.chart import Chart
from cartpole_mpc.solver.compiled import CompiledChart
from cartpole_mpc.solver.machine import Machine

HORIZON = 5.0
NATURAL_COST = 1.0
PERIOD = 0.01


def judge_from(first_cost):
    """A function that has Progress judge one update. No search helps."""
    chart = Chart()
    elapsed, cost, merit, handicap = map(chart.variable, ("elapsed", "cost", "merit", "handicap"))
    progress = Progress(chart, cost, HORIZON)
    with chart.when(elapsed == 0):
        progress.start()
        chart.leave()
    progress.judge(elapsed, merit, NATURAL_COST)
    chart.let(handicap, progress.handicap)
    with chart.when(progress.is_poor):
        progress.searched()
    machine = Machine(CompiledChart(chart, 2))

    def judge(elapsed, cost, merit):
        machine.write({"elapsed": elapsed, "cost": cost, "merit": merit})
        machine.run()
        return machine

    judge(0, first_cost, first_cost)
    return judge


def searches(cost, merit=None, seconds=HORIZON):
    """The times at which a search is asked for."""
    merit = merit or cost
    judge = judge_from(cost(0.0))
    times = np.arange(PERIOD, seconds, PERIOD)
    return [t for t in times if judge(PERIOD, cost(t), merit(t)).read("progress.is_poor")]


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


def test_a_plan_is_handicapped_only_while_it_keeps_stalling():
    judge = judge_from(10.0)
    costs = [10.0] * 8 + [1.0]
    handicaps = [judge(1.01 * REVIEW_PERIOD * HORIZON, c, c).read("handicap")[0] for c in costs]
    assert handicaps == [1, 1.5, 2, 2.5, 3, 3, 3, 3, 1]
