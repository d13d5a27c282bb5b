"""Where a two-wheeler has gone on the floor, by its wheels and its pitch."""

import math
from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.tree import Axle

ODOM = "odom"  # the frame on the floor in which it starts


class FloorPose(NamedTuple):
    x: float = 0.0  # m ahead of its start
    y: float = 0.0  # m to the left of it
    heading: float = 0.0  # rad to the left, with its whole turns

    @property
    def matrix(self) -> Array:
        """[4, 4] of the root link."""
        c, s = math.cos(self.heading), math.sin(self.heading)
        return np.array([[c, -s, 0, self.x], [s, c, 0, self.y], [0, 0, 1, 0], [0, 0, 0, 1]])


class Odometry:
    def __init__(self, axle: Axle) -> None:
        self.pose = FloorPose()
        self._rolling = axle.rolling
        self._last: Array | None = None

    def take(self, q: Array) -> FloorPose:
        """Positions [n] with no jumps of a whole turn. Those with NaN are passed over."""
        if not np.isfinite(q).all():
            return self.pose
        if self._last is not None:
            ahead, turn = (self._rolling @ (q - self._last)).tolist()
            x, y, heading = self.pose
            chord, middle = ahead * float(np.sinc(turn / math.tau)), heading + turn / 2
            x, y = x + chord * math.cos(middle), y + chord * math.sin(middle)
            self.pose = FloorPose(x, y, heading + turn)
        self._last = np.array(q)
        return self.pose
