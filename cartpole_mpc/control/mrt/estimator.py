"""An extended Kalman filter on z = [x, d, e], whose x has the positions as read: q + e.

d is a steady effort on each joint, and e the error of a pole's zero, which gravity reveals.
runtime/kalman.c has the matrix loops.
"""

from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt.counts import evidence
from cartpole_mpc.control.mrt.encoders import Encoders, Reading
from cartpole_mpc.control.mrt.noise import Noise, first_noise, measure_noise
from cartpole_mpc.control.mrt.numbers import Numbers, disturbed
from cartpole_mpc.model.imu import IMU_LAG
from cartpole_mpc.model.symbolic import ABSURD, Expr, clip

# How far the model is trusted, in the rig's own scales of length and time.
ACCELERATION_NOISE = 0.05
MODEL_ERROR = 0.03  # more, as a share of the acceleration itself
DRIFT_DRIVEN = 0.01
DRIFT_PASSIVE = 0.001
FRICTION_ERROR = 0.4  # of a joint's static friction and dead band, which are never known well
UNSTATED_FRICTION = 0.12  # of a wheel's natural effort
ZERO_ERROR = 0.02  # rad: how far a pole's encoder may be from its stated zero
ZERO_DRIFT = 0.001
BALANCE_ERROR = 0.1  # rad: the same for an IMU, as a centre of mass is never just where it is drawn
# While the readings follow the model it is trusted more, so that their noise is smoothed away.
# While they do not it is trusted less, or a push would pass for a zero or a steady force.
DISTRUST = (0.05, 30.0)  # the least and the greatest factor on the acceleration's noise
SURPRISE = 2.0  # a mean innovation of this many standard deviations makes that factor 1
SURPRISE_TIME = 0.3  # time constants over which innovations are averaged
# A gyro needs little smoothing. It shows at once that a drive is late or weak, and that must not
# pass for a centre of mass that is off.
IMU_DISTRUST = 0.5  # the least factor
GYRO_SURPRISE = 0.003  # of the natural speed: what counts as a standard deviation
DRIVE_ERROR = 0.4  # of the command


class Estimate(NamedTuple):
    state: Expr  # [nx]
    disturbance: Expr  # [n]
    zero_error: Expr  # [n] what each encoder reads too much


class Transition(NamedTuple):
    h: Expr  # s, of each substep
    x: Expr  # [nx] after them all
    A: Expr  # [nx, nz] of one of them
    W: Expr  # [nz] the variance that each entry of z gains
    B: Expr  # [nu, nx] with an IMU: what each drive's error does to x, as a standard deviation


class Measurement(NamedTuple):
    """[2 n] each, of the positions and the velocities."""

    y: Expr
    V: Expr  # variance
    taken: Expr
    learns: Expr = 0.0  # if not, as when a hand may be on the rig, d and e count as known


class Filter(NamedTuple):
    z: Expr
    P: Expr
    estimate: Estimate  # z, by name
    measurement: Measurement
    surprise: Expr  # [n] the recent mean innovation, in standard deviations
    velocity_noise: Noise


def first_filter(numbers: Numbers) -> Filter:
    spread = _spread(numbers).full().ravel()
    none = np.zeros(numbers.structure.n)
    estimate = Estimate(np.zeros(numbers.structure.dynamics.nx), none, none)
    measurement = Measurement(*np.zeros((3, 2 * len(none))))
    noise = first_noise(numbers.least_noise / (4 * numbers.period))
    P = np.diag(spread**2)
    return Filter(0 * spread, P, estimate, measurement, none + SURPRISE, noise)


def estimate_of(numbers: Numbers, z: Expr) -> Estimate:
    structure = numbers.structure
    nx = structure.dynamics.nx
    zero_error = ca.SX.zeros(nx)
    zero_error[structure.poles] = z[nx + structure.n :, 0]
    return Estimate(z[:nx] - zero_error, z[nx : nx + structure.n], zero_error[: structure.n])


