"""One instant of a run."""

from collections import deque
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array
from cartpole_mpc.protocol.health import Health
from cartpole_mpc.task.task import Task


class Measurement(NamedTuple):
    time: float  # s
    position: Array  # [n]
    velocity: Array | None  # [n]


class ImuMeasurement(NamedTuple):
    """Of a rig with an IMU. A joint with no encoder reads NaN."""

    time: float
    position: Array
    velocity: Array | None
    imu: Array  # [gx, gy, gz, ax, ay, az]


class Step(NamedTuple):
    measurement: Measurement | ImuMeasurement
    effort: Array  # [nu] the command that answers it
    policy: Policy | None  # if the MPC updated at this step
    learnt: Array | None = None  # if mrt.adapt changed its model at this step
    health: Health | None = None  # the MRT's, if its mode changed or it is due
    settings: Settings | None = None  # if they changed


class Push(NamedTuple):
    time: float  # s, when it began
    link: str
    wrench: Array  # [6] force and torque, in the link's frame


def timed_pushes(task: Task) -> deque[Push]:
    """Those that the task has the simulator give, in order."""
    plant = task.plant
    if plant.backend == "external" or not any(plant.push_force):
        return deque()
    link = plant.push_link or task.model.link_names[-1]
    wrench = np.append(plant.push_force, np.zeros(3))
    return deque(Push(t, link, wrench) for t in sorted(plant.push_times))
