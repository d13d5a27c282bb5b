"""Bringing the driven joints to rest once the rig is disabled, before the command becomes zero.

A joint is let go with no momentum, so that a swinging pole rocks it but does not drag it along.
"""

from typing import NamedTuple

import casadi as ca

from cartpole_mpc.control.modes import Cause
from cartpole_mpc.control.mrt.encoders import Encoders, smoothing_time
from cartpole_mpc.control.mrt.faults import UNSETTLED_FACTOR
from cartpole_mpc.control.mrt.guard import Alarm
from cartpole_mpc.control.mrt.keeper import backup
from cartpole_mpc.control.mrt.motion import SLIP
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr, is_in
from cartpole_mpc.solver.vector import choose

SOUND = (Cause.USER, Cause.EXCITED, Cause.FAILED_LAW)  # these find no fault with the rig
PATIENCE = 10.0  # time constants in which a joint leaves the end of its rail, and its pole turns


class Stopping(NamedTuple):
    """[nu] each."""

    fastest: Expr  # if a joint passes this speed, braking does harm; 0 before it begins
    time_left: Expr  # s


class Brake(NamedTuple):
    """[nu] each."""

    command: Expr  # net
    needed: Expr
    is_last: Expr  # this command leaves no momentum
    speed: Expr  # of the joint, as far as it tells of a brake that does harm
    usual_speed: Expr  # the most that this may come to under a brake that works
    patience: Expr  # s for which it may go on after the joint has stopped


def is_sound(alarm: Alarm) -> Expr:
    return is_in(alarm.cause, *SOUND)


def come_to_rest(
    numbers: Numbers,
    last: Stopping,
    alarm: Alarm,
    estimate: Expr,
    encoders: Encoders,
    reckoned: Expr,
    delay: Expr,
    period: Expr,
) -> tuple[Stopping, Expr, Expr]:
    """Gives the net command [nu] too, and whether it is to be sent."""
    n = numbers.structure.n
    lateness = smoothing_time(numbers) + delay + numbers.of_drives(numbers.model.lag)
    time_constant = 2 * (lateness + period)  # s: any quicker, and the loop would ring
    deceleration = ca.fabs(numbers.response(estimate[:n])) * numbers.net(numbers.commands.upper)
    doubt = ca.if_else(numbers.unsettled, UNSETTLED_FACTOR, 1)  # the rig may be so much lighter
    brake = choose(
        is_sound(alarm),
        _hold(numbers, estimate, doubt * time_constant, period),
        _damp(numbers, alarm, encoders, reckoned, time_constant),
    )
    begins = last.fastest == 0
    allowed = 3 * brake.usual_speed / deceleration + 4 * time_constant + brake.patience
    fastest = ca.if_else(begins, brake.usual_speed + deceleration * time_constant, last.fastest)
    time_left = ca.if_else(begins, allowed, last.time_left - period)
    time_left = ca.if_else(brake.needed, time_left, ca.fmin(time_left, brake.patience))
    goes_on = (time_left > 0) * (brake.speed < fastest)
    stopping = Stopping(fastest, goes_on * (1 - brake.is_last) * time_left)
    return stopping, ca.if_else(goes_on, brake.command, 0), ca.mmax(goes_on)


def _hold(numbers: Numbers, x: Expr, time_constant: Expr, period: Expr) -> Brake:
    """Follow the limit keeper's backup until its poles have no momentum along it.

    That comes twice in a swing, whatever the poles really weigh.
    """
    n = numbers.structure.n
    q, v = x[:n], x[n : 2 * n]
    velocity = numbers.of_drives(v)
    holding, inward = backup(numbers, x, time_constant)

    common = numbers.common_velocity(q, v)
    kick = -common / (period * numbers.response(q))
    speed = numbers.of_drives(numbers.speed)
    still = ca.fabs(velocity) + ca.fabs(inward) < SLIP * speed
    is_last = still * (ca.fabs(kick) < numbers.net(numbers.commands.upper) / 2)
    speeds = ca.fabs(common), ca.fabs(velocity)
    needed = ca.fmax(*speeds) + ca.fabs(inward) > 0
    return Brake(
        command=ca.if_else(is_last, kick, holding),
        needed=needed,
        is_last=is_last,
        speed=ca.fmin(*speeds),
        usual_speed=ca.fmax(*speeds) + numbers.frequency * numbers.rocking,
        patience=needed * PATIENCE / numbers.frequency,
    )


def _damp(
    numbers: Numbers, alarm: Alarm, encoders: Encoders, reckoned: Expr, time_constant: Expr
) -> Brake:
    """Damp each joint's momentum, by the encoders alone and by reckoning for one that is frozen."""
    structure = numbers.structure
    n = structure.n
    sign = _sign(alarm, Cause.REVERSED_ENCODER, n)
    q = sign * encoders.position - _accused(alarm, Cause.JUMPED_COUNT, n) * alarm.value
    frozen = (encoders.still_for > numbers.spacing) * ca.sum2(structure.selection)
    v = numbers.common_velocity(
        q, ca.if_else(frozen, reckoned[n : 2 * n], sign * encoders.velocity)
    )
    polarity = numbers.of_drives(_sign(alarm, Cause.REVERSED_MOTOR, n))

    # A stepper's driver stops it.
    dead = numbers.of_drives(_accused(alarm, Cause.DEAD_MOTOR, n))
    able = (1 - structure.prescribed) * (1 - dead)
    # A pole whose encoder is frozen may hold momentum that only shows later.
    hidden = alarm.cause == Cause.FROZEN_ENCODER
    moving = ca.fabs(v) > SLIP / 4 * numbers.of_drives(numbers.speed)
    return Brake(
        command=-v / (time_constant * polarity * numbers.response(q)),
        needed=able * moving,
        is_last=0 * v,
        speed=ca.fabs(v),
        usual_speed=ca.fabs(v),
        patience=able * hidden * 2 / numbers.frequency,
    )


def _accused(alarm: Alarm, cause: Cause, n: int) -> Expr:
    """[n] 1 for the joint that has this fault."""
    return (alarm.cause == cause) * (alarm.joint == ca.DM(range(n)))


def _sign(alarm: Alarm, reversal: Cause, n: int) -> Expr:
    return 1 - 2 * _accused(alarm, reversal, n)
