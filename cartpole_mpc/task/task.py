"""A task: a mechanism, a goal, limits, weights and rates."""

import os
import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any

import casadi as ca
import numpy as np

from cartpole_mpc.errors import Array, InputError, unknown
from cartpole_mpc.model.integrators import INTEGRATORS
from cartpole_mpc.model.model import UNLIMITED, Model
from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.model.system import System
from cartpole_mpc.paths import resolve, share
from cartpole_mpc.task.defaults import fill_defaults
from cartpole_mpc.task.file import read_task_file
from cartpole_mpc.task.schema import (
    ARGUMENTS,
    KEYS,
    VERSION,
    DashboardKeys,
    JointKeys,
    ModelKeys,
    MpcKeys,
    MrtKeys,
    PlantJointKeys,
    PlantKeys,
    find_key,
)


class Task:
    """A checked task with every key resolved. Make one with `load_task`.

    `values` maps each dotted key to its value, and `task.mpc.horizon` or
    `task.joints["slider"].max_effort` reads the same.
    """

    def __init__(self, model: Model, given: Mapping[str, Any]) -> None:
        names, notes = model.joint_names, list(model.notes)
        values = {key: find_key(key, names).parse(key, value) for key, value in given.items()}
        self._scales = fill_defaults(model, values, notes)
        self._derived = set(values) - set(given)
        self.model, self.notes = model, tuple(notes)
        self._values: dict[str, Any] = {"version": VERSION}

        mrt_period = 1 / values.get("mrt.rate", MrtKeys.rate)
        mpc_period = max(1 / values.get("mpc.rate", MpcKeys.rate), mrt_period)
        values.setdefault(
            "mrt.policy_timeout", max(0.25, values["mpc.horizon"] / 10, 3 * mpc_period)
        )
        values.setdefault("mrt.measurement_timeout", max(0.1, 4 * mrt_period))
        values.setdefault("plant.command_timeout", max(0.1, 4 * mrt_period))

        def section(kind: Any, prefix: str) -> Any:
            keys = {f.name: values.get(f"{prefix}.{f.name}", f.default) for f in fields(kind)}
            self._values |= {f"{prefix}.{leaf}": value for leaf, value in keys.items()}
            return kind(**keys)

        section(ModelKeys, "model")
        self._values |= {k: v for k, v in values.items() if k.startswith(ARGUMENTS)}
        self.joints: dict[str, JointKeys] = {j: section(JointKeys, f"joints.{j}") for j in names}
        self.mpc: MpcKeys = section(MpcKeys, "mpc")
        self.mrt: MrtKeys = section(MrtKeys, "mrt")
        self.plant: PlantKeys = section(PlantKeys, "plant")
        self._plant_joints: list[PlantJointKeys] = [
            section(PlantJointKeys, f"plant.joints.{joint}") for joint in names
        ]
        section(DashboardKeys, "dashboard")
        self.actuated: list[str] = [joint for joint in names if self.joints[joint].max_effort]
        for joint in set(names) - set(self.actuated):
            for leaf in ("max_effort", "min_effort", "effort_weight"):
                del self._values[f"joints.{joint}.{leaf}"]
        self._check()

        self._S = model._selection(self.actuated)
        self._periodic = np.concatenate([self._column("wrap"), np.zeros(len(names))])
        self._min_effort, self._max_effort = (
            self._column(f"{end}_effort") @ self._S for end in ("min", "max")
        )
        self._min_state, self._max_state = (self._state(f"{end}_") for end in ("min", "max"))
        self._angles = np.array([joint.kind != "prismatic" for joint in model._joints])
        self._limited = (self._max_state - self._min_state)[: len(names)] < 2 * UNLIMITED
        # Angles for which a whole turn leaves the rig as it was, whatever the cost says.
        self._turning = self._angles & ~self._limited | (self._column("wrap") > 0)

    @property
    def values(self) -> Mapping[str, Any]:
        return MappingProxyType(self._values)

    @property
    def initial_state(self) -> Array:
        """[nx] where the simulator starts, before any randomness."""
        return self._state("initial_")

    @cached_property
    def _system(self) -> System:
        """The model as the planner sees it."""
        return self.model.system(self.actuated, self.mpc.horizon / self.mpc.steps)

    def _step(self, x: Expr, u: Expr, disturbance: Expr, h: Expr) -> Expr:
        """The planner's discrete map, on symbols."""
        tau, dt = ca.DM(self._S) @ u + disturbance, self.mpc.horizon / self.mpc.steps
        return INTEGRATORS[self.mpc.integrator](lambda x: self.model._rate(x, tau, dt), x, h)

    def _column(self, leaf: str) -> Array:
        """[n] one key of every joint."""
        return np.array([getattr(joint, leaf) for joint in self.joints.values()], dtype=float)

    def _state(self, prefix: str, suffix: str = "") -> Array:
        """[nx] a key for positions followed by its twin for velocities."""
        return np.concatenate(
            [self._column(prefix + part + suffix) for part in ("position", "velocity")]
        )

    @cached_property
    def _fingerprint(self) -> int:
        """A number that tells this robot from others, the same on every machine."""
        M = self.model.mass_matrix(np.ones(len(self.joints)))
        return zlib.crc32(f"{list(self.joints)} {self.actuated} {M.trace():.5g}".encode())

    def _stated(self) -> dict[str, Any]:
        """The values to save: a symmetric lower limit is left to follow its upper one."""
        return {
            key: value
            for key, value in self._values.items()
            if not key.endswith((".min_effort", ".min_velocity"))
            or value != -self._values[".max_".join(key.rsplit(".min_", 1))]
        }

    def _tuned(self, changes: Mapping[str, Any]) -> "Task":
        """This task with other weights, limits or targets, and nothing derived anew."""
        for key in changes:
            if not find_key(key, self.model.joint_names).live or key not in self._values:
                raise InputError(f"{key} cannot change at run time")
        return Task(self.model, self._stated() | dict(changes))

    def _check(self) -> None:
        plant, links = self.plant, self.model.link_names
        for joint in self.model._joints:
            keys = self.joints[joint.name]
            if keys.min_effort and not keys.max_effort:
                raise InputError(f"joints.{joint.name}.min_effort needs a max_effort")
            if keys.wrap and joint.kind == "prismatic":
                raise InputError(f"joints.{joint.name}.wrap: a prismatic joint has no angle")
        if self.mpc.horizon * min(self.mpc.rate, self.mrt.rate) < 1:
            raise InputError("mpc.horizon must outlast the time between updates, 1 / mpc.rate")
        if self.mrt.policy_timeout * self.mpc.rate < 1:
            raise InputError(
                "mrt.policy_timeout must outlast the time between updates, 1 / mpc.rate"
            )
        if not re.fullmatch(r"((/|^)[A-Za-z_]\w*)*", self.mrt.controller, re.ASCII):
            raise InputError(f"mrt.controller: '{self.mrt.controller}' is not a ROS name")
        if len(plant.push_force) != 3:
            raise InputError("plant.push_force must be three numbers, [x, y, z]")
        if plant.push_link and plant.push_link not in links:
            raise InputError(f"plant.push_link: {unknown('link', plant.push_link, links)}")
        for name in plant.wrench_sensors:
            if name not in self.joints:
                raise InputError(f"plant.wrench_sensors: {unknown('joint', name, self.joints)}")
        for leaf, other in (
            ("wrench_sensors", "dummy"),
            ("camera", "dummy"),
            ("process_noise", "mujoco"),
        ):
            if getattr(plant, leaf) and plant.backend == other:
                raise InputError(f"plant.{leaf} does not work with plant.backend: {other}")


