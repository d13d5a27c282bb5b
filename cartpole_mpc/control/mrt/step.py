"""The control step, as two functions `(numbers, state, inputs) -> state` on CasADi symbols.

readings --> observe --> (the MPC, when an update is due) --> command --> the motor
"""

import math

import casadi as ca
import numpy as np

from cartpole_mpc.control.modes import Cause, Phase
from cartpole_mpc.control.mrt import estimator, history
from cartpole_mpc.control.mrt.actuation import actuate
from cartpole_mpc.control.mrt.arrival import dwell
from cartpole_mpc.control.mrt.encoders import Encoders, read
from cartpole_mpc.control.mrt.estimator import Estimate
from cartpole_mpc.control.mrt.fallback import await_hand, fall_back, reachable
from cartpole_mpc.control.mrt.guard import check_reading, check_zeros, probe, watch
from cartpole_mpc.control.mrt.keeper import travel_in_force
from cartpole_mpc.control.mrt.motion import sample
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.control.mrt.reckoning import reckon
from cartpole_mpc.control.mrt.state import Readings, Request, Seen, Source, State
from cartpole_mpc.control.mrt.stopping import come_to_rest
from cartpole_mpc.control.mrt.timing import tick
from cartpole_mpc.control.mrt.tracking import track
from cartpole_mpc.model.symbolic import ABSURD, Expr, all_of, any_of, clip, is_in
from cartpole_mpc.solver.vector import choose


def observe(numbers: Numbers, state: State, readings: Readings) -> State:
    dynamics = numbers.structure.dynamics
    n = dynamics.n
    driving = state.sent.driving_for > 0
    valid = all_of(ca.fabs(readings.position) < ABSURD)
    valid *= 1 - any_of(ca.fabs(readings.velocity) >= ABSURD)
    unmeasured = 1 - all_of(ca.fabs(readings.velocity) < ABSURD)
    estimates = ca.logic_or(numbers.estimates, unmeasured)

    timing = tick(state.timing, readings.elapsed)
    wary = ca.logic_or(estimates, numbers.guards)
    values = ca.if_else(valid, readings.position, 0)
    encoders, reading = read(numbers, state.encoders, timing, values, valid, wary)
    commands = history.record(numbers, state.history, state.sent.command, timing.dt)
    acting = history.acting_command(commands, timing.dt)

    learns = driving * (1 - numbers.learning)
    prior = estimator.predict(numbers, state.filter, acting, timing.dt, learns)
    posterior = estimator.correct(
        numbers, prior, encoders, reading, readings.velocity, timing.dt, learns
    )
    estimate = estimator.estimate_of(numbers, posterior.z)
    filtered = ca.logic_or(estimates, 1 - reading.accepted)
    believed = choose(filtered, estimate, _as_measured(estimate, encoders, readings.velocity))
    pull = state.guard.pull
    reckoned = reckon(
        numbers, state.seen.reckoned, believed.state, encoders, acting, pull, timing.dt
    )
    reckoned = ca.if_else(driving, reckoned, believed.state)
    x = history.predict(numbers, commands, believed.state, believed.disturbance)
    observation = ca.vertcat(x[:n] + encoders.turns, x[n : 2 * n], state.sent.drive_states)

    drive_states = state.filter.z[2 * n : dynamics.nx, 0]
    outputs = dynamics.respond(drive_states, acting, numbers.trusted_p, timing.dt).output
    sampler, motion = sample(numbers, state.sampler, timing, encoders, reading, outputs, driving)
    travel = travel_in_force(numbers, state.travel, encoders.position, driving)
    guard = check_reading(numbers, state.guard, encoders, reading, travel)
    guard = check_zeros(numbers, guard, estimate.zero_error)
    true_motion = motion._replace(q=motion.q - estimate.zero_error)
    guard = watch(numbers, guard, true_motion, encoders)

    return state._replace(
        timing=timing,
        encoders=encoders,
        history=commands,
        filter=posterior,
        sampler=sampler,
        motion=motion,
        travel=travel,
        guard=choose(state.sent.phase == Phase.STANDING_BY, state.guard, guard),
        seen=Seen(valid, filtered, believed, reckoned, x, observation),
    )


def command(numbers: Numbers, state: State, request: Request) -> State:
    last = state.sent.phase
    period = state.timing.period
    # Laws are made for the smoothed rig, whose drives know nothing of the compensation.
    x = ca.vertcat(state.seen.predicted[: 2 * numbers.structure.n], state.sent.drive_states)
    alarm = state.guard.alarm

    target = reachable(numbers, request.target)
    tries = numbers.swings_up * (last == Phase.NO_MEASUREMENT)
    catch = await_hand(numbers, state.catch, target, x, state.timing.dt, tries)
    may_balance = ca.logic_or(numbers.swings_up * (1 - request.only_balances), catch.caught)
    disturbance = state.seen.estimate.disturbance
    fallback = fall_back(numbers, target, state.rest, x, disturbance, last, may_balance)
    was_driving = state.sent.driving_for > 0
    stopping, brake, brakes = come_to_rest(
        numbers, state.stopping, alarm, x, state.encoders, state.seen.reckoned, period
    )
    must_brake = (alarm.cause != Cause.NONE) * was_driving * brakes

    # The table of transitions. The first line that holds gives the phase.
    transitions = [
        (request.source == Source.OTHER_MRT, Phase.STANDING_BY),
        (must_brake * (request.source != Source.NONE), Phase.STOPPING),
        (alarm.cause != Cause.NONE, Phase.DISABLED),
        (request.source == Source.NONE, Phase.RELEASED),
        (1 - state.seen.valid, Phase.BAD_READING),
        (request.source == Source.EXCITATION, Phase.EXCITING),
        ((1 - may_balance) * (catch.braking_for > 0), Phase.FALLEN),
        (1 - may_balance, Phase.AWAITING_HAND),
        (request.source == Source.LAW, Phase.OWN_LAW),
        (request.plan.now <= request.plan.expires, Phase.TRACKING),
        (fallback.balances, Phase.BALANCING),
    ]
    phase = ca.SX(Phase.BRAKING)
    for condition, entered in reversed(transitions):
        phase = ca.if_else(condition, int(entered), phase)

    tracking = track(numbers, request.plan, x, period)
    net = ca.if_else(phase == Phase.TRACKING, tracking, fallback.command)
    net = ca.if_else(phase == Phase.OWN_LAW, request.command, net)
    net = clip(ca.if_else(ca.fabs(net) < math.inf, net, 0), *map(numbers.net, numbers.commands))
    shake = probe(numbers, state.encoders, state.sent.driving_for)
    pursues = is_in(phase, Phase.TRACKING, Phase.OWN_LAW, Phase.BALANCING)
    net += pursues * shake
    net = ca.if_else(phase == Phase.STOPPING, brake, net)
    sent = actuate(numbers, state, request, phase, net)
    stopping = choose(phase == Phase.STOPPING, stopping, state.stopping)
    holds = pursues + (phase == Phase.BAD_READING)
    near_for = holds * dwell(numbers, state.dwell, x, request.target, state.timing.dt)
    return state._replace(
        catch=catch, rest=fallback.rest, stopping=stopping, dwell=near_for, sent=sent
    )


def _as_measured(estimate: Estimate, encoders: Encoders, velocity: Expr) -> Estimate:
    n = velocity.numel()
    x = ca.vertcat(encoders.position, velocity, estimate.state[2 * n :, 0])
    return Estimate(x, np.zeros(n), np.zeros(n))
