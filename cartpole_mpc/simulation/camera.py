"""MuJoCo's renderer, with no display."""

import importlib
import math
import os

import mujoco
import numpy as np

from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.simulation.floor import pose_of
from cartpole_mpc.simulation.scenery import quaternion


class Camera:
    """Make it and use it in one thread. It has its own MjData, so it never touches the physics."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model, self._data = model, mujoco.MjData(model)
        self.width, self.height = model.vis.global_.offwidth, model.vis.global_.offheight
        self.focal_length = self.height / 2 / math.tan(math.radians(model.cam_fovy[0] / 2))  # px
        os.environ.setdefault("LP_NUM_THREADS", "0")  # or Mesa takes every core
        backend = os.environ.get("MUJOCO_GL") or "osmesa"
        try:
            module = importlib.import_module(f"mujoco.{backend}")
            self._gl = module.GLContext(self.width, self.height)
            self._gl.make_current()
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        except Exception as error:  # PyOpenGL fails in many ways when a library is missing
            raise InputError(
                f"plant.camera needs OpenGL, and '{backend}' did not load ({error}). Run"
                " `sudo apt install libosmesa6`, or set MUJOCO_GL=egl to use a GPU."
            ) from None
        self._scene, self._view = mujoco.MjvScene(model, 2000), mujoco.MjvCamera()
        self._view.type, self._view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0

    def render(self, qpos: Array) -> np.ndarray:
        """[height, width, 3] RGB, with the top row first."""
        self._data.qpos = qpos
        if self.model.nmocap:  # the camera goes along with a two-wheeler
            footprint = pose_of(qpos).matrix
            self._data.mocap_pos, self._data.mocap_quat = footprint[:3, 3], quaternion(footprint)
        mujoco.mj_fwdPosition(self.model, self._data)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self.model, self._data, mujoco.MjvOption(), None, self._view, everything, self._scene
        )
        frame = mujoco.MjrRect(0, 0, self.width, self.height)
        image = np.empty((self.height, self.width, 3), np.uint8)
        mujoco.mjr_render(frame, self._scene, self._context)
        mujoco.mjr_readPixels(image, None, frame, self._context)
        return image[::-1]

    def close(self) -> None:
        self._context.free()
        self._gl.free()
