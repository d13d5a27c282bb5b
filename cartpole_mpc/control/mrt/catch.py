"""After a law's command, can a backup still catch the poles within the limits?

The backups are saturated LQRs, which stop the rig wherever it is. runtime/assist.c rolls them out,
with the longest delay and the weakest motor that are plausible.
"""

from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.goal import WIDEST_LEAN
from cartpole_mpc.control.mrt import fallback, keeper, step
from cartpole_mpc.control.mrt.numbers import Numbers, by_structure, disturbed
from cartpole_mpc.control.mrt.program import HEADER, mrt_program
from cartpole_mpc.control.mrt.state import State, first_state
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.model.symbolic import Expr, all_of, clip
from cartpole_mpc.solver.c_text import defines, runtime, structs
from cartpole_mpc.solver.routine import Routine, routines_source
from cartpole_mpc.task.rig import Bounds

HORIZON = 8.0  # time constants of a rollout, in which a pole that is not caught falls


class Weights(NamedTuple):
    """Of an LQR, as factors on the natural ones. The poles have those."""

    position: float
    velocity: float
    command: float


# A gentle one, one that lets the rig run on, and one that stops it hard.
BACKUPS = Weights(1, 1, 4), Weights(0.01, 1, 0.25), Weights(1, 10, 0.01)


class Backups(NamedTuple):
    goal: Expr  # [n] whose poles they hold
    gains: Expr  # [len(BACKUPS) nu, nx]
    speeds: Bounds  # [n] that plans keep, as it is the MPC that will have to catch
    steps: Expr  # of a rollout


class Catch(NamedTuple):
    x: Expr  # [nx] of the smoothed rig
    command: Expr  # [nu] the last one
    unforeseen: Expr  # s by which the delay may be longer than believed
    reaction: Expr  # s that the limit keeper allows before its brake acts
    disturbance: Expr  # [n]
    weak: Expr  # [nu] a factor on the net command
    rest: Expr  # [2 n] where the backup stops the rig
    gain: Expr  # [nu, nx]
    holds: Expr  # the poles are up, and the joints within their limits


def begin(numbers: Numbers, catch: Catch, state: State) -> Catch:
    """Through the commands that a longer delay would hold back."""
    n, disturbance = numbers.structure.n, state.seen.disturbance
    in_flight = numbers.net(catch.command)
    unproven = ca.fmax(state.guard.longest_delay - state.history.delay, 0)
    return catch._replace(
        x=_step(numbers, step.smoothed(state), in_flight, disturbance, catch.unforeseen),
        command=in_flight,
        reaction=unproven + keeper.holding_time(numbers, state.timing.period),
        # A late or weak motor passes for an effort against the motion, which would seem to help.
        disturbance=(disturbance * state.seen.predicted[n : 2 * n] > 0) * disturbance,
        weak=state.guard.strength.lower,
    )


def obey(numbers: Numbers, catch: Catch, state: State) -> Catch:
    """Through the law's command, for two periods, as the next may be late."""
    x, disturbance = catch.x, catch.disturbance
    asked = _within_speeds(numbers, numbers.velocities, x, state.request.command, disturbance)
    command = clip(asked, *map(numbers.net, numbers.commands))
    after = _step(numbers, x, command, disturbance, 2 * state.timing.period)
    return catch._replace(x=after, command=command)


def aim(numbers: Numbers, catch: Catch, backups: Backups) -> Catch:
    """A backup stops the rig where it is, but clear of the ends."""
    n = numbers.structure.n
    lower, upper = numbers.positions
    room = ca.fmin((upper - lower) / 4, numbers.size / 2)
    here = clip(catch.x[:n], lower + room, upper - room)
    pose = ca.if_else(ca.SX(numbers.structure.swinging), backups.goal, here)
    return catch._replace(rest=ca.vertcat(pose, np.zeros(n)))


