"""A mechanism's joints, links and kinematics, as Pinocchio reads them from the URDF."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from cartpole_mpc.errors import Array, InputError, unknown
from cartpole_mpc.model.constraints import followers, locked
from cartpole_mpc.model.description import Description
from cartpole_mpc.model.drawing import Drawing
from cartpole_mpc.model.friction import SLIP_SPEED
from cartpole_mpc.model.parameters import INERTIA_ENTRIES, Parameters
from cartpole_mpc.model.rigid_body import Follower
from cartpole_mpc.model.sanitize import MAX_JOINTS

UNLIMITED = 1e6  # a limit of this size is no limit
SAMPLED_POSES = 32
WHEELS = [1, 2]  # of a two-wheeler's joints


@dataclass(frozen=True)
class Joint:
    name: str
    kind: str  # prismatic, revolute or continuous
    parent: int  # the index of the nearest joint that carries it, not a follower; -1 for none
    link: str  # the link that it moves
    lower: float  # m or rad
    upper: float
    effort: float  # N or N m, as the URDF states it; 0 if it doesn't

    @property
    def slides(self) -> bool:
        return self.kind == "prismatic"


@dataclass(frozen=True)
class Link:
    joint: int  # the index in `Tree.bodies` of the joint that carries it; -1 for the base
    pose: Array  # [4, 4] in that joint's frame
    frame: int  # Pinocchio's index


class Axle(NamedTuple):
    """A two-wheeler's. Its joints are its pitch, its left and right wheels, and any others."""

    body: str  # the link
    radius: float  # m
    track: float  # m between the wheels
    rolling: Array  # G [2, n]: its speed ahead and its turn to the left are G v


