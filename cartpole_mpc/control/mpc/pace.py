"""How fast a cart or an arm may travel under standing poles. runtime/reference.c keeps to it."""

import math

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.task.rig import Bounds, Rig

PLANNED_SHARE = 0.6  # of a balancing rig's widest lean and top speed; the rest is left for feedback


def cruising_speeds(rig: Rig, tilt: float, horizon: float) -> Bounds:
    """[n] for plans that may lean by `tilt`. They are infinite for the other joints."""
    scales, n = rig.scales, rig.n
    carries = ~scales.swinging & ~scales.wheels & (tilt < math.inf)
    # An arm that turns as fast as its pole topples flings that outward.
    top = np.minimum(
        rig.drive_speed, np.where(rig.angles & ~scales.rolls, scales.frequency, math.inf)
    )
    # A plan must see the whole of a stop, and can brake only by leaning.
    braking = tilt * scales.reach / 2 * scales.frequency**2

    def cruise(limit: Array) -> Array:
        speed = np.minimum(PLANNED_SHARE * np.minimum(limit[n : 2 * n], top), braking * horizon)
        return np.where(carries, np.maximum(speed, 0), math.inf)

    return Bounds(-cruise(-rig.planning_limits.lower), cruise(rig.planning_limits.upper))


def following_lag(Q: Array, P: Array, horizon: float) -> Array:
    """[2 n] s: a set-point that stays a distance d ahead is followed at the speed d / lag.

    That is P / Q for the LQR. With too little running weight, the final one pulls: a plan of least
    effort lags by two thirds of its horizon.
    """
    return np.minimum(_ratio(P.diagonal(), Q.diagonal()), 2 / 3 * horizon)


def _ratio(a: Array, b: Array) -> Array:
    """Infinite unless both are positive."""
    return np.divide(a, b, out=np.full(len(a), math.inf), where=(a > 0) & (b > 0))
