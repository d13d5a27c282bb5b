"""What can be learnt about a rig, as a vector theta that is 0 for the rig as the task states it.

Each entry is in units of its prior's standard deviation. Masses and lengths change by factors, and
an inertia is made from the second moments of its mass, so every theta gives a physical body.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.imu import IMU_LAG
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.parameters import Parameters
from cartpole_mpc.model.symbolic import Evaluator, Expr, function
from cartpole_mpc.model.tree import Tree
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

# The priors. These are of the logarithm of a factor. Only their ratio to the gain makes masses
# known, so the gain is trusted more, and the masses take up what the two cannot tell apart.
MASS = 0.7
WHEEL = 0.25  # the mass of a two-wheeler's, which is a bought part
LENGTH = 0.5
SHAPE = 0.7  # of a second moment, beyond what the mass and the length explain
GAIN = 0.1  # but once a body is weighed, the gain is trusted no more than a mass
# These are shares of the joint's natural sizes.
LOSS = 0.2  # friction and damping at a driven joint, and its dead band
PASSIVE_LOSS = 0.05
STEADY = 0.05
ARMATURE = 0.1
ROTOR = 0.5  # more, of the stated armature, which may be most of a wheel's inertia
SPRING = 0.05
TIME = 0.2  # lag and delay
ZERO = 0.05  # rad
AHEAD = 0.2  # of its height, for a two-wheeler's centre of mass
TILT = 0.015  # rad: what an accelerometer's bias adds to a two-wheeler's pitch

BY_FACTORS = (".mass", ".centre", ".inertia", ".turn_inertia", ".offset", ".gain")

IMMOVABLE = 1e6  # times its inertia, for a joint that is held
SHORTEST_LAG = 1e-5  # s
TRACE = 1e-9  # of its prior: a value that may be learnt is never exactly 0, or its terms would drop


class Quantity(NamedTuple):
    """A value that people know by name, such as "cart.mass"."""

    name: str
    unit: str
    entries: list[int]  # of theta, which move it and nothing before it
    optional: bool  # it stays as stated, unless the data clearly says otherwise


def any_weighed(kept: frozenset[str]) -> bool:
    """Motion shows only the ratio of efforts to masses. One known body gives all their sizes."""
    return any(name.endswith((".mass", ".inertia", ".turn_inertia")) for name in kept)


def body_names(tree: Tree) -> list[str]:
    """[n] the link of the user's file by which each joint's body is known."""
    links = [joint.link for joint in tree.joints]
    return [tree.axle.body, *links[1:]] if tree.axle else links


class Unknowns:
    def __init__(
        self, task: Task, rig: Rig, kept: frozenset[str] = frozenset(), held: Sequence[str] = ()
    ) -> None:
        """`kept` names the quantities that are known, and so have no entries.

        `held` names the joints that were clamped or stuck, so that nothing is learnt of them.
        """
        self.quantities: list[Quantity] = []
        self.lower: Array = np.zeros(0)  # the bound on each entry
        self._rig = rig
        self._kept = kept
        self._held = held
        self._symbols: list[Expr] = []
        self._values: list[Expr] = []

        self._places = Parameters.places(rig.n)
        self._p = ca.SX(rig.p)
        zeros = []
        tree = rig.model.tree
        for i, (name, link) in enumerate(zip(task.joints, body_names(tree), strict=True)):
            if tree.axle and i == 0:  # the pitch has no bearing, and so no losses
                self._add_chassis(link)
                zero = task.joints[name].zero
                zeros.append(self._sum(f"{name}.zero", "rad", zero, TILT, least=-math.inf))
            else:
                (self._add_wheel if rig.scales.rolls[i] else self._add_body)(i, link)
                zeros.append(self._add_joint(i, name, task))
        for i, name in enumerate(task.actuated):
            self._add_drive(i, name, task)
        late = ca.SX.zeros(rig.n)
        if task.imu and not task.column("encoder").all():
            late[task.imu.joint] = self._sum("imu.lag", "s", IMU_LAG, 2 * IMU_LAG)
        delay = self._sum("delay", "s", task.mrt.delay, TIME / rig.scales.frequency)

        theta = ca.vertcat(ca.SX(0, 1), *self._symbols)
        self.size = theta.numel()
        self._split = [len(rig.p), len(rig.p) + rig.n]
        numbers = ca.vertcat(self._p, *zeros, delay)
        values = ca.vertcat(*self._values)
        self.p = Evaluator(function([theta], self._p))  # from theta
        # `lateness` [n] is by how long each joint's readings trail it, in the form of `numbers`.
        self._numbers, self._named, self.lateness = (
            Evaluator(function([theta], ca.horzcat(y, ca.jacobian(y, theta))), matrix=True)
            for y in (numbers, values, late)
        )

    def __getstate__(self) -> dict[str, object]:
        """Its symbols served only to build it, and cannot be pickled."""
        return {k: v for k, v in vars(self).items() if k not in ("_symbols", "_values", "_p")}

    def numbers(self, theta: Array) -> list[Array]:
        """p, the encoders' zeros [n] and the delay [1]. In each, column 0 is the value, and the
        other columns are its derivatives by theta."""
        return np.split(self._numbers(theta), self._split)

    def values(self, theta: Array) -> dict[str, float]:
        names = (quantity.name for quantity in self.quantities)
        return dict(zip(names, self._named(theta)[:, 0].tolist(), strict=True))

    def deviations(self, theta: Array, covariance: Array) -> Array:
        """The standard deviation of each quantity."""
        J = self._named(theta)[:, 1:]
        return np.sqrt(np.einsum("ij,jk,ik->i", J, covariance, J).clip(0))

    def model(self, theta: Array) -> Model:
        """With the drives' numbers in it, like the rig's."""
        return Model(self._rig.model.tree, Parameters.from_vector(self.p(theta)))

    def rig(self, theta: Array) -> Rig:
        return replace(self._rig, model=self.model(theta))

    def _add_body(self, i: int, link: str) -> None:
        stated = self._rig.parameters
        m0 = stated.mass[i]
        if m0 <= 0:
            return
        c0 = stated.first_moment[i] / m0
        mass = self._product(f"{link}.mass", "kg", m0, MASS)
        stretch = 1.0
        if distance := math.hypot(*c0):
            stretch = self._product(f"{link}.centre", "m", distance, LENGTH) / distance
        centre = stretch * ca.SX(c0)

        moments, axes = _second_moments(stated.inertia_about_centre(i), m0, c0)
        name = f"{link}.inertia"
        entries = []
        factors = ca.SX.ones(3)
        if name not in self._kept:
            entries = [self._entry(-math.inf) for _ in range(3)]
            shape = ca.exp(SHAPE * ca.vertcat(*(self._symbols[k] for k in entries)))
            factors = mass / m0 * stretch**2 * shape
        second = ca.SX(axes) @ ca.diag(factors * moments) @ ca.SX(axes).T
        about_centre = ca.trace(second) * ca.SX.eye(3) - second
        if not self._rig.model.tree.joints[i].slides:
            self._name(
                name, "kg m^2", ca.bilin(about_centre, ca.SX(stated.axis[i])), entries, False
            )
        self._set_body(i, mass, centre, about_centre)

    def _add_chassis(self, link: str) -> None:
        """A two-wheeler's body, in the axle's axes: x is ahead, y to the left and z up."""
        stated = self._rig.parameters
        m0 = stated.mass[0]
        c0 = stated.first_moment[0] / m0
        mass = self._product(f"{link}.mass", "kg", m0, MASS)
        height = self._product(f"{link}.centre", "m", c0[2], LENGTH)
        spread = AHEAD * math.hypot(*c0)
        ahead = self._sum(f"{link}.centre_ahead", "m", c0[0], spread, least=-math.inf)

        # The mass's spread along x and z resists pitching, and that along x and y turning.
        names = {1: f"{link}.inertia", 2: f"{link}.turn_inertia"}  # by the axis
        known = [axis for axis, name in names.items() if name in self._kept]
        entries = {k: self._entry(-math.inf) for k in range(3) if all(k == axis for axis in known)}
        sizes = ca.SX.eye(3)
        for k, entry in entries.items():
            sizes[k, k] = ca.sqrt(mass / m0) * ca.exp(SHAPE * self._symbols[entry])
        moments, axes = _second_moments(stated.inertia_about_centre(0), m0, c0)
        second = sizes @ ca.SX(axes @ np.diag(moments) @ axes.T) @ sizes
        about_centre = ca.trace(second) * ca.SX.eye(3) - second
        for axis, name in names.items():
            own = [entry for k, entry in entries.items() if k != axis]
            self._name(name, "kg m^2", about_centre[axis, axis], own, False)
        self._set_body(0, mass, ca.vertcat(ahead, c0[1], height), about_centre)

    def _add_wheel(self, i: int, link: str) -> None:
        """It keeps its shape, and so stays round and balanced."""
        stated = self._rig.parameters
        if m0 := stated.mass[i]:
            factor = self._product(f"{link}.mass", "kg", m0, WHEEL) / m0
            for field in ("mass", "first_moment", "inertia"):
                self._set(field, i, factor * ca.SX(getattr(stated, field)[i]))

    def _set_body(self, i: int, mass: Expr, centre: Expr, about_centre: Expr) -> None:
        inertia = about_centre - mass * ca.skew(centre) @ ca.skew(centre)
        self._set("mass", i, mass)
        self._set("first_moment", i, mass * centre)
        self._set("inertia", i, ca.vertcat(ca.diag(inertia), inertia[0, 1], inertia[:2, 2]))

    def _add_joint(self, i: int, name: str, task: Task) -> Expr:
        """Gives its encoder's zero."""
        rig = self._rig
        scales = rig.scales
        keys = task.joints[name]
        joints = rig.model.tree.joints
        length, effort, inertia = ("rad", "N m", "kg m^2") if rig.angles[i] else ("m", "N", "kg")
        offset = rig.parameters.offset[i]
        on_arm = joints[i].parent >= 0 and rig.angles[joints[i].parent] and not scales.rolls[i]
        if on_arm and offset.any():
            distance = math.hypot(*offset)
            arm = self._product(f"{name}.offset", "m", distance, LENGTH, optional=True)
            self._set("offset", i, arm / distance * ca.SX(offset))
        if i in np.compress(rig.prescribed, rig.driven):  # no load shows in its motion
            return keys.zero
        if name in self._held:
            self._set("armature", i, IMMOVABLE * scales.inertia[i])
            return keys.zero

        loss = LOSS * scales.effort[i] or PASSIVE_LOSS * scales.natural_effort[i]
        spread = 5 * loss / scales.velocity[i]
        damping = self._sum(f"{name}.damping", f"{effort} s/{length}", keys.damping, spread)
        friction = self._sum(f"{name}.friction", effort, keys.friction, loss)
        breakaway = keys.static_friction - keys.friction
        static = friction + self._sum(f"{name}.breakaway", effort, breakaway, loss)
        spread = ARMATURE * scales.inertia[i] + ROTOR * keys.armature * scales.rolls[i]
        armature = self._sum(f"{name}.armature", inertia, keys.armature, spread)
        self._set("damping", i, rig.parameters.damping[i] - keys.damping + damping)
        self._set("friction", i, friction)
        self._set("static_friction", i, static)
        self._set("armature", i, armature)
        if scales.rolls[i]:
            return keys.zero
        if not (keys.wrap and (scales.swinging[i] or scales.wheels[i])):
            spread = SPRING * scales.natural_effort[i] / scales.position[i]
            spring = self._sum(f"{name}.stiffness", f"{effort}/{length}", keys.stiffness, spread)
            self._set("stiffness", i, spring)
        if scales.swinging[i]:
            return self._sum(f"{name}.zero", length, keys.zero, ZERO, least=-math.inf)
        # As from a rail that is not level. Left out, it would pass for a dead band or friction.
        spread = STEADY * scales.natural_effort[i]
        steady = self._sum(f"{name}.steady_effort", effort, 0.0, spread, least=-math.inf)
        self._set("disturbance", i, steady)
        return keys.zero

    def _add_drive(self, i: int, name: str, task: Task) -> None:
        rig = self._rig
        joint = rig.driven[i]
        keys = task.joints[name]
        spread = MASS if any_weighed(self._kept) else GAIN
        gain = self._product(f"{name}.gain", "", keys.gain, spread, optional=True)
        spread = LOSS * rig.command_scale[i]
        dead_band = self._sum(f"{name}.dead_band", rig.units[i], keys.dead_band, spread)
        lag = self._sum(f"{name}.lag", "s", keys.lag, TIME / rig.scales.frequency)
        self._set("gain", joint, rig.gain[i] / keys.gain * gain)
        self._set("dead_band", joint, dead_band)
        self._set("lag", joint, lag + SHORTEST_LAG)

    def _product(
        self, name: str, unit: str, stated: float, spread: float, optional: bool = False
    ) -> Expr:
        entries = [] if name in self._kept else [self._entry(-math.inf)]
        factor = ca.exp(spread * self._symbols[entries[0]]) if entries else 1.0
        return self._name(name, unit, stated * factor, entries, optional)

    def _sum(self, name: str, unit: str, stated: float, spread: float, least: float = 0.0) -> Expr:
        if name in self._kept:
            return self._name(name, unit, stated, [], True)
        entry = self._entry((least - stated) / spread)
        value = stated + spread * self._symbols[entry]
        return self._name(name, unit, value, [entry], True) + TRACE * spread

    def _entry(self, lower: float) -> int:
        self._symbols.append(ca.SX.sym("theta"))
        self.lower = np.append(self.lower, lower)
        return len(self._symbols) - 1

    def _name(self, name: str, unit: str, value: Expr, entries: list[int], optional: bool) -> Expr:
        self.quantities.append(Quantity(name, unit, entries, optional))
        self._values.append(ca.SX(value))
        return value

    def _set(self, field: str, joint: int, value: Expr) -> None:
        self._p[np.atleast_1d(getattr(self._places, field)[joint]).tolist()] = value


def _second_moments(inertia: Array, mass: float, centre: Array) -> tuple[Array, Array]:
    """The principal second moments of mass [3] about the centre, and their axes as columns."""
    second = np.trace(inertia) / 2 * np.eye(3) - inertia
    second[abs(second) < 1e-9 * (abs(second).max() + mass * centre @ centre)] = 0.0
    if not second.any():  # a point mass could never grow, so it starts as a short rod
        second = 0.05 * mass * np.outer(centre, centre)
    moments, axes = np.linalg.eigh(second)
    return moments.clip(0), np.where(abs(axes) < 1e-12, 0.0, axes)
