"""How a joint's error is written."""

from collections.abc import Sequence

from cartpole_mpc.analysis.metrics import aimed_joints
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task


def error_texts(task: Task, rig: Rig, errors: Sequence[float]) -> dict[str, str]:
    """By the name of each joint that has a target, with its unit."""
    names = list(task.joints)
    return {names[i]: f"{errors[i]:+z.4f} {rig.position_units[i]}" for i in aimed_joints(task, rig)}
