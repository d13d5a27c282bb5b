"""From a task's joint keys to drives, and to the numbers of their model."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from cartpole_mpc.errors import InputError
from cartpole_mpc.model.drives import Drive
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.tree import UNLIMITED, WHEELS, Joint
from cartpole_mpc.model.two_wheeler import PITCH
from cartpole_mpc.task.schema import JointKeys, column

KINDS = ("effort", "voltage", "acceleration")  # each has a key max_<kind>
MECHANICAL = ("damping", "friction", "static_friction", "armature", "stiffness")
_RESPONSE = ("gain", "dead_band", "lag", "max_slew")
_ANY_DRIVE = ("effort_weight", *_RESPONSE, "command_interface", "full_scale")
_KEYS = {
    "effort": ("max_effort", "min_effort", *_ANY_DRIVE),
    "voltage": ("max_voltage", "torque_constant", "resistance", "gear_ratio", *_ANY_DRIVE),
    "acceleration": ("max_acceleration", *_ANY_DRIVE),
}


class NoDriveError(InputError):
    """Neither the task nor the URDF says which joint is driven."""

    def __init__(self, message: str, joint: str) -> None:
        super().__init__(message)
        self.joint = joint  # the first one


def kind_of(keys: JointKeys) -> str | None:
    return next((kind for kind in KINDS if getattr(keys, f"max_{kind}")), None)


def max_command(keys: JointKeys) -> float:
    return keys.max_effort or keys.max_voltage or keys.max_acceleration


def min_command(keys: JointKeys) -> float:
    return keys.min_effort if keys.max_effort else -max_command(keys)


def foreign_keys(keys: JointKeys) -> set[str]:
    """The keys that belong to kinds of drive which this joint does not have."""
    return set().union(*_KEYS.values()) - set(_KEYS.get(kind_of(keys) or "", ()))


def drives_of(joints: Sequence[JointKeys]) -> tuple[Drive, ...]:
    return tuple(
        Drive(i, kind, slews=keys.max_slew < UNLIMITED, lags=keys.lag > 0)
        for i, keys in enumerate(joints)
        if (kind := kind_of(keys))
    )


def with_mechanics(model: Model, joints: Sequence[JointKeys]) -> Model:
    return model.changed(**{leaf: column(joints, leaf) for leaf in MECHANICAL})


def with_drives(model: Model, joints: Sequence[JointKeys]) -> Model:
    """A DC motor's effort is k (V - k v) / R, where k is its torque constant through the gears."""
    gain = np.ones(len(joints))
    back_emf = np.zeros(len(joints))
    dead_band = np.zeros(len(joints))
    for drive in drives_of(joints):
        keys = joints[drive.joint]
        gain[drive.joint] = keys.gain
        dead_band[drive.joint] = keys.dead_band
        if drive.kind == "voltage":
            k = keys.torque_constant * keys.gear_ratio
            gain[drive.joint] *= k / keys.resistance
            back_emf[drive.joint] = k * k / keys.resistance
    return model.changed(
        gain=gain,
        dead_band=dead_band,
        damping=model.parameters.damping + back_emf,
        lag=column(joints, "lag"),
        max_slew=column(joints, "max_slew"),
    )


def check_drive(name: str, keys: JointKeys) -> None:
    prefix = f"joints.{name}"
    limits = [f"max_{kind}" for kind in KINDS if getattr(keys, f"max_{kind}")]
    if len(limits) > 1:
        raise InputError(f"{prefix} has {' and '.join(limits)}, but a drive takes one command")
    if keys.min_effort and not keys.max_effort:
        raise InputError(f"{prefix}.min_effort needs a max_effort")
    if keys.max_voltage and not (keys.torque_constant and keys.resistance):
        raise InputError(f"{prefix}.max_voltage needs the motor's torque_constant and resistance")
    if keys.static_friction < keys.friction:
        raise InputError(f"{prefix}.static_friction cannot be below friction, {keys.friction:g}")
    if not limits:
        return
    if abs(keys.gain) < 1e-6:
        raise InputError(f"{prefix}.gain cannot be 0")
    if not keys.full_scale:
        raise InputError(f"{prefix}.full_scale cannot be 0")
    if keys.dead_band >= max_command(keys):
        raise InputError(f"{prefix}.dead_band must be below {limits[0]}, or no command would act")
    if (keys.command_interface == "effort") == bool(keys.max_acceleration):
        raise InputError(
            f"{prefix}.command_interface must be velocity or position with max_acceleration,"
            " and effort otherwise"
        )


