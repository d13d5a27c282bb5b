"""Driving a two-wheeler, by moving the place at which it is to stand.

Plans and laws see the wheels from that place, so they only ever hold still. To them, what it takes
to move with the place is one more steady effort, for which they lean and keep a command.
"""

from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr, clip

EASING = 2.0  # time constants in which it nears a new speed


class Place(NamedTuple):
    """[n] each, and 0 but for the wheels."""

    position: Expr
    velocity: Expr
    acceleration: Expr


def first_place(numbers: Numbers) -> Place:
    return Place(*np.zeros((3, numbers.structure.n)))


def at_rest(numbers: Numbers, q: Expr) -> Place:
    wheels = ca.DM(np.array(numbers.structure.rolls, float))
    return Place(wheels * q, 0 * wheels, 0 * wheels)


def advance(numbers: Numbers, last: Place, asked: Expr, error: Expr, dt: Expr) -> Place:
    """Toward the `asked` speed and turn [2]. The wheels are `error` [n] past their target."""
    limits = numbers.driving
    assert limits
    speed, turn = asked.elements()
    wanted = limits.wheel_speeds @ asked
    # Slowing both alike keeps it on the same curve.
    excess = ca.vertcat(
        ca.fabs(wanted) / limits.top_speed,
        ca.fabs(turn) / limits.top_turn,
        ca.sqrt(ca.fabs(speed * turn) / limits.sideways),
        1,
    )
    acceleration = (wanted / ca.mmax(excess) - last.velocity) * numbers.frequency / EASING
    acceleration /= ca.fmax(ca.mmax(ca.fabs(acceleration)) / limits.acceleration, 1)
    velocity = last.velocity + acceleration * dt
    # The place waits for a robot that is held back, or that would rush after it once it is free.
    step = clip(velocity * dt, ca.fmin(error - limits.lead, 0), ca.fmax(error + limits.lead, 0))
    return Place(last.position + step, velocity, acceleration)


def seen_from(place: Place, x: Expr) -> Expr:
    n = place.position.numel()
    return x - ca.vertcat(place.position, place.velocity, ca.SX(x.numel() - 2 * n, 1))


def effort_of(numbers: Numbers, place: Place, x: Expr) -> Expr:
    """[n] what seems to push a robot in the state `x`, seen from the place."""
    n, dynamics = numbers.structure.n, numbers.structure.dynamics
    q, v = x[:n], x[n : 2 * n]
    real, seen = (dynamics.terms(q, each, numbers.p) for each in (v, v - place.velocity))
    losses = real.coriolis + real.friction - seen.coriolis - seen.friction
    return -losses - real.mass_matrix @ place.acceleration
