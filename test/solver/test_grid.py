import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cartpole_mpc.solver.grid import Grid


def make(steps, horizon, period):
    """A grid, and the lengths and marks of events that it keeps up to date."""
    times, lengths, is_event = np.zeros((3, steps + 1))
    return Grid(times, lengths, is_event, horizon, period), lengths, is_event


def test_it_starts_evenly_spaced():
    grid, lengths, is_event = make(4, 2.0, 0.01)
    grid.start(3.0)
    assert_allclose(grid.times, [3, 3.5, 4, 4.5, 5])
    assert_allclose(lengths, [0.5, 0.5, 0.5, 0.5, 0])
    assert_array_equal(is_event, [0, 0, 0, 0, 1])


def test_events_can_come_and_go_between_nodes():
    grid, _, is_event = make(4, 2.0, 0.01)
    grid.set_events(np.array([1.1]))
    assert grid.advance(0.01) == 0
    assert_allclose(grid.times, [0.01, 0.5, 1.1, 1.5, 2.01])
    assert_array_equal(is_event, [0, 0, 1, 0, 1])
    grid.set_events(np.empty(0))
    assert grid.advance(0.02) == 0
    assert_allclose(grid.times, [0.02, 0.5, 1, 1.5, 2.02])
    assert_array_equal(is_event, [0, 0, 0, 0, 1])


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

    grid, lengths, is_event = make(steps, horizon, period)
    grid.set_events(events)
    grid.start(t)
    for _ in range(200):
        before = grid.times.copy()
        t += period * rng.choice([0, 1, 1, rng.uniform(0, 3)])
        passed = grid.advance(t)
        times = grid.times

        assert (times[0], times[-1]) == (t, t + horizon)
        assert_allclose(lengths, [*np.diff(times), 0], 0, rounding)
        assert lengths[:-1].min() > 0
        assert min(lengths[0], lengths[-2]) > 0.4 * min(spacing, period)
        assert lengths.max() <= (3 if event_count else 2) * spacing

        # The inner nodes stay where they were. The last of them may give way to the end.
        kept = before[1 + passed : -2]
        assert passed >= 0
        assert_array_equal(times[1 : 1 + len(kept)], kept)

        due = apart[(apart > t + spacing / 2) & (apart < t + horizon - 2 * spacing)]
        assert set(due) <= set(times[is_event == 1])
        assert set(times[:-2][is_event[:-2] == 1]) <= set(events)
        assert is_event[-1] == 1
