"""A stepper's speed limit, and the set-points that its driver follows."""

from typing import NamedTuple

import casadi as ca

from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr, clip

RECONCILE = 5.0  # time constants in which a set-point comes to agree with the encoder


class Setpoint(NamedTuple):
    """[nu] each: where a stepper is to be at the next measurement."""

    position: Expr  # as its encoder would read it
    velocity: Expr


def within_speed(numbers: Numbers, net: Expr, x: Expr, setpoint: Setpoint, period: Expr) -> Expr:
    """A stepper loses steps above its speed limit, so it may approach that but not pass it."""
    structure = numbers.structure
    v = numbers.of_drives(x[structure.n :])
    lower, upper = map(numbers.of_drives, numbers.velocities)
    approach = 2 * period + 4 * numbers.of_drives(numbers.model.lag)  # s
    # The estimate is noisy and the set-point drifts, so neither may pass.
    least = (lower - ca.fmin(v, setpoint.velocity)) / approach
    most = (upper - ca.fmax(v, setpoint.velocity)) / approach
    limited = clip(numbers.gain * net, least, most) / numbers.gain
    return ca.if_else(ca.SX(structure.prescribed), limited, net)


def advance(
    numbers: Numbers, last: Setpoint, now: Setpoint, acceleration: Expr, period: Expr
) -> Setpoint:
    """It is the integral of the commands, so that a servo's own lag does not hold it back.

    `now` is where the stepper is estimated to be.
    """
    share = period * numbers.frequency / RECONCILE
    q = last.position + share * (now.position - last.position)
    v = last.velocity + share * (now.velocity - last.velocity)
    v_next = clip(v + acceleration * period, *map(numbers.of_drives, numbers.velocities))
    return Setpoint(q + (v + v_next) / 2 * period, v_next)
