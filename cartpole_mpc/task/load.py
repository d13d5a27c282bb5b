"""From a name, a file and overrides to a task."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cartpole_mpc.errors import InputError, as_dict, unknown
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.rigging import Choices, joint_of
from cartpole_mpc.paths import bundled_tasks, resolve
from cartpole_mpc.task.drives import KINDS, wheels_question
from cartpole_mpc.task.file import read_task_file
from cartpole_mpc.task.keys import find_key
from cartpole_mpc.task.schema import KEYS, xacro_arguments
from cartpole_mpc.task.task import Task

ACTUATOR_KEYS = ("min_effort", "max_effort", "max_voltage", "torque_constant", "resistance", "lag")


def parse_overrides(assignments: Iterable[str]) -> dict[str, str]:
    """Texts of the form KEY=VALUE, or ROS's KEY:=VALUE."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"'{assignment}' is not of the form KEY=VALUE")
        overrides[key.removesuffix(":").strip()] = value
    return overrides


def with_shorthand(
    assignments: Iterable[str], plant: str | None, port: str | None, lockstep: str | bool | None
) -> dict[str, str]:
    """The overrides of a command or a launch. To name a plant is to leave the task's board."""
    overrides = parse_overrides(assignments) | ({"board.port": ""} if plant else {})
    shorthand = {"plant.backend": plant, "board.port": port, "plant.lockstep": lockstep}
    return overrides | {key: str(value) for key, value in shorthand.items() if value}


def locate(source: str | os.PathLike[str]) -> Path:
    """The file that a bundled name, a path or a package:// address means."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            "a task is a Task, a bundled name, or the path of a task file or a URDF,"
            f" not a {type(source).__name__}"
        )
    bundled = bundled_tasks()
    path = bundled.get(str(source)) or resolve(str(source), Path.cwd())
    if not path.suffix and not os.path.exists(path):
        raise unknown("task", str(source), bundled)
    if os.path.isdir(path):
        raise InputError(f"{source} is a folder; name the task file or URDF in it")
    return path


def as_task(task: Task | str | os.PathLike[str]) -> Task:
    return task if isinstance(task, Task) else load_task(task)


def load_task(
    source: str | os.PathLike[str] = "cartpole", overrides: Mapping[str, Any] | None = None
) -> Task:
    """Load a bundled task by name, a task file, or a URDF, xacro or MJCF file.

    `overrides` maps dotted keys to values, and wins over the file.
    """
    path = locate(source)
    overrides = as_dict("overrides", overrides)
    bare = path.suffix.lower() in (".urdf", ".xacro", ".xml", ".mjcf", ".sdf", ".world")
    stored = {"model.urdf": str(path)} if bare else read_task_file(path)
    given = _without_start(stored) | overrides
    try:
        head = {
            key: find_key(key, []).parse(key, value)
            for key, value in given.items()
            if key == "version" or key.startswith("model.")
        }
        if not head.get("model.urdf"):
            raise InputError("model.urdf is missing")
        choices = _choices(head, given)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    urdf = resolve(head["model.urdf"], Path.cwd() if "model.urdf" in overrides else path.parent)
    model = Model.from_urdf(urdf, head.get("model.gravity"), xacro_arguments(head), choices)
    if not head["model.urdf"].startswith("package://cartpole_mpc/"):
        given["model.urdf"] = str(urdf)
    try:
        task = Task(model, _stated_in_file(model, given) | given)
        if "mpc.urgency" not in overrides:
            return task
        key = "mpc.urgency"
        before = KEYS[key].parse(key, stored.get(key, KEYS[key].default))
        in_file = [name for name in stored if name not in overrides]
        scaled = task.urged(in_file, before, task.mpc.urgency)
        return task.changed(scaled) if scaled else task
    except InputError as error:
        error.args = (f"{source}: {error}",)
        raise


def _choices(head: Mapping[str, Any], given: Mapping[str, Any]) -> Choices:
    def by_joint(leaf: str) -> dict[str, Any]:
        keys = (key for key in given if key == f"joints.{joint_of(key)}.{leaf}")
        return {joint_of(k): KEYS[f"joints.<joint>.{leaf}"].parse(k, given[k]) for k in keys}

    return Choices(
        wheels=head.get("model.wheels", ()),
        wheel_radius=head.get("model.wheel_radius", 0.0),
        locked=by_joint("locked"),
        positions=by_joint("initial_position"),
        driven={joint for kind in KINDS for joint in by_joint(f"max_{kind}")},
    )


def _without_start(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A file that was written for the simulator may come to hardware, so no file starts a rig."""
    start = "mrt.start_enabled"
    return {k: v for k, v in stored.items() if k != start or not KEYS[k].parse(k, v)}


def _stated_in_file(model: Model, given: Mapping[str, Any]) -> dict[str, Any]:
    """An MJCF file's keys. A drive of another kind in the task takes the place of its actuator."""
    description = model.tree.description
    keys: dict[str, Any] = dict(description.keys)
    if model.tree.axle and description.hints.imu in model.link_names:
        keys["model.imu"] = description.hints.imu
    kinds = {j: kind for j in model.joint_names for kind in KINDS if _limit(j, kind) in given}
    for joint, actuator in description.odd_actuators.items():
        if not (joint in kinds if joint else kinds):
            if model.tree.axle and not kinds:
                raise InputError(
                    f"the actuator '{actuator}' cannot be modelled. {wheels_question(model)}"
                )
            key = f"joints.{joint or 'JOINT'}"
            raise InputError(
                f"the actuator '{actuator}' cannot be modelled, so state a drive in its place:"
                f" {key}.max_effort for a force, {key}.max_voltage for a DC motor, or"
                f" {key}.max_acceleration for a stepper or a servo"
            )
    for joint, kind in kinds.items():
        replaced = ("min_effort",) if _limit(joint, kind) in keys else ACTUATOR_KEYS
        for leaf in replaced:
            keys.pop(f"joints.{joint}.{leaf}", None)
    return keys


def _limit(joint: str, kind: str) -> str:
    return f"joints.{joint}.max_{kind}"
