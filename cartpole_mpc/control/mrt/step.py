"""The control step's equations, as functions `(numbers, state) -> state` on CasADi symbols.

runtime/mrt.c calls each as `step_` and its name.
"""

import math
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.goal import FALLEN
from cartpole_mpc.control.modes import Phase
from cartpole_mpc.control.mrt import (
    actuation,
    attitude,
    driving,
    encoders,
    estimator,
    fallback,
    faults,
    guard,
    imu_step,
    keeper,
    stopping,
    tracking,
    wheel_brake,
    wheel_faults,
)
from cartpole_mpc.control.mrt.estimator import Estimate
from cartpole_mpc.control.mrt.motion import Motion, sample
from cartpole_mpc.control.mrt.numbers import Numbers, disturbed
from cartpole_mpc.control.mrt.reckoning import reckon
from cartpole_mpc.control.mrt.state import State, pursues
from cartpole_mpc.control.mrt.timing import tick
from cartpole_mpc.model.symbolic import (
    ABSURD,
    Expr,
    all_of,
    any_of,
    beyond,
    clip,
    none_of,
)
from cartpole_mpc.solver.vector import choose
from cartpole_mpc.task.rig import Bounds

DWELL = 2.0  # time constants near its target, after which a rig has settled there


def model(numbers: Numbers, x: Expr, command: Expr, disturbance: Expr, h: Expr) -> Expr:
    return numbers.structure.dynamics.step(x, command, disturbed(numbers.p, disturbance), h)


# For each measurement.


def read(numbers: Numbers, state: State) -> State:
    if numbers.driving:
        state = imu_step.without_turns(numbers, state)
    before = state.tilt
    if numbers.imu:
        state = imu_step.with_imu(numbers, state)
    readings = state.readings
    finite = all_of(ca.fabs(readings.position) < ABSURD)
    valid = all_of(finite, none_of(ca.fabs(readings.velocity) >= ABSURD))
    timing = tick(state.timing, readings.elapsed)
    doubts = any_of(_estimates(numbers, state), numbers.guards)
    values = ca.if_else(valid, readings.position, 0)
    after, reading = encoders.read(numbers, state.encoders, timing, values, valid, doubts)
    if before and state.footing:
        state = imu_step.with_footing(numbers, state, before, after, timing.dt)
    sent, dynamics = state.sent, numbers.structure.dynamics
    drives = dynamics.respond(sent.real_drive_states, sent.command, numbers.trusted_p, timing.dt)
    return state._replace(
        timing=timing,
        encoders=after,
        reading=reading,
        seen=state.seen._replace(valid=valid),
        outputs=state.outputs._replace(acting=drives.output),
        sent=sent._replace(real_drive_states=ca.vertcat(ca.SX(0, 1), *drives.state)),
    )


def transition(numbers: Numbers, step: estimator.Transition, state: State) -> estimator.Transition:
    acting, dt = state.history.acting, state.timing.dt
    return estimator.transition(numbers, state.filter, step, acting, dt, _learns(numbers, state))


def reset_filter(numbers: Numbers, state: State) -> State:
    return state._replace(filter=estimator.reset(numbers, state.filter, state.encoders))


def measure(numbers: Numbers, state: State) -> State:
    known = state.encoders, state.reading, state.readings.velocity, state.timing.dt
    after = estimator.measure(numbers, state.filter, *known, _learns(numbers, state))
    return state._replace(filter=after)


def believe(numbers: Numbers, state: State) -> State:
    """Once the filter has taken the measurement."""
    dynamics = numbers.structure.dynamics
    n = dynamics.n
    drives, timing, reading = state.sent.driving_for > 0, state.timing, state.reading
    posterior = state.filter._replace(estimate=estimator.estimate_of(numbers, state.filter.z))
    x = ca.vertcat(
        state.encoders.position, state.readings.velocity, posterior.z[2 * n : dynamics.nx, 0]
    )
    filtered = any_of(_estimates(numbers, state), none_of(reading.accepted))
    believed = choose(filtered, posterior.estimate, Estimate(x, np.zeros(n), np.zeros(n)))
    reckoned = reckon(numbers, state.seen.reckoned, believed.state, state.encoders, timing.dt)
    seen = state.seen._replace(
        now=state.readings.stamp - timing.lateness + state.history.delay,
        filtered=filtered,
        estimate=believed,
        reckoned=ca.if_else(drives, reckoned, believed.state),
    )

    told = state.readings.velocity
    sampler, motion = sample(numbers, state.sampler, timing, state.encoders, reading, told, drives)
    travel = keeper.travel_in_force(numbers, state.travel, state.encoders.position, drives)
    return state._replace(
        filter=posterior, sampler=sampler, motion=motion, travel=travel, seen=seen
    )


