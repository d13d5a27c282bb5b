"""What a rig did, as identification takes it."""

from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array

MAX_SAMPLES = 2_000_000  # in one file


class Commands(NamedTuple):
    """Each is held until the next."""

    times: Array  # s, increasing
    values: Array


class Log(NamedTuple):
    name: str  # of its file
    times: Array  # [T] s, increasing
    positions: Array  # [T, n] as the encoders read them
    commands: dict[str, Commands]  # by joint, for those that got any
    imu: Array | None = None  # [T, 6], if a joint has no encoder

    def rows(self, chosen: np.ndarray) -> "Log":
        """Those samples, with all the commands."""
        imu = None if self.imu is None else self.imu[chosen]
        return self._replace(times=self.times[chosen], positions=self.positions[chosen], imu=imu)

    def with_imu(self, times: Array, readings: Array) -> "Log":
        """The samples that lie among an IMU's, which may have stamps of their own."""
        if not len(times):
            return self.rows(np.zeros(len(self.times), bool))
        imu = np.column_stack([np.interp(self.times, times, each) for each in readings.T])
        return self._replace(imu=imu).rows((self.times >= times[0]) & (self.times <= times[-1]))

    def scaled(
        self, time: float = 1.0, position: Array | float = 1.0, command: float = 1.0
    ) -> "Log":
        commands = {
            joint: Commands(time * times, command * values)
            for joint, (times, values) in self.commands.items()
        }
        return Log(self.name, time * self.times, position * self.positions, commands)


def increasing(times: Array) -> np.ndarray:
    """Bool: the stamps that are later than all before them."""
    return np.diff(np.maximum.accumulate(times), prepend=-np.inf) > 0
