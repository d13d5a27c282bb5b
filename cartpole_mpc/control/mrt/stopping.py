"""Bringing the driven joints to rest once the rig is disabled, before the command becomes zero.

The brake acts on each joint's momentum. With none left, a swinging pole only rocks its cart, and
does not drag it along. So the brake also leaves the joint room to rock in.
"""

import math
from typing import NamedTuple

import casadi as ca

from cartpole_mpc.control.modes import Cause
from cartpole_mpc.control.mrt.encoders import Encoders, smoothing_time
from cartpole_mpc.control.mrt.guard import Alarm
from cartpole_mpc.control.mrt.motion import SLIP
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr, clip, is_in

# After any other cause, the fault may have misled the filter.
SOUND = (Cause.USER, Cause.EXCITED, Cause.PASSED_LIMIT, Cause.FAILED_LAW)
STILL = 1e-4  # of a joint's natural velocity: it would drift for an hour on a rail with no friction


class Stopping(NamedTuple):
    """[nu] each."""

    fastest: Expr  # if a joint passes this speed, braking does harm
    time_left: Expr  # s, at the most
    settling: Expr  # s in which what is left of its momentum dies away


def is_sound(alarm: Alarm) -> Expr:
    return is_in(alarm.cause, *SOUND)


def trusted_state(
    numbers: Numbers, alarm: Alarm, encoders: Encoders, reckoned: Expr, estimate: Expr
) -> Expr:
    """[2 n] the estimate, or after a fault the encoders, with reckoning for one that is frozen."""
    n = numbers.structure.n
    sign = _sign(alarm, Cause.REVERSED_ENCODER, n)
    q = sign * encoders.position - _accused(alarm, Cause.JUMPED_COUNT, n) * alarm.value
    frozen = (encoders.still_for > numbers.spacing) * ca.sum2(numbers.structure.selection)
    v = ca.if_else(frozen, reckoned[n : 2 * n], sign * encoders.velocity)
    return ca.if_else(is_sound(alarm), estimate[: 2 * n], ca.vertcat(q, v))


def come_to_rest(
    numbers: Numbers, last: Stopping, alarm: Alarm, x: Expr, period: Expr, begins: Expr
) -> tuple[Stopping, Expr]:
    """Gives the net command [nu] too. It is over when no joint has time left."""
    structure = numbers.structure
    n = structure.n
    q, velocity = ca.vertsplit(x, n)
    sound = is_sound(alarm)
    v = numbers.common_velocity(q, velocity)
    polarity = numbers.of_drives(_sign(alarm, Cause.REVERSED_MOTOR, n))
    response = polarity * numbers.response(q)
    deceleration = ca.fabs(response) * numbers.net(numbers.commands.upper)
    lateness = smoothing_time(numbers) + numbers.delay + numbers.of_drives(numbers.model.lag)
    time_constant = 2 * (lateness + period)  # s: any quicker, and the loop would ring

    lower, upper = map(numbers.of_drives, numbers.positions)
    position = numbers.of_drives(q)
    inward = clip(position, lower + numbers.rocking, upper - numbers.rocking) - position
    creep = sound * SLIP * numbers.of_drives(numbers.speed) * ca.sign(inward)

    # A pole whose encoder is frozen may hold momentum that only shows later.
    hidden = (alarm.cause == Cause.FROZEN_ENCODER) * (1 - is_in(alarm.joint, *structure.driven))
    allowed = 3 * ca.fabs(v) / deceleration + 4 * time_constant
    allowed += (hidden + sound * math.tau) / numbers.frequency
    margin = deceleration * time_constant + ca.fabs(creep)
    fastest = ca.if_else(begins, ca.fabs(v), last.fastest)
    time_left = ca.if_else(begins, allowed, last.time_left - period)

    speed = numbers.of_drives(numbers.speed)
    coasts = ca.fabs(v) > SLIP / 4 * speed
    decay = time_constant * ca.log(ca.fabs(v) / (STILL * speed) + 1e-9)
    settling = ca.if_else(ca.logic_or(begins, coasts), decay, last.settling - period)
    # Where the joint itself stands still too, no wrong mass of a pole can hide any momentum.
    rocks = ca.fabs(numbers.of_drives(velocity)) > SLIP / 4 * speed
    unsettled = sound * ((settling > 0) + rocks + (inward != 0))
    moving = coasts + hidden + unsettled > 0

    dead = numbers.of_drives(_accused(alarm, Cause.DEAD_MOTOR, n))
    halted = (1 - sound) * structure.prescribed  # by its driver
    goes_on = (dead + halted == 0) * moving * (time_left > 0) * (ca.fabs(v) < fastest + margin)
    command = goes_on * (creep - v) / (time_constant * response)
    return Stopping(fastest, goes_on * time_left, settling), command


def _accused(alarm: Alarm, cause: Cause, n: int) -> Expr:
    """[n] 1 for the joint that has this fault."""
    return (alarm.cause == cause) * (alarm.joint == ca.DM(range(n)))


def _sign(alarm: Alarm, reversal: Cause, n: int) -> Expr:
    return 1 - 2 * _accused(alarm, reversal, n)
