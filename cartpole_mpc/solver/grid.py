"""Where the nodes lie in time.

The first node is now and the last is one horizon later. Those between stay where they are as time
passes, so the last plan is an exact start for the next, and a multiplier stays with its instant.
The node nearest to each event moves onto it.
"""

import math
from typing import Any

import numpy as np

from cartpole_mpc.errors import Array


class Grid:
    """Keeps `times`, `lengths` (to the next node) and `is_event`, each [steps + 1], up to date.

    `period` is the time between two updates, in s.
    """

    def __init__(
        self, times: Array, lengths: Array, is_event: Array, horizon: float, period: float
    ) -> None:
        self.times = times
        self._lengths = lengths
        self._is_event = is_event
        self._quick: Any = times.data, lengths.data  # the same, for writing single numbers
        self._steps = len(times) - 1
        self._period = period
        self._events = np.empty(0)
        self.resize(horizon)

    def resize(self, horizon: float) -> None:
        """Space the nodes evenly over another horizon."""
        self.horizon = horizon
        self._spacing = horizon / self._steps
        # An input planned for a mere instant would be a poor one to hold until the next update.
        self._shortest = 0.49 * min(self._spacing, self._period)
        self.start(self.times.item(0))

    def start(self, t: float) -> None:
        """Space the nodes evenly from `t`."""
        self._origin = t
        self._second_index = 1  # counted from the origin
        self._lay(t)

    def set_events(self, events: Array) -> None:
        self._events = events
        self._second_time = -math.inf  # so that the next advance lays all the nodes

    def advance(self, t: float) -> int:
        """Move the ends to `t` and a horizon later. Returns how many nodes fell behind."""
        if t + self._shortest < self._second_time and not len(self._events):
            times, lengths = self._quick
            times[0] = t
            times[-1] = t + self.horizon
            lengths[0] = self._second_time - t
            lengths[-2] = t + self.horizon - self._last_inner_time
            return 0
        before = self._second_index
        self._lay(t)
        return self._second_index - before

    def _lay(self, t: float) -> None:
        lowest = max(self._second_index, math.floor((t - self._origin) / self._spacing))
        candidates = self._origin + np.arange(lowest, lowest + self._steps + 3) * self._spacing
        is_event = np.zeros(len(candidates))
        if len(self._events):
            nearest = np.round((self._events - self._origin) / self._spacing) - lowest
            inside = (nearest >= 0) & (nearest < len(candidates))
            moved = nearest[inside].astype(int)
            candidates[moved] = self._events[inside]
            is_event[moved] = 1.0
        passed = int(candidates.searchsorted(t + self._shortest, "right"))
        inner = slice(passed, passed + self._steps - 1)

        times = self.times
        times[0] = t
        times[1:-1] = candidates[inner]
        times[-1] = t + self.horizon
        times[-2] = min(times[-2], times[-1] - self._shortest)
        self._is_event[1:-1] = is_event[inner]
        self._is_event[-1] = 1.0
        self._lengths[:-1] = times[1:] - times[:-1]
        self._second_index = lowest + passed
        self._second_time = times.item(1)
        self._last_inner_time = times.item(-2)
