"""An extended Kalman filter on z = [x, d, e], whose x has the positions as read: q + e.

d is a steady effort on each joint, and e the error of a pole's zero, which gravity reveals.

    predict     z = F(z, u)                 P = A P A' + W dt
    correct     z = z + K (y - H z)         P = P - K H P           K = P H' / (H P H' + V)

The readings are independent, so they are taken one at a time, and nothing is inverted.
"""

from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt.counts import evidence
from cartpole_mpc.control.mrt.encoders import Encoders, Reading
from cartpole_mpc.control.mrt.noise import Noise, first_noise, measure_noise
from cartpole_mpc.control.mrt.numbers import Numbers, disturbed
from cartpole_mpc.model.symbolic import ABSURD, Expr, clip, symmetric
from cartpole_mpc.solver.vector import choose

# How far the model is trusted, in the rig's own scales of length and time.
ACCELERATION_NOISE = 0.05
MODEL_ERROR = 0.03  # more, as a share of the acceleration itself
DRIFT_DRIVEN = 0.01
DRIFT_PASSIVE = 0.001
FRICTION_ERROR = 0.4  # of a joint's static friction and dead band, which are never known well
ZERO_ERROR = 0.02  # rad: how far a pole's encoder may be from its stated zero
ZERO_DRIFT = 0.001
# While the readings follow the model it is trusted more, so that their noise is smoothed away.
# While they do not it is trusted less, or a push would pass for a zero or a steady force.
DISTRUST = (0.05, 30.0)  # the least and the greatest factor on the acceleration's noise
SURPRISE = 2.0  # a mean innovation of this many standard deviations makes that factor 1
SURPRISE_TIME = 0.3  # time constants over which innovations are averaged


class Filter(NamedTuple):
    z: Expr
    P: Expr
    surprise: Expr  # [n] the recent mean innovation, in standard deviations
    velocity: Expr  # [n] as last measured
    velocity_noise: Noise
    mean_disturbance: Expr  # [n] over the last second or so, for people
    zero_rate: Expr  # [n] rad/s, likewise


class Estimate(NamedTuple):
    state: Expr  # [nx]
    disturbance: Expr  # [n]
    zero_error: Expr  # [n] what each encoder reads too much


def first_filter(numbers: Numbers) -> Filter:
    spread = _spread(numbers).full().ravel()
    none = np.zeros(numbers.structure.n)
    noise = first_noise(numbers.least_noise / (4 * numbers.period))
    return Filter(0 * spread, np.diag(spread**2), none + SURPRISE, none, noise, none, none)


def estimate_of(numbers: Numbers, z: Expr) -> Estimate:
    structure = numbers.structure
    nx = structure.dynamics.nx
    zero_error = ca.SX.zeros(nx)
    zero_error[structure.poles] = z[nx + structure.n :, 0]
    return Estimate(z[:nx] - zero_error, z[nx : nx + structure.n], zero_error[: structure.n])


def predict(numbers: Numbers, last: Filter, command: Expr, dt: Expr, learns: Expr) -> Filter:
    """Unless it `learns`, as when a hand may be on the rig, d and e count as known."""
    structure = numbers.structure
    dynamics = structure.dynamics
    n, nx = structure.n, dynamics.nx
    x, disturbance, _ = estimate_of(numbers, last.z)
    p = disturbed(numbers.p, disturbance)
    h = ca.fmin(dt / structure.substeps, numbers.longest_step)
    path = dynamics.roll_out(
        x, ca.repmat(command, 1, structure.substeps), p, ca.repmat(h, structure.substeps)
    )
    change = path[:, -1] - x

    # This leaves out friction, or a joint that it holds would never be seen to move.
    slopes = dynamics.first_order_jacobian(x, command, p, h)
    by_zero = (ca.SX.eye(nx) - slopes[:, :nx])[:, structure.poles]
    A = ca.SX.eye(last.z.numel())
    A[:nx, :] = ca.horzcat(slopes[:, :nx], learns * slopes[:, -n:], learns * by_zero)
    A = ca.sparsify(ca.mpower(A, structure.substeps))

    W = _process_noise(numbers, last.surprise, learns) * dt
    W[n : 2 * n] += (MODEL_ERROR * change[n : 2 * n]) ** 2 / (numbers.frequency * ca.fmax(dt, 1e-9))
    gap = dt - h * structure.substeps  # too long for the model to bridge
    W[: 2 * n] += (gap * ca.vertcat(numbers.speed, numbers.speed * numbers.frequency)) ** 2
    z = ca.vertcat(last.z[:nx] + change, last.z[nx:])
    return last._replace(z=z, P=symmetric(A @ symmetric(last.P) @ A.T) + ca.diag(W))


