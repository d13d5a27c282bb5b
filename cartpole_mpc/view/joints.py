"""How a joint's error and its marks are written."""

from collections.abc import Sequence

from cartpole_mpc.analysis.metrics import aimed_joints
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task


def mark_titles(task: Task) -> dict[str, str]:
    """By their columns in a sweep: the marks of the joints that are sent somewhere."""
    rig = task.rig
    aimed = aimed_joints(task, rig)
    titles = {}
    for i in [i for i in aimed if not rig.scales.swinging[i]] or aimed:
        joint, unit = rig.model.joint_names[i], rig.position_units[i]
        titles[f"{joint}.tracking_error"] = f"tracking error of {joint} ({unit})"
        titles[f"{joint}.overshoot"] = f"overshoot of {joint} ({unit})"
    for joint, unit in zip(task.actuated, rig.units, strict=True):
        titles[f"{joint}.rms_effort"] = f"RMS effort of {joint} ({unit})"
    return titles


def error_texts(task: Task, rig: Rig, errors: Sequence[float]) -> dict[str, str]:
    """By the name of each joint that has a target, with its unit."""
    names = list(task.joints)
    return {names[i]: f"{errors[i]:+z.4f} {rig.position_units[i]}" for i in aimed_joints(task, rig)}
