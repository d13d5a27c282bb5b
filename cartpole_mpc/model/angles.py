"""The one place where whole turns are taken off angles."""

import math
from typing import Any

import casadi as ca
import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Expr


def wrap(difference: Expr, wraps: Any) -> Expr:
    """`difference`, with the entries that `wraps` marks taken into [-pi, pi).

    It is a CasADi column, a NumPy array whose last axis matches `wraps`, or a list of floats, which
    is several times faster for the few numbers of one state.
    """
    if isinstance(difference, list):
        return [_wrapped(d, math.tau) if w else d for d, w in zip(difference, wraps, strict=True)]
    turn = np.multiply(wraps, math.tau)
    if isinstance(difference, ca.SX):
        return _wrapped(difference, ca.DM(turn), ca.floor)
    return _wrapped(difference, turn, np.floor)


def nearest_turn(angles: list[float], near: list[float], wraps: Any) -> list[float]:
    """`angles`, with those that `wraps` marks moved by whole turns to within pi of `near`."""
    return [
        angle - math.tau * _floor((angle - other) / math.tau + 0.5) if w else angle
        for angle, other, w in zip(angles, near, wraps, strict=True)
    ]


def short_way(path: Array, wraps: Any) -> Array:
    """`path` [points, n] with the short way from each point to the next, where `wraps` says.

    Half a turn goes the way that it is written.
    """
    return np.where(wraps, np.unwrap(path, math.pi + 1e-3, axis=0), path)


def count_size(counts: Array, angles: Any) -> Array:
    """[n] m or rad, from the counts for each metre or turn."""
    return np.where(angles, math.tau, 1.0) / counts


def _floor(number: float) -> float:
    return number // 1  # math.floor raises on the NaN of a plan that has diverged


def _wrapped(angle: Expr, turn: Expr, floor: Any = _floor) -> Expr:
    return angle - turn * floor(angle * (1 / math.tau) + 0.5)
