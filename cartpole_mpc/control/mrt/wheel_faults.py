"""The guard's hypotheses for a two-wheeler, which may be held, blocked, slipping or carried.

A false stop would drop it. So its encoders are judged by the IMU, which no hand can mislead, and
its motors only while it rolls freely.
"""

from collections.abc import Iterator
from typing import NamedTuple

import casadi as ca

from cartpole_mpc.control.modes import Cause
from cartpole_mpc.control.mrt.attitude import Attitude
from cartpole_mpc.control.mrt.falling import LEANING, UPRIGHT
from cartpole_mpc.control.mrt.faults import (
    Equations,
    Hypothesis,
    Seen,
    equations_of,
    healthy_factor,
    misfit,
    residual,
)
from cartpole_mpc.control.mrt.footing import FALSE_ACCELERATION, MEMORY, Footing, pace, slips
from cartpole_mpc.control.mrt.motion import Motion
from cartpole_mpc.control.mrt.numbers import PROOF, Numbers
from cartpole_mpc.model.symbolic import Expr, all_of, any_of, clip, none_of

PITCH, LEFT, RIGHT = range(3)
WHEELS = [LEFT, RIGHT]
COUNT = 17  # of the hypotheses
# Standard deviations.
SPEED_ERROR = 0.03  # m/s
TURN_ERROR = 0.1  # rad/s
SHARE_ERROR = 0.1  # of either
AIR_ERROR = 0.1  # of each term of a free wheel's equation
FLOOR_ERROR = 0.03  # of the torque of the robot's weight on it


class Felt(NamedTuple):
    attitude: Attitude
    footing: Footing
    velocity: Expr  # [n] by the encoders
    still_for: Expr  # [n] s
    upright: Expr  # rad: the pitch at which it balances


def rolls_freely(numbers: Numbers, motion: Motion, pull: Expr, felt: Felt) -> Expr:
    """Whether this sample tells of the motors. No motor is in the pitch's equation, but a hand is.

    Wheels that are held or blocked move as if neither had power.
    """
    healthy = _equations(numbers, motion, pull)
    held = _misfits(numbers, healthy._replace(drive=0 * healthy.drive))[WHEELS]
    return all_of(_is_let_go(numbers, healthy, felt), ca.mmax(held) > 1 / 2)


def hypotheses(numbers: Numbers, seen: Seen, felt: Felt) -> Iterator[Hypothesis]:
    of_encoders = list(_of_encoders(numbers, felt))
    miswired = ca.mmax(ca.vertcat(0, *(each.support for each in of_encoders)))
    carried = (1 - miswired) * _is_carried(numbers, seen.motion, felt)
    # Wheels that skid to and fro under a hand begin the proof anew, unless it has just risen.
    raised = felt.footing.raised
    support = ca.if_else(carried > 0, carried, -1 / 4)
    proof = ca.if_else(raised, PROOF / 4, 2 * PROOF / 3)
    yield Hypothesis(Cause.PICKED_UP, PITCH, support, proof, any_of(raised, carried > 0))
    yield from of_encoders
    yield from _of_one_wheel(numbers, felt)
    yield from _of_motors(numbers, seen, felt, miswired)


def _is_carried(numbers: Numbers, motion: Motion, felt: Felt) -> Expr:
    """Both wheels turn as if they had no floor, and it neither follows them nor falls."""
    model, (attitude, footing, velocity, _, upright) = numbers.model, felt
    drive = numbers.structure.selection @ motion.outputs
    losses = model.damping * motion.v + model.friction * ca.sign(motion.v)
    inertial = numbers.own_inertia() * (motion.a + ca.sign(model.rolling[:, 0]) * motion.a[PITCH])
    weight = ca.sum1(model.mass) * model.gravity[PITCH] * model.rolling[PITCH, 0] / 2
    deviation = FLOOR_ERROR * weight + AIR_ERROR * (ca.fabs(drive) + ca.fabs(inertial))
    on_floor = misfit(drive - losses - inertial, deviation)
    on_floor *= 1 - numbers.structure.selection @ numbers.structure.prescribed

    least = ca.if_else(footing.raised, 1 / 2, 2) * _slight(numbers)
    spins = slips(numbers, footing, velocity) * ca.sign(velocity) > least
    leans = ca.fabs(ca.vertcat(motion.q[PITCH] - upright, attitude.aside)) > LEANING
    propped = leans * (1 - footing.raised)  # on a skid, perhaps
    tumbles = ca.fabs(motion.v[PITCH]) > LEANING * numbers.frequency
    borne = all_of(ca.sumsqr(attitude.force) > 1 / 4, none_of(propped, tumbles))
    return all_of(spins[WHEELS], borne) * (1 - ca.mmax(on_floor[WHEELS]) ** 2)


