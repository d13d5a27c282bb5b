"""Random starts, so that runs with other seeds differ."""

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.task.schema import column
from cartpole_mpc.task.task import Task

START_SPREAD = 0.1  # of each joint's natural size


def random_starts(task: Task) -> dict[str, float]:
    """The keys that spread each joint's start, but for those that the task states."""
    sizes = zip(task.joints, task.rig.scales.position.clip(max=1), strict=True)
    keys = {f"plant.joints.{joint}.position_spread": START_SPREAD * size for joint, size in sizes}
    return {key: value for key, value in keys.items() if key not in task.given}


def random_start(task: Task, rng: np.random.Generator) -> Array:
    """[q, v] as the task's plant keys spread it."""
    spread = plant_column(task, "spread")
    return rng.normal(task.initial_state + rng.uniform(-spread, spread), task.plant.initial_noise)


def plant_column(task: Task, leaf: str) -> Array:
    """[2 n] the plant's position_`leaf` of each joint, and then its velocity_`leaf`."""
    joints = task.plant_joints
    return np.append(column(joints, f"position_{leaf}"), column(joints, f"velocity_{leaf}"))
