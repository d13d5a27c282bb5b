"""A task's keys as a node's parameters."""

import math
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
from rclpy.node import Node

from cartpole_mpc.task.file import NODE_PARAMETERS
from cartpole_mpc.task.keys import find_key
from cartpole_mpc.task.load import load_task
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.schema import Key
from cartpole_mpc.task.stage import travel
from cartpole_mpc.task.task import Task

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
    # A task file given as --params-file names its own robot.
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
        key = find_key(name, list(task.joints))
        descriptor = ParameterDescriptor(
            description=_describe(task, name, key), read_only=not (tunable and key.live)
        )
        if key.live and key.kind is float:
            low, high = slider_range(task, name)
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        if value != () and not node.has_parameter(name):  # an empty list has no type
            declarations.append(
                (name, list(value) if isinstance(value, tuple) else value, descriptor)
            )
    node.declare_parameters("", declarations, ignore_override=True)


def _describe(task: Task, name: str, key: Key) -> str:
    joint, _, leaf = name.removeprefix("joints.").rpartition(".")
    if joint not in task.actuated or leaf not in COMMAND_KEYS:
        return key.text
    return f"{key.text} The command is in {Rig.from_task(task).units[task.actuated.index(joint)]}."


def slider_range(task: Task, name: str) -> tuple[float, float]:
    """A range that is wide enough to tune in, and narrow enough to drag a slider along."""
    key, value = find_key(name, list(task.joints)), task.values[name]
    joint, _, leaf = name.removeprefix("joints.").rpartition(".")
    if name.startswith("joints.") and leaf == "target_position":
        ends = (abs(end[list(task.joints).index(joint)]) for end in travel(task))
        reach = 2 * max(*ends, abs(value))
    else:
        reach = 10 ** math.ceil(math.log10(100 * max(abs(value), 1)))
    return float(max(key.low, -reach)), float(min(key.high, reach))
