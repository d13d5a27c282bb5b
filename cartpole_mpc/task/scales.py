"""The natural sizes of a rig, by which its defaults, penalties and thresholds are measured."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.equilibrium import extreme_pose, stiffness, swinging
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.tree import UNLIMITED


@dataclass(frozen=True)
class Scales:
    swinging: np.ndarray  # [n] bool: poles, as opposed to carts and level arms
    frequencies: Array  # 1/s, ascending: how fast gravity topples it at the top
    position: Array  # [n] m or rad
    inertia: Array  # [n] kg or kg m^2, at the top
    effort: Array  # [n] N or N m that its drive can usefully give; 0 where there is none

    @property
    def pace(self) -> float:
        """1/s: the slowest frequency."""
        return self.frequencies.item(0)

    @property
    def velocity(self) -> Array:
        return self.position * self.pace

    @property
    def natural_effort(self) -> Array:
        """[n] what shakes each joint through its natural size in one time constant."""
        return self.inertia * self.velocity * self.pace


def natural_scales(model: Model, travel: Array, strength: Array) -> Scales:
    """`travel` [n] is half of each joint's range, and `strength` [n] its drive's most effort."""
    top = _top(model)
    swings = swinging(model)
    inertia = model.mass_matrix(top).diagonal()
    frequencies = _toppling(model)
    if not len(frequencies):  # nothing topples, so the drives set the pace
        squares = strength / (np.minimum(travel, 1.0) * inertia)
        frequencies = np.sqrt([np.clip(squares[strength > 0].min(), 0.1, 100)])
    pole_length = (model.gravity or 9.81) / frequencies[0] ** 2
    slides = [joint.slides for joint in model.tree.joints]
    position = np.where(swings, 1.0, np.where(slides, 2 * pole_length, math.pi / 2))
    position = np.minimum(position, travel)
    useful = inertia * position * frequencies[0] ** 2 + abs(model.gravity_effort(top))
    return Scales(swings, frequencies, position, inertia, np.minimum(strength, useful))


@lru_cache(maxsize=4)  # live tuning makes a new task for each change
def _top(model: Model) -> Array:
    everywhere = np.full(len(model.joint_names), UNLIMITED)
    return extreme_pose(model, -everywhere, everywhere, highest=True)


@lru_cache(maxsize=4)
def _toppling(model: Model) -> Array:
    top = _top(model)
    squares = np.linalg.eigvals(np.linalg.solve(model.mass_matrix(top), stiffness(model, top)))
    frequencies = np.sqrt(np.sort(abs(squares))[len(top) - swinging(model).sum() :])
    return frequencies[frequencies > 1e-3]