def correct(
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
    n, nx = structure.n, structure.dynamics.nx
    measured = (ca.fabs(velocity) < ABSURD) * reading.accepted
    velocity = ca.if_else(measured, velocity, predicted.velocity)
    # A driver's velocity is usually a difference of positions, so it is trusted no further.
    least = encoders.noise.rms / (4 * numbers.period)
    velocity_noise = measure_noise(predicted.velocity_noise, velocity - predicted.velocity, least)

    z, P = _begin_anew(numbers, predicted, encoders, reading.leapt)
    z[:n] = encoders.position - structure.difference(encoders.position, z[:n])  # in their own turn
    read = evidence(numbers, encoders, reading, z[:n], z[n : 2 * n] * dt)
    innovation = read.position - z[:n]
    y = ca.vertcat(read.position, velocity)
    V = ca.vertcat(read.variance, velocity_noise.rms**2)
    taken = ca.vertcat(ca.repmat(reading.accepted, n), measured)
    for i in range(2 * n):
        S = P[i, i] + V[i]
        K = P[:, i] * (taken[i] / S)
        K[nx:] *= learns
        z += K * (y[i] - z[i])
        own = P[:, i] * ca.if_else(taken[i], V[i] / S, 1)  # this form cancels no digits
        P = symmetric(P - P[:, i] @ K.T)
        P[:, i] = own
        P[i, :] = own.T

    share = reading.accepted * ca.fmin(dt * numbers.frequency / SURPRISE_TIME, 1)
    surprise = predicted.surprise + share * (innovation / encoders.noise.rms - predicted.surprise)
    _, disturbance, zero_error = estimate_of(numbers, z)
    zero_change = zero_error - estimate_of(numbers, predicted.z).zero_error
    mean_disturbance = predicted.mean_disturbance + dt * (disturbance - predicted.mean_disturbance)
    zero_rate = predicted.zero_rate * (1 - dt) + zero_change
    return Filter(z, P, surprise, velocity, velocity_noise, mean_disturbance, zero_rate)


def _begin_anew(
    numbers: Numbers, last: Filter, encoders: Encoders, leapt: Expr
) -> tuple[Expr, Expr]:
    """z and P from the reading alone, if that has leapt or the filter has diverged."""
    n = numbers.structure.n
    sound = ca.sum1(ca.fabs(last.z)) + ca.trace(ca.fabs(last.P)) < ABSURD**2
    z = ca.vertcat(encoders.position, encoders.velocity, ca.SX.zeros(last.z.numel() - 2 * n))
    spread = _spread(numbers)
    spread[:n] = numbers.size
    anew = last._replace(z=z, P=ca.diag(spread**2))
    return choose(sound * (1 - leapt), last, anew)[:2]


def _spread(numbers: Numbers) -> Expr:
    """The standard deviation of z before any reading."""
    structure = numbers.structure
    drives = np.zeros(structure.dynamics.nx - 2 * structure.n)
    zeros = np.full(len(structure.poles), ZERO_ERROR)
    return ca.vertcat(numbers.size, numbers.speed, drives, _drift(numbers), zeros)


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
    distrust = clip((ca.mmax(ca.fabs(surprise)) / SURPRISE) ** 2, *DISTRUST)
    by_hand = (1 - learns) * DISTRUST[1] / 3
    rough = model.static_friction + ca.fabs(model.gain) * model.dead_band
    rough[structure.driven] *= 1 - structure.prescribed
    variances = ca.vertcat(
        np.zeros(structure.n),
        (ACCELERATION_NOISE * numbers.speed * ca.fmax(distrust, by_hand)) ** 2,
        np.zeros(structure.dynamics.nx - 2 * structure.n),
        (_drift(numbers) * ca.fmin(distrust, 1)) ** 2 + (FRICTION_ERROR * rough) ** 2,
        np.full(len(structure.poles), ZERO_DRIFT**2),
    )
    return variances * numbers.frequency
