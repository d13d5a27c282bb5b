"""One connection to a board, from its first line: counts in, positions out, and homing between."""

from collections.abc import Iterator
from functools import partial
from time import time

import numpy as np

from cartpole_mpc.analysis.samples import ImuMeasurement, Measurement
from cartpole_mpc.board.counters import BoardClock, Counts
from cartpole_mpc.board.homing import Order, Sensed, Stage, first_homing, first_sensed, home
from cartpole_mpc.board.numbers import homing_numbers, layout_of, scale_of
from cartpole_mpc.board.port import BoardError, Port
from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Evaluator
from cartpole_mpc.solver.routine import Routine
from cartpole_mpc.solver.vector import Vector, flatten
from cartpole_mpc.task.task import Task

STRAYS = 3  # clock readings in a row that do not follow, after which the board has started again


class Board:
    def __init__(self, task: Task) -> None:
        self.enabled = False  # it may move to home
        self.paused = False  # but not just now
        self.port: Port | None = None
        self._task = task
        self._scale = scale_of(task)
        self._layout = layout_of(task)
        self._zero = task.column("zero")
        self._numbers = numbers = homing_numbers(task)
        self._state = Vector(first_homing(numbers))
        self._first = self._state.values.copy()
        routine = Routine("home", home, numbers, self._state.parts, first_sensed(numbers))
        self._home = partial(Evaluator(routine.function), flatten(numbers), self._state.values)
        self._written = routine.written
        self.homing = self._state.parts
        self._absolute = np.array([keys.home == "none" for keys in task.joints.values()])
        self._clock: BoardClock | None = None
        self._counts = Counts([])
        self._origin = np.zeros(len(task.joints))  # the first counts, unless they are absolute
        self._strays = 0
        self.limit(task)

    @property
    def homed(self) -> bool:
        return bool(self.homing.stage == Stage.HOMED)

    @property
    def knows_positions(self) -> bool:
        return self.homed or bool(self.homing.has_zeros and not self._numbers.finds_ends.any())

    def limit(self, task: Task) -> None:
        """Keep homing within the limits of a task that has been tuned since the start."""
        rig = task.rig
        fastest = task.column("max_velocity")[rig.driven]
        self._lowest = np.where(rig.prescribed, -fastest, rig.command_limits.lower)
        self._highest = np.where(rig.prescribed, fastest, rig.command_limits.upper)

    def open(self, path: str) -> None:
        self.port = Port(path, self._task.board.baud, self._layout)

    def close(self) -> None:
        self.stop()
        if self.port is not None:
            self.port.close()
        self.port = None
        self.forget()

    def forget(self) -> None:
        """Its zeros no longer hold."""
        self._state.values[:] = self._first
        self._clock = None

    def measurements(self) -> Iterator[Measurement | ImuMeasurement]:
        """Each that has arrived. Until it is homed, its positions may mean nothing."""
        assert self.port is not None
        for micros, switches, *readings in self.port.measurements():
            counts, imu = readings[: self._layout.encoders], readings[self._layout.encoders :]
            if self._clock is None:
                self._begin(micros, counts)
                continue
            self._strays = 0 if self._clock.elapsed(micros) else self._strays + 1
            if self._strays >= STRAYS:
                in_use = self.enabled or self.homed  # else, old lines may have come before a reset
                self.forget()
                if in_use:
                    raise Restarted("the board started again")
            if not self._strays:
                elapsed = self._clock.advance(micros, time())
                moved = (self._follow(counts) - self._origin) * self._scale.count_size
                moved = self._scale.counted * (moved - self._absolute * self._zero)
                if not self.homed:
                    self._go_on_homing(elapsed, moved, switches)
                position = moved + self.homing.offset + self._zero
                yield self._scale.measurement(self._clock.stamp, position, imu)

    def drive(self, command: Array) -> None:
        """[nu] in each drive's unit, but a stepper's velocity."""
        scale = self._scale
        values = np.nan_to_num(command * scale.command).clip(-scale.largest, scale.largest)
        if self.port is not None:
            self.port.send("c", *map(round, values.tolist()))

    def send_rate(self) -> None:
        if self.port is not None:
            self.port.send("r", round(self._task.mrt.rate))

    def stop(self) -> None:
        self.drive(0 * self._scale.command)

    def _begin(self, micros: int, counts: list[int]) -> None:
        self._clock = BoardClock(micros, time())
        self._counts = Counts(counts)
        self._origin = ~self._absolute * self._follow(counts)
        self._strays = 0
        self.send_rate()

    def _follow(self, counts: list[int]) -> Array:
        return self._scale.by_joint(self._counts.follow(counts))

    def _go_on_homing(self, elapsed: float, moved: Array, switches: int) -> None:
        closed = np.array([switches >> 2 * i & 3 > 0 for i in range(len(self._lowest))])
        order = Order.WAIT if self.paused else Order.GO
        sensed = Sensed(elapsed, moved, closed, order if self.enabled else Order.STOP)
        self._state.values[self._written] = self._home(flatten(sensed))
        self.homing.command[:] = self.homing.command.clip(self._lowest, self._highest)


class Restarted(BoardError):
    """The port still works."""
