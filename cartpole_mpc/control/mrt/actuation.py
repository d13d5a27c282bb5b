"""From the net command that a law asks for to what is sent to the drives.

net --> compensation --> slew and size --> limit keeper --> set-points
"""

import casadi as ca

from cartpole_mpc.control.modes import Cause, Phase
from cartpole_mpc.control.mrt import stepper
from cartpole_mpc.control.mrt.compensation import against_friction, ahead_of_lag, past_dead_band
from cartpole_mpc.control.mrt.encoders import MAX_MISSED
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.control.mrt.state import Demand, Sent, State
from cartpole_mpc.control.mrt.stepper import Setpoint
from cartpole_mpc.control.mrt.stopping import is_sound
from cartpole_mpc.model.symbolic import ABSURD, Expr, all_of, any_of, clip, is_in
from cartpole_mpc.solver.vector import choose
from cartpole_mpc.task.rig import Bounds

BY_LAW = Phase.TRACKING, Phase.OWN_LAW, Phase.BALANCING, Phase.BRAKING


def sendable(numbers: Numbers, state: State) -> Bounds:
    """[nu] the commands within the drives' size and slew, and a stepper's set-point's speed."""
    last, period = state.sent, state.timing.period
    lower, upper = (numbers.within_slew(limit, last.command, period) for limit in numbers.commands)
    ends = [
        (numbers.of_drives(v) - last.setpoint.velocity) / period / numbers.gain
        for v in numbers.velocities
    ]
    stepper = ca.SX(numbers.structure.prescribed)
    lower = ca.if_else(stepper, ca.fmax(lower, ca.fmin(*ends)), lower)
    upper = ca.if_else(stepper, ca.fmin(upper, ca.fmax(*ends)), upper)
    return Bounds(clip(lower, *numbers.commands), clip(upper, *numbers.commands))


def ask(numbers: Numbers, state: State, net: Expr) -> Demand:
    phase, x = state.sent.phase, state.seen.predicted
    by_law, stops = _by_law_or_stops(numbers, phase)
    n = numbers.structure.n
    planned = x[n : 2 * n] - (state.place.velocity if state.place else 0)
    friction = against_friction(numbers, net, x, planned, state.seen.disturbance)
    real = x[2 * n :, 0]
    friction = ca.if_else(by_law, ahead_of_lag(numbers, friction, real, state.sent.drive_states), 0)
    asked = ca.if_else(
        by_law + stops, past_dead_band(numbers, net + friction), state.request.command
    )
    asked = clip(asked, *sendable(numbers, state))
    # After any other cause, the estimate that the keeper goes by may be wrong.
    alarm = state.guard.alarm
    trusted = any_of(is_sound(alarm), alarm.cause == Cause.PASSED_LIMIT)
    is_kept = all_of(numbers.keeps, any_of(by_law, phase == Phase.EXCITING, all_of(stops, trusted)))
    kept = numbers.net(asked)
    return state.demand._replace(asked=asked, friction=friction, kept=kept, is_kept=is_kept)


def send(numbers: Numbers, state: State) -> Sent:
    request, demand, last = state.request, state.demand, state.sent
    phase, period = last.phase, state.timing.period
    by_law, stops = _by_law_or_stops(numbers, phase)
    controls = by_law + (phase == Phase.EXCITING)
    follows = phase == Phase.STANDING_BY
    sound = is_sound(state.guard.alarm)
    u = ca.if_else(
        demand.kept == numbers.net(demand.asked), demand.asked, numbers.gross(demand.kept)
    )
    u = ca.if_else(
        follows, clip(request.command, *numbers.commands), ca.if_else(controls + stops, u, 0)
    )

    smooth = numbers.net(u) - demand.friction
    drives = numbers.structure.smoothed.respond(
        last.drive_states, smooth, numbers.smoothed_p, period
    )
    # A set-point runs on through a lost reading or two, as a sudden halt would lose steps.
    coasts = (phase == Phase.BAD_READING) * (state.encoders.missed <= MAX_MISSED)
    moves = controls + stops * sound + coasts * (last.driving_for > 0) + follows * any_of(u != 0)
    setpoint = _setpoint(numbers, state, drives.output, moves)
    given = follows * any_of(ca.fabs(request.setpoint.velocity) < ABSURD)
    return Sent(
        phase=phase,
        command=u,
        setpoint=choose(given, request.setpoint, setpoint),
        drive_states=ca.vertcat(ca.SX(0, 1), *drives.state),
        real_drive_states=last.real_drive_states,
        driving_for=ca.logic_or(moves, stops) * (last.driving_for + period),
    )


def _by_law_or_stops(numbers: Numbers, phase: Expr) -> tuple[Expr, Expr]:
    """A two-wheeler that has fallen is braked as one that is disabled."""
    if numbers.driving:
        return is_in(phase, *BY_LAW), is_in(phase, Phase.STOPPING, Phase.FALLEN)
    return is_in(phase, *BY_LAW, Phase.FALLEN), phase == Phase.STOPPING


def _setpoint(numbers: Numbers, state: State, acceleration: Expr, moves: Expr) -> Setpoint:
    """Unless it `moves`, a stepper is to stop where it is, once a reading has told where."""
    n = numbers.structure.n
    last = state.sent.setpoint
    x = state.seen.predicted
    position = numbers.of_drives(x[:n] + state.encoders.turns + numbers.zero)
    now = Setpoint(position, numbers.of_drives(x[n : 2 * n]))
    start = choose(state.sent.driving_for > 0, last, now)
    moving = stepper.advance(numbers, start, now, acceleration, state.timing.period)
    stays = ca.logic_or(ca.fabs(last.position) < ABSURD, state.encoders.count < 1)
    held = Setpoint(ca.if_else(stays, last.position, position), 0 * position)
    return choose(moves, moving, held)
