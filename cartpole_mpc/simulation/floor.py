"""A two-wheeler as a free body on a floor, where it can slip and fall."""

import math

import mujoco
import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.odometry import FloorPose
from cartpole_mpc.simulation.plants import MujocoPlant


class FloorPlant(MujocoPlant):
    """MuJoCo's first joint is free, and moves the axle. The other joints follow it."""

    @property
    def state(self) -> Array:
        axes = _axes(self.data.qpos)
        pitch = math.atan2(-axes[2, 0], axes[2, 2])
        q = self.data.qpos[np.add(self._dofs[1:], 1)]
        return np.concatenate([[pitch], q, self.data.qvel[self._dofs]])

    @property
    def pose(self) -> FloorPose:
        """Where it really is."""
        return pose_of(self.data.qpos)

    def _place(self, q: Array, v: Array) -> None:
        assert self._axle
        ahead, turn = self._axle.rolling @ v
        data, pitch = self.data, q[0]
        data.qpos[:7] = free_joint(FloorPose(), 0.0, pitch)
        data.qpos[np.add(self._dofs[1:], 1)] = q[1:]
        mujoco.mj_kinematics(self.model, data)
        balls = self.model.geom_contype > 0  # it begins on the lowest of them
        data.qpos[2] = (self.model.geom_size[balls, 0] - data.geom_xpos[balls, 2]).max()
        data.qvel[:6] = ahead, 0, 0, -turn * math.sin(pitch), 0, turn * math.cos(pitch)
        data.qvel[self._dofs] = v


def free_joint(pose: FloorPose, height: float, pitch: float) -> Array:
    """[7] MuJoCo's position and quaternion of the axle."""
    quat = np.zeros(4)
    mujoco.mju_euler2Quat(quat, np.array([pose.heading, pitch, 0.0]), "zyx")
    return np.array([pose.x, pose.y, height, *quat])


def pose_of(qpos: Array) -> FloorPose:
    """The heading is within half a turn of 0."""
    leftward = _axes(qpos)[:, 1]
    return FloorPose(qpos.item(0), qpos.item(1), math.atan2(-leftward[0], leftward[1]))


def _axes(qpos: Array) -> Array:
    axes = np.zeros(9)
    mujoco.mju_quat2Mat(axes, qpos[3:7])
    return axes.reshape(3, 3)
