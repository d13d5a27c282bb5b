"""Where the nodes lie in time.

The first node is now and the last is one horizon later. Those between stay where they are as time
passes, so the last plan is an exact start for the next, and a multiplier stays with its instant.
The node nearest to each event moves onto it.
"""

import math

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.solver.variables import Variables


class Grid:
    def __init__(self, v: Variables, horizon: float, period: float) -> None:
        self._t, self._h, self._event = v.t[0], v.h[0], v.event[0]
        self._horizon, self._steps = horizon, len(self._t) - 1
        self._dt = horizon / self._steps
        # An input planned for a mere instant would be a poor one to hold until the next update.
        self._shortest = 0.49 * min(self._dt, period)
        self._events = np.empty(0)
        self.start(0.0)

    def start(self, t: float) -> None:
        self._origin, self._first = t, 1
        self._lay(t)

    def set_events(self, events: Array) -> None:
        self._events, self._next = events, -math.inf

    def advance(self, t: float) -> int:
        """Move the ends to `t` and a horizon later. Returns how many nodes fell behind."""
        if t + self._shortest < self._next and not len(self._events):
            end = t + self._horizon
            self._t[0], self._h[0] = t, self._next - t
            self._t[-1], self._h[-2] = end, end - self._last
            return 0
        before = self._first
        self._lay(t)
        return self._first - before

    def _lay(self, t: float) -> None:
        lowest = max(self._first, math.floor((t - self._origin) / self._dt))
        index = np.arange(lowest, lowest + self._steps + 3)
        times, is_event = self._origin + index * self._dt, np.zeros(len(index))
        if len(self._events):
            nearest = np.round((self._events - self._origin) / self._dt) - lowest
            inside = (nearest >= 0) & (nearest < len(index))
            nodes = nearest[inside].astype(int)
            times[nodes], is_event[nodes] = self._events[inside], 1.0
        passed = int(times.searchsorted(t + self._shortest, "right"))
        inner = slice(passed, passed + self._steps - 1)
        self._first = lowest + passed
        self._t[0], self._t[1:-1], self._t[-1] = t, times[inner], t + self._horizon
        self._t[-2] = min(self._t[-2], self._t[-1] - self._shortest)
        self._event[1:-1], self._event[-1] = is_event[inner], 1.0
        self._h[:-1] = self._t[1:] - self._t[:-1]
        self._next, self._last = self._t.item(1), self._t.item(-2)
