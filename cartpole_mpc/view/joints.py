"""Which joints have a position worth showing, and how its error is written."""

from collections.abc import Sequence

from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task


def aimed_joints(task: Task, rig: Rig) -> list[int]:
    """All but the reaction wheels, whose angle has no target unless it is given a weight."""
    weighted = task.column("position_weight") + task.column("final_position_weight") > 0
    return [i for i in range(rig.n) if weighted[i] or not rig.scales.wheels[i]]


def error_texts(task: Task, rig: Rig, errors: Sequence[float]) -> dict[str, str]:
    """By the name of each aimed joint, with its unit."""
    names = list(task.joints)
    return {
        names[i]: f"{errors[i]:+z.4f} {'rad' if rig.angles[i] else 'm'}"
        for i in aimed_joints(task, rig)
    }
