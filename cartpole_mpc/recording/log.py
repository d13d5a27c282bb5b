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
