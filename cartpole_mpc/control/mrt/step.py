"""The control step's equations, as functions `(numbers, state) -> state` on CasADi symbols.

runtime/mrt.c calls each as `step_` and its name.
"""

import math
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.goal import FALLEN
from cartpole_mpc.control.modes import Phase
from cartpole_mpc.control.mrt import actuation, estimator, fallback, history, stopping, tracking
from cartpole_mpc.control.mrt.encoders import Encoders, read
from cartpole_mpc.control.mrt.estimator import Estimate
from cartpole_mpc.control.mrt.guard import check_reading, check_zeros, probe, watch
from cartpole_mpc.control.mrt.keeper import travel_in_force
from cartpole_mpc.control.mrt.motion import sample
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.control.mrt.reckoning import reckon
from cartpole_mpc.control.mrt.state import Seen, State
from cartpole_mpc.control.mrt.timing import tick
from cartpole_mpc.model.symbolic import ABSURD, Expr, all_of, any_of, clip, is_in
from cartpole_mpc.solver.vector import choose

DWELL = 2.0  # time constants near its target, after which a rig has settled there


def observe(numbers: Numbers, state: State) -> State:
    readings = state.readings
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

    now = readings.stamp - timing.lateness + commands.delay
    return state._replace(
        timing=timing,
        encoders=encoders,
        history=commands,
        filter=posterior,
        sampler=sampler,
        motion=motion,
        travel=travel,
        guard=choose(state.sent.phase == Phase.STANDING_BY, state.guard, guard),
        seen=Seen(now, valid, filtered, believed, reckoned, x, observation),
    )


def await_hand(numbers: Numbers, state: State) -> State:
    target = fallback.reachable(numbers, state.request.target)
    tries = numbers.swings_up * (state.sent.phase == Phase.NO_MEASUREMENT)
    needed = 1 - numbers.swings_up * (1 - state.request.only_balances)
    x, dt = _smoothed(state), state.timing.dt
    return state._replace(
        hand=fallback.await_hand(numbers, state.hand, target, x, dt, tries, needed)
    )


def track(numbers: Numbers, state: State) -> State:
    net = tracking.track(
        numbers, state.nodes, state.seen.now, _smoothed(state), state.timing.period
    )
    return state._replace(demand=state.demand._replace(net=net))


def fall_back(numbers: Numbers, state: State) -> State:
    net, balances, rest = fallback.fall_back(
        numbers,
        fallback.reachable(numbers, state.request.target),
        state.rest,
        _smoothed(state),
        state.seen.estimate.disturbance,
        state.sent.phase,
        state.hand.may_balance,
    )
    return state._replace(demand=state.demand._replace(net=net, balances=balances), rest=rest)


def come_to_rest(numbers: Numbers, state: State) -> State:
    after, net, brakes = stopping.come_to_rest(
        numbers,
        state.stopping,
        state.guard.alarm,
        _smoothed(state),
        state.encoders,
        state.seen.reckoned,
        state.timing.period,
    )
    return state._replace(demand=state.demand._replace(net=net, brakes=brakes), stopping=after)


def actuate(numbers: Numbers, state: State) -> State:
    """In the phase that mrt.c has chosen."""
    phase = state.sent.phase
    pursues = is_in(phase, Phase.TRACKING, Phase.OWN_LAW, Phase.BALANCING)
    asked = state.demand.net
    net = clip(ca.if_else(ca.fabs(asked) < math.inf, asked, 0), *map(numbers.net, numbers.commands))
    net += pursues * probe(numbers, state.encoders, state.sent.driving_for)
    sent = actuation.actuate(numbers, state, ca.if_else(phase == Phase.STOPPING, asked, net))

    n = numbers.structure.n
    error = numbers.structure.difference(state.seen.predicted[:n], state.request.target[:n])
    near = all_of(ca.fabs(error) <= numbers.tolerance) * (pursues + (phase == Phase.BAD_READING))
    dwell = near * ca.fmin(state.dwell + state.timing.dt * numbers.frequency / DWELL, 1)
    return state._replace(dwell=dwell, sent=sent)


class Lean(NamedTuple):
    q: Expr  # [n]
    goal: Expr  # [n]
    fallen: Expr


def lean(numbers: Numbers, pose: Lean) -> Lean:
    return pose._replace(fallen=fallback.tilt(numbers, pose.q, pose.goal) > FALLEN)


def _smoothed(state: State) -> Expr:
    """Laws are made for the smoothed rig, whose drives know nothing of the compensation."""
    n = state.encoders.position.numel()
    return ca.vertcat(state.seen.predicted[: 2 * n], state.sent.drive_states)


def _as_measured(estimate: Estimate, encoders: Encoders, velocity: Expr) -> Estimate:
    n = velocity.numel()
    x = ca.vertcat(encoders.position, velocity, estimate.state[2 * n :, 0])
    return Estimate(x, np.zeros(n), np.zeros(n))
