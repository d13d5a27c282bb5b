"""Following a board that runs the exported controller. After each measurement it sends

s MODE CAUSE COMMAND...

with commands in ten-thousandths of `full_scale`. While it homes, the cause is homing's trouble.
"""

from collections.abc import Iterator
from time import time

import numpy as np

from cartpole_mpc.analysis.samples import Step
from cartpole_mpc.board.counters import BoardClock
from cartpole_mpc.board.homing import Trouble
from cartpole_mpc.board.lines import FULL_SCALE
from cartpole_mpc.board.numbers import layout_of, scale_of
from cartpole_mpc.board.port import BoardError, Port, ports_seen
from cartpole_mpc.board.words import trouble_on_chip
from cartpole_mpc.control.modes import Cause, Condition, Mode, Stop
from cartpole_mpc.protocol.health import Health
from cartpole_mpc.task.task import Task


class Listener:
    def __init__(self, task: Task) -> None:
        if not task.board.port:
            raise BoardError(f"watch needs --port. {ports_seen()}")
        self.state = "waiting for a board that runs the exported sketch"
        self._task = task
        self._scale = scale_of(task)
        self._layout = layout_of(task)
        self._unit = np.array([abs(task.joints[j].full_scale) for j in task.actuated]) / FULL_SCALE
        self._port = Port(task.board.port, task.board.baud, self._layout)
        self._clock: BoardClock | None = None
        self._measured: list[int] = []

    def close(self) -> None:
        self._port.close()

    def steps(self) -> Iterator[Step]:
        for kind, fields in self._port.lines():
            if kind == self._layout.kind:
                self._measured = fields
            elif kind == "s" and self._measured and len(fields) == 2 + len(self._unit):
                if step := self._step(*fields):
                    yield step
                self._measured = []

    def _step(self, mode_number: int, cause_number: int, *command: int) -> Step | None:
        micros, _, *readings = self._measured
        counts, imu = readings[: self._layout.encoders], readings[self._layout.encoders :]
        if not (0 <= mode_number < len(Mode) and 0 <= cause_number < len(Cause)):
            return None
        mode = list(Mode)[mode_number]
        if mode is Mode.HOMING:
            trouble = dict(enumerate(Trouble)).get(cause_number)
            self.state = "homing"
            if trouble:
                self.state = f"homing failed: {trouble_on_chip(self._task, trouble)}"
            return None
        if self._clock is None or not self._clock.elapsed(micros):
            self._clock = BoardClock(micros, time())
        self._clock.advance(micros, time())
        cause = Cause(cause_number)
        stop = Stop(cause, cause.name.lower().replace("_", " ")) if cause else Stop()
        reason = f"disabled: {stop.words}" if stop else "on the board"
        health = Health.of_mrt(Condition(mode, reason, stop, {}))
        is_news = health.message != self.state
        self.state = health.message
        position = self._scale.by_joint(counts) * self._scale.count_size
        measurement = self._scale.measurement(self._clock.stamp, position, imu)
        return Step(measurement, command * self._unit, None, health=health if is_news else None)