def observe(numbers: Numbers, state: State) -> State:
    """For the MPC, once the state has been predicted."""
    disturbance = state.seen.estimate.disturbance
    if numbers.driving:
        state = imu_step.with_place(numbers, state)
    if state.place:
        disturbance = disturbance + driving.effort_of(numbers, state.place, state.seen.predicted)
    x = smoothed(state)
    x[: numbers.structure.n] += state.encoders.turns * np.array(numbers.structure.wraps, float)
    return state._replace(seen=state.seen._replace(observation=x, disturbance=disturbance))


def check(numbers: Numbers, state: State) -> State:
    seen = state.encoders, state.reading, state.travel
    checked = state.guard
    if numbers.structure.imu and state.attitude:
        for cause, value in attitude.proven(numbers, state.attitude):
            alarm = guard.Alarm(cause, numbers.structure.imu.joint, value)
            checked = guard.raise_alarm(numbers, checked, alarm)
    return state._replace(guard=guard.check_reading(numbers, checked, *seen))


# For each sample of the motion.


def answer(numbers: Numbers, found: faults.Answer, state: State) -> faults.Answer:
    motion, pull = _true_motion(state), state.guard.pull
    found = faults.answer_of(numbers, motion, pull)
    if felt := imu_step.felt_by_imu(state):
        counts = wheel_faults.rolls_freely(numbers, motion, pull, felt)
        return found._replace(duration=counts * found.duration)
    return found


def weigh_delay(numbers: Numbers, cost: Expr, outputs: Expr, found: faults.Answer) -> Expr:
    return cost + found.duration * ca.mmax(
        faults.misfit(beyond(outputs, *found.outputs), found.deviation)
    )


def watch(numbers: Numbers, state: State) -> State:
    motion, still_for = _true_motion(state), state.encoders.still_for
    # The longer a reading stands, the less acceleration can hide within its count.
    a_noise = motion.a_noise / clip(still_for / (2 * motion.after), 1, 3)
    seen = faults.Seen(
        motion=motion._replace(a_noise=a_noise),
        unseen=_unseen(numbers, state)[: numbers.structure.n],
        told=state.sampler.told,
        still=still_for >= motion.after * 0.99,
        pull=state.guard.pull,
        zero_error=state.filter.estimate.zero_error,
        least_misfit=state.guard.least_misfit,
        watched_for=state.guard.watched_for,
    )
    return state._replace(
        guard=guard.watch(numbers, state.guard, seen, imu_step.felt_by_imu(state))
    )


# For each command.


def await_hand(numbers: Numbers, state: State) -> State:
    if state.fall:
        return imu_step.with_fall(numbers, state)
    target = fallback.reachable(numbers, state.request.target)
    needed = 1 - numbers.swings_up * (1 - state.request.only_balances)
    x, dt = smoothed(state), state.timing.dt
    tries = any_of(numbers.swings_up) * (state.sent.phase == Phase.NO_MEASUREMENT)
    return state._replace(
        hand=fallback.await_hand(numbers, state.hand, target, x, dt, tries, needed)
    )


class Interval(NamedTuple):
    nodes: Expr  # [3, 1 + nx + nu + nu nx] of the policy, from the present interval's start on


def track(numbers: Numbers, net: Expr, interval: Interval, state: State) -> Expr:
    x = smoothed(state)
    return tracking.track(numbers, interval.nodes, state.seen.now, x, state.timing.period)


def fall_back(numbers: Numbers, state: State) -> State:
    net, balances, rest = fallback.fall_back(
        numbers,
        fallback.reachable(numbers, state.request.target),
        state.rest,
        smoothed(state),
        state.seen.disturbance,
        state.sent.phase,
        state.hand.may_balance,
    )
    return state._replace(demand=state.demand._replace(net=net, balances=balances), rest=rest)


