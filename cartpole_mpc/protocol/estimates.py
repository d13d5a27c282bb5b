"""The topic on which the MRT tells viewers where a rig is, when joint_states cannot."""

from typing import Any

from cartpole_mpc.model.odometry import ODOM, FloorPose
from cartpole_mpc.protocol.fields import bounded, pick
from cartpole_mpc.task.task import Task

TOPIC = "joint_estimates"
FLOOR_JOINTS = [f"{ODOM}/{name}" for name in FloorPose._fields]  # a two-wheeler's, after its own


def is_estimated(task: Task) -> bool:
    return task.reads_imu or task.model.tree.axle is not None


def read_pose(message: Any) -> FloorPose:
    return FloorPose(*bounded("pose", pick(message, "position", FLOOR_JOINTS)).tolist())
