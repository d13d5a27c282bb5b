"""From the net command that a law asks for to what is sent to the drives.

net --> a stepper's speed limit --> compensation --> limit keeper --> slew and size --> set-points
"""

import casadi as ca

from cartpole_mpc.control.modes import Cause, Phase
from cartpole_mpc.control.mrt import stepper
from cartpole_mpc.control.mrt.compensation import against_friction, ahead_of_lag, past_dead_band
from cartpole_mpc.control.mrt.encoders import MAX_MISSED
from cartpole_mpc.control.mrt.keeper import Braking, safe_commands
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.control.mrt.state import Sent, State
from cartpole_mpc.control.mrt.stepper import Setpoint
from cartpole_mpc.control.mrt.stopping import is_sound
from cartpole_mpc.model.symbolic import ABSURD, Expr, any_of, clip, is_in
from cartpole_mpc.solver.vector import choose


def actuate(numbers: Numbers, state: State, net: Expr, braking: Braking) -> Sent:
    request, last = state.request, state.sent
    phase = last.phase
    period = state.timing.period
    x = state.seen.predicted
    disturbance = state.seen.estimate.disturbance
    by_law = is_in(
        phase, Phase.TRACKING, Phase.OWN_LAW, Phase.BALANCING, Phase.BRAKING, Phase.FALLEN
    )
    controls = by_law + (phase == Phase.EXCITING)
    stops = phase == Phase.STOPPING
    follows = phase == Phase.STANDING_BY

    asked = ca.if_else(by_law, net, request.command)
    asked = stepper.within_speed(numbers, asked, x, last.setpoint, period)
    friction = against_friction(numbers, asked, x, disturbance)
    friction = ahead_of_lag(numbers, friction, x[2 * numbers.structure.n :, 0], last.drive_states)
    friction = ca.if_else(by_law, friction, 0)
    asked = ca.if_else(by_law, past_dead_band(numbers, asked + friction), asked)
    asked = clip(asked, *numbers.commands)

    safe = safe_commands(numbers, state.travel, braking, period)
    unsafe = ca.logic_or(numbers.net(asked) < safe.lower, numbers.net(asked) > safe.upper)
    u = ca.if_else(unsafe, numbers.gross(clip(numbers.net(asked), *safe)), asked)
    sound = is_sound(state.guard.alarm)
    # After any other cause, the estimate that the keeper goes by may be wrong.
    kept = sound + (state.guard.alarm.cause == Cause.PASSED_LIMIT)
    brake = past_dead_band(numbers, ca.if_else(kept, clip(net, *safe), net))
    u = ca.if_else(stops, brake, u)
    u = ca.if_else(controls + stops, numbers.within_slew(u, last.command, period), 0)
    u = clip(ca.if_else(follows, request.command, u), *numbers.commands)

    smoothed = numbers.structure.smoothed
    drives = smoothed.respond(
        last.drive_states, numbers.net(u) - friction, numbers.smoothed_p, period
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
        driving_for=ca.logic_or(moves, stops) * (last.driving_for + period),
    )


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
