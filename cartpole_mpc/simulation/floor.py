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
        axes = self._axes
        pitch = math.atan2(-axes[2, 0], axes[2, 2])
        q = self.data.qpos[np.add(self._dofs[1:], 1)]
        return np.concatenate([[pitch], q, self.data.qvel[self._dofs]])

    @property
    def pose(self) -> FloorPose:
        """Where it really is. The heading is within half a turn of 0."""
        leftward = self._axes[:, 1]
        x, y = self.data.qpos[:2].tolist()
        return FloorPose(x, y, math.atan2(-leftward[0], leftward[1]))

    def _place(self, q: Array, v: Array) -> None:
        assert self._axle
        ahead, turn = self._axle.rolling @ v
        data, pitch = self.data, q[0]
        data.qpos[:7] = 0, 0, self._axle.radius, math.cos(pitch / 2), 0, math.sin(pitch / 2), 0
        data.qpos[np.add(self._dofs[1:], 1)] = q[1:]
        data.qvel[:6] = ahead, 0, 0, -turn * math.sin(pitch), 0, turn * math.cos(pitch)
        data.qvel[self._dofs] = v

    @property
    def _axes(self) -> Array:
        axes = np.zeros(9)
        mujoco.mju_quat2Mat(axes, self.data.qpos[3:7])
        return axes.reshape(3, 3)
