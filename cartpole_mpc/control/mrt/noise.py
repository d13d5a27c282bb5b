"""How noisy a stream of readings is, from the readings alone."""

import math
from collections import deque
from collections.abc import Iterable

from cartpole_mpc.errors import Array

MEMORY = 200  # changes of a reading that its noise is averaged over
OUTLIER = 4.0  # one reading counts for at most this many times the noise so far


class Noise:
    """The RMS of each entry is taken as at least `least`, and only the `measured` ones rise."""

    def __init__(self, least: Array, measured: Iterable[int]) -> None:
        self.rms = least.copy()
        self._least = least
        self._measured = list(measured)
        self._recent: deque[list[float]] = deque(maxlen=4)
        self._variance = (least**2).tolist()
        self._count = [1] * len(least)

    def add(self, readings: list[float]) -> None:
        """Motion all but vanishes from a third difference, and white noise grows by sqrt(20).

        A reading that rests on one count says nothing. One that steps by a count gives a mean
        square of a tenth of that count's square, which is close to its true twelfth.
        """
        self._recent.append(readings)
        if len(self._recent) < 4:
            return
        first, second, third, fourth = self._recent
        for i in self._measured:
            jerk = fourth[i] - 3 * third[i] + 3 * second[i] - first[i]
            if abs(jerk) > 1e-12:  # and not NaN
                sample = min(jerk**2 / 20, (OUTLIER * self.rms.item(i)) ** 2)
                self._count[i] = min(self._count[i] + 1, MEMORY)
                self._variance[i] += (sample - self._variance[i]) / self._count[i]
                self.rms[i] = max(math.sqrt(self._variance[i]), self._least.item(i))
