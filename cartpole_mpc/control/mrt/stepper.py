"""The set-points that a stepper's driver follows."""

from typing import NamedTuple

from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr, clip

RECONCILE = 5.0  # time constants in which a set-point comes to agree with the encoder


class Setpoint(NamedTuple):
    """[nu] each: where a stepper is to be at the next measurement."""

    position: Expr  # as its encoder would read it
    velocity: Expr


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
