"""The limit keeper: whatever is asked, a driven joint brakes in time to stay off its stops.

The model is rolled out under the braking of a weak motor, which leaves some slack to the limit.
A joint that decelerates at A may then go from the speed v to w during the reaction time r, if

    (v + w) r / 2 + w^2 / (2 A) <= v^2 / (2 A) + slack
"""

from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt.estimator import Estimate
from cartpole_mpc.control.mrt.fallback import holding
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr, clip
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.rig import Bounds

BRAKING_SHARE = 0.8  # of the motor's stated strength
RESERVE = 0.25  # of the margin that plans keep
REACTION = 0.05  # time constants by which the rig may answer later than stated
DRAG = 1.5  # time constants
STEPS = 5  # of the rollout


def travel_in_force(numbers: Numbers, last: Bounds, q: Expr, driving: Expr) -> Bounds:
    """The position limits, but a joint that was left outside them, or that they moved past, may
    take the room that it needs to come back."""
    room = numbers.margin / 2

    def upper_end(limit: Expr, last: Expr, q: Expr) -> Expr:
        allowed = ca.if_else(driving, ca.fmax(last, limit), ca.if_else(q > limit, q + room, limit))
        return ca.if_else(q <= limit - room, limit, allowed)

    lower, upper = numbers.positions
    return Bounds(-upper_end(-lower, -last.lower, -q), upper_end(upper, last.upper, q))


class Braking(NamedTuple):
    """A rollout toward the end that each joint is headed for, which mrt.c carries out."""

    path: Expr  # [STEPS + 1, nx]
    commands: Expr  # [STEPS, nu]
    disturbance: Expr  # [n]
    h: Expr  # s, of each step; 0 if no joint has limits
    toward: Expr  # [nu] 1 or -1
    response: Expr  # [nu] as in Numbers
    share: Expr  # [nu] of the motor's stated strength


def no_braking(numbers: Numbers) -> Braking:
    dynamics = numbers.structure.dynamics
    path, commands = np.zeros((STEPS + 1, dynamics.nx)), np.zeros((STEPS, dynamics.nu))
    return Braking(path, commands, np.zeros(dynamics.n), 0.0, *np.zeros((3, dynamics.nu)))


def plan_braking(
    numbers: Numbers, blank: Braking, travel: Bounds, coming: Estimate, last: Expr, strength: Expr
) -> Braking:
    """From the `coming` state, after the command `last`.

    `strength` [nu] is that of the motors, as far as it has been seen.
    """
    structure = numbers.structure
    n = structure.n
    x = coming.state
    limited = numbers.of_drives(travel.half_range < UNLIMITED)
    response = numbers.response(x[:n])
    back, forward = _forward_commands(numbers)
    share = clip(strength, BRAKING_SHARE / 2, BRAKING_SHARE)
    deceleration = ca.fabs(response) * share * (forward - back) / 2
    common = numbers.common_velocity(x[:n], x[n : 2 * n])
    headed_for = numbers.of_drives(x) + common * ca.fabs(common) / (2 * deceleration)
    toward = ca.if_else(headed_for > numbers.of_drives(travel.lower + travel.upper) / 2, 1, -1)
    brake = ca.sign(numbers.gain) * share * ca.if_else(toward > 0, back, forward)
    command = ca.if_else(limited, numbers.gross(brake), last)

    # A whirling pole can drag a joint on for a while after it has stopped.
    stops_in = ca.fabs(numbers.of_drives(x[n:])) / deceleration
    lag = numbers.of_drives(numbers.model.lag)
    duration = ca.mmax(limited * (stops_in + 2 * lag)) + DRAG / numbers.frequency
    h = ca.mmax(limited) * ca.fmin(duration / STEPS, numbers.longest_step)
    commands = [numbers.within_slew(command, last, k * h) for k in range(1, STEPS + 1)]
    # A weak motor passes for an effort against the motion, which would be no help in braking.
    disturbance = (coming.disturbance * x[n : 2 * n] > 0) * coming.disturbance
    path = ca.vertcat(x.T, blank.path[1:, :])
    return Braking(path, ca.horzcat(*commands).T, disturbance, h, toward, response, share)


def safe_commands(numbers: Numbers, travel: Bounds, braking: Braking, period: Expr) -> Bounds:
    """[nu] the range of net commands that is safe."""
    structure = numbers.structure
    x = braking.path[0, :].T
    *_, toward, response, share = braking
    q = numbers.of_drives(x)
    v = numbers.of_drives(x[structure.n :])
    limited = numbers.of_drives(travel.half_range < UNLIMITED)
    lag = numbers.of_drives(numbers.model.lag)
    lower, upper = map(numbers.of_drives, travel)
    sign = ca.sign(numbers.gain)
    back, forward = _forward_commands(numbers)
    deceleration = ca.fabs(response) * share * (forward - back) / 2
    distance = _furthest(numbers, braking.path.T, toward, braking.h, deceleration)
    straight = ca.fmax(-toward * v, 0) ** 2 / (2 * deceleration)  # is enough for the other end

    reaction = 2 * period + lag + REACTION / numbers.frequency  # s

    hold = clip(sign * holding(numbers, x), back / 2, forward / 2)

    def most(room: Expr, distance: Expr, v: Expr, hold: Expr, full_brake: Expr) -> Expr:
        """Toward one end, with all positive that way."""
        slack = room - RESERVE * numbers.of_drives(numbers.margin) - distance
        A = ca.fabs(response) * share * ca.fmax(hold - full_brake, (forward - back) / 100)
        shed = A * reaction / 2
        square = shed**2 + ca.fmax(v, 0) ** 2 - 2 * shed * v + 2 * A * slack
        w = ca.sign(square) * ca.sqrt(ca.fabs(square)) - shed
        a = (w - v) / reaction
        command = hold + a / (ca.fabs(response) * ca.if_else(a > 0, 1, share))
        return ca.if_else(limited, command, UNLIMITED)

    ahead = most(upper - q, ca.if_else(toward > 0, distance, straight), v, hold, back)
    behind = -most(q - lower, ca.if_else(toward > 0, straight, distance), -v, -hold, -forward)
    return Bounds(ca.if_else(sign > 0, behind, -ahead), ca.if_else(sign > 0, ahead, -behind))


def _forward_commands(numbers: Numbers) -> Bounds:
    """[nu] the limits of a net command, if a positive one accelerates its joint forward."""
    ends = [ca.sign(numbers.gain) * numbers.net(end) for end in numbers.commands]
    return Bounds(ca.fmin(*ends), ca.fmax(*ends))


def _furthest(numbers: Numbers, path: Expr, toward: Expr, h: Expr, deceleration: Expr) -> Expr:
    """[nu] how far the states `path` go that way, also between them and after the last."""
    n = numbers.structure.n
    states = ca.horzsplit(path)
    q = [toward * numbers.of_drives(x - states[0]) for x in states]
    v = [toward * numbers.of_drives(x[n:]) for x in states]
    left = toward * numbers.common_velocity(*ca.vertsplit(states[-1], n)[:2])
    furthest = ca.fmax(q[-1] + ca.fmax(left, 0) ** 2 / (2 * deceleration), 0)
    for k in range(STEPS):
        turns = ca.logic_and(v[k] > 0, v[k + 1] <= 0)
        peak = q[k] + v[k] ** 2 * h / (2 * (v[k] - v[k + 1]))
        furthest = ca.fmax(furthest, ca.if_else(turns, peak, q[k]))
    return furthest
