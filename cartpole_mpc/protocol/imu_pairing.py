"""Finding the IMU's reading for each measurement of the joints."""

from collections import deque
from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array

KEPT = 10_000  # readings, in case no measurement asks for them


class Reading(NamedTuple):
    stamp: float  # s, by the IMU's clock
    arrival: float  # s, by ours
    values: Array  # [6]


class ImuPairing:
    """An IMU may share the joints' stamps, or have a clock and a rate of its own."""

    def __init__(self, timeout: float) -> None:
        self.is_exact = False  # the last answer had the measurement's own stamp
        self._timeout = timeout  # s
        self._unused: deque[Reading] = deque(maxlen=KEPT)
        self._last: Reading | None = None
        self._held_since: float | None = None

    def add(self, reading: Reading) -> None:
        self._unused.append(reading)

    def beside(self, stamp: float, arrival: float) -> Array | None:
        """[6] with this stamp, or else the mean since the last call. None if the IMU is silent.

        The mean keeps a fast IMU's vibration from aliasing. A slow one's reading is held.
        """
        unused = self._unused
        came = []
        while unused and unused[0].stamp != stamp and unused[0].arrival <= arrival:
            if (reading := unused.popleft()).arrival > arrival - self._timeout:
                came.append(reading)
        if unused and unused[0].stamp == stamp:
            came = [unused.popleft()]
        if came:
            values = sum((each.values for each in came), np.zeros(6)) / len(came)
            self._last, self._held_since = came[-1]._replace(values=values), None
        elif self._held_since is None:  # from now, as a driver that stalls gives neither
            self._held_since = arrival
        elif arrival - self._held_since > self._timeout:
            self._last = None
        self.is_exact = self._last is not None and self._last.stamp == stamp
        return None if self._last is None else self._last.values