def transition(
    numbers: Numbers, last: Filter, step: Transition, command: Expr, dt: Expr, learns: Expr
) -> Transition:
    """A and W, for the `step` that the model has taken."""
    structure = numbers.structure
    n, nx = structure.n, structure.dynamics.nx
    x, disturbance, _ = last.estimate
    # This leaves out friction, or a joint that it holds would never be seen to move.
    p = disturbed(numbers.p, disturbance)
    slopes = structure.dynamics.step_jacobian(x, command, p, step.h, "semi_implicit_euler")
    by_zero = (ca.SX.eye(nx) - slopes[:, :nx])[:, structure.poles]
    A = ca.horzcat(slopes[:, :nx], learns * slopes[:, -n:], learns * by_zero)

    W = _process_noise(numbers, last.surprise, learns) * dt
    change = (step.x - x)[n : 2 * n]
    W[n : 2 * n] += (MODEL_ERROR * change) ** 2 / (numbers.frequency * ca.fmax(dt, 1e-9))
    gap = dt - step.h * numbers.substeps  # too long for the model to bridge
    W[: 2 * n] += (gap * ca.vertcat(numbers.speed, numbers.speed * numbers.frequency)) ** 2
    B = (
        _drive_errors(numbers, slopes, x, command, dt / ca.fmax(step.h, 1e-9) ** 2)
        if structure.imu
        else step.B
    )
    return step._replace(A=A, W=W, B=B)


def corrected(numbers: Numbers, last: Filter, joint: int, angle: Expr, variance: Expr) -> Filter:
    """With what a joint reads moved by `angle`. Its zero may have been learnt from that error."""
    structure = numbers.structure
    z, P = ca.SX(last.z), ca.SX(last.P)
    z[joint] += angle
    if joint in structure.poles:
        zero = structure.dynamics.nx + structure.n + structure.poles.index(joint)
        P[zero, zero] += variance
    return last._replace(z=z, P=P, estimate=estimate_of(numbers, z))


def reset(numbers: Numbers, last: Filter, encoders: Encoders) -> Filter:
    """From the reading alone, as that has jumped or the filter has diverged."""
    rest = ca.SX.zeros(last.z.numel() - 2 * numbers.structure.n)
    z = ca.vertcat(encoders.position, encoders.velocity, rest)
    return last._replace(z=z, P=ca.diag(_spread(numbers) ** 2))


def measure(
    numbers: Numbers,
    predicted: Filter,
    encoders: Encoders,
    reading: Reading,
    velocity: Expr,
    dt: Expr,
    learns: Expr,
) -> Filter:
    """`velocity` [n] is NaN where it is not measured."""
    structure = numbers.structure
    n = structure.n
    last_velocity = predicted.measurement.y[n:]
    measured = (ca.fabs(velocity) < ABSURD) * reading.accepted
    velocity = ca.if_else(measured, velocity, last_velocity)
    # A driver's velocity is usually a difference of positions, so it is trusted no further.
    least = encoders.noise.rms / (4 * numbers.period)
    velocity_noise = measure_noise(predicted.velocity_noise, velocity - last_velocity, least)

    z = ca.SX(predicted.z)
    z[:n] = encoders.position - structure.difference(encoders.position, z[:n])  # in their own turn
    moved = z[n : 2 * n] - predicted.estimate.state[n : 2 * n]
    late = (IMU_LAG * moved / ca.fmax(dt, 1e-6)) ** 2 if structure.imu else 0
    read = evidence(numbers, encoders, reading, z[:n], z[n : 2 * n] * dt)
    measurement = Measurement(
        y=ca.vertcat(read.position, velocity),
        V=ca.vertcat(read.variance, velocity_noise.rms**2 + late),
        taken=ca.vertcat(ca.repmat(reading.accepted, n), measured),
        learns=learns,
    )
    share = reading.accepted * ca.fmin(dt * numbers.frequency / SURPRISE_TIME, 1)
    innovation = (read.position - z[:n]) / encoders.noise.rms
    if structure.imu:  # its angle follows its gyro, so only that can surprise
        j = structure.imu.joint
        innovation[j] += measured[j] * (velocity[j] - z[n + j]) / (GYRO_SURPRISE * numbers.speed[j])
    surprise = predicted.surprise + share * (innovation - predicted.surprise)
    return predicted._replace(
        z=z, measurement=measurement, surprise=surprise, velocity_noise=velocity_noise
    )


