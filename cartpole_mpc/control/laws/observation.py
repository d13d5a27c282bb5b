"""What a learnt policy sees, in training and on the rig alike."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import as_array
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task


def observation(task: Task, x: ArrayLike) -> np.ndarray:
    """From x = [q, v], in float32: each joint's error from its target, and then each velocity.

    All are in the joint's natural size. But a joint that turns freely gives the sine of its
    error, and then its cosine.
    """
    entries = _entries(task)
    values = as_array("x", x, len(entries), finite=False).tolist()
    seen: list[float] = []
    for value, (target, size, turns) in zip(values, entries, strict=True):
        error = value - target
        seen += (math.sin(error), math.cos(error)) if turns else (error / size,)
    return np.array(seen, np.float32)


@lru_cache(maxsize=8)
def _entries(task: Task) -> list[tuple[float, float, bool]]:
    rig = Rig.from_task(task)
    targets = [*task.column("target_position").tolist(), *[0.0] * rig.n]
    return list(zip(targets, rig.state_scale.tolist(), rig.wraps + (False,) * rig.n, strict=False))
