"""Rig-v0's entry in Gymnasium's registry, and the length of an episode."""

import math
from typing import Any, ClassVar

from gymnasium.envs.registration import EnvSpec

from cartpole_mpc.task.load import load_task
from cartpole_mpc.task.schema import DURATION
from cartpole_mpc.task.task import Task

EPISODE = 40  # time constants


def episode_length(task: Task, repeat: int = 1, duration: float | None = None) -> int:
    """In steps, for a `duration` in s."""
    if duration is None:
        duration = EPISODE / task.rig.scales.frequency
    periods = DURATION.parse("duration", duration) * task.mrt.rate
    return math.ceil(round(periods / repeat, 9))


class Registered(int):
    """A length from the registry, which `make_vec` passes on as if the user had asked for it."""


class RigSpec(EnvSpec):
    """Gymnasium registers one length, but an episode's depends on the keywords of `make`.

    `make` builds the environment, and only then asks for the length of its TimeLimit. So a new
    environment leaves its own in `newest` until it is reset. Otherwise it is the default task's.
    """

    newest: ClassVar[int | None] = None

    @property
    def max_episode_steps(self) -> int:
        return Registered(RigSpec.newest or episode_length(load_task()))

    @max_episode_steps.setter
    def max_episode_steps(self, _: Any) -> None:
        """The dataclass sets it."""