def _drive_errors(numbers: Numbers, slopes: Expr, x: Expr, command: Expr, rate: Expr) -> Expr:
    """B, from one substep's `slopes`. `rate` is the period over the square of that substep."""
    structure = numbers.structure
    n, nx, prescribed = structure.n, structure.dynamics.nx, structure.prescribed
    losses = numbers.of_drives(numbers.model.damping * x[n : 2 * n]) * (1 - prescribed)
    accelerating = ca.fabs(numbers.net(command) - losses / numbers.gain)
    errors = DRIVE_ERROR * (accelerating + numbers.natural_command / 10)
    by_effort = slopes[:, -n:][:, structure.driven] @ ca.diag(numbers.gain)
    by_command = by_effort + slopes[:, nx:-n] @ ca.diag(prescribed)
    # Each error lasts about as long as a delay that nobody has stated.
    return ca.diag(errors) @ by_command.T * ca.sqrt(numbers.unstated_delay * rate)


def _spread(numbers: Numbers) -> Expr:
    """The standard deviation of z before any reading."""
    structure = numbers.structure
    drives = np.zeros(structure.dynamics.nx - 2 * structure.n)
    sensed = structure.imu and structure.imu.joint
    zeros = np.array([BALANCE_ERROR if pole == sensed else ZERO_ERROR for pole in structure.poles])
    efforts = _drift(numbers) + _unstated(numbers)
    return ca.vertcat(numbers.size, numbers.speed, drives, efforts, zeros)


def _unstated(numbers: Numbers) -> Expr:
    """[n] friction that a wheel may have beyond its data sheet. It must not pass for a lean."""
    structure = numbers.structure
    loaded = np.array(structure.rolls, float)
    loaded[structure.driven] *= 1 - structure.prescribed
    return UNSTATED_FRICTION * numbers.natural_effort * loaded


def _drift(numbers: Numbers) -> Expr:
    """[n] of the steady efforts, in one time constant. None can move a stepper."""
    structure = numbers.structure
    shares = np.full(structure.n, DRIFT_PASSIVE)
    shares[structure.driven] = DRIFT_DRIVEN * (1 - structure.prescribed)
    return numbers.natural_effort * shares


def _process_noise(numbers: Numbers, surprise: Expr, learns: Expr) -> Expr:
    """W: the variance that each entry of z gains in a second."""
    structure = numbers.structure
    model = numbers.model
    least = IMU_DISTRUST if structure.imu else DISTRUST[0]
    distrust = clip((ca.mmax(ca.fabs(surprise)) / SURPRISE) ** 2, least, DISTRUST[1])
    by_hand = (1 - learns) * DISTRUST[1] / 3
    rough = model.static_friction + ca.fabs(model.gain) * model.dead_band
    rough = ca.fmax(rough, _unstated(numbers))
    rough[structure.driven] *= 1 - structure.prescribed
    variances = ca.vertcat(
        np.zeros(structure.n),
        (ACCELERATION_NOISE * numbers.speed * ca.fmax(distrust, by_hand)) ** 2,
        np.zeros(structure.dynamics.nx - 2 * structure.n),
        (_drift(numbers) * ca.fmin(distrust, 1)) ** 2 + (FRICTION_ERROR * rough) ** 2,
        np.full(len(structure.poles), ZERO_DRIFT**2),
    )
    return variances * numbers.frequency
