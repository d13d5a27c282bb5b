"""A task: checked configuration, with every key resolved."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from cartpole_mpc.errors import Array, InputError, unknown
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.model.equilibrium import equilibria
from cartpole_mpc.model.linear import LinearSystem, delayed, lagged
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.rigging import joint_of
from cartpole_mpc.model.tree import UNLIMITED, WHEELS
from cartpole_mpc.task.defaults import Defaults, urged
from cartpole_mpc.task.drives import foreign_keys, interface_notes, kind_of
from cartpole_mpc.task.imu import find_imu
from cartpole_mpc.task.keys import find_key
from cartpole_mpc.task.linear import linearized
from cartpole_mpc.task.locks import lock_keys
from cartpole_mpc.task.notes import beyond_ratings, doubled_hinges, idle_joints, too_quick
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.schema import (
    ARGUMENTS,
    TERMS,
    VERSION,
    BoardKeys,
    DashboardKeys,
    JointKeys,
    Key,
    ModelKeys,
    MpcKeys,
    MrtKeys,
    PlantJointKeys,
    PlantKeys,
    column,
    section,
)

# Left to their defaults, these follow the backend, the readings, the URDF or another key.
UNFROZEN = (
    "mrt.start_enabled",
    "plant.measure_velocity",
    ".encoder",
    ".encoder_noise",
    ".damping",
    ".friction",
    ".static_friction",
)
UNGUESSED = (".home", ".full_scale")  # a board must not take these for the user's word
ON_HARDWARE = ("board.port", "plant.backend", "mrt.start_enabled")
URGED = ("_weight", "mpc.horizon")  # what follows a live change of mpc.urgency, if it is derived


class Provenance(NamedTuple):
    given: dict[str, Any]  # the keys as they were loaded, before any tuning
    derived: frozenset[str]  # the keys that were derived from those, and have not been tuned


class Task:
    """A checked task with every key resolved. Make one with `load_task`.

    `values` maps each dotted key to its value, and `task.mpc.horizon` or
    `task.joints["slider"].max_effort` reads the same.
    """

    def __init__(
        self, model: Model, given: Mapping[str, Any], provenance: Provenance | None = None
    ) -> None:
        """A tuned task is given every value, so it needs their `provenance` too."""
        names = model.joint_names
        notes = list(model.notes)
        self.model = model
        values = {key: self.key(key).parse(key, value) for key, value in given.items()}
        locks = lock_keys(model, values, notes)
        defaults = Defaults(model, values, notes)
        self.model = defaults.model
        self.given, self.derived = provenance or Provenance(
            {key: values[key] for key in given}, frozenset(values) - frozenset(given)
        )
        self._values: dict[str, Any] = {"version": VERSION}

        def read(kind: Any, prefix: str) -> Any:
            keys = section(kind, prefix, values)
            self._values |= {f"{prefix}.{k}": v for k, v in vars(keys).items() if v is not None}
            return keys

        self.imu = find_imu(self.model, read(ModelKeys, "model").imu, values)
        self._values |= {k: v for k, v in values.items() if k.startswith((ARGUMENTS, TERMS))}
        self._values |= locks
        self.joints: dict[str, JointKeys] = {j: read(JointKeys, f"joints.{j}") for j in names}
        self.mpc: MpcKeys = read(MpcKeys, "mpc")
        self.mrt: MrtKeys = read(MrtKeys, "mrt")
        self.plant: PlantKeys = read(PlantKeys, "plant")
        self.plant_joints: list[PlantJointKeys] = [
            read(PlantJointKeys, f"plant.joints.{joint}") for joint in names
        ]
        self.board: BoardKeys = read(BoardKeys, "board")
        read(DashboardKeys, "dashboard")
        self.actuated: list[str] = [joint for joint in names if kind_of(self.joints[joint])]
        for joint, keys in self.joints.items():
            for leaf in foreign_keys(keys):
                del self._values[f"joints.{joint}.{leaf}"]
        self._check()
        notes += self._idle(given)
        notes += interface_notes(model, self.joints)
        notes += beyond_ratings(model, self.joints, defaults.scales, bool(self.mrt.controller))
        notes += idle_joints(self.joints, defaults.scales)
        notes += doubled_hinges(model, self.joints)
        self.notes = (*notes, *too_quick(self.model, self.joints, self.mpc))

    @property
    def values(self) -> Mapping[str, Any]:
        return MappingProxyType(self._values)

    @cached_property
    def rig(self) -> Rig:
        return Rig.from_task(self)

    @property
    def reads_imu(self) -> bool:
        """Whether its plant gives an IMU's readings: it needs them, or the task names the link."""
        return bool(self.imu) and ("model.imu" in self._values or not self.column("encoder").all())

    @property
    def initial_state(self) -> Array:
        """[q, v] where the simulator starts, before any randomness."""
        return self.state_column("initial_{}")

    def key(self, name: str) -> Key:
        """Its entry in the schema."""
        tree = self.model.tree
        if follower := tree.followers.get(joint_of(name)):
            leader = tree.joints[follower.leader].name
            raise InputError(f"{name}: that joint mimics '{leader}', so give the key to that one")
        return find_key(name, [*self.model.joint_names, *tree.locked])

    def column(self, leaf: str) -> Array:
        """[n] one key of every joint."""
        return column(self.joints.values(), leaf)

    def state_column(self, pattern: str) -> Array:
        """[2 n] a key for positions followed by its twin for velocities, such as "max_{}"."""
        return np.concatenate([self.column(pattern.format(x)) for x in ("position", "velocity")])

    def stated(self) -> dict[str, Any]:
        """The values to save: all but those that are better left to follow something else."""
        return {key: value for key, value in self._values.items() if not self._follows(key)}

    def _follows(self, key: str) -> bool:
        if key.startswith("joints.") and key.endswith((".min_effort", ".min_velocity")):
            return self._values[key] == -self._values[".max_".join(key.rsplit(".min_", 1))]
        if key.endswith(".counts"):
            return not self._values[key]
        if key == "mpc.equilibrium":  # the target positions say the same
            return True
        return key in self.derived and key.endswith(UNFROZEN + UNGUESSED)

    def urged(self, keys: Iterable[str], before: float, after: float) -> dict[str, float]:
        """Those weights among `keys` that are stated, moved from one urgency to another.

        They stay while the command's weight is derived, since urgency then works through that.
        """
        if any(f"joints.{joint}.effort_weight" in self.derived for joint in self.actuated):
            return {}
        stated = {key: self._values[key] for key in keys if key in self._values}
        return urged({k: v for k, v in stated.items() if k not in self.derived}, before, after)

    def tuned(self, changes: Mapping[str, Any]) -> "Task":
        """This task with other weights, limits or targets. Only mpc.urgency derives any anew."""
        for key in changes:
            exists = key in self._values or key.startswith(TERMS)
            if not (self.key(key).live and exists):
                raise InputError(f"{key} cannot change at run time")
        kept = self.stated()
        if "mpc.urgency" in changes:
            anew = self.changed({"mpc.urgency": changes["mpc.urgency"]})
            following = [key for key in kept if key in self.derived and key.endswith(URGED)]
            kept |= {key: anew.values[key] for key in following}
            kept |= self.urged(kept, self.mpc.urgency, anew.mpc.urgency)
        provenance = Provenance(self.given, self.derived.difference(changes))
        return Task(self.model, kept | dict(changes), provenance)

    def changed(self, keys: Mapping[str, Any]) -> "Task":
        """As if it had been loaded with these keys too."""
        return Task(self.model, self.given | dict(keys))

    def simulated(self) -> "Task":
        """Without its board, so that the simulator plays the rig."""
        if not self.board.port:
            return self
        given = {k: v for k, v in self.given.items() if k not in ON_HARDWARE}
        return Task(self.model, {"mrt.rate": self.mrt.rate} | given)

    def linearize(self, lags: bool = False) -> LinearSystem:
        """At the target, from commands in the drives' units to y = [q, v].

        With `lags` it is discrete at mrt.rate, and has states for the drives' lag and mrt.delay.
        """
        q = self.column("target_position")
        command = self.rig.command_against(self.rig.model.gravity_effort(q))
        system = linearized(self.rig, np.append(q, 0 * q), command)
        if not lags:
            return system
        system = lagged(system, self.column("lag")[self.rig.driven])
        return delayed(system, 1 / self.mrt.rate, self.mrt.delay)

    def equilibria(self) -> dict[str, Array]:
        """Each pose [n] in which the poles stand or hang, by a name such as "up-down"."""
        return equilibria(self.model, self.column("min_position"), self.column("max_position"))

    def _idle(self, given: Mapping[str, Any]) -> Iterator[str]:
        """A note for each key that was given, but can have no effect."""
        for joint, keys in self.joints.items():
            kind = kind_of(keys)
            cause = f"that joint is commanded by {kind}" if kind else "that joint is not driven"
            for leaf in sorted(foreign_keys(keys)):
                for key in (f"joints.{joint}.{leaf}", f"plant.joints.{joint}.{leaf}"):
                    if key in given:
                        yield f"{key} does nothing, as {cause}"
        for key in (key for key in given if re.fullmatch(r"joints\..*\.target_position", key)):
            if abs(wrap(float(given[key]) - self._values[key], True)) > 0.01:
                yield f"{key} does nothing, as mpc.equilibrium is {self.mpc.equilibrium}"
        if self.mpc.recovery_horizon and self.mpc.recovery_urgency is None:
            yield "mpc.recovery_horizon does nothing without mpc.recovery_urgency"
        if any(self.plant.push_force) != bool(self.plant.push_times):
            yield "timed pushes need both plant.push_force and plant.push_times"

    def _check_timed_drives(self) -> None:
        times = self.plant.drive_times
        lengths = {len(self.plant.drive_speeds), len(self.plant.drive_turn_rates)} - {0}
        if (times or lengths) and self.model.tree.axle is None:
            raise InputError("plant.drive_times: only a two-wheeler can be driven")
        if (times or lengths) and lengths != {len(times)}:
            raise InputError(
                "plant.drive_speeds or plant.drive_turn_rates, or both, must have one number for"
                " each of plant.drive_times"
            )
        if list(times) != sorted(times):
            raise InputError("plant.drive_times must be in order")

    def _check_two_wheeler(self) -> None:
        for leaf in ("excite", "adapt"):
            if getattr(self.mrt, leaf):
                raise InputError(
                    f"mrt.{leaf} is for a rig that can hang, and a two-wheeler cannot."
                    " Record it driving about, and give that to `cartpole-mpc identify`"
                )
        for wheel in (self.model.joint_names[i] for i in WHEELS):
            for leaf in ("min_position", "max_position"):
                if abs(getattr(self.joints[wheel], leaf)) < UNLIMITED:
                    raise InputError(
                        f"joints.{wheel}.{leaf}: a two-wheeler's wheels can have no position"
                        " limits, as it would fall at one"
                    )

    def _check(self) -> None:
        plant = self.plant
        links = self.model.link_names
        for joint in self.model.tree.joints:
            keys = self.joints[joint.name]
            if keys.home == "ends" and not (kind_of(keys) and keys.max_position < UNLIMITED):
                raise InputError(
                    f"joints.{joint.name}.home: ends needs a drive and position limits"
                )
            if keys.wrap and joint.slides:
                raise InputError(f"joints.{joint.name}.wrap: a prismatic joint has no angle")
        if self.model.tree.axle:
            self._check_two_wheeler()
        period = 1 / min(self.mpc.rate, self.mrt.rate)
        for key in ("mpc.horizon", "mpc.recovery_horizon", "mrt.policy_timeout"):
            if self._values.get(key, period) < period:
                raise InputError(f"{key} must outlast the time between updates, {period:.3g} s")
        if not re.fullmatch(r"((/|^)[A-Za-z_]\w*)*", self.mrt.controller, re.ASCII):
            raise InputError(f"mrt.controller: '{self.mrt.controller}' is not a ROS name")
        if len(plant.push_force) != 3:
            raise InputError("plant.push_force must be three numbers, [x, y, z]")
        if plant.push_link and plant.push_link not in links:
            raise InputError(f"plant.push_link: {unknown('link', plant.push_link, links)}")
        self._check_timed_drives()
        for name, built in zip(self.joints, self.plant_joints, strict=True):
            if len(built.centre_shift) != 3:
                raise InputError(
                    f"plant.joints.{name}.centre_shift must be three numbers, [x, y, z]"
                )
        for name in plant.wrench_sensors:
            if name not in self.joints:
                raise InputError(f"plant.wrench_sensors: {unknown('joint', name, self.joints)}")
        lacking = {"wrench_sensors": "dummy", "camera": "dummy", "process_noise": "mujoco"}
        for leaf, other in lacking.items():
            if getattr(plant, leaf) and plant.backend == other:
                raise InputError(f"plant.{leaf} does not work with plant.backend: {other}")
