"""The dynamics of a mechanism, from its URDF."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array, InputError, as_array, as_dict, unknown
from cartpole_mpc.model.description import Description
from cartpole_mpc.model.drives import Drive
from cartpole_mpc.model.dynamics import (
    Dynamics,
    Structure,
    Terms,
    dynamics_of,
    structural_constants,
)
from cartpole_mpc.model.friction import SLIP_SPEED
from cartpole_mpc.model.parameters import Parameters
from cartpole_mpc.model.rigging import Choices, rigged
from cartpole_mpc.model.system import Map, System
from cartpole_mpc.model.tree import Tree
from cartpole_mpc.model.urdf import read_urdf

Wrenches = Mapping[str, ArrayLike] | None


class Model:
    """M(q) a + C(q, v) v + g(q) + friction(v) + J(q)' w = tau, in SI units.

    Vectors have one value per joint, in the order of `joint_names`. `wrenches` maps a link's name
    to w = [force, torque], which the mechanism exerts on its surroundings, in that link's frame.
    """

    def __init__(self, tree: Tree, parameters: Parameters) -> None:
        self.tree = tree
        self.parameters = parameters
        self.gravity = float(parameters.gravity[0])
        self.joint_names = [joint.name for joint in tree.joints]
        self.link_names = list(tree.links)
        self._p = parameters.vector()

    @classmethod
    def from_urdf(
        cls,
        path: str | os.PathLike[str],
        gravity: float | None = 9.81,
        arguments: Mapping[str, str] | None = None,
        choices: Choices | None = None,
    ) -> "Model":
        """Read a URDF or MJCF file, or a xacro file with its `arguments`.

        A `gravity` of None takes an MJCF file's own. A task's `choices` name a two-wheeler's
        wheels, and lock joints.
        """
        texts = {name: str(value) for name, value in as_dict("arguments", arguments).items()}
        description = read_urdf(Path(path), texts)
        if gravity is None:
            gravity = description.keys.get("model.gravity", 9.81)
        try:
            chosen = rigged(description, choices or Choices())
            model = cls.from_description(chosen, float(as_array("gravity", gravity)))
            if description.from_mjcf:
                from cartpole_mpc.model.mjcf import check

                check(Path(path), description, [*model.joint_names, *model.tree.followers])
        except ValueError as error:
            raise InputError(f"{path}: {error}{description.defaults}") from None
        return model

    @classmethod
    def from_description(cls, description: Description, gravity: float) -> "Model":
        if gravity < 0:
            raise InputError(f"gravity acts along -z, so give its size, not {gravity:g}")
        tree = Tree(description)
        return cls(tree, tree.parameters(gravity))

    def __reduce__(self) -> tuple[type, tuple[Tree, Parameters]]:
        return Model, (self.tree, self.parameters)

    def changed(self, **parameters: Array) -> "Model":
        """The same mechanism with other numbers, named as in Parameters."""
        if all(np.array_equal(getattr(self.parameters, k), v) for k, v in parameters.items()):
            return self
        return Model(self.tree, replace(self.parameters, **parameters))

    @property
    def notes(self) -> tuple[str, ...]:
        """One line for each thing that was repaired in the file."""
        return self.tree.description.notes

    @cached_property
    def mobility(self) -> Array:
        """[n, n] a bound on |M^-1|."""
        matrices = self.tree.mass_matrices + np.diag(self.parameters.armature)
        return abs(np.linalg.inv(matrices)).max(axis=0)

    def mass_matrix(self, q: ArrayLike) -> Array:
        return self._terms.mass_matrix(self._vector("q", q), 0, self._p)

    def coriolis(self, q: ArrayLike, v: ArrayLike) -> Array:
        """C(q, v) v."""
        return self._terms.coriolis(self._vector("q", q), self._vector("v", v), self._p)

    def gravity_effort(self, q: ArrayLike) -> Array:
        """g(q): the effort that holds the mechanism still, against gravity and any springs."""
        q = self._vector("q", q)
        return self._terms.gravity(q, 0, self._p) + self.parameters.stiffness * q

    def friction(self, v: ArrayLike) -> Array:
        """Viscous and Coulomb friction. The latter rises smoothly from 0 up to SLIP_SPEED."""
        return self._terms.friction(0, self._vector("v", v), self._p)

    def energy(self, q: ArrayLike, v: ArrayLike) -> float:
        """Kinetic and potential energy of the moving links and their springs, in J."""
        q = self._vector("q", q)
        v = self._vector("v", v)
        kinetic = v @ self.mass_matrix(q) @ v / 2
        springs = self.parameters.stiffness @ q**2 / 2
        return float(kinetic + springs + self._terms.gravitational_energy(q, 0, self._p)[0])

    def jacobian(self, q: ArrayLike, link: str) -> Array:
        """J(q) [6, n]: the linear and angular velocity of a link's frame, in that frame."""
        return self.tree.jacobian(self._vector("q", q), link)

    def link_poses(self, q: ArrayLike) -> dict[str, Array]:
        """Each link's pose [4, 4] in the frame of the root link."""
        return self.tree.link_poses(self._vector("q", q))

    def inverse_dynamics(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike, wrenches: Wrenches = None
    ) -> Array:
        inertial = self.mass_matrix(q) @ self._vector("a", a)
        bias = self.coriolis(q, v) + self.gravity_effort(q) + self.friction(v)
        return inertial + bias + self.wrench_effort(q, wrenches)

    def forward_dynamics(
        self, q: ArrayLike, v: ArrayLike, tau: ArrayLike, wrenches: Wrenches = None
    ) -> Array:
        x = np.append(self._vector("q", q), self._vector("v", v))
        net = self._vector("tau", tau) - self.wrench_effort(q, wrenches)
        return self._fully_actuated.derivative(x, net)[len(net) :]

    def system(self, actuated: Sequence[str] | None = None, dt: float = 0.0) -> System:
        """The system with x = y = [q, v], and u the efforts of the `actuated` joints (or all).

        Given a `dt`, Coulomb friction is softened until steps of that length are stable. It is
        a step at rest and flat elsewhere, so `linearize` leaves it out.
        """
        n = len(self.joint_names)
        drives = tuple(
            map(Drive, self._indices(self.joint_names if actuated is None else actuated))
        )
        dynamics = self.dynamics(drives)
        parameters = replace(self.parameters, slip_speed=self.slip_speed(dt))

        def rate(parameters: Parameters) -> Map:
            p = ca.SX(parameters.vector())
            return lambda x, u: ca.vertcat(x[n:], dynamics.acceleration(x[:n], x[n:], u, p))

        smooth = rate(replace(parameters, friction=np.zeros(n)))
        return System(rate(parameters), 2 * n, len(drives), smooth=smooth)

    def dynamics(self, drives: tuple[Drive, ...], sticks: bool = False) -> Dynamics:
        """The equations of this tree with `drives`, for any numbers with its own zeros."""
        tree = self.tree
        slides = tuple(body.slides for body in tree.bodies)
        constants = structural_constants(self.parameters)
        followers = tuple(tree.followers.values())
        return dynamics_of(Structure(tree.parents, slides, drives, sticks, constants, followers))

    def slip_speed(self, dt: float) -> Array:
        """[n] Below the speed that friction takes away in a step, an integrator would chatter."""
        return SLIP_SPEED + 1.5 * dt * self.mobility @ self.parameters.friction

    def wrench_effort(self, q: ArrayLike, wrenches: Wrenches) -> Array:
        """J(q)' w, summed over the links."""
        tau = np.zeros(len(self.joint_names))
        for link, wrench in as_dict("wrenches", wrenches).items():
            tau += self.jacobian(q, link).T @ as_array(f"the wrench at '{link}'", wrench, 6)
        return tau

    @cached_property
    def _terms(self) -> Terms:
        return self.dynamics(()).term_evaluators

    @cached_property
    def _fully_actuated(self) -> System:
        return self.system()

    def _indices(self, names: Sequence[str]) -> list[int]:
        if isinstance(names, str) or len(set(names)) < len(names):
            raise InputError(f"the actuated joints must be a list of distinct names, not {names!r}")
        for name in names:
            if name not in self.joint_names:
                raise unknown("joint", name, self.joint_names)
        return [self.joint_names.index(name) for name in names]

    def _vector(self, name: str, value: ArrayLike) -> Array:
        return as_array(name, value, len(self.joint_names))
