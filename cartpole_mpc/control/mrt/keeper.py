"""The limit keeper's equations. runtime/keeper.c rolls them out.

A command is safe if the backup could follow it, and keep each driven joint inside its position
and speed limits. That must hold in the worst case that is still plausible: with the longest delay,
and a motor that is strong while it speeds its joint up and weak while it brakes.
"""

from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt.fallback import accelerating
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr, clip
from cartpole_mpc.task.rig import Bounds

RESERVE = 0.25  # of the margin that plans keep
LEEWAY = 1.25  # on the speed limits, for a plan that holds its pole up
NODES = 7  # of a rollout


class Scenario(NamedTuple):
    x: Expr  # [nx] when the command takes effect
    disturbance: Expr  # [n]
    in_flight: Expr  # [nu] the mean of the commands that a longer delay would still hold back
    hold: Expr  # s
    # [nu] each.
    travel: Bounds
    speeds: Bounds
    weak: Expr  # a factor on the net command
    strong: Expr
    backward: Expr  # the net commands that accelerate each joint most
    forward: Expr


class Excess(NamedTuple):
    values: Expr  # [4 nu] past the lower and the upper speed limit, and then the position limits


class Backup(NamedTuple):
    x: Expr  # [nx]
    command: Expr  # [nu] net
    applied: Expr  # [nu] the command that gives the model what the worst motor makes of that
    is_last: Expr
    excess: Excess


def blanks(numbers: Numbers) -> tuple[Scenario, Backup]:
    dynamics = numbers.structure.dynamics
    x, u = np.zeros(dynamics.nx), np.zeros(dynamics.nu)
    scenario = Scenario(x, np.zeros(dynamics.n), u, 0.0, Bounds(u, u), Bounds(u, u), u, u, u, u)
    return scenario, Backup(x, u, u, 0.0, Excess(np.zeros(4 * dynamics.nu)))


def travel_in_force(numbers: Numbers, last: Bounds, q: Expr, driving: Expr) -> Bounds:
    """The position limits, but a joint that was left outside them, or that they moved past, may
    take the room that it needs to come back."""
    room = numbers.margin / 2

    def upper_end(limit: Expr, last: Expr, q: Expr) -> Expr:
        allowed = ca.if_else(driving, ca.fmax(last, limit), ca.if_else(q > limit, q + room, limit))
        return ca.if_else(q <= limit - room, limit, allowed)

    lower, upper = numbers.positions
    return Bounds(-upper_end(-lower, -last.lower, -q), upper_end(upper, last.upper, q))


def backup(numbers: Numbers, x: Expr, time_constant: Expr) -> tuple[Expr, Expr]:
    """[nu] the net command that holds each joint still, with room for its poles to rock it in.

    Gives the speed at which it moves to that room, too.
    """
    n = numbers.structure.n
    q, v = numbers.of_drives(x), numbers.of_drives(x[n:])
    lower, upper = map(numbers.of_drives, numbers.positions)
    clear = clip(q, lower + numbers.rocking, upper - numbers.rocking)
    speeds = (numbers.of_drives(limit) / 2 for limit in numbers.velocities)
    inward = clip(numbers.frequency * (clear - q), *speeds)
    return accelerating(numbers, x, (inward - v) / time_constant, ca.SX.zeros(n)), inward


def holding_time(numbers: Numbers, period: Expr) -> Expr:
    """s for which a command may act before the backup's first one does."""
    return 2 * period + ca.mmax(numbers.model.lag) + numbers.delay_step


def scenario(
    numbers: Numbers,
    in_flight: Expr,
    x: Expr,
    disturbance: Expr,
    travel: Bounds,
    speeds: Bounds,
    commands: Bounds,
    strength: Bounds,
    period: Expr,
) -> Scenario:
    """`commands` [nu] are the net ones that can be sent now."""
    n = numbers.structure.n
    reserve = RESERVE * numbers.margin
    forward = numbers.gain > 0
    worst = Scenario(
        x=x,
        # A weak motor passes for an effort against the motion, which would be no help in braking.
        disturbance=(disturbance * x[n : 2 * n] > 0) * disturbance,
        in_flight=in_flight,
        hold=holding_time(numbers, period),
        travel=Bounds(*map(numbers.of_drives, (travel.lower + reserve, travel.upper - reserve))),
        speeds=Bounds(*map(numbers.of_drives, speeds)),
        weak=strength.lower,
        strong=strength.upper,
        backward=ca.if_else(forward, *commands),
        forward=ca.if_else(forward, *reversed(commands)),
    )
    return worst._replace(in_flight=_applied(numbers, worst, x, numbers.net(in_flight)))


def hold(numbers: Numbers, state: Backup, worst: Scenario) -> Backup:
    """The command that is asked about."""
    return state._replace(applied=_applied(numbers, worst, state.x, state.command))


def back_up(numbers: Numbers, state: Backup, worst: Scenario) -> Backup:
    """The backup's next command, and how far each joint goes past its limits before the next."""
    n = numbers.structure.n
    x, h = state.x, numbers.longest_step
    wanted, _ = backup(numbers, x, h + numbers.of_drives(numbers.model.lag))
    limits = [numbers.net(limit) for limit in numbers.commands]
    command = numbers.within_slew(clip(wanted / worst.weak, *limits), state.command, h)

    # After the last node, it must be rid of the momentum that is left.
    v = numbers.of_drives(x[n:])
    left = ca.if_else(state.is_last, numbers.common_velocity(x[:n], x[n : 2 * n]), v)
    deceleration = ca.fabs(numbers.response(x[:n])) * worst.weak * (limits[1] - limits[0]) / 2
    stops_in = ca.fabs(left) / deceleration
    q = numbers.of_drives(x) + left * ca.if_else(state.is_last, stops_in, ca.fmin(stops_in, h)) / 2
    slowest, fastest = worst.speeds
    # Whirling poles drag it to and fro: between two nodes, and sooner or later than foreseen.
    spin = ca.mmax(np.array(numbers.structure.swinging, float) * x[n : 2 * n] ** 2)
    drag = numbers.rocking / 2 * spin
    dq = ca.fmin(drag * (h / 2) ** 2, numbers.rocking)
    dv = ca.fmin(drag * numbers.unstated_delay, (1 - RESERVE / 2) * (fastest - slowest) / 2)
    lower, upper = worst.travel
    excess = ca.vertcat(slowest + dv - v, v + dv - fastest, lower + dq - q, q + dq - upper)
    applied = numbers.gross(worst.weak * command)
    return state._replace(command=command, applied=applied, excess=Excess(excess))


def _applied(numbers: Numbers, worst: Scenario, x: Expr, net: Expr) -> Expr:
    n = numbers.structure.n
    midway = numbers.of_drives(x[n:]) + numbers.response(x[:n]) * net * worst.hold / 2
    brakes = net * numbers.gain * midway < 0
    return numbers.gross(net * ca.if_else(brakes, worst.weak, worst.strong))
