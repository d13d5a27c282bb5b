"""A task's keys as a node's parameters."""

import math
import sys
from copy import copy
from itertools import pairwise
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
from rclpy.node import Node

from cartpole_mpc.paths import resolve
from cartpole_mpc.task.file import NODE_PARAMETERS
from cartpole_mpc.task.load import load_task
from cartpole_mpc.task.schema import Key
from cartpole_mpc.task.stage import travel
from cartpole_mpc.task.task import Task

START_ENABLED = "mrt.start_enabled"
NOTCHES = 100  # of rqt_reconfigure's sliders
COMMAND_KEYS = ("max_effort", "min_effort", "max_voltage", "max_acceleration", "effort_weight")


def declare_task(node: Node, tunable: bool) -> Task:
    """Load the task that a node's parameters give, and declare each key with its description.

    The node must have declared its overrides automatically. That takes them with whatever type
    they were written in, so that 10 will do for 10.0, and lets a misspelt one be refused.
    """
    given: dict[str, Any] = {
        name: parameter.value
        for name, parameter in node.get_parameters_by_prefix("").items()
        if name == "task" or not (name in NODE_PARAMETERS or name.startswith("qos_overrides."))
    }
    for name in given:
        node.undeclare_parameter(name)
    if "model.urdf" in given:  # a task file given as --params-file names its own robot
        given["model.urdf"] = _beside_its_file(str(given["model.urdf"]))
    if given.get(START_ENABLED) is True and not _is_typed(START_ENABLED):
        del given[START_ENABLED]  # as in any task file, where it may be no choice of the user's
    source = str(given.pop("task", given.get("model.urdf", "cartpole")))
    task = load_task(source, given)

    text = "A bundled task's name, or the path of a task file, URDF or xacro file."
    descriptor = ParameterDescriptor(description=text, read_only=True)
    node.declare_parameter("task", source, descriptor, ignore_override=True)
    declare_keys(node, task, tunable)
    return task


def declare_keys(node: Node, task: Task, tunable: bool) -> None:
    """Declare each key that the node does not have yet."""
    declarations: list[tuple[str, Any, ParameterDescriptor]] = []
    for name, value in task.values.items():
        key = task.key(name)
        descriptor = ParameterDescriptor(
            description=_describe(task, name, key), read_only=not (tunable and key.live)
        )
        if value != () and not node.has_parameter(name):  # an empty list has no type
            declarations.append(
                (name, list(value) if isinstance(value, tuple) else value, descriptor)
            )
    node.declare_parameters("", declarations, ignore_override=True)


def _describe(task: Task, name: str, key: Key) -> str:
    joint, _, leaf = name.removeprefix("joints.").rpartition(".")
    if joint not in task.actuated or leaf not in COMMAND_KEYS:
        return key.text
    return f"{key.text} The command is in {task.rig.units[task.actuated.index(joint)]}."


def with_slider(node: Node, task: Task, descriptor: ParameterDescriptor) -> ParameterDescriptor:
    name = descriptor.name
    if name not in task.values:
        return descriptor
    key = task.key(name)
    if not (key.live and key.kind is float):
        return descriptor
    reach = _slider_reach(task, name, node.get_parameter(name).value)
    low = float(max(key.low, -reach))
    high = float(min(key.high, reach))
    step = (high - low) / NOTCHES
    described = copy(descriptor)
    described.floating_point_range = [FloatingPointRange(from_value=low, to_value=high, step=step)]
    return described


def _slider_reach(task: Task, name: str, value: float) -> float:
    """A round number that holds the value, and of which a hundredth is a useful step."""
    joint, _, leaf = name.removeprefix("joints.").rpartition(".")
    wanted = 3 * max(abs(value), abs(task.values[name])) or 1.0
    if name.startswith("joints.") and leaf.endswith("_position"):
        ends = (abs(end[list(task.joints).index(joint)]) for end in travel(task))
        wanted = max(*ends, abs(value))
    power = 10.0 ** math.floor(math.log10(wanted))
    return next(round_ * power for round_ in (1, 2, 5, 10) if round_ * power >= wanted)


def _is_typed(key: str) -> bool:
    """Whether it is on the command line. The launchers use a file, but pass every key as text."""
    return any(f"{key}:=" in word for word in sys.argv)


def _beside_its_file(urdf: str) -> str:
    """ROS does not say which file a parameter is from, so a relative path is tried beside each."""
    files = [Path(path) for flag, path in pairwise(sys.argv) if flag == "--params-file"]
    places = [resolve(urdf, folder) for folder in (Path(), *(file.parent for file in files))]
    found = next((place for place in places[1:] if place.is_file()), None)
    return urdf if places[0].is_file() or found is None else str(found.absolute())
