"""Where up is by the IMU alone, and whether its readings can be true.

The gyro turns gravity in the IMU's axes, and the accelerometer draws it along no faster than a
gyro's bias could turn it away. So the two stay together however the rig is driven or carried,
unless a sign, an axis or a unit is wrong.
"""

from collections.abc import Iterator
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.modes import Cause
from cartpole_mpc.control.mrt.encoders import Encoders
from cartpole_mpc.control.mrt.numbers import PROOF, Numbers
from cartpole_mpc.control.mrt.tilt import FIRST_ERRORS, UP, Tilt, moving
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.model.symbolic import Expr, all_of, any_of, clip
from cartpole_mpc.solver.vector import choose

FAULTS = Cause.IMU_GRAVITY, Cause.FROZEN_IMU, Cause.IMU_GYRO, Cause.IMU_MOUNT
SMOOTHING = 0.03  # s, of the forces
GREATEST_BIAS = 0.3  # rad/s
FIRST_ERROR = 0.5  # rad, as the rig may be moving at its first reading
APART = 0.5  # rad between two ups that contradict each other
ASTRAY = 0.15  # rad by which a joint's angle may differ, before it is set right


class Attitude(NamedTuple):
    """Vectors are in the IMU's axes, and forces in units of gravity."""

    up: Expr  # [3]; 0 until a reading could be gravity
    # These are smoothed alike.
    smooth_up: Expr  # [3]
    force: Expr  # [3] as it is read
    own: Expr  # [3] the part of that which the joints' motion should give
    imu: Expr  # [6] the last reading
    evidence: Expr  # for each of FAULTS, which 1 proves
    doubt: Expr = FIRST_ERROR  # rad more by which `up` may still be drawn
    aside: Expr = 0.0  # the sine of how far it leans along its joint's axis
    astray: Expr = 0.0  # rad that the joint's angle lacks, by `up`

    @property
    def started(self) -> Expr:
        return ca.sumsqr(self.up) > 0


def first_attitude() -> Attitude:
    none = np.zeros(3)
    return Attitude(none, none, none, none, np.zeros(6), np.zeros(len(FAULTS)))


def take(
    numbers: Numbers,
    last: Attitude,
    tilts: tuple[Tilt, Tilt],
    imu: Expr,
    h: Expr,
    shaken: Expr,
) -> Attitude:
    """`tilts` are from before and after `imu`. It is `shaken` if that should have changed."""
    assert numbers.structure.imu
    j, (before, tilt) = numbers.structure.imu.joint, tilts
    there = moving(numbers, tilt.position, 0 * tilt.position)
    R, axis, gravity = there.pose.rotation, there.axes[j], numbers.model.gravity[j]
    share = ca.if_else(before.started, h / (h + SMOOTHING), 1)
    force = last.force + share * (imu[3:] / gravity - last.force)
    own = last.own + share * (R.T @ (tilt.velocity - before.velocity) / h / gravity - last.own)
    up = _turned(last.up, (imu[:3] + last.imu[:3]) * h / 2)
    smooth_up = last.smooth_up + share * (up - last.smooth_up)

    # Wheels may slip, so the joints need not be right about its motion.
    by_joints = ca.sumsqr(force - own - smooth_up) < ca.sumsqr(force - smooth_up)
    felt = force - by_joints * own
    error = ca.norm_2(felt - smooth_up)
    fastest = GREATEST_BIAS + last.doubt / PROOF
    up += (felt - smooth_up) * h / ca.fmax(PROOF, error / fastest)
    up = ca.if_else(last.started, up, _is_gravity(force) * force)
    up /= ca.fmax(ca.norm_2(up), 1e-6)

    u = R @ up
    aside = ca.dot(axis, u - UP)
    spin = R @ imu[:3]
    supports = ca.vertcat(
        1 - any_of(_is_gravity(force), last.started * _is_gravity(force - own)),
        shaken,
        all_of(last.started, error > APART, ca.fabs(ca.norm_2(felt) - 1) < APART / 2),
        _is_askew(numbers, last, aside, spin, axis),
    )
    evidence = clip(last.evidence + (2 * supports - 1) * h / PROOF, 0, 1)
    same = any_of(all_of(imu[:3] == last.imu[:3]), all_of(imu[3:] == last.imu[3:]))
    evidence[1] = same * (last.evidence[1] + shaken * h / PROOF)
    return Attitude(
        up=up,
        smooth_up=ca.if_else(last.started, smooth_up, up),
        force=force,
        own=own,
        imu=imu,
        evidence=evidence,
        doubt=last.doubt * (1 - last.started * h / (h + PROOF)),
        aside=aside,
        astray=ca.atan2(ca.dot(axis, ca.cross(u, UP)), ca.dot(u - axis * ca.dot(axis, u), UP)),
    )


def set_right(numbers: Numbers, tilt: Tilt, attitude: Attitude, in_hand: Expr) -> Tilt:
    """The angle about one axis goes astray while a rig tumbles, or is carried about."""
    assert numbers.structure.imu
    j, astray = numbers.structure.imu.joint, attitude.astray
    position = ca.SX(tilt.position)
    position[j] = wrap(position[j] + astray, True)
    anew = tilt._replace(
        position=position, correction=tilt.correction + astray, P=np.diag(FIRST_ERRORS**2)
    )
    return choose(all_of(in_hand, attitude.started, ca.fabs(astray) > ASTRAY), anew, tilt)


def is_shaken(numbers: Numbers, encoders: Encoders, driving: Expr) -> Expr:
    return all_of(driving, any_of(numbers.of_drives(encoders.still_for) < numbers.spacing))


def proven(numbers: Numbers, attitude: Attitude) -> Iterator[tuple[Expr, Expr]]:
    """Each Cause, or else 0, with what the accelerometer reads."""
    assert numbers.structure.imu
    size = ca.norm_2(attitude.force) * numbers.model.gravity[numbers.structure.imu.joint]
    for k, cause in enumerate(FAULTS):
        yield (attitude.evidence[k] >= 1) * cause, size


def _is_gravity(force: Expr) -> Expr:
    return all_of(ca.sumsqr(force) > 1 / 4, ca.sumsqr(force) < 4)


def _is_askew(numbers: Numbers, last: Attitude, aside: Expr, spin: Expr, axis: Expr) -> Expr:
    """Whether it leans or turns as its joint cannot. A two-wheeler may be laid on its side."""
    assert numbers.structure.imu
    if (
        numbers.driving
        or numbers.structure.dynamics.structure.parents[numbers.structure.imu.carrier] >= 0
    ):
        return 0
    across = ca.norm_2(ca.cross(spin, axis)) - GREATEST_BIAS
    return any_of(last.started * ca.fabs(aside) > APART, across > ca.norm_2(spin) / 2)


def _turned(vector: Expr, angle: Expr) -> Expr:
    """As seen from axes that turn by `angle` [3], by Cayley's formula."""
    across = ca.cross(vector, angle)
    return vector + (across + ca.cross(across, angle) / 2) / (1 + ca.sumsqr(angle) / 4)
