"""Random starts, so that runs with other seeds differ."""

from cartpole_mpc.task.task import Task

START_SPREAD = 0.1  # of each joint's natural size


def random_starts(task: Task) -> dict[str, float]:
    """The keys that spread each joint's start, but for those that the task states."""
    sizes = zip(task.joints, task.rig.scales.position.clip(max=1), strict=True)
    keys = {f"plant.joints.{joint}.position_spread": START_SPREAD * size for joint, size in sizes}
    return {key: value for key, value in keys.items() if key not in task.given}
