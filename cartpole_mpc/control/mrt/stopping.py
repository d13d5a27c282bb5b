"""Bringing the driven joints to rest once the guard has stopped the rig.

The fault may have misled the filter, so this goes by the encoders alone.
"""

from typing import NamedTuple

import casadi as ca

from cartpole_mpc.control.modes import Cause
from cartpole_mpc.control.mrt.encoders import Encoders, smoothing_time
from cartpole_mpc.control.mrt.guard import Alarm
from cartpole_mpc.control.mrt.motion import SLIP
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr


class Stopping(NamedTuple):
    fastest: Expr  # [nu] if a joint passes this speed, braking does harm
    time_left: Expr  # [nu] s


def come_to_rest(
    numbers: Numbers, last: Stopping, alarm: Alarm, encoders: Encoders, period: Expr, begins: Expr
) -> tuple[Stopping, Expr]:
    """Gives the net command [nu] too. It is over when no joint has time left."""
    structure = numbers.structure
    accused = alarm.joint == ca.DM(range(structure.n))

    def has(cause: Cause) -> Expr:
        return (alarm.cause == cause) * accused

    # With no momentum left, a swinging pole does not drag its cart along once the brake is off.
    trusted = 1 - accused
    trusted[structure.driven] = 1
    velocity = trusted * (1 - 2 * has(Cause.REVERSED_ENCODER)) * encoders.velocity
    v = numbers.common_velocity(encoders.position, velocity)
    polarity = 1 - 2 * numbers.of_drives(has(Cause.REVERSED_MOTOR))
    response = polarity * numbers.response(encoders.position)
    deceleration = ca.fabs(response) * numbers.net(numbers.commands.upper)
    lateness = smoothing_time(numbers) + numbers.delay + numbers.of_drives(numbers.model.lag)
    time_constant = 2 * (lateness + period)  # s: any quicker, and the loop would ring

    # A stepper's driver stops it, and a reading that stands still gives nothing to brake by.
    able = (1 - structure.prescribed) * (1 - numbers.of_drives(has(Cause.DEAD_MOTOR)))
    able *= numbers.of_drives(encoders.still_for) < numbers.spacing
    allowed = 3 * ca.fabs(v) / deceleration + 4 * time_constant
    fastest = ca.if_else(begins, ca.fabs(v) + deceleration * time_constant, last.fastest)
    time_left = ca.if_else(begins, allowed, last.time_left - period)
    moving = ca.fabs(v) > SLIP / 4 * numbers.of_drives(numbers.speed)
    goes_on = able * moving * (time_left > 0) * (ca.fabs(v) < fastest)
    return Stopping(fastest, goes_on * time_left), goes_on * -v / (time_constant * response)