class Tree:
    """`joints` are those of a task. `bodies` are the same, and then the followers."""

    def __init__(self, description: Description) -> None:
        self.description = description
        drawing = Drawing(description.xml)
        self.locked = locked(drawing)  # where each such joint is held
        self._model = pin.buildModelFromXML(description.xml)
        self._data = self._model.createData()
        mimics, names = followers(drawing), list(self._model.names)[1:]
        n = len(names) - len(mimics)
        # Pinocchio's index of each body, and the other way. It counts the base too.
        self._ids = [names.index(name) + 1 for name in sorted(names, key=mimics.__contains__)]
        index = {0: -1} | {theirs: ours for ours, theirs in enumerate(self._ids)}
        self.parents = tuple(index[self._model.parents[i]] for i in self._ids)
        carrier = "parentJoint" if hasattr(pin.Frame, "parentJoint") else "parent"  # Pinocchio 2
        self.links = {
            frame.name: Link(index[getattr(frame, carrier)], frame.placement.homogeneous, i)
            for i, frame in enumerate(self._model.frames)
            if frame.type == pin.BODY
        }
        self._axes = self._read_axes()
        self.bodies = [self._read_joint(i, n) for i in range(len(names))]
        self.joints = self.bodies[:n]
        self.axle = self._read_axle(drawing)

        # Pinocchio's joints are at `_ratios` q + `_offsets`.
        self._ratios, self._offsets = np.zeros((len(names), n)), np.zeros(len(names))
        self.followers: dict[str, Follower] = {}
        for i, body in enumerate(self.bodies):
            name, ratio, offset = mimics.get(body.name, (body.name, 1.0, 0.0))
            leader, row = index[names.index(name) + 1], self._ids[i] - 1
            self._ratios[row, leader], self._offsets[row] = ratio, offset
            if i >= n:
                numbers = self.body_parameters([i]).vector().tolist()
                self.followers[body.name] = Follower(leader, ratio, tuple(numbers))

        # The same tree on a base that may move in a plane, at the velocity `_spread` v.
        self._moving = pin.buildModelFromXML(description.xml, pin.JointModelPlanar())
        self._moving_data = self._moving.createData()
        ahead, turn = self.rolling
        self._spread = np.vstack([ahead, np.zeros(n), turn, self._ratios])
        sampled = np.random.default_rng(0).uniform(-math.pi, math.pi, (SAMPLED_POSES, n))
        # [poses, n, n] the mass matrix all over the workspace
        self.mass_matrices = np.array([self._mass_matrix(q) for q in (np.zeros(n), *sampled)])
        self._check_mass()
        if n > MAX_JOINTS:
            raise InputError(
                f"{n} moving joints, but the limit is {MAX_JOINTS}:"
                f" joint '{self.joints[MAX_JOINTS].name}' is the first too many"
            )

    def __reduce__(self) -> tuple[type, tuple[Description]]:
        return Tree, (self.description,)

    @property
    def rolling(self) -> Array:
        """G [2, n] of the axle, or zeros."""
        return self.axle.rolling if self.axle else np.zeros((2, len(self.joints)))

    def parameters(self, gravity: float) -> Parameters:
        """The numbers that the file states, with ideal drives and no disturbance."""
        n = len(self.joints)
        each, rows = np.ones(n), np.subtract(self._ids[:n], 1)
        keys = self.description.keys
        stated = replace(
            self.body_parameters(range(n)),
            gravity=gravity * each,
            rolling=self.rolling.T,
            damping=self._model.damping[rows],
            friction=self._model.friction[rows],
            static_friction=self._model.friction[rows],
            slip_speed=SLIP_SPEED * each,
            armature=np.array([keys.get(f"joints.{j.name}.armature", 0.0) for j in self.joints]),
            stiffness=np.array([keys.get(f"joints.{j.name}.stiffness", 0.0) for j in self.joints]),
            gain=each,
        )
        return _with_true_wheels(stated) if self.axle else stated

    def body_parameters(self, bodies: Sequence[int]) -> Parameters:
        """Only their places at q = 0, their axes and their masses."""
        ids, axes = [self._ids[i] for i in bodies], [self._axes[i] for i in bodies]
        placements = [
            self._model.jointPlacements[i] * pin.exp6(self._offsets[i - 1] * axis)
            for i, axis in zip(ids, axes, strict=True)
        ]
        inertias = [self._model.inertias[i] for i in ids]
        return replace(
            Parameters.zeros(len(ids)),
            rotation=_swept([placement.rotation.ravel() for placement in placements]),
            offset=_swept([placement.translation for placement in placements]),
            axis=_swept([axis[:3] + axis[3:] for axis in axes]),
            mass=np.array([body.mass for body in inertias]),
            first_moment=_swept([body.mass * body.lever for body in inertias]),
            inertia=_swept([body.matrix()[3:, 3:][INERTIA_ENTRIES] for body in inertias]),
        )

    def body_positions(self, q: Array) -> Array:
        """Of every one of the `bodies`."""
        return self._all(q)[np.subtract(self._ids, 1)]

    def link(self, name: str) -> Link:
        if not isinstance(name, str) or name not in self.links:
            raise unknown("link", name, self.links)
        return self.links[name]

    def jacobian(self, q: Array, link: str) -> Array:
        self.link(link)
        model, data = self._moving, self._moving_data
        frame = model.getFrameId(link, pin.BODY)
        J = pin.computeFrameJacobian(model, data, self._on_base(q), frame, pin.LOCAL)
        return J @ self._spread

    def link_poses(self, q: Array) -> dict[str, Array]:
        pin.framesForwardKinematics(self._model, self._data, self._configuration(q))
        return {name: self._data.oMf[link.frame].homogeneous for name, link in self.links.items()}

    def _all(self, q: Array) -> Array:
        return self._ratios @ q + self._offsets

    def _configuration(self, q: Array) -> Array:
        """Pinocchio's q, in which a continuous joint is a cosine and a sine."""
        return pin.integrate(self._model, pin.neutral(self._model), self._all(q))

    def _on_base(self, q: Array) -> Array:
        moved = np.append(np.zeros(3), self._all(q))
        return pin.integrate(self._moving, pin.neutral(self._moving), moved)

    def _mass_matrix(self, q: Array) -> Array:
        M = pin.crba(self._moving, self._moving_data, self._on_base(q))
        return self._spread.T @ M @ self._spread

    def _read_axle(self, drawing: Drawing) -> Axle | None:
        """A wheel's angle is against the body, so it rolls by its own turn and by the pitch."""
        element = drawing.robot.find("two_wheeler")
        if element is None:
            return None
        if [self.joints[i].name for i in WHEELS] != [element.get("left"), element.get("right")]:
            raise InputError("<two_wheeler>: another joint comes before the wheels")
        pitch, left, right = (self._model.jointPlacements[i] for i in self._ids[:3])
        radius = float(pitch.translation[2])
        track = float(left.translation[1] - right.translation[1])
        rims = np.zeros((2, len(self.joints)))  # m of the floor under each wheel, for each rad
        rims[:, 0] = radius
        for side, (i, placement) in enumerate(zip(WHEELS, (left, right), strict=True)):
            rims[side, i] = radius * np.sign((placement.rotation @ self._axes[i][3:])[1])
        rolling = np.array([rims.mean(axis=0), (rims[1] - rims[0]) / track])
        return Axle(element.attrib["body"], radius, track, rolling)

    def _read_axes(self) -> list[Array]:
        """[6] for each joint: its linear and angular velocity at unit speed, in its own frame."""
        pin.computeJointJacobians(self._model, self._data, pin.neutral(self._model))
        return [
            pin.getJointJacobian(self._model, self._data, i, pin.LOCAL).reshape(6, -1)[:, i - 1]
            for i in self._ids
        ]

    def _read_joint(self, i: int, n: int) -> Joint:
        model = self._model
        joint = model.joints[self._ids[i]]
        parent = self.parents[i]
        while parent >= n:
            parent = self.parents[parent]
        kind = "continuous"
        lower = -UNLIMITED
        upper = UNLIMITED
        if joint.nq == 1:
            kind = "prismatic" if np.linalg.norm(self._axes[i][:3]) > 0.5 else "revolute"
            lower = max(lower, float(model.lowerPositionLimit[joint.idx_q]))
            upper = min(upper, float(model.upperPositionLimit[joint.idx_q]))
        return Joint(
            name=model.names[joint.id],
            kind=kind,
            parent=parent,
            link=next(name for name, link in self.links.items() if link.joint == i),
            lower=lower,
            upper=upper,
            effort=float(model.effortLimit[joint.idx_v]),
        )

    def _check_mass(self) -> None:
        for M in self.mass_matrices:
            diagonal = M.diagonal()
            scale = np.sqrt(diagonal.clip(1e-12 * diagonal.max() + 1e-300))
            values, vectors = np.linalg.eigh(M / np.outer(scale, scale))
            if values[0] < 1e-9:
                idle = [self.joints[i] for i in np.flatnonzero(abs(vectors[:, 0]) > 0.1)]
                raise InputError(
                    "the mass matrix is singular: no mass or inertia resists "
                    + " with ".join(f"joint '{j.name}' (link '{j.link}')" for j in idle)
                    + ". Check each <inertial>."
                )


def _with_true_wheels(p: Parameters) -> Parameters:
    """Balanced and round, and in the axle's axes. Their encoders' zeros could be anywhere."""
    p = Parameters.from_vector(p.vector())
    for i in WHEELS:
        rotation, axis = p.rotation[i].reshape(3, 3), p.axis[i].copy()
        tensor = np.zeros((3, 3))
        tensor[INERTIA_ENTRIES] = tensor[INERTIA_ENTRIES[::-1]] = p.inertia[i]
        axial = axis @ tensor @ axis
        across = (np.trace(tensor) - axial) / 2
        leftward = np.array([0.0, np.sign((rotation @ axis)[1]), 0.0])
        p.first_moment[i] = leftward * (p.first_moment[i] @ axis)
        p.inertia[i] = across, axial, across, 0, 0, 0
        p.offset[i, [0, 2]] = 0.0
        p.rotation[i], p.axis[i] = np.eye(3).ravel(), leftward
    return p


def _swept(rows: list[Array]) -> Array:
    """The rows with their rounding dust swept to zero, so that those terms drop out."""
    values = np.array(rows)
    dust = abs(values) < 1e-14 * abs(values).max(axis=1, keepdims=True)
    return np.where(dust, 0.0, values)
