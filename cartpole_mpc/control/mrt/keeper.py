"""The limit keeper: whatever is asked, a driven joint brakes in time to stay off its stops.

The model is rolled out under the braking of a weak motor, which leaves some slack to the limit.
A joint that decelerates at A may then go from the speed v to w during the reaction time r, if

    (v + w) r / 2 + w^2 / (2 A) <= v^2 / (2 A) + slack
"""

import casadi as ca

from cartpole_mpc.control.mrt.estimator import Estimate
from cartpole_mpc.control.mrt.fallback import holding
from cartpole_mpc.control.mrt.numbers import Numbers, disturbed
from cartpole_mpc.model.symbolic import Expr, clip
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.rig import Bounds

BRAKING_SHARE = 0.8  # of the motor's stated strength
RESERVE = 0.25  # of the margin that plans keep
REACTION = 0.05  # time constants by which the rig may answer later than stated
STEPS = 4  # of the rollout


def travel_in_force(numbers: Numbers, last: Bounds, q: Expr, driving: Expr) -> Bounds:
    """The position limits, but a joint that was left outside them, or that they moved past, may
    take the room that it needs to come back."""
    room = numbers.margin / 2

    def upper_end(limit: Expr, last: Expr, q: Expr) -> Expr:
        allowed = ca.if_else(driving, ca.fmax(last, limit), ca.if_else(q > limit, q + room, limit))
        return ca.if_else(q <= limit - room, limit, allowed)

    lower, upper = numbers.positions
    return Bounds(-upper_end(-lower, -last.lower, -q), upper_end(upper, last.upper, q))


def safe_commands(
    numbers: Numbers, travel: Bounds, coming: Estimate, last: Expr, strength: Expr, period: Expr
) -> Bounds:
    """[nu] the range of net commands that is safe in the `coming` state, after the command `last`.

    `strength` [nu] is that of the motors, as far as it has been seen.
    """
    structure = numbers.structure
    x = coming.state
    q = numbers.of_drives(x)
    v = numbers.of_drives(x[structure.n :])
    limited = numbers.of_drives(travel.half_range < UNLIMITED)
    lag = numbers.of_drives(numbers.model.lag)
    response = numbers.response(x[: structure.n])
    # From here on, a positive command accelerates its joint forward.
    sign = ca.sign(numbers.gain)
    ends = [sign * numbers.net(end) for end in numbers.commands]
    back, forward = ca.fmin(*ends), ca.fmax(*ends)
    share = clip(strength, BRAKING_SHARE / 2, BRAKING_SHARE)

    brake = share * ca.if_else(v > 0, back, forward)
    deceleration = ca.fabs(response) * ca.fmax(ca.fabs(brake), (forward - back) / 100)
    stopping_time = ca.mmax(limited * (ca.fabs(v) / deceleration + 2 * lag))
    command = ca.if_else(limited, numbers.gross(sign * brake), last)
    path = _brake(numbers, coming, last, command, stopping_time)
    onward = ca.sign(v) * (path[structure.driven, :] - ca.repmat(q, 1, STEPS))
    speed_left = ca.sign(v) * numbers.common_velocity(*ca.vertsplit(path[:, -1], structure.n)[:2])
    onward[:, -1] += ca.fmax(speed_left, 0) ** 2 / (2 * deceleration)
    distance = ca.vertcat(*(ca.fmax(ca.mmax(row), 0) for row in ca.vertsplit(onward)))

    reaction = 2 * period + lag + REACTION / numbers.frequency  # s

    hold = clip(sign * holding(numbers, x), back / 2, forward / 2)

    def most(room: Expr, v: Expr, hold: Expr, full_brake: Expr) -> Expr:
        """Toward one end, with all four positive that way."""
        slack = room - RESERVE * numbers.of_drives(numbers.margin) - (v > 0) * distance
        A = ca.fabs(response) * share * ca.fmax(hold - full_brake, (forward - back) / 100)
        shed = A * reaction / 2
        square = shed**2 + ca.fmax(v, 0) ** 2 - 2 * shed * v + 2 * A * slack
        w = ca.sqrt(ca.fmax(square, 0)) - shed
        a = (w - v) / reaction
        command = hold + a / (ca.fabs(response) * ca.if_else(a > 0, 1, share))
        return ca.if_else(limited, command, UNLIMITED)

    lower, upper = map(numbers.of_drives, travel)
    ahead = most(upper - q, v, hold, back)
    behind = -most(q - lower, -v, -hold, -forward)
    return Bounds(ca.if_else(sign > 0, behind, -ahead), ca.if_else(sign > 0, ahead, -behind))


def _brake(numbers: Numbers, start: Estimate, last: Expr, command: Expr, duration: Expr) -> Expr:
    """The states [nx, STEPS] under `command`, which a drive may take time to slew to."""
    structure = numbers.structure
    h = ca.fmin(duration / STEPS, numbers.longest_step)
    commands = [numbers.within_slew(command, last, k * h) for k in range(1, STEPS + 1)]
    # A weak motor passes for an effort against the motion, which would be no help in braking.
    drives_on = start.disturbance * start.state[structure.n : 2 * structure.n] > 0
    p = disturbed(numbers.p, drives_on * start.disturbance)
    return structure.dynamics.roll_out(start.state, ca.horzcat(*commands), p, ca.repmat(h, STEPS))
