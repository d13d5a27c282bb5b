"""The limit keeper: whatever is asked, a driven joint brakes in time to stay off its stops.

The model is rolled out under the braking of a weak motor. That leaves some slack to the limit,
and a joint that decelerates at A may gain speed until it has used that up:

    v_allowed = sqrt(v^2 + 2 A slack)
"""

import functools

import casadi as ca

from cartpole_mpc.control.mrt.numbers import Numbers, disturbed
from cartpole_mpc.model.symbolic import Expr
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
    numbers: Numbers, travel: Bounds, x: Expr, disturbance: Expr, last: Expr, period: Expr
) -> Bounds:
    """[nu] the range of net commands that is safe in the state `x`, after the command `last`."""
    structure = numbers.structure
    q = numbers.of_drives(x)
    v = numbers.of_drives(x[structure.n :])
    limited = numbers.of_drives(travel.half_range < UNLIMITED)
    # From here on, a positive command accelerates its joint forward.
    sign = ca.sign(numbers.gain)
    ends = [sign * BRAKING_SHARE * numbers.net(end) for end in numbers.commands]
    back, forward = ca.fmin(*ends), ca.fmax(*ends)
    response = _response(numbers, x)
    lag = numbers.of_drives(numbers.model.lag)

    brake = ca.if_else(v > 0, back, forward)
    deceleration = response * ca.fmax(ca.fabs(brake), (forward - back) / 100)
    stopping_time = ca.mmax(limited * (ca.fabs(v) / deceleration + 2 * lag))
    command = ca.if_else(limited, numbers.gross(sign * brake), last)
    path = _brake(numbers, x, disturbance, last, command, stopping_time)
    reached = ca.horzcat(q, path[structure.driven, :])
    coasting = _common_velocity(numbers, path[:, -1])
    beyond = reached[:, -1] + ca.sign(v) * ca.fmax(ca.sign(v) * coasting, 0) ** 2 / deceleration / 2
    reached = ca.horzsplit(ca.horzcat(reached, beyond))
    highest = ca.if_else(v > 0, _extreme(ca.fmax, reached), q)
    lowest = ca.if_else(v > 0, q, _extreme(ca.fmin, reached))

    reaction = 2 * period + lag + REACTION / numbers.frequency  # s

    def most(slack: Expr, speed: Expr, braking: Expr) -> Expr:
        """Toward one end, with all three positive that way."""
        allowed = ca.sqrt(ca.fmax(ca.fmax(speed, 0) ** 2 - 2 * response * braking * slack, 0))
        return braking + (allowed - speed) / (response * reaction)

    lower, upper = map(numbers.of_drives, travel)
    reserve = RESERVE * numbers.of_drives(numbers.margin)
    ahead = most(upper - reserve - highest, v, back)
    behind = -most(lowest - reserve - lower, -v, -forward)
    ahead = ca.if_else(limited, ahead, UNLIMITED)
    behind = ca.if_else(limited, behind, -UNLIMITED)
    return Bounds(ca.if_else(sign > 0, behind, -ahead), ca.if_else(sign > 0, ahead, -behind))


def _brake(
    numbers: Numbers, x: Expr, disturbance: Expr, last: Expr, command: Expr, duration: Expr
) -> Expr:
    """The states [nx, STEPS] under `command`, which a drive may take time to slew to."""
    h = ca.fmin(duration / STEPS, numbers.longest_step)
    commands = [numbers.within_slew(command, last, k * h) for k in range(1, STEPS + 1)]
    p = disturbed(numbers.p, disturbance)
    return numbers.structure.dynamics.roll_out(x, ca.horzcat(*commands), p, ca.repmat(h, STEPS))


def _response(numbers: Numbers, x: Expr) -> Expr:
    """[nu] the acceleration for a unit of net command, with all that the joint carries."""
    inertia = numbers.of_drives(ca.diag(_mass_matrix(numbers, x)))
    return ca.fabs(numbers.gain) / ca.if_else(ca.SX(numbers.structure.prescribed), 1, inertia)


def _common_velocity(numbers: Numbers, x: Expr) -> Expr:
    """[nu] from each joint's momentum, which the swinging of its poles does not change."""
    structure = numbers.structure
    M = _mass_matrix(numbers, x)
    v = x[structure.n : 2 * structure.n]
    own, common = numbers.of_drives(v), numbers.of_drives(M @ v / ca.diag(M))
    return ca.if_else(ca.SX(structure.prescribed), own, common)


def _mass_matrix(numbers: Numbers, x: Expr) -> Expr:
    n = numbers.structure.n
    return numbers.structure.dynamics.terms(x[:n], x[n : 2 * n], numbers.p).mass_matrix


def _extreme(of_two: Expr, values: list[Expr]) -> Expr:
    return functools.reduce(of_two, values)