def _of_encoders(numbers: Numbers, felt: Felt) -> Iterator[Hypothesis]:
    """Each is another way to get the wheels' speeds from their readings."""
    footing, v = felt.footing, felt.velocity
    ahead, turning = numbers.model.rolling[:, 0], numbers.model.rolling[:, 1]
    change = v - footing.velocity
    gained = ca.dot(ahead, change) + footing.gap

    either = ca.dot(ca.fabs(turning), ca.fabs(v)) / 3  # as no two wheels roll quite alike
    sizes = ca.vertcat(ca.dot(ca.fabs(ahead), ca.fabs(change)), ca.fabs(footing.turn) + either)

    def misfit_of(wiring: Expr) -> Expr:
        errors = gained - ca.dot(ahead, wiring @ change), footing.turn - ca.dot(turning, wiring @ v)
        deviations = ca.vertcat(SPEED_ERROR, TURN_ERROR) + SHARE_ERROR * sizes
        return ca.mmax(misfit(ca.vertcat(*errors), deviations))

    same, swapped = _wirings(numbers)
    swapped[WHEELS, :] *= ca.sign(ahead[LEFT] * ahead[RIGHT])  # their axes may be opposed
    health = misfit_of(same)
    wirings = [
        *((Cause.REVERSED_ENCODER, j, _times(same, [j], -1)) for j in WHEELS),
        (Cause.REVERSED_WHEELS, PITCH, _times(same, WHEELS, -1)),
        (Cause.REVERSED_WHEELS, PITCH, _times(swapped, WHEELS, -1)),
        (Cause.SWAPPED_ENCODERS, PITCH, swapped),
    ]
    both_count = all_of(felt.still_for[WHEELS] <= numbers.spacing)  # or one may be frozen
    for cause, joint, wiring in wirings:
        support = both_count * (health - misfit_of(wiring))
        yield Hypothesis(cause, joint, support, PROOF / 3, credit=3)


def _of_one_wheel(numbers: Numbers, felt: Felt) -> Iterator[Hypothesis]:
    """Its reading is not how the robot moves, though the other's is."""
    slip = ca.fabs(slips(numbers, felt.footing, felt.velocity)) / _slight(numbers)
    for i, (joint, other) in enumerate((WHEELS, WHEELS[::-1])):
        alone = clip(slip[joint] - slip[other] - 1 / 2, 0, 1)
        frozen = felt.still_for[joint] > numbers.spacing
        yield Hypothesis(Cause.FROZEN_ENCODER, joint, alone, PROOF / 2, frozen)
        lost = numbers.structure.prescribed[i] * (2 * alone - 1)
        yield Hypothesis(Cause.LOST_STEPS, joint, lost, 2 * PROOF)


def _of_motors(numbers: Numbers, seen: Seen, felt: Felt, miswired: Expr) -> Iterator[Hypothesis]:
    """Each is another way to get the motors' efforts from their commands."""
    healthy = _equations(numbers, seen.motion, seen.pull)

    def misfit_of(wiring: Expr) -> Expr:
        return ca.mmax(_misfits(numbers, healthy._replace(drive=wiring @ healthy.drive))[WHEELS])

    same, swapped = _wirings(numbers)
    own = ca.mmax(_misfits(numbers, healthy)[WHEELS])
    counts = rolls_freely(numbers, seen.motion, seen.pull, felt)
    health = ca.fmin(own, seen.least_misfit)
    # Nothing but its own motor can spin a wheel up on the floor.
    onward = ca.sign(seen.motion.v)
    spun = slips(numbers, felt.footing, felt.velocity) * onward > _slight(numbers)
    against = (healthy.drive * onward < -healthy.deviation) * (seen.motion.a * onward > 0)
    left, right = (spun * against)[WHEELS].elements()
    ahead = onward * numbers.model.rolling[:, 0]
    turns = ahead[LEFT] * ahead[RIGHT] < 0  # only a turn is reversed, if they are swapped
    wirings = [
        (Cause.REVERSED_MOTOR, LEFT, _times(same, [LEFT], -1), left * (1 - right)),
        (Cause.REVERSED_MOTOR, RIGHT, _times(same, [RIGHT], -1), right * (1 - left)),
        (Cause.REVERSED_MOTORS, PITCH, _times(same, WHEELS, -1), left * right * (1 - turns)),
        (Cause.SWAPPED_MOTORS, PITCH, swapped, left * right * turns),
    ]
    for cause, joint, wiring, spins in wirings:
        support = counts * (health - misfit_of(wiring)) + (1 - miswired) * spins
        yield Hypothesis(cause, joint, support, PROOF / 3, credit=3)
    for joint in WHEELS:
        support = counts * (health - misfit_of(_times(same, [joint], 0)))
        yield Hypothesis(Cause.DEAD_MOTOR, joint, support, PROOF)
    # No hand would let it fall.
    away = (seen.motion.q[PITCH] - felt.upright) * seen.motion.v[PITCH] / numbers.frequency
    falls = all_of(_is_let_go(numbers, healthy, felt), away > (UPRIGHT / 2) ** 2)
    support = falls * (own - misfit_of(_times(same, WHEELS, 0)))
    yield Hypothesis(Cause.DEAD_MOTORS, PITCH, support, PROOF / 2, credit=1)


def _equations(numbers: Numbers, motion: Motion, pull: Expr) -> Equations:
    """A wheel's pull may have been learnt from a hand, or from the very fault."""
    return equations_of(numbers, motion, _times(pull, WHEELS, 0))


def _is_let_go(numbers: Numbers, healthy: Equations, felt: Felt) -> Expr:
    grips = ca.fabs(slips(numbers, felt.footing, felt.velocity)) < _slight(numbers)
    return all_of(grips, _misfits(numbers, healthy)[PITCH] < 1)


def _slight(numbers: Numbers) -> Expr:
    """m/s of slip, which may be only in the readings."""
    return FALSE_ACCELERATION * MEMORY / 2 + pace(numbers) / 20


def _misfits(numbers: Numbers, equations: Equations) -> Expr:
    return misfit(residual(equations, healthy_factor(numbers)), equations.deviation)


def _wirings(numbers: Numbers) -> tuple[Expr, Expr]:
    """[n, n] as it should be, and with left and right swapped."""
    same = ca.SX.eye(numbers.structure.n)
    swapped = ca.SX(same)
    swapped[WHEELS, :] = same[WHEELS[::-1], :]
    return same, swapped


def _times(wiring: Expr, joints: list[int], factor: float) -> Expr:
    changed = ca.SX(wiring)
    changed[joints, :] *= factor
    return changed
