"""The commands sent to the plant, and where those still in flight will take it."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.clock import longest_step
from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Evaluator
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task


class Piece(NamedTuple):
    command: Array  # [nu]
    duration: float  # s


class Commands:
    """The commands sent, by the time at which they reach the plant."""

    def __init__(self, rig: Rig, task: Task) -> None:
        self.rig = rig  # these two may change as they are learnt
        self.delay = task.mrt.delay
        self._longest = longest_step(task)
        self._step = Evaluator(rig.dynamics.step_function)
        self.clear()

    def clear(self) -> None:
        self._sent = deque([(-math.inf, np.zeros(self.rig.nu))])

    def add(self, t: float, command: Array) -> None:
        """Record the answer to the measurement at `t`. Nothing before `t` is asked for again."""
        self._sent.append((t + self.delay, command))
        while self._sent[1][0] <= t and len(self._sent) > 2:
            self._sent.popleft()

    def between(self, start: float, end: float) -> Iterator[Piece]:
        """What acts from `start` to `end`, in pieces that are short enough to integrate."""
        command = self._sent[0][1]
        for begins, following in (*self._sent, (end, command)):
            if (span := min(begins, end) - start) > 1e-6:
                pieces = math.ceil(span / self._longest)
                yield from [Piece(command, span / pieces)] * pieces
                start += span
            if begins >= end:
                return
            command = following

    def predict(self, t: float, x: Array, disturbance: Array | None) -> Array:
        """The state one delay after `t`, once the commands in flight have acted."""
        p = self.rig.disturbed(disturbance)
        for command, h in self.between(t, t + self.delay):
            x = self._step(x, command, p, h)
        return x
