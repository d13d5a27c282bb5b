"""Bringing a two-wheeler's wheels to rest, once it has fallen or is disabled.

A wheel may be in the air, so it is damped by its own inertia. The gain grows for as long as it
turns on all the same, as it must then be carrying the robot.
"""

from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.modes import Cause
from cartpole_mpc.control.mrt.encoders import Encoders, smoothing_time
from cartpole_mpc.control.mrt.footing import pace
from cartpole_mpc.control.mrt.guard import Alarm
from cartpole_mpc.control.mrt.motion import SLIP
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr, any_of, clip, is_in, none_of

LONGEST = 1.0  # s
OFF_ITS_FEET = 0.25  # s: the longest after a fall or a pick-up, as a hand may reach for it
# With these, it is not known which way a motor would brake its wheel.
MISWIRED = (
    Cause.REVERSED_MOTOR,
    Cause.REVERSED_MOTORS,
    Cause.REVERSED_ENCODER,
    Cause.FROZEN_ENCODER,
    Cause.REVERSED_WHEELS,
    Cause.SWAPPED_ENCODERS,
    Cause.SWAPPED_MOTORS,
)


class WheelBrake(NamedTuple):
    fastest: Expr  # [nu] if a wheel passes this speed, braking does harm
    onward: Expr  # [nu] time constants for which it has turned one way, with the sign of that
    time: Expr = 0.0  # s since it began
    rest: Expr = 0.0  # time constants since a wheel turned


def first_brake(numbers: Numbers) -> WheelBrake:
    return WheelBrake(*np.zeros((2, len(numbers.structure.driven))))


def come_to_rest(
    numbers: Numbers,
    last: WheelBrake,
    alarm: Alarm,
    fell: Expr,
    encoders: Encoders,
    delay: Expr,
    period: Expr,
) -> tuple[WheelBrake, Expr, Expr]:
    """Gives the net command [nu] too, and whether it is to be sent."""
    structure = numbers.structure
    v = numbers.of_drives(encoders.velocity)
    time_constant = smoothing_time(numbers) + delay + ca.mmax(numbers.model.lag) + period
    turns = ca.fabs(v) > SLIP * numbers.of_drives(numbers.speed)
    own = ca.if_else(ca.SX(structure.prescribed), 1, numbers.of_drives(numbers.own_inertia()))
    loaded = numbers.gain / numbers.response(encoders.position)
    onward = (last.onward * v > 0) * last.onward
    inertia = clip(own * ca.exp(ca.fabs(onward) - 3 / 2), own, loaded)
    command = -inertia * v / (time_constant * numbers.gain)
    has_more = ca.fabs(command) < numbers.net(numbers.commands.upper)

    begins = last.time < time_constant  # commands in flight may still speed it up
    brake = WheelBrake(
        fastest=ca.fmax(last.fastest, begins * (ca.fabs(v) + pace(numbers))),
        onward=turns * (onward + has_more * ca.sign(v) * period / time_constant),
        time=last.time + period,
        rest=none_of(turns) * (last.rest + period / time_constant),
    )
    harms = any_of(ca.fabs(v) > brake.fastest, is_in(alarm.cause, *MISWIRED))
    longest = ca.if_else(any_of(fell, alarm.cause == Cause.PICKED_UP), OFF_ITS_FEET, LONGEST)
    return brake, turns * command, none_of(harms, brake.time > longest, brake.rest > 1)
