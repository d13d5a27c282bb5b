"""The dynamics of a mechanism, from its URDF."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import casadi as ca
import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array, InputError, as_array, as_dict, unknown
from cartpole_mpc.model.mend import MAX_JOINTS
from cartpole_mpc.model.rigid_body import bodies_of, mass_matrix, newton_euler, potential_energy
from cartpole_mpc.model.symbolic import Evaluator, Expr, clip, solve_positive
from cartpole_mpc.model.system import System
from cartpole_mpc.model.urdf import Description, read_urdf

UNLIMITED = 1e6  # a limit of this size is no limit
SLIP_SPEED = 1e-3  # m/s or rad/s at which Coulomb friction reaches its full size

Wrenches = Mapping[str, ArrayLike] | None


@dataclass(frozen=True)
class Joint:
    name: str
    kind: str  # prismatic, revolute or continuous
    link: str  # the link that it moves
    lower: float  # m or rad
    upper: float
    effort: float  # N or N m, as the URDF states it; 0 if it doesn't
    damping: float
    friction: float


class Model:
    """M(q) a + C(q, v) v + g(q) + friction(v) + J(q)' w = tau, in SI units.

    Vectors have one value per joint, in the order of `joint_names`. `wrenches` maps a link's name
    to w = [force, torque], which the mechanism exerts on its surroundings, in that link's frame.
    """

    def __init__(self, description: Description, gravity: float = 9.81) -> None:
        self._description, self.gravity = description, float(as_array("gravity", gravity))
        if self.gravity < 0:
            raise InputError(f"gravity acts along -z, so give its size, not {gravity:g}")
        self._pin = pin.buildModelFromXML(description.xml)
        self._data = self._pin.createData()
        self.joint_names: list[str] = list(self._pin.names[1:])
        n = len(self.joint_names)
        self._frames = {f.name: i for i, f in enumerate(self._pin.frames) if f.type == pin.BODY}
        self.link_names: list[str] = list(self._frames)
        # The joint that carries each link, counted from 1; 0 for the base. Pinocchio 3 renamed it.
        parent = "parentJoint" if hasattr(pin.Frame, "parentJoint") else "parent"
        self._carriers = {
            link: getattr(self._pin.frames[i], parent) for link, i in self._frames.items()
        }
        self._bodies = bodies_of(self._pin)
        self._joints = [self._joint(i) for i in range(n)]
        poses = [np.zeros(n), *np.random.default_rng(0).uniform(-math.pi, math.pi, (32, n))]
        masses = np.array(
            [pin.crba(self._pin, self._data, self._configuration(q)).reshape(n, n) for q in poses]
        )
        self._check_mass(masses)
        if n > MAX_JOINTS:
            raise InputError(
                f"{n} moving joints, but the limit is {MAX_JOINTS}:"
                f" joint '{self.joint_names[MAX_JOINTS]}' is the first too many"
            )
        self._mobility = abs(np.linalg.inv(masses)).max(axis=0)  # [n, n] a bound on |M^-1|

        q, v, _ = self._symbols = [ca.SX.sym(name, n) for name in ("q", "v", "tau")]
        zero = ca.SX.zeros(n)
        M = mass_matrix(self._bodies, q)
        bias = newton_euler(self._bodies, q, v, zero, self.gravity)
        self._terms = ca.Function("terms", [q, v], [M, bias])
        self._mass = Evaluator([q], M, matrix=True)
        self._coriolis = Evaluator([q, v], newton_euler(self._bodies, q, v, zero, 0.0))
        self._gravity = Evaluator([q], newton_euler(self._bodies, q, zero, zero, self.gravity))
        self._potential = Evaluator([q], potential_energy(self._bodies, q, self.gravity))
        self._friction = Evaluator([v], self._losses(v, 0.0))

    @classmethod
    def from_urdf(
        cls,
        path: str | os.PathLike[str],
        gravity: float = 9.81,
        arguments: Mapping[str, str] | None = None,
    ) -> "Model":
        """Read a URDF file, or a xacro file with its `arguments`."""
        texts = {name: str(value) for name, value in as_dict("arguments", arguments).items()}
        description = read_urdf(Path(path), texts)
        try:
            return cls(description, gravity)
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None

    @property
    def notes(self) -> tuple[str, ...]:
        """One line for each thing that was mended in the file."""
        return self._description.notes

    def mass_matrix(self, q: ArrayLike) -> Array:
        return self._mass(self._vector("q", q))

    def coriolis(self, q: ArrayLike, v: ArrayLike) -> Array:
        """C(q, v) v."""
        return self._coriolis(self._vector("q", q), self._vector("v", v))

    def gravity_effort(self, q: ArrayLike) -> Array:
        """g(q): the effort that holds the mechanism still."""
        return self._gravity(self._vector("q", q))

    def friction(self, v: ArrayLike) -> Array:
        """Viscous and Coulomb friction. The latter rises smoothly from 0 up to SLIP_SPEED."""
        return self._friction(self._vector("v", v))

    def energy(self, q: ArrayLike, v: ArrayLike) -> float:
        """Kinetic and potential energy of the moving links, in J."""
        q, v = self._vector("q", q), self._vector("v", v)
        return float(v @ self._mass(q) @ v / 2 + self._potential(q)[0])

    def jacobian(self, q: ArrayLike, link: str) -> Array:
        """J(q) [6, n]: the linear and angular velocity of a link's frame, in that frame."""
        configuration, frame = self._configuration(q), self._frame(link)
        J = pin.computeFrameJacobian(self._pin, self._data, configuration, frame, pin.LOCAL)
        return J.reshape(6, -1)

    def link_poses(self, q: ArrayLike) -> dict[str, Array]:
        """Each link's pose [4, 4] in the frame of the root link."""
        pin.framesForwardKinematics(self._pin, self._data, self._configuration(q))
        return {link: self._data.oMf[frame].homogeneous for link, frame in self._frames.items()}

    def inverse_dynamics(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike, wrenches: Wrenches = None
    ) -> Array:
        inertial = self.mass_matrix(q) @ self._vector("a", a)
        bias = self.coriolis(q, v) + self.gravity_effort(q) + self.friction(v)
        return inertial + bias + self._external(q, wrenches)

    def forward_dynamics(
        self, q: ArrayLike, v: ArrayLike, tau: ArrayLike, wrenches: Wrenches = None
    ) -> Array:
        net = self._vector("tau", tau) - self._external(q, wrenches)
        return self._forward(self._vector("q", q), self._vector("v", v), net)

    def system(self, actuated: Sequence[str] | None = None, dt: float = 0.0) -> System:
        """The system with x = y = [q, v], and u the efforts of the `actuated` joints (or all).

        Given a `dt`, Coulomb friction is softened until steps of that length are stable.
        """
        n = len(self.joint_names)
        S = self._selection(self.joint_names if actuated is None else actuated)
        return System(lambda x, u: self._rate(x, ca.DM(S) @ u, dt), 2 * n, S.shape[1])

    def _rate(self, x: Expr, tau: Expr, dt: float) -> Expr:
        """x' for symbols x = [q, v] and tau."""
        q, v = ca.vertsplit(x, len(self.joint_names))
        M, bias = self._terms(q, v)
        return ca.vertcat(v, solve_positive(M, tau - bias - self._losses(v, dt)))

    def _losses(self, v: Expr, dt: float) -> Expr:
        damping, friction = np.array([(j.damping, j.friction) for j in self._joints]).T
        # Below the speed that friction takes away in a step, an explicit method would chatter.
        band = SLIP_SPEED + 1.5 * dt * self._mobility @ friction
        slip = clip(v * (1 / band), -1, 1)
        return ca.DM(damping) * v + ca.DM(friction) * slip * (1.5 - 0.5 * slip**2)

    @cached_property
    def _forward(self) -> Evaluator:
        q, v, tau = self._symbols
        return Evaluator([q, v, tau], self._rate(ca.vertcat(q, v), tau, 0.0)[q.numel() :])

    def _check_mass(self, masses: Array) -> None:
        for M in masses:
            diagonal = M.diagonal()
            scale = np.sqrt(diagonal.clip(1e-12 * diagonal.max() + 1e-300))
            values, vectors = np.linalg.eigh(M / np.outer(scale, scale))
            if values[0] < 1e-9:
                idle = [self._joints[i] for i in np.flatnonzero(abs(vectors[:, 0]) > 0.1)]
                raise InputError(
                    "the mass matrix is singular: no mass or inertia resists "
                    + " with ".join(f"joint '{j.name}' (link '{j.link}')" for j in idle)
                    + ". Check each <inertial>."
                )

    def _joint(self, i: int) -> Joint:
        model, joint = self._pin, self._pin.joints[i + 1]
        link = next(name for name, carrier in self._carriers.items() if carrier == i + 1)
        kind, lower, upper = "continuous", -UNLIMITED, UNLIMITED
        if joint.nq == 1:
            kind = "prismatic" if self._bodies[i].spin.is_zero() else "revolute"
            lower = max(lower, float(model.lowerPositionLimit[joint.idx_q]))
            upper = min(upper, float(model.upperPositionLimit[joint.idx_q]))
        stated = (float(values[i]) for values in (model.effortLimit, model.damping, model.friction))
        return Joint(self.joint_names[i], kind, link, lower, upper, *stated)

    def _selection(self, names: Sequence[str]) -> Array:
        """S [n, len(names)], so that tau = S u."""
        if isinstance(names, str) or len(set(names)) < len(names):
            raise InputError(f"the actuated joints must be a list of distinct names, not {names!r}")
        for name in names:
            if name not in self.joint_names:
                raise unknown("joint", name, self.joint_names)
        return np.eye(len(self.joint_names))[:, [self.joint_names.index(name) for name in names]]

    def _external(self, q: ArrayLike, wrenches: Wrenches) -> Array:
        tau = np.zeros(len(self.joint_names))
        for link, wrench in as_dict("wrenches", wrenches).items():
            tau += self.jacobian(q, link).T @ as_array(f"the wrench at '{link}'", wrench, 6)
        return tau

    def _frame(self, link: str) -> int:
        if link not in self._frames:
            raise unknown("link", link, self._frames)
        return self._frames[link]

    def _configuration(self, q: ArrayLike) -> Array:
        """Pinocchio's q, in which a continuous joint is a cosine and a sine."""
        return pin.integrate(self._pin, pin.neutral(self._pin), self._vector("q", q))

    def _vector(self, name: str, value: ArrayLike) -> Array:
        return as_array(name, value, len(self.joint_names))
