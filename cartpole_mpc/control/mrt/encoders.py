"""From what the encoders read to joint positions, and how far those can be trusted."""

import numpy as np

from cartpole_mpc.control.mrt.noise import Noise
from cartpole_mpc.errors import Array
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task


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
        self._last: list[float] = []
        self._noise = Noise(self._least, self._measured)

    @property
    def noise(self) -> Array:
        """[n] RMS."""
        return self._noise.rms

    def read(self, readings: list[float]) -> list[float]:
        """Each angle is at the turn nearest to its last position, or at first to its stops."""
        q = [reading - zero for reading, zero in zip(readings, self._zero, strict=True)]
        near = self._last or self._rig.state_limits.clip(np.array(q)).tolist()
        moves = [now - last for now, last in zip(q, near, strict=True)]
        shortest = wrap(moves, self._rig.angles)
        q = [now + (short - move) for now, short, move in zip(q, shortest, moves, strict=True)]
        self._last = q
        self._noise.add(q)
        return q
