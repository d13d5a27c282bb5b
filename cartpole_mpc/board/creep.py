"""Creeping each driven joint to its ends and back, under a PI law on its velocity."""

from enum import IntEnum, auto
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.board.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr, clip

BANDWIDTH = 12.0  # rad/s, which leaves room for a lag and for USB's bursts
SMOOTHING = 0.02  # s
STALL_TIME = 0.3  # s at the whole of the gentle command, with no progress
FURTHEST = 2.5  # times the stated travel
HURRY = 2.0  # on the way back, when the ends are known


class Leg(IntEnum):
    TO_LOW = 0
    TO_HIGH = auto()
    TO_MIDDLE = auto()
    BACK_HOME = auto()  # where it is held
    # These end it.
    WRONG_WAY = auto()
    STUCK = auto()
    NO_END = auto()


class Creep(NamedTuple):
    """[nu] each."""

    leg: Expr
    start: Expr  # of this leg
    home: Expr  # where it began
    low: Expr
    high: Expr
    q: Expr  # smoothed
    integral: Expr  # of the law; for a stepper, its velocity
    furthest: Expr  # along this leg
    stalled_for: Expr  # s
    was_closed: Expr  # a switch, since before this leg


def first_creep(numbers: Numbers) -> Creep:
    return Creep(*[np.zeros(len(numbers.structure.driven))] * len(Creep._fields))


def begin_creep(numbers: Numbers, q: Expr, switches: Expr) -> Creep:
    """Ready to begin at `q`."""
    return first_creep(numbers)._replace(start=q, home=q, low=q, high=q, q=q, was_closed=switches)


def creep(numbers: Numbers, last: Creep, q: Expr, switches: Expr, dt: Expr) -> tuple[Creep, Expr]:
    """Gives the command [nu] too."""
    stepper = ca.SX(numbers.structure.prescribed)
    returns = last.leg == Leg.TO_MIDDLE
    home = ca.if_else(numbers.sweeps, numbers.initial[numbers.structure.driven], last.home)
    middle = ca.if_else(numbers.finds_ends, (last.low + last.high) / 2, home)
    direction = ca.if_else(returns, ca.sign(middle - last.start), 2 * last.leg - 1)
    direction *= last.leg < Leg.BACK_HOME
    speed = numbers.speed * ca.if_else(returns, _braking(numbers, middle - q), 1)

    v = (q - last.q) / (SMOOTHING + dt)
    error = direction * speed - v
    gain = BANDWIDTH / numbers.response
    integral = clip(last.integral + gain * BANDWIDTH / 2 * error * dt, -numbers.most, numbers.most)
    net = clip(gain * error + integral, -numbers.most, numbers.most)
    ramped = last.integral + ca.fmin(BANDWIDTH * dt, 1) * (direction * speed - last.integral)
    command = ca.if_else(stepper, ramped, net + numbers.dead_band * ca.sign(net))

    along = direction * (q - last.start)
    advances = along > last.furthest + numbers.nudge / 10
    strains = ca.logic_or(stepper, ca.fabs(net) > 0.99 * numbers.most)
    stalled_for = (1 - advances) * (last.stalled_for + strains * dt)
    blocked = ca.logic_or(stalled_for > STALL_TIME, switches * (1 - last.was_closed))
    swept = direction * (q - numbers.middle) > numbers.least_travel / 2
    nudged = (1 - numbers.finds_ends) * (direction * (q - last.home) > numbers.nudge)
    far_enough = ca.if_else(numbers.sweeps, swept, nudged)
    ends = ca.if_else(returns, direction * (q - middle) >= 0, far_enough)
    ends = ca.logic_or(ends, blocked) * (last.leg < Leg.BACK_HOME)

    leg = last.leg + ends
    for condition, failure in [
        (ends * (last.leg == Leg.TO_HIGH) * (along < numbers.nudge / 2), Leg.STUCK),
        (along > FURTHEST * numbers.travel, Leg.NO_END),
        (along < -numbers.nudge, Leg.WRONG_WAY),
    ]:
        leg = ca.if_else(condition, int(failure), leg)
    goes_on = leg == last.leg
    crept = Creep(
        leg=leg,
        start=ca.if_else(goes_on, last.start, q),
        home=last.home,
        low=ca.if_else(last.leg == Leg.TO_LOW, q, last.low),
        high=ca.if_else(last.leg == Leg.TO_HIGH, q, last.high),
        q=last.q + v * dt,
        integral=goes_on * ca.if_else(stepper, ramped, integral),
        furthest=goes_on * ca.if_else(advances, along, last.furthest),
        stalled_for=goes_on * stalled_for,
        # A switch bounces as it opens, so it counts again only when the joint is clear of it.
        was_closed=ca.if_else(goes_on, last.was_closed * (along < 4 * numbers.nudge), switches),
    )
    return crept, goes_on * command


def _braking(numbers: Numbers, distance: Expr) -> Expr:
    """The factor on the speed, which falls as the middle comes near."""
    return clip(ca.fabs(distance) / (2 * numbers.nudge), 0.5, HURRY)
