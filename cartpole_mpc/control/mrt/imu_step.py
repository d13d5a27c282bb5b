"""The parts of the control step that only a rig with an IMU has, and most only a two-wheeler."""

import casadi as ca

from cartpole_mpc.control.modes import Cause, Phase
from cartpole_mpc.control.mrt import (
    actuation,
    attitude,
    driving,
    encoders,
    estimator,
    falling,
    faults,
    footing,
    guard,
    tilt,
    traction,
    wheel_brake,
    wheel_faults,
)
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.control.mrt.state import State, pursues
from cartpole_mpc.control.mrt.timing import tick
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.model.symbolic import (
    Expr,
    all_of,
    is_in,
    is_nan,
)
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.solver.vector import choose


def with_imu(numbers: Numbers, state: State) -> State:
    """Its angle and its rate take the place of readings that are NaN."""
    assert numbers.structure.imu and state.tilt and state.attitude
    j, readings = numbers.structure.imu.joint, state.readings
    dt = tick(state.timing, readings.elapsed).dt
    after = tilt.take(numbers, state.tilt, readings.position, readings.imu, dt)
    fresh, drives = all_of(after.started, after.age == 0), state.sent.driving_for > 0
    h, shaken = (
        ca.fmax(state.tilt.age + dt, 1e-6),
        attitude.is_shaken(numbers, state.encoders, drives),
    )
    felt = attitude.take(numbers, state.attitude, (state.tilt, after), readings.imu, h, shaken)
    after = attitude.set_right(numbers, after, felt, fresh * (1 - drives))
    position, velocity = ca.SX(readings.position), ca.SX(readings.velocity)
    stands_in = all_of(fresh, is_nan(position[j]))
    position[j] = ca.if_else(stands_in, after.position[j], position[j])
    velocity[j] = ca.if_else(all_of(fresh, is_nan(velocity[j])), after.rate, velocity[j])
    # A correction is no motion, so all that remembers the angle takes it too.
    angle, variance = stands_in * after.correction, stands_in * after.resolved
    last = ca.SX(state.encoders.position)
    last[j] += angle
    return state._replace(
        readings=readings._replace(position=position, velocity=velocity),
        tilt=after,
        attitude=choose(fresh, felt, state.attitude),
        encoders=state.encoders._replace(position=last),
        filter=estimator.corrected(numbers, state.filter, j, angle, variance),
    )


def without_turns(numbers: Numbers, state: State) -> State:
    """The wheels' whole turns leave all that remembers them, or a float would run out of digits."""
    assert state.place
    structure, last, n = numbers.structure, state.encoders, numbers.structure.n
    free = numbers.positions.half_range >= UNLIMITED
    turns = free * (last.position - wrap(last.position, structure.rolls))

    def less(x: Expr) -> Expr:
        return ca.vertcat(x[:n] - turns, x[n:, 0])

    z = less(state.filter.z)
    return state._replace(
        encoders=last._replace(position=last.position - turns, turns=last.turns + turns),
        filter=state.filter._replace(z=z, estimate=estimator.estimate_of(numbers, z)),
        seen=state.seen._replace(reckoned=less(state.seen.reckoned)),
        place=state.place._replace(position=state.place.position - turns),
        rest=state.rest - turns,
    )


def with_footing(
    numbers: Numbers, state: State, before: tilt.Tilt, read: encoders.Encoders, dt: Expr
) -> State:
    assert state.tilt and state.attitude and state.footing
    h, drives = ca.fmax(before.age + dt, 1e-6), state.sent.driving_for > 0
    felt = (before, state.tilt), state.readings.imu, state.attitude.up
    stands = ca.fabs(_lean(numbers, state)) < falling.LEANING
    after = footing.take(numbers, state.footing, *felt, read, h, drives, stands)
    fresh = all_of(before.started, state.attitude.started, state.tilt.age == 0)
    return state._replace(footing=choose(fresh, after, state.footing))


def with_place(numbers: Numbers, state: State) -> State:
    """The wheels' targets count from the first reading. Wherever it is stood up, it is at them."""
    assert state.place
    q, request, phase = state.seen.predicted[: numbers.structure.n], state.request, state.sent.phase
    target = request.target[: q.numel()]
    error = q - state.place.position - target
    moved = driving.advance(numbers, state.place, request.drive, error, state.timing.dt)
    keeps_up = (phase == Phase.STANDING_BY) * state.hand.may_balance  # with the MRT that drives
    goes_on = pursues(state) + keeps_up + is_in(phase, Phase.NO_POLICY, Phase.BAD_READING)
    place = choose(goes_on, moved, driving.at_rest(numbers, q - target))
    place = choose(state.encoders.count < 2, driving.at_rest(numbers, q), place)
    stopped = is_in(phase, Phase.FALLEN, Phase.LYING, Phase.STOPPING, Phase.DISABLED)
    return state._replace(
        place=place, request=request._replace(drive=(1 - stopped) * request.drive)
    )


def with_fall(numbers: Numbers, state: State) -> State:
    """It goes by the IMU alone, as the filter would take a skid for a centre of mass."""
    assert numbers.structure.imu and state.fall and state.tilt and state.attitude and state.footing
    j, sent = numbers.structure.imu.joint, state.sent
    sendable = actuation.sendable(numbers, state)
    straining = falling.strains(numbers, sent.command, sendable, state.footing)
    seen = _lean(numbers, state), state.tilt.rate, state.attitude, straining, state.timing.dt
    begins = sent.phase == Phase.NO_MEASUREMENT
    in_hand = state.encoders.count > 2  # a simulated one is let go at its first reading
    hand, fall = falling.await_hand(numbers, state.hand, state.fall, *seen, begins, in_hand)
    hand = choose(state.encoders.count > 0, hand, state.hand)
    watched = choose(fall.fell, guard.after_fall(numbers, state.guard), state.guard)
    lost = ca.fabs(state.filter.estimate.zero_error[j]) > faults.WORST_ZERO
    stuck = guard.Alarm(all_of(hand.caught, straining, lost) * Cause.STUCK)
    watched = guard.raise_alarm(numbers, watched, stuck)
    goes_on = all_of(hand.caught, watched.alarm.cause == Cause.NONE)
    brake = choose(goes_on, wheel_brake.first_brake(numbers), state.stopping)
    return state._replace(guard=watched, hand=hand, fall=fall, stopping=brake)


def for_the_floor(numbers: Numbers, state: State, asked: Expr) -> Expr:
    """[nu] the net command, as a two-wheeler's tyres can take it."""
    assert state.footing
    read, sent = state.encoders, state.sent
    net = asked + traction.shiver(numbers, state.footing, read.position, sent.driving_for)
    net = traction.with_traction(numbers, state.footing, read.velocity, net)
    last = numbers.net(sent.command) - state.demand.friction
    eased = traction.eased(numbers, net, last, state.timing.period)
    return ca.if_else(pursues(state), ca.if_else(sent.phase == Phase.OWN_LAW, net, eased), asked)


def felt_by_imu(state: State) -> wheel_faults.Felt | None:
    if not (state.attitude and state.footing):
        return None
    read = state.encoders
    upright = state.request.target[wheel_faults.PITCH]
    return wheel_faults.Felt(state.attitude, state.footing, read.velocity, read.still_for, upright)


def _lean(numbers: Numbers, state: State) -> Expr:
    """From its balance, by the IMU."""
    target = state.request.target[: numbers.structure.n]
    return numbers.structure.difference(state.encoders.position, target)[wheel_faults.PITCH]
