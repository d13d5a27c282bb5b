"""What a learnt policy sees, in training and on the rig alike."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import as_floats
from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.task.task import Task


def observation(task: Task, x: ArrayLike) -> np.ndarray:
    """From x = [q, v], in float32: each joint's error from its target, and then each velocity.

    All are in the joint's natural size. But a joint that turns freely gives the sine of its
    error, and then its cosine.
    """
    rig = task.rig
    errors = as_floats("x", x, 2 * rig.n)
    for i, keys in enumerate(task.joints.values()):
        errors[i] -= keys.target_position
    return np.fromiter(features(errors, rig.state_scale.tolist(), rig.wraps), np.float32)


def features(
    errors: Sequence[Expr], sizes: Sequence[Expr], wraps: Sequence[bool]
) -> Iterator[Expr]:
    """The entries of an observation, on numbers or on symbols."""
    for i, (error, turns) in enumerate(zip_longest(errors, wraps)):
        yield from (ca.sin(error), ca.cos(error)) if turns else (error / sizes[i],)
