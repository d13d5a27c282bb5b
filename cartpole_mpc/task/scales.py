"""The natural sizes of a rig, by which its defaults, penalties and thresholds are measured."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.equilibrium import extreme_pose, stiffness, swinging, unsprung, wheels
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.drives import drives_of, max_command, with_drives
from cartpole_mpc.task.schema import JointKeys


@dataclass(frozen=True)
class Scales:
    swinging: np.ndarray  # [n] bool: poles, as opposed to carts and level arms
    wheels: np.ndarray  # [n] bool: reaction wheels, whose angle means nothing
    frequencies: Array  # 1/s, ascending: how fast gravity topples it at the top
    position: Array  # [n] m or rad
    inertia: Array  # [n] kg or kg m^2, at the top
    effort: Array  # [n] N or N m that its drive can usefully give; 0 where there is none
    command: Array  # [n] the net command that gives that effort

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


def natural_scales(model: Model, joints: Sequence[JointKeys]) -> Scales:
    """`model` has the joints' mechanical keys in it, but not their drives."""
    top = _top(model)
    swings = swinging(model)
    inertia = model.mass_matrix(top).diagonal()
    travel = np.array([(keys.max_position - keys.min_position) / 2 for keys in joints])
    prescribed = tuple(drive.joint for drive in drives_of(joints) if drive.prescribes)

    driven = with_drives(model, joints).parameters
    effort_per_command = abs(driven.gain)
    effort_per_command[list(prescribed)] *= inertia[list(prescribed)]
    strength = effort_per_command * (list(map(max_command, joints)) - driven.dead_band)

    frequencies = _toppling(model, prescribed)
    if not len(frequencies):  # nothing topples, so the drives set the pace
        squares = strength / (np.minimum(travel, 1.0) * inertia)
        frequencies = np.sqrt([np.clip(squares[strength > 0].min(), 0.1, 100)])
    pace = frequencies[0]
    pole_length = (model.gravity or 9.81) / pace**2
    slides = [joint.slides for joint in model.tree.joints]
    position = np.where(swings, 1.0, np.where(slides, 2 * pole_length, math.pi / 2))
    spinning = wheels(model) & (travel >= UNLIMITED)
    for i in np.flatnonzero(spinning):  # it must take up the momentum of what carries it
        carrier = model.tree.joints[i].parent
        position[i] = position[carrier] * inertia[carrier] / inertia[i]
    position = np.minimum(position, travel)

    back_emf = driven.damping - model.parameters.damping
    useful = (inertia * pace + back_emf) * pace * position + abs(model.gravity_effort(top))
    effort = np.minimum(strength, useful)
    command = effort / effort_per_command
    return Scales(swings, spinning, frequencies, position, inertia, effort, command)


@lru_cache(maxsize=4)  # live tuning makes a new task for each change
def _top(model: Model) -> Array:
    everywhere = np.full(len(model.joint_names), UNLIMITED)
    return extreme_pose(model, -everywhere, everywhere, highest=True)


@lru_cache(maxsize=4)
def _toppling(model: Model, prescribed: tuple[int, ...]) -> Array:
    top = _top(model)
    swings = swinging(model)
    free = [i for i in range(len(top)) if i not in prescribed or swings[i]]
    M = model.mass_matrix(top)[np.ix_(free, free)]
    K = stiffness(unsprung(model), top)[np.ix_(free, free)]
    squares = np.sort(abs(np.linalg.eigvals(np.linalg.solve(M, K))))
    frequencies = np.sqrt(squares[len(free) - swings.sum() :])
    return frequencies[frequencies > 1e-3]