def parse_overrides(assignments: Iterable[str]) -> dict[str, str]:
    """Texts of the form KEY=VALUE, or ROS's KEY:=VALUE."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"'{assignment}' is not of the form KEY=VALUE")
        overrides[key.removesuffix(":").strip()] = value
    return overrides


def bundled_tasks() -> dict[str, Path]:
    return {path.stem: path for path in sorted((share() / "config").glob("*.yaml"))}


def locate(source: str | os.PathLike[str]) -> Path:
    """The file that a bundled name, a path or a package:// address means."""
    bundled = bundled_tasks()
    path = bundled.get(str(source)) or resolve(str(source), Path.cwd())
    if not path.suffix and not os.path.exists(path):
        raise unknown("task", str(source), bundled)
    return path


def as_task(task: Task | str | os.PathLike[str]) -> Task:
    return task if isinstance(task, Task) else load_task(task)


def load_task(
    source: str | os.PathLike[str] = "cartpole", overrides: Mapping[str, Any] | None = None
) -> Task:
    """Load a bundled task by name, a task file, or a URDF or xacro file.

    `overrides` maps dotted keys to values, and wins over the file.
    """
    path, overrides = locate(source), dict(overrides or {})
    bare = path.suffix.lower() in (".urdf", ".xacro", ".xml")
    stored = {"model.urdf": str(path)} if bare else read_task_file(path)
    given = stored | overrides
    try:
        head = {
            key: find_key(key, []).parse(key, value)
            for key, value in given.items()
            if key == "version" or key.startswith("model.")
        }
        if not head.get("model.urdf"):
            raise InputError("model.urdf is missing")
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    urdf = resolve(head["model.urdf"], Path.cwd() if "model.urdf" in overrides else path.parent)
    arguments = {k.removeprefix(ARGUMENTS): v for k, v in head.items() if k.startswith(ARGUMENTS)}
    model = Model.from_urdf(
        urdf, head.get("model.gravity", KEYS["model.gravity"].default), arguments
    )
    if not head["model.urdf"].startswith("package://cartpole_mpc/"):
        given["model.urdf"] = str(urdf)
    try:
        return Task(model, given)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