def interface_notes(model: Model, joints: Mapping[str, JointKeys]) -> Iterator[str]:
    for name, keys in joints.items():
        if kind_of(keys) in ("effort", "voltage") and (takes := _motion_interface(model, name)):
            yield (
                f"joint '{name}' takes {takes} commands in the URDF, but is given {kind_of(keys)}."
                f" For a stepper or a servo, set joints.{name}.max_acceleration instead"
            )


def default_interface(model: Model, name: str, prescribed: bool) -> str:
    offered = model.tree.description.interfaces.get(name, [])
    if not prescribed:
        return "effort"
    return "position" if "position" in offered and "velocity" not in offered else "velocity"


def choose_drive(model: Model, values: dict[str, Any], notes: list[str]) -> None:
    """With no drive in the task, trust the URDF only if it clearly points to one effort drive."""
    if model.tree.axle:
        _choose_wheel_drives(model, values, notes)
    if any(f"joints.{joint}.max_{kind}" in values for joint in model.joint_names for kind in KINDS):
        return
    joints = model.tree.joints
    transmitted = [joint for joint in joints if joint.name in model.tree.description.interfaces]
    candidates = transmitted or [joint for joint in joints if joint.effort > 0] or joints
    joint = candidates[0]
    if len(candidates) == 1 and joint.effort > 0 and not _motion_interface(model, joint.name):
        _drive_as_rated(joint, values, notes)
        return
    lines = ["which joint is driven, and how hard? Give its limit with one of:"]
    for joint in joints:
        takes = _motion_interface(model, joint.name)
        key = f"joints.{joint.name}.{'max_acceleration' if takes else 'max_effort'}"
        remarks = [joint.kind] + ["likely"] * (joint in transmitted)
        remarks += [f"as it takes {takes} commands"] if takes else []
        lines.append(f"  --set {shlex.quote(f'{key}=LIMIT')}    ({', '.join(remarks)})")
    lines.append(
        "max_effort is in N or N m. A DC motor has max_voltage, and a stepper max_acceleration."
    )
    raise NoDriveError("\n".join(lines), joints[0].name)


def wheels_question(model: Model) -> str:
    names = [model.joint_names[i] for i in WHEELS]
    options = (f"--set {shlex.quote(f'joints.{name}.max_effort=LIMIT')}" for name in names)
    takes = _motion_interface(model, names[0])
    return (
        f"How hard can the two-wheeler's motors drive? Give both limits:\n  {' '.join(options)}\n"
        "max_effort is in N m at the wheel. A DC motor has max_voltage, and a stepper"
        " max_acceleration." + f" The URDF says that they take {takes} commands." * bool(takes)
    )


def _choose_wheel_drives(model: Model, values: dict[str, Any], notes: list[str]) -> None:
    """Both wheels need one. The pitch has none, and no bearing either."""
    for leaf in (*(f"max_{kind}" for kind in KINDS), *MECHANICAL):
        for key in (f"joints.{PITCH}.{leaf}", f"plant.joints.{PITCH}.{leaf}"):
            if values.get(key):
                raise InputError(
                    f"{key}: that joint is only the body's lean; give it to the wheels"
                )
    wheels = [model.tree.joints[i] for i in WHEELS]
    idle = [w for w in wheels if not any(f"joints.{w.name}.max_{k}" in values for k in KINDS)]
    if len(idle) == 1:
        raise InputError(
            f"a two-wheeler needs a motor on each wheel, but '{idle[0].name}' has none: give it"
            " the other's keys"
        )
    for wheel in idle:
        if not wheel.effort or _motion_interface(model, wheel.name):
            raise InputError(wheels_question(model))
        _drive_as_rated(wheel, values, notes)


def _drive_as_rated(joint: Joint, values: dict[str, Any], notes: list[str]) -> None:
    effort = values[f"joints.{joint.name}.max_effort"] = min(joint.effort, UNLIMITED)
    notes.append(f"joint '{joint.name}': taken as driven, with the URDF's limit of {effort:g}")


def _motion_interface(model: Model, name: str) -> str:
    """velocity or position, if the URDF offers the joint those commands and no effort."""
    offered = model.tree.description.interfaces.get(name, [])
    return "" if "effort" in offered else next(iter(offered), "")