def advance(numbers: Numbers, catch: Catch, backups: Backups) -> Catch:
    """One step under the backup."""
    n = numbers.structure.n
    h = _step_time(numbers)
    x, disturbance = catch.x, catch.disturbance
    wanted = fallback.balance(
        numbers._replace(balancing_gain=catch.gain), catch.rest, x, disturbance
    )
    limits = (catch.weak * numbers.net(limit) for limit in numbers.commands)
    command = clip(_within_speeds(numbers, backups.speeds, x, wanted, disturbance), *limits)
    command = numbers.within_slew(command, catch.command, h)
    after = _step(numbers, x, command, disturbance, h)
    lower, upper = numbers.positions
    q, room = after[:n], numbers.margin / 2
    stop = q + numbers.structure.selection @ _stopping_distance(numbers, catch, after, h)
    inside = all_of(lower + room <= ca.fmin(q, stop), ca.fmax(q, stop) <= upper - room)
    holds = all_of(inside, fallback.tilt(numbers, q, catch.rest) < WIDEST_LEAN)
    return catch._replace(x=after, command=command, holds=holds)


def _stopping_distance(numbers: Numbers, catch: Catch, after: Expr, h: Expr) -> Expr:
    """[nu] the room that the limit keeper wants ahead. Its braking would spoil the catch."""
    n = numbers.structure.n
    before, v = (numbers.of_drives(x[n:]) for x in (catch.x, after))
    late = v + (v - before) / h * catch.reaction
    most = ca.fabs(numbers.response(after[:n])) * catch.weak * numbers.net(numbers.commands.upper)
    stops_in = ca.fmax(ca.fabs(late) / most, numbers.longest_step)
    return ((v + late) * catch.reaction + late * stops_in) / 2


def _within_speeds(
    numbers: Numbers, speeds: Bounds, x: Expr, command: Expr, disturbance: Expr
) -> Expr:
    """[nu] `command`, but no more than takes each joint to its speed limit."""
    n = numbers.structure.n
    soon = _step_time(numbers) + 2 * numbers.of_drives(numbers.model.lag)
    wanted = (numbers.of_drives(limit - x[n : 2 * n]) / soon for limit in speeds)
    ends = [fallback.accelerating(numbers, x, each, disturbance) for each in wanted]
    return clip(command, ca.fmin(*ends), ca.fmax(*ends))


def _step(numbers: Numbers, x: Expr, command: Expr, disturbance: Expr, h: Expr) -> Expr:
    p = disturbed(numbers.smoothed_p, disturbance)
    return numbers.structure.smoothed.step(x, command, p, h)


def _step_time(numbers: Numbers) -> Expr:
    return ca.fmax(numbers.period, numbers.longest_step / 4)


@by_structure
def catch_program(numbers: Numbers) -> dict[str, str]:
    dynamics = numbers.structure.dynamics
    x, u, joints = np.zeros(dynamics.nx), np.zeros(dynamics.nu), np.zeros(dynamics.n)
    goal, gain = np.zeros(2 * dynamics.n), np.outer(u, x)
    backups = Backups(joints, np.tile(gain, (len(BACKUPS), 1)), numbers.velocities, 0.0)
    catch = Catch(x, u, 0.0, 0.0, joints, u, goal, gain, 0.0)
    state = first_state(numbers)
    routines = [
        Routine("step_model", step.model, numbers, x, u, joints, 0.0),  # which history.c calls
        Routine("catch_begin", begin, numbers, catch, state),
        Routine("catch_obey", obey, numbers, catch, state),
        Routine("catch_aim", aim, numbers, catch, backups),
        Routine("catch_advance", advance, numbers, catch, backups),
    ]
    types = [
        f'#include "{HEADER}"',
        defines({"BACKUPS": len(BACKUPS)}),
        structs(backups, catch),
        *(f"{routine.signature};" for routine in routines),
    ]
    return runtime("mrt.h", "history.c", "assist.c") | {
        HEADER: mrt_program(numbers).files[HEADER],
        "assist_types.h": "\n".join(types),
        "catch.c": routines_source(routines, "assist_types.h"),
    }


def backups_of(settings: Settings, numbers: Numbers) -> Backups:
    rig, goal = settings.rig, settings.goal
    carries = ~rig.scales.swinging
    h = float(_step_time(numbers))
    gains = []
    for position, velocity, command in BACKUPS:
        weights = np.append(np.where(carries, position, 1), np.where(carries, velocity, 1))
        Q = np.diag(weights / rig.state_scale[: 2 * rig.n] ** 2)
        R = np.diag(command / rig.command_scale**2)
        gains.append(goal.gain(Q, R, h))
    speeds = Bounds(*(limit[rig.n : 2 * rig.n] for limit in rig.planning_limits))
    return Backups(goal.state[: rig.n], np.vstack(gains), speeds, HORIZON / numbers.frequency / h)
