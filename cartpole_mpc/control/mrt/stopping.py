"""Bringing the driven joints to rest once the guard has stopped the rig.

The fault may have misled the filter, so this does without it.
"""

from typing import NamedTuple

import casadi as ca

from cartpole_mpc.control.modes import Cause
from cartpole_mpc.control.mrt.encoders import Encoders, smoothing_time
from cartpole_mpc.control.mrt.guard import Alarm
from cartpole_mpc.control.mrt.motion import SLIP
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr, is_in


class Stopping(NamedTuple):
    fastest: Expr  # [nu] if a joint passes this speed, braking does harm
    time_left: Expr  # [nu] s


def trusted_velocity(numbers: Numbers, alarm: Alarm, encoders: Encoders, reckoned: Expr) -> Expr:
    """[n] by the encoders, but by reckoning for one that is frozen."""
    n = numbers.structure.n
    frozen = (encoders.still_for > numbers.spacing) * ca.sum2(numbers.structure.selection)
    read = _sign(alarm, Cause.REVERSED_ENCODER, n) * encoders.velocity
    return ca.if_else(frozen, reckoned[n : 2 * n], read)


def come_to_rest(
    numbers: Numbers,
    last: Stopping,
    alarm: Alarm,
    encoders: Encoders,
    velocity: Expr,
    period: Expr,
    begins: Expr,
) -> tuple[Stopping, Expr]:
    """Gives the net command [nu] too. It is over when no joint has time left."""
    structure = numbers.structure
    n = structure.n
    q = _sign(alarm, Cause.REVERSED_ENCODER, n) * encoders.position
    q -= _accused(alarm, Cause.JUMPED_COUNT, n) * alarm.value
    # With no momentum left, a swinging pole does not drag its cart along once the brake is off.
    v = numbers.common_velocity(q, velocity)
    polarity = numbers.of_drives(_sign(alarm, Cause.REVERSED_MOTOR, n))
    response = polarity * numbers.response(q)
    deceleration = ca.fabs(response) * numbers.net(numbers.commands.upper)
    lateness = smoothing_time(numbers) + numbers.delay + numbers.of_drives(numbers.model.lag)
    time_constant = 2 * (lateness + period)  # s: any quicker, and the loop would ring

    # A stepper's driver stops it.
    able = (1 - structure.prescribed) * (
        1 - numbers.of_drives(_accused(alarm, Cause.DEAD_MOTOR, n))
    )
    # A pole whose encoder is frozen may hold momentum that only shows later.
    hidden = (alarm.cause == Cause.FROZEN_ENCODER) * (1 - is_in(alarm.joint, *structure.driven))
    allowed = 3 * ca.fabs(v) / deceleration + 4 * time_constant + hidden / numbers.frequency
    fastest = ca.if_else(begins, ca.fabs(v) + deceleration * time_constant, last.fastest)
    time_left = ca.if_else(begins, allowed, last.time_left - period)
    moving = ca.fabs(v) > SLIP / 4 * numbers.of_drives(numbers.speed)
    goes_on = able * ca.logic_or(moving, hidden) * (time_left > 0) * (ca.fabs(v) < fastest)
    return Stopping(fastest, goes_on * time_left), goes_on * -v / (time_constant * response)


def _accused(alarm: Alarm, cause: Cause, n: int) -> Expr:
    """[n] 1 for the joint that has this fault."""
    return (alarm.cause == cause) * (alarm.joint == ca.DM(range(n)))


def _sign(alarm: Alarm, reversal: Cause, n: int) -> Expr:
    return 1 - 2 * _accused(alarm, reversal, n)
