"""Bringing the driven joints to rest once the guard has stopped the rig.

The fault may have misled the filter, so this goes by each joint's own encoder alone.
"""

from typing import NamedTuple

import casadi as ca

from cartpole_mpc.control.modes import Cause
from cartpole_mpc.control.mrt.encoders import Encoders, smoothing_time
from cartpole_mpc.control.mrt.guard import REVERSALS, Alarm
from cartpole_mpc.control.mrt.motion import SLIP
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr, is_in


class Stopping(NamedTuple):
    fastest: Expr  # [nu] if a joint passes this speed, braking does harm
    time_left: Expr  # [nu] s


def come_to_rest(
    numbers: Numbers, last: Stopping, alarm: Alarm, encoders: Encoders, period: Expr, begins: Expr
) -> tuple[Stopping, Expr]:
    """Gives the net command [nu] too. It is over when no joint has time left."""
    structure = numbers.structure
    v = numbers.of_drives(encoders.velocity)
    inertia = numbers.of_drives(numbers.natural_effort / numbers.speed) / numbers.frequency
    response = numbers.gain / inertia
    deceleration = ca.fabs(response) * numbers.net(numbers.commands.upper)
    lateness = smoothing_time(numbers) + numbers.delay + numbers.of_drives(numbers.model.lag)
    time_constant = 2 * (lateness + period)  # s: any quicker, and the loop would ring

    def has(*causes: Cause) -> Expr:
        return is_in(alarm.cause, *causes) * (alarm.joint == ca.DM(structure.driven))

    # A stepper's driver stops it, and a reading that stands still gives nothing to brake by.
    able = (1 - structure.prescribed) * (1 - has(Cause.DEAD_MOTOR))
    allowed = able * (3 * ca.fabs(v) / deceleration + 4 * time_constant)
    fastest = ca.if_else(begins, ca.fabs(v) + deceleration * time_constant, last.fastest)
    time_left = ca.if_else(begins, allowed, last.time_left - period)
    moving = ca.fabs(v) > SLIP / 4 * numbers.of_drives(numbers.speed)
    goes_on = (time_left > 0) * moving * (ca.fabs(v) < fastest) * (encoders.missed < 1)
    polarity = 1 - 2 * has(*REVERSALS)
    command = -polarity * v / (time_constant * response)
    return Stopping(fastest, goes_on * time_left), goes_on * command
