"""From what the encoders read to joint positions, and how far those can be trusted."""

import math
from collections import deque

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

MEMORY = 200  # changes of a reading that its noise is averaged over
OUTLIER = 4.0  # one reading counts for at most this many times the noise so far


class Encoders:
    """Unless the task states `encoder_noise`, its default is only the least that is assumed."""

    def __init__(self, rig: Rig, task: Task) -> None:
        self._rig = rig
        self._zero = rig.zero.tolist()
        self._least = task.column("encoder_noise")
        keys = [f"joints.{joint}.encoder_noise" for joint in task.joints]
        self._measured = [i for i, key in enumerate(keys) if key in task.derived]
        self.clear()

    def clear(self) -> None:
        self._recent: deque[list[float]] = deque(maxlen=4)
        self._variance = (self._least**2).tolist()
        self.noise: Array = self._least.copy()  # [n] RMS
        self._count = [1] * len(self._zero)

    def read(self, readings: list[float]) -> list[float]:
        """Each angle is at the turn nearest to its last position, or at first to its stops."""
        q = [reading - zero for reading, zero in zip(readings, self._zero, strict=True)]
        near = (
            self._recent[-1] if self._recent else self._rig.state_limits.clip(np.array(q)).tolist()
        )
        moves = [now - last for now, last in zip(q, near, strict=True)]
        shortest = wrap(moves, self._rig.angles)
        q = [now + (short - move) for now, short, move in zip(q, shortest, moves, strict=True)]
        self._recent.append(q)
        if len(self._recent) == self._recent.maxlen:
            self._measure_noise()
        return q

    def _measure_noise(self) -> None:
        """Motion all but vanishes from a third difference, and white noise grows by sqrt(20).

        A reading that rests on one count says nothing. One that steps by a count gives a mean
        square of a tenth of that count's square, which is close to its true twelfth.
        """
        first, second, third, fourth = self._recent
        for i in self._measured:
            jerk = fourth[i] - 3 * third[i] + 3 * second[i] - first[i]
            if not math.isclose(jerk, 0, abs_tol=1e-12):
                sample = min(jerk**2 / 20, (OUTLIER * self.noise.item(i)) ** 2)
                self._count[i] = min(self._count[i] + 1, MEMORY)
                self._variance[i] += (sample - self._variance[i]) / self._count[i]
                self.noise[i] = max(math.sqrt(self._variance[i]), self._least.item(i))