def come_to_rest(numbers: Numbers, state: State) -> State:
    last, alarm, read = state.stopping, state.guard.alarm, state.encoders
    times = state.guard.longest_delay, state.timing.period
    after: stopping.Stopping | wheel_brake.WheelBrake
    if isinstance(last, wheel_brake.WheelBrake):
        assert state.fall
        known = alarm, state.fall.fell, read
        after, net, brakes = wheel_brake.come_to_rest(numbers, last, *known, *times)
    else:
        seen = smoothed(state), read, state.seen.reckoned
        after, net, brakes = stopping.come_to_rest(numbers, last, alarm, *seen, *times)
    return state._replace(demand=state.demand._replace(net=net, brakes=brakes), stopping=after)


def ask(numbers: Numbers, state: State) -> State:
    """In the phase that mrt.c has chosen."""
    asked = state.demand.net
    if state.place:  # a law does not know that its place moves, so it is given what that takes
        moving = state.seen.disturbance - state.seen.estimate.disturbance
        asked += (state.sent.phase == Phase.OWN_LAW) * numbers.offsets.command @ moving
    net = clip(ca.if_else(ca.fabs(asked) < math.inf, asked, 0), *map(numbers.net, numbers.commands))
    net += pursues(state) * guard.probe(numbers, state.encoders, state.sent.driving_for)
    if state.footing:
        net = imu_step.for_the_floor(numbers, state, net)
    return state._replace(demand=actuation.ask(numbers, state, net))


def scenario(numbers: Numbers, worst: keeper.Scenario, state: State) -> keeper.Scenario:
    seen = state.seen
    x = seen.predicted + _unseen(numbers, state) * ca.mmax(state.guard.strength.upper)
    commands = Bounds(*map(numbers.net, actuation.sendable(numbers, state)))
    # A plan keeps to the speed limits. If its pole stands, a sticky drive needs room to jerk it.
    upright = fallback.tilt(numbers, x, state.request.target) < fallback.LIFTED
    leeway = ca.if_else(all_of(state.sent.phase == Phase.TRACKING, upright), keeper.LEEWAY, 1)
    # A stepper's set-points hold its speed whatever the delay, so its limit is put out of reach.
    steppers = numbers.structure.selection @ numbers.structure.prescribed
    speeds = Bounds(*(leeway * (1 + steppers) * limit for limit in numbers.velocities))
    known = state.travel, speeds, commands, state.guard.strength, state.timing.period
    return keeper.scenario(numbers, worst.in_flight, x, seen.estimate.disturbance, *known)


def send(numbers: Numbers, state: State) -> State:
    n = numbers.structure.n
    error = numbers.structure.difference(smoothed(state)[:n], state.request.target[:n])
    near = all_of(ca.fabs(error) <= numbers.tolerance) * (
        pursues(state) + (state.sent.phase == Phase.BAD_READING)
    )
    dwell = near * ca.fmin(state.dwell + state.timing.dt * numbers.frequency / DWELL, 1)
    return state._replace(dwell=dwell, sent=actuation.send(numbers, state))


class Lean(NamedTuple):
    q: Expr  # [n]
    goal: Expr  # [n]
    fallen: Expr


def lean(numbers: Numbers, pose: Lean) -> Lean:
    return pose._replace(fallen=fallback.tilt(numbers, pose.q, pose.goal) > FALLEN)


def smoothed(state: State) -> Expr:
    """Laws are made for the smoothed rig, whose drives know nothing of the compensation."""
    n = state.encoders.position.numel()
    x = ca.vertcat(state.seen.predicted[: 2 * n], state.sent.drive_states)
    return driving.seen_from(state.place, x) if state.place else x


def _unseen(numbers: Numbers, state: State) -> Expr:
    """[nx] by dead reckoning, once the model can be trusted."""
    return (state.seen.reckoned - state.seen.estimate.state) * (1 - numbers.unsettled)


def _true_motion(state: State) -> Motion:
    return state.motion._replace(q=state.motion.q - state.filter.estimate.zero_error)


def _estimates(numbers: Numbers, state: State) -> Expr:
    return any_of(numbers.estimates, none_of(all_of(ca.fabs(state.readings.velocity) < ABSURD)))


def _learns(numbers: Numbers, state: State) -> Expr:
    return all_of(state.sent.driving_for > 0, none_of(numbers.learning))
