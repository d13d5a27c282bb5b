import ctypes
import math
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from planner_parts import built_beside

from cartpole_mpc import Mpc

ALONE = """
static Ilqr s;
static PlannerNumbers n;
void begin(int steps, double horizon, double period) {
  memset(&s, 0, sizeof s);
  s.numbers = &n, s.steps = steps, n.solver.horizon = horizon, n.solver.period = period;
  grid_restart(&s);
}
int advance(double t, double elapsed, const double* events, int count, double rows[3][MAX_NODES]) {
  s.start = t, s.events = events, s.event_count = count;
  for (int k = 0; k <= s.steps; k++) s.v.plan.x[0][k] = k;
  grid_advance(&s, elapsed);
  COPY(rows[0], s.v.t), COPY(rows[1], s.v.h), COPY(rows[2], s.v.event);
  return s.v.plan.x[0][0]; /* the nodes that have fallen behind */
}
"""


@cache
def library():
    return built_beside(Mpc("pendulum"), ALONE, "grid.c")


class Running:
    """A grid that begins at `t`. It gives the nodes' times on the clock of the events."""

    def __init__(self, steps, horizon, period, t, events=()):
        library().begin(steps, ctypes.c_double(horizon), ctypes.c_double(period))
        self.t, self.nodes = t, steps + 1
        self.set_events(events)
        self.advance(t)

    def set_events(self, events):
        self.events = np.array(events, float)

    def advance(self, t):
        rows = np.zeros((3, 136))
        times = map(ctypes.c_double, (t, t - self.t))
        passed = library().advance(*times, self.events.ctypes, len(self.events), rows.ctypes)
        times, self.lengths, self.is_event = rows[:, : self.nodes]
        self.t, self.times = t, t + times
        return passed


def test_it_starts_evenly_spaced():
    grid = Running(4, 2.0, 0.01, 3.0)
    assert_allclose(grid.times, [3, 3.5, 4, 4.5, 5])
    assert_allclose(grid.lengths, [0.5, 0.5, 0.5, 0.5, 0])
    assert_array_equal(grid.is_event, [0, 0, 0, 0, 1])


def test_events_can_come_and_go_between_nodes():
    grid = Running(4, 2.0, 0.01, 0.0)
    grid.set_events([1.1])
    assert grid.advance(0.01) == 0
    assert_allclose(grid.times, [0.01, 0.5, 1.1, 1.5, 2.01])
    assert_array_equal(grid.is_event, [0, 0, 1, 0, 1])
    grid.set_events([])
    assert grid.advance(0.02) == 0
    assert_allclose(grid.times, [0.02, 0.5, 1, 1.5, 2.02])
    assert_array_equal(grid.is_event, [0, 0, 0, 0, 1])


@pytest.mark.parametrize("event_count", [0, 3, 30])
@pytest.mark.parametrize("seed", range(10))
def test_the_grid_keeps_its_rules_as_time_passes(seed, event_count):
    rng = np.random.default_rng(seed)
    steps = int(rng.integers(4, 60))
    horizon = rng.uniform(0.5, 5)
    spacing = horizon / steps
    period = spacing * rng.choice([0.05, 0.3, 1, 1.7])
    t = rng.choice([0, 123.456, 1.8e9])
    rounding = 4 * np.spacing(t + 100)
    events = np.sort(t + rng.uniform(0, 3 * horizon, event_count))
    # Two events that are nearest to the same node must share it.
    gaps = np.diff([-math.inf, *events, math.inf])
    apart = events[np.minimum(gaps[:-1], gaps[1:]) > spacing]

    grid = Running(steps, horizon, period, t, events)
    for _ in range(200):
        before = grid.times.copy()
        t += period * rng.choice([0, 1, 1, rng.uniform(0, 3)])
        passed = grid.advance(t)
        times, lengths, is_event = grid.times, grid.lengths, grid.is_event

        assert (times[0], times[-1]) == (t, t + horizon)
        assert_allclose(lengths, [*np.diff(times), 0], 0, rounding)
        assert lengths[:-1].min() > 0
        assert min(lengths[0], lengths[-2]) > 0.4 * min(spacing, period)
        assert lengths.max() <= (3 if event_count else 2) * spacing

        # The inner nodes stay where they were. The last of them may give way to the end.
        kept = before[1 + passed : -2]
        assert passed >= 0
        assert_allclose(times[1 : 1 + len(kept)], kept, 0, rounding)

        due = apart[(apart > t + spacing / 2) & (apart < t + horizon - 2 * spacing)]
        assert all(abs(times[is_event == 1] - event).min() <= rounding for event in due)
        assert all(abs(events - at).min() <= rounding for at in times[:-2][is_event[:-2] == 1])
        assert is_event[-1] == 1
