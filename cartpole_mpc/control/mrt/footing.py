"""Whether a two-wheeler moves as its wheels do. The IMU tells, with no masses and in any hand."""

from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt.encoders import Encoders, smoothing_time
from cartpole_mpc.control.mrt.numbers import PROOF, Numbers
from cartpole_mpc.control.mrt.tilt import Tilt, moving
from cartpole_mpc.model.symbolic import Expr, all_of, clip

FALSE_ACCELERATION = 1.0  # m/s²: the most that a wrong angle gives. More than that is slip.
MEMORY = 0.1  # s, of what the accelerometer adds up to
WEIGHING = 1.0  # s, over which its reading of gravity is averaged
RISING = 0.04  # m/s upward, of a robot that is being lifted
STEEPEST = 0.3  # rad of a slope, on which it rises more


class Footing(NamedTuple):
    slip: Expr  # m/s by which its wheels run ahead of it
    turn: Expr  # rad/s by the gyro, smoothed as the encoders' velocities are
    # These go by the last MEMORY.
    gap: Expr  # m/s that the IMU has gained on the wheels
    velocity: Expr  # [n] the mean
    lift: Expr  # [2] m/s and m/s²: its upward speed, and the accelerometer's error in that
    gain: Expr = 0.0  # m/s² on the wheels, smoothed
    raised_for: Expr = 0.0  # s more, for which a hand may have lifted it
    age: Expr = 0.0  # s for which it has stood, up to WEIGHING

    @property
    def raised(self) -> Expr:
        return self.raised_for > 0


def first_footing(numbers: Numbers) -> Footing:
    return Footing(0.0, 0.0, 0.0, np.zeros(numbers.structure.n), np.zeros(2))


def pace(numbers: Numbers) -> Expr:
    """m/s, a natural speed."""
    return numbers.model.gravity[0] / numbers.frequency


def take(
    numbers: Numbers,
    last: Footing,
    tilts: tuple[Tilt, Tilt],
    imu: Expr,
    up: Expr,
    encoders: Encoders,
    h: Expr,
    driving: Expr,
    stands: Expr,
) -> Footing:
    """`tilts` are from before and after `imu`. Unless it `stands`, a skid may be what lifts it."""
    before, tilt = tilts
    R = moving(numbers, tilt.position, 0 * tilt.position).pose.rotation
    turn = ca.dot(imu[:3], up)
    by_joints = (tilt.velocity - before.velocity) / h
    ahead, _, upward = (R @ imu[3:] - by_joints).elements()
    share = h / (h + smoothing_time(numbers))
    gain = last.gain + share * (ahead + turn * tilt.velocity[1] - last.gain)
    slip = last.slip - gain * h
    slip -= h * clip(slip / MEMORY, -FALSE_ACCELERATION, FALSE_ACCELERATION)
    slip -= h * clip(slip, -pace(numbers) / 2, pace(numbers) / 2) / PROOF  # nor is a jolt kept

    age = ca.fmin(stands * last.age + h, WEIGHING)  # lying down, another axis bore the weight
    rising, error = last.lift.elements()
    upward -= numbers.model.gravity[0] + error
    rising += (upward - rising / PROOF) * h * age / WEIGHING
    speed = ca.dot(numbers.model.rolling[:, 0], encoders.velocity) - slip
    raised = all_of(stands, rising > RISING + STEEPEST * ca.fabs(speed))
    return Footing(
        slip=driving * slip,
        turn=last.turn + share * (turn - last.turn),
        gap=(last.gap + gain * h) / (1 + h / MEMORY),
        velocity=last.velocity + (encoders.velocity - last.velocity) * h / (h + MEMORY),
        lift=ca.vertcat(rising, error + upward * h / age),
        gain=gain,
        raised_for=ca.if_else(raised, 2 * PROOF, ca.fmax(last.raised_for - h, 0)),
        age=age,
    )


def slips(numbers: Numbers, footing: Footing, velocity: Expr) -> Expr:
    """[n] m/s of each wheel over the floor, in the direction of its joint."""
    assert numbers.driving
    turn = ca.dot(numbers.model.rolling[:, 1], velocity) - footing.turn
    radius = numbers.model.rolling[0, 0]
    return radius * numbers.driving.wheel_speeds @ ca.vertcat(footing.slip, turn)
