"""One instant of a run."""

from bisect import bisect_right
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

    @property
    def imu(self) -> None:
        return None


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
    drive: Array | None = None  # a two-wheeler's speed and turn, if they changed or are due


class Push(NamedTuple):
    time: float  # s, when it began
    link: str
    wrench: Array  # [6] force and torque, in the link's frame


def timed_pushes(task: Task) -> deque[Push]:
    """Those that the task has the simulator give, in order."""
    plant = task.plant
    if plant.backend == "external" or not any(plant.push_force):
        return deque()
    link, point = pushed_point(task)
    wrench = np.append(plant.push_force, np.cross(point, plant.push_force))
    return deque(Push(t, link, wrench) for t in sorted(plant.push_times))


def pushed_point(task: Task) -> tuple[str, Array]:
    """A link, and [3] in its frame. A two-wheeler's is its body's centre of mass, with x ahead."""
    model = task.model
    if model.tree.axle and not task.plant.push_link:
        p = model.parameters
        return model.tree.joints[0].link, p.first_moment[0] / p.mass[0]
    return task.plant.push_link or model.link_names[-1], np.zeros(3)


def timed_drive(task: Task, t: float) -> tuple[float, float] | None:
    """The speed and the turn that the task asks of a simulated two-wheeler at `t`, if any."""
    plant = task.plant
    last = bisect_right(plant.drive_times, t) - 1
    if last < 0 or plant.backend == "external":
        return None
    speeds, turns = plant.drive_speeds, plant.drive_turn_rates
    return speeds[last] if speeds else 0.0, turns[last] if turns else 0.0
