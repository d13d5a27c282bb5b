"""The floor under a rig, in a viser scene. It slides by, to keep a two-wheeler in the picture."""

import math
from collections import deque

import numpy as np
import viser

from cartpole_mpc.errors import Array
from cartpole_mpc.model.odometry import FloorPose

GREY = (150, 150, 150)
TRAIL_COLOR = (33, 107, 191)
LEASH = 0.2  # of the stage's size: how far from the picture's middle a two-wheeler may go
TRAIL_STEP = 0.04  # of the same
TRAIL_STEPS = 100
SECTION = 5  # cells


def add_grid(
    scene: viser.SceneApi, name: str, size: float, width: float, position: Array
) -> viser.GridHandle:
    """For a stage of that `size`."""
    cell = _cell(size)
    return scene.add_grid(
        name,
        width,
        width,
        position=position,
        cell_size=cell,
        cell_color=GREY,
        cell_thickness=0.4,
        section_size=SECTION * cell,
        section_color=GREY,
        section_thickness=0.6,
    )


class Floor:
    """It has no end, and shows the way that the robot came."""

    def __init__(self, scene: viser.SceneApi, size: float) -> None:
        self._size = size
        self._middle = np.zeros(3)  # the point of it that is in the middle of the picture
        self._frame = scene.add_frame("/floor", False)
        self._grid = add_grid(scene, "/floor/grid", size, 20 * size, np.zeros(3))
        self._grid.fade_distance = 7 * size  # from the camera
        self._grid.cell_thickness = self._grid.section_thickness = 0.8  # as it shows the motion
        self._passed: deque[Array] = deque(maxlen=TRAIL_STEPS)
        self._trail = scene.add_line_segments(
            "/floor/trail", np.zeros((1, 2, 3)), TRAIL_COLOR, thickness=0.004 * size
        )

    def carry(self, pose: FloorPose) -> Array:
        """[4, 4] where a robot at `pose` is to be drawn."""
        point = np.array([pose.x, pose.y, 0.0])
        away = point - self._middle
        leash = LEASH * self._size
        self._middle = point - away * leash / max(math.hypot(*away), leash)
        self._frame.position = -self._middle
        section = SECTION * _cell(self._size)
        self._grid.position = section * np.round(self._middle / section)
        self._extend_trail(np.array([pose.x, pose.y, 0.002 * self._size]))
        placed = pose.matrix
        placed[:3, 3] -= self._middle
        return placed

    def _extend_trail(self, point: Array) -> None:
        step = math.dist(point, self._passed[-1]) / self._size if self._passed else math.inf
        if step < TRAIL_STEP:
            return
        if step > 1:  # as at a reset
            self._passed.clear()
        self._passed.append(point)
        path = np.array([self._passed[0], *self._passed], np.float32)
        self._trail.points = np.stack([path[:-1], path[1:]], axis=1)


def _cell(size: float) -> float:
    return 10 ** round(math.log10(size / 10))
