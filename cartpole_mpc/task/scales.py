"""The natural sizes of a rig, by which its defaults, penalties and thresholds are measured."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.equilibrium import (
    extreme_pose,
    rolls,
    stiffness,
    swinging,
    unsprung,
    wheels,
)
from cartpole_mpc.model.memo import per_object
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.drives import drives_of, max_command, with_drives
from cartpole_mpc.task.schema import JointKeys

GENTLE_FREQUENCY = 6.0  # 1/s: a quicker two-wheeler needs gentler commands, or delay shakes it
SLOW_FREQUENCY = 8.5  # 1/s: a slower one gets no stiffer, or its wheels would slip after a push


@dataclass(frozen=True)
class Scales:
    swinging: np.ndarray  # [n] bool: poles, as opposed to carts and level arms
    wheels: np.ndarray  # [n] bool: reaction wheels, whose angle means nothing
    rolls: np.ndarray  # [n] bool: a two-wheeler's wheels, which travel as a cart does
    frequencies: Array  # 1/s, ascending: how fast gravity topples it at the top
    reach: Array  # [n] m or rad: a large move of each joint, whatever its limits
    position: Array  # [n] the same, within its travel
    inertia: Array  # [n] kg or kg m^2, at the top
    effort: Array  # [n] N or N m that its drive can usefully give; 0 where there is none
    command: Array  # [n] the net command that gives that effort
    gentle_command: Array  # [n] what shakes its joint through its reach, while the others give way
    surplus: float  # how many times that the weakest drive can give; at least 1
    lean: float  # rad: how far from the top the drives can hold it; a weak motor's is small

    @property
    def frequency(self) -> float:
        """1/s: the slowest frequency."""
        return self.frequencies.item(0)

    @property
    def velocity(self) -> Array:
        return self.position * self.frequency

    @property
    def natural_effort(self) -> Array:
        """[n] what shakes each joint through its natural size in one time constant."""
        return self.inertia * self.velocity * self.frequency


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
    if not len(frequencies):  # nothing topples, so the drives set the frequency
        squares = strength / (np.minimum(travel, 1.0) * inertia)
        frequencies = np.sqrt([np.clip(squares[strength > 0].min(), 0.1, 100)])
    frequency = frequencies[0]
    pole_length = (model.gravity or 9.81) / frequency**2
    slides = [joint.slides for joint in model.tree.joints]
    reach = np.where(swings, 1.0, np.where(slides, 2 * pole_length, math.pi / 2))
    if axle := model.tree.axle:  # with free wheels, as steppers do not make it a larger robot
        quickness = max(_toppling(model, ())[:1], default=frequency) / frequency
        reach[rolls(model)] = 2 * pole_length / quickness**2 / axle.radius
    spinning = wheels(model) & (travel >= UNLIMITED)
    for i in np.flatnonzero(spinning):  # it must take up the momentum of what carries it
        carrier = model.tree.joints[i].parent
        reach[i] = reach[carrier] * inertia[carrier] / inertia[i]
    position = np.minimum(reach, travel)

    back_emf = driven.damping - model.parameters.damping

    def useful_effort(inertia: Array, move: Array) -> Array:
        shaking = (inertia * frequency + back_emf) * frequency * move
        return np.minimum(strength, shaking + abs(model.gravity_effort(top)))

    effort = useful_effort(inertia, position)
    free_inertia = 1 / np.linalg.inv(model.mass_matrix(top)).diagonal()
    free_inertia[list(prescribed)] = inertia[list(prescribed)]
    gentle_effort = useful_effort(free_inertia, reach)
    # What is left of a drive's strength after a time constant, as back-EMF or a speed limit acts.
    impedance = free_inertia * frequency
    top_speed = np.array([keys.max_velocity for keys in joints])
    lasting = np.minimum(strength * impedance / (impedance + back_emf), impedance * top_speed)
    gentler = np.where(rolls(model), GENTLE_FREQUENCY / max(frequency, SLOW_FREQUENCY), 1)
    return Scales(
        swinging=swings,
        wheels=spinning,
        rolls=rolls(model),
        frequencies=frequencies,
        reach=reach,
        position=position,
        inertia=inertia,
        effort=effort,
        command=effort / effort_per_command,
        gentle_command=gentle_effort / effort_per_command * gentler,
        surplus=float((strength[strength > 0] / gentle_effort[strength > 0]).min()),
        lean=_lean(model, prescribed, lasting),
    )


def _lean(model: Model, prescribed: tuple[int, ...], strength: Array) -> float:
    """The angle at which full effort just holds the slowest mode, by linear theory."""
    top = _top(model)
    swings = swinging(model)
    M = model.mass_matrix(top)
    K = stiffness(unsprung(model), top)
    for i in prescribed:  # its equation is that of a free mass
        M[i] = M[i, i] * np.eye(len(M))[i]
        K[i] = 0.0
    squares, shapes = np.linalg.eig(np.linalg.solve(M, K))
    toppling = np.flatnonzero(abs(squares) > 1e-6)
    if not (len(toppling) and swings.any()):
        return math.inf
    mode = toppling[abs(squares[toppling]).argmin()]
    drive = abs(np.linalg.pinv(M @ shapes)[mode]) @ strength
    return max(float(drive / abs(squares[mode]) * abs(shapes[swings, mode]).max()), 1e-3)


@per_object  # live tuning makes a new task for each change
def _top(model: Model) -> Array:
    everywhere = np.full(len(model.joint_names), UNLIMITED)
    return extreme_pose(model, -everywhere, everywhere, highest=True)


@per_object
def _toppling(model: Model, prescribed: tuple[int, ...]) -> Array:
    top = _top(model)
    swings = swinging(model)
    free = [i for i in range(len(top)) if i not in prescribed or swings[i]]
    M = model.mass_matrix(top)[np.ix_(free, free)]
    K = stiffness(unsprung(model), top)[np.ix_(free, free)]
    squares = np.sort(abs(np.linalg.eigvals(np.linalg.solve(M, K))))
    frequencies = np.sqrt(squares[len(free) - swings.sum() :])
    return frequencies[frequencies > 1e-3]
