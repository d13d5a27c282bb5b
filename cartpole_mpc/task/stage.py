"""Where a viewer should stand to see a task."""

import math
from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.shapes import extent, stick_figure
from cartpole_mpc.task.rig import Bounds
from cartpole_mpc.task.task import Task

CAMERA = "camera"  # the name of the simulated one, and of its frame
FIELD_OF_VIEW = 40.0  # degrees, vertical


class Stage(NamedTuple):
    low: Array  # [3] m, opposite corners of the space that the rig moves in
    high: Array
    toward: Array  # [3] unit vector from its centre to the viewer

    @property
    def centre(self) -> Array:
        return (self.low + self.high) / 2

    @property
    def axes(self) -> Array:
        """[3, 3] with columns: the viewer's right, the viewer's up, and toward the viewer."""
        right = np.cross([0, 0, 1], self.toward)
        right /= np.linalg.norm(right)
        return np.column_stack([right, np.cross(self.toward, right), self.toward])

    @property
    def size(self) -> float:
        return float((self.high - self.low).max())


def travel(task: Task) -> Bounds:
    """[n] each: the positions worth showing, which are the limits unless they are far away."""
    rig = task.rig
    reach = np.where(rig.angles, math.pi, 3 * rig.scales.position)
    goal = rig.state_limits.clip(task.column("target_position"))
    return Bounds(rig.state_limits.clip(goal - reach), rig.state_limits.clip(goal + reach))


def stage(task: Task) -> Stage:
    """Face the plane that the rig swings in, from a little above and aside."""
    if axle := task.model.tree.axle:  # a box that goes along with it
        top = stick_figure(task.model, task.column("target_position"))[:, :, 2].max()
        height = 1.25 * max(top, 2 * axle.radius, axle.track)
        toward = np.array([0.75, -1, 0.55])
        low, high = height * np.array([[-1, -1, 0], [1, 1, 1]])
        return Stage(low, high, toward / np.linalg.norm(toward))
    low, high = extent(task.model, *travel(task))
    width, depth = (high - low)[:2]
    toward = np.array([0.25, -1, 0.3] if width >= 0.9 * depth else [1, 0.25, 0.3])
    if min(width, depth) > 0.6 * max(width, depth):  # it swings in no one plane
        toward = np.array([0.9, -1, 0.55])
    return Stage(low, high, toward / np.linalg.norm(toward))


def camera_pose(task: Task) -> Array:
    """[4, 4] of the simulated camera in the root link's frame. It looks along its own -z."""
    view = stage(task)
    span = view.high - view.low
    height = max(span[2], span[:2].max() * task.plant.camera_height / task.plant.camera_width)
    distance = 0.55 * height / math.tan(math.radians(FIELD_OF_VIEW / 2)) + span[:2].min() / 3
    pose = np.eye(4)
    pose[:3] = np.column_stack([view.axes, view.centre + distance * view.toward])
    return pose
