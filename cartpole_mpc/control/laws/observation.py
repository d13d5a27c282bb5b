"""What a learnt policy sees, in training and on the rig alike."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task


def observation(task: Task, x: ArrayLike) -> np.ndarray:
    """From the estimate x = [q, v], in float32: each joint's error from its target, and its velocity.

    A joint that turns freely gives the sine of its error, and its cosine follows the rest.
    All else is in the joint's natural size.
    """
    target, size, turning = _frame(task)
    scaled = (x - target) / size
    angles = scaled[turning]
    scaled[turning] = np.sin(angles)
    return np.concatenate([scaled, np.cos(angles)], dtype=np.float32)


@lru_cache(maxsize=8)
def _frame(task: Task) -> tuple[Array, Array, np.ndarray]:
    rig = Rig.from_task(task)
    turning = np.flatnonzero(rig.wraps)
    size = rig.state_scale[: 2 * rig.n].copy()
    size[turning] = 1.0
    return np.append(task.column("target_position"), np.zeros(rig.n)), size, turning
