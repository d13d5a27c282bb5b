"""A joint's angle from an IMU, which stands in for its encoder.

The gyro turns the angle, and gravity corrects it. The accelerometer feels the IMU's own motion too,
but that is known from the joints' speeds. So what is left of its reading adds up to a false speed
only if the angle is wrong. A Kalman filter on the errors of [angle, gyro's bias, speed] keeps that
at zero. It needs no masses, so it holds for a rig that is pushed, held or lying down.
"""

from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.model.imu import IMU_LAG, Movement, movement
from cartpole_mpc.model.symbolic import ABSURD, Expr, all_of
from cartpole_mpc.solver.vector import choose

# Standard deviations, as of a cheap IMU. They are of the angle, the bias and the speed.
FIRST_ERRORS = np.array([0.05, 0.05, 0.1])  # rad, rad/s, m/s
DRIFTS = np.array([0.002, 0.0005, 0.03])  # the same in one second
SCALE_ERROR = 0.01  # more drift of the angle and of the speed, as a share of what changes them
SPEED_NOISE = 0.005  # m/s, of the mean over one second
MISTIMING = 4 * IMU_LAG  # s. It counts several times, as the next readings will share it.
SMOOTHING = 0.02  # s, of the steps in an encoder's count
UP = ca.DM([0, 0, 1])


class Tilt(NamedTuple):
    position: Expr  # [n] of each joint, with the IMU's angle in it
    velocity: Expr  # [3] m/s of the IMU, by the joints
    rate: Expr  # rad/s
    bias: Expr  # rad/s
    false_speed: Expr  # m/s
    unsmoothed: Expr  # m/s more, which has yet to count
    P: Expr  # [3, 3]
    correction: Expr = 0.0  # rad: the part of the angle's last change that was no motion
    resolved: Expr = 0.0  # rad²: the variance which that took away
    age: Expr = 0.0  # s since the last reading that was taken
    started: Expr = 0.0
    rests: Expr = 0.0  # at its first reading, most likely. A recording may begin at any moment.


def first_tilt(numbers: Numbers) -> Tilt:
    return Tilt(
        np.zeros(numbers.structure.n), np.zeros(3), 0.0, 0.0, 0.0, 0.0, np.diag(FIRST_ERRORS**2)
    )


def take(numbers: Numbers, last: Tilt, readings: Expr, imu: Expr, dt: Expr) -> Tilt:
    """`readings` [n] are the encoders', and `imu` [6] is as it came. Either may be NaN."""
    assert numbers.structure.imu
    j = numbers.structure.imu.joint
    q = readings - numbers.zero
    q[j] = last.position[j]
    h = last.age + dt
    taken = choose(last.started, _update(numbers, last, q, imu, h), _begin(numbers, last, q, imu))
    passed_over = last._replace(correction=0.0, resolved=0.0, age=h)
    return choose(all_of(ca.fabs(ca.vertcat(q, imu)) < ABSURD), taken, passed_over)


def moving(numbers: Numbers, q: Expr, v: Expr) -> Movement:
    """How the IMU moves."""
    structure = numbers.structure
    assert structure.imu and numbers.imu
    return movement(structure.dynamics.bodies(numbers.p), structure.imu.carrier, numbers.imu, q, v)


def _begin(numbers: Numbers, first: Tilt, q: Expr, imu: Expr) -> Tilt:
    """As if it were at rest."""
    assert numbers.structure.imu
    j = numbers.structure.imu.joint
    there = moving(numbers, q, 0 * q)
    R, axis = there.pose.rotation, there.axes[j]
    force = R @ imu[3:]
    level = force - axis * ca.dot(axis, force)
    q = ca.SX(q)
    q[j] += ca.atan2(ca.dot(axis, ca.cross(force, UP)), ca.dot(level, UP))
    rate = ca.dot(axis, R @ imu[:3])
    bias = rate * all_of(first.rests, ca.fabs(rate) < 3 * FIRST_ERRORS[1])  # more is motion
    return first._replace(position=q, rate=rate - bias, bias=bias, age=0.0, started=1.0)


def _update(numbers: Numbers, last: Tilt, q: Expr, imu: Expr, h: Expr) -> Tilt:
    structure = numbers.structure
    assert structure.imu
    j = structure.imu.joint
    h = ca.fmax(h, 1e-6)
    v = wrap(q - last.position, structure.angles) / h  # 0 for the IMU's own joint
    others = moving(numbers, q, v)
    rate = ca.dot(others.axes[j], others.pose.rotation @ imu[:3] - others.spin) - last.bias
    q = ca.SX(q)
    v[j] = (rate + last.rate) / 2
    q[j] += v[j] * h

    now = moving(numbers, q, v)
    force = now.pose.rotation @ imu[3:]
    own = force - numbers.model.gravity[j] * UP
    left_over = (own - ca.cross(now.turn, now.velocity)) * h - (now.velocity - last.velocity)
    across = ca.cross(now.axes[j], UP)  # the way in which a wrong angle shows
    unsmoothed = last.unsmoothed + ca.dot(left_over, across)
    counted = unsmoothed * h / (h + SMOOTHING)
    false_speed = last.false_speed + counted

    A = ca.SX.eye(3)
    A[0, 1] = -h
    A[2, 0] = -h * ca.dot(ca.cross(now.axes[j], force), across)
    changes = ca.vertcat(ca.sumsqr(imu[:3]), 0, ca.sumsqr(own))
    P = A @ last.P @ A.T + ca.diag(DRIFTS**2 + SCALE_ERROR**2 * changes) * h
    accelerations = ca.sumsqr(own) + ca.sumsqr(now.pose.position * (rate - last.rate) / h)
    noise = SPEED_NOISE**2 / h + MISTIMING**2 * accelerations
    # A wheel that slips or a hand that carries it changes the speed at once, as no angle could.
    P[2, 2] += ca.fmax(false_speed**2 / 9 - P[2, 2] - noise, 0)
    K = P[:, 2] / (P[2, 2] + noise)
    error = K * false_speed
    after = P - K @ P[2, :]
    q[j] = wrap(q[j] + error[0], True)
    return Tilt(
        position=q,
        velocity=now.velocity,
        rate=rate - error[1],
        bias=last.bias + error[1],
        false_speed=false_speed - error[2],
        unsmoothed=unsmoothed - counted,
        P=(after + after.T) / 2,
        correction=error[0],
        resolved=P[0, 0] - after[0, 0],
        started=1.0,
    )
