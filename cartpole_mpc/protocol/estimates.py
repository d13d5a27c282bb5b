"""The topic on which the MRT tells viewers where a rig is, when joint_states cannot."""

from typing import Any, NamedTuple

import numpy as np

from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.target import interpolate
from cartpole_mpc.errors import Array
from cartpole_mpc.model.odometry import ODOM, FloorPose
from cartpole_mpc.model.tree import Axle
from cartpole_mpc.protocol.fields import bounded, pick, seconds
from cartpole_mpc.task.task import Task

TOPIC = "joint_estimates"
FLOOR_JOINTS = [f"{ODOM}/{name}" for name in FloorPose._fields]  # a two-wheeler's, after its own


def is_estimated(task: Task) -> bool:
    return task.reads_imu or task.model.tree.axle is not None


class Estimate(NamedTuple):
    time: float  # s
    position: Array  # [n]
    velocity: Array  # [n]
    pose: FloorPose  # a two-wheeler's

    def driven(self, axle: Axle, policy: Policy) -> list[float]:
        """The speed and the turn of the moving place from which the policy sees the robot."""
        n = len(self.velocity)
        planned = interpolate(np.array([self.time]), policy.times, policy.states[:, n : 2 * n])
        return (axle.rolling @ (self.velocity - planned[:, 0])).tolist()


def read_estimate(message: Any, task: Task) -> Estimate:
    names = list(task.joints)
    q, v = (bounded(field, pick(message, field, names)) for field in ("position", "velocity"))
    floor = pick(message, "position", FLOOR_JOINTS) if task.model.tree.axle else []
    return Estimate(
        seconds(message.header.stamp), q, v, FloorPose(*bounded("pose", floor).tolist())
    )
