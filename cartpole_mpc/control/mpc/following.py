"""A moving target, completed to a motion that the rig can make.

A cart cannot follow a curve under an upright pole, so weights alone would settle for missing both.
Instead the reference gets the lean and the commands that the motion needs. They are the least
change that meets the equations near the goal. It is found at each frequency, as a pole must lean
before its cart moves. The final weights apply now and then on the way, so that a rig catches up.
"""

import math
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.goal import WIDEST_LEAN, Goal, holding_command
from cartpole_mpc.control.target import interpolate
from cartpole_mpc.errors import Array
from cartpole_mpc.task.rig import Rig

# What each change costs, in natural sizes, beside that of a joint which the target moves.
FREEDOM = 0.1  # of any other joint. It keeps a hanging load from being left to swing.
BANDWIDTH = 4.0  # times the rig's frequency: faster motion is not worth its commands
SETTLING = 30.0  # time constants before and after the target's points, in which the change dies out
MAX_SAMPLES = 2**16
CHECKS = 2.0  # time constants between the events that hold a rig to a moving target


class Reference(NamedTuple):
    times: Array  # [P] s
    states: Array  # [P, 2 n]
    inputs: Array  # [P, nu] net, beyond those that hold each pose
    events: Array  # s


def followed(
    rig: Rig, goal: Goal, times: Array, states: Array, top_speed: Array, step: float
) -> Reference:
    """For the smoothed `rig`, whose plans have nodes `step` seconds apart.

    Wherever the target outruns `top_speed` [n], it is a jump to a new set-point, and left so.
    """
    n, scales = rig.n, rig.scales
    moves = np.diff(states[:, :n], axis=0)
    moves *= abs(moves) <= top_speed * np.diff(times)[:, None]
    free_poles = scales.swinging & ~rig.selection.any(axis=1)
    commanded = moves.any(axis=0) & ~free_poles
    if not commanded.any():
        return Reference(times, states, np.zeros((len(times), rig.nu)), times[:0])

    first, last = times[0] - SETTLING / scales.frequency, times[-1] + SETTLING / scales.frequency
    count = min(math.ceil(2 * (last - first) / step), MAX_SAMPLES)
    grid, h = np.linspace(first, last, count, retstep=True)
    q, stated = np.hsplit(_at(grid, times, states), 2)
    path = _at(grid, times, np.vstack([np.zeros(n), moves.cumsum(axis=0)]))
    v = np.gradient(path, h, axis=0)
    a = np.diff(path, 2, axis=0, prepend=path[:1], append=path[-1:]) / h**2
    tilt = abs(rig.difference(q, goal.state[:n]))[:, free_poles].max(axis=1, initial=0)
    near = (tilt < WIDEST_LEAN)[:, None]  # elsewhere the linear model says nothing

    holding = holding_command(rig, q)
    lacking = near * (a - _accelerations(rig, q, v, holding))
    dq, dv, du = _least_change(rig, goal, commanded, lacking, float(h), step)
    dv += near * moves.any(axis=0) * (v - stated)
    change = np.hstack([~commanded * dq.clip(-WIDEST_LEAN, WIDEST_LEAN), dv, du])
    change[[0, -1]] = 0.0
    both = np.union1d(grid.round(9), times)
    more = _at(both, grid, change)

    # To be held to a motion that is too much for its drives would only make it fall.
    every = math.ceil(CHECKS / scales.frequency / h)
    saturates = (holding + du != rig.command_limits.clip(holding + du)).any(axis=1)
    possible = np.convolve(saturates, np.ones(4 * every + 1), "same") == 0
    events = grid[::every][(possible & (near * commanded * v).any(axis=1))[::every]]
    return Reference(both, _at(both, times, states) + more[:, : 2 * n], more[:, 2 * n :], events)


def _accelerations(rig: Rig, q: Array, v: Array, commands: Array) -> Array:
    """[N, n] for each of N samples."""
    affine = rig.dynamics.affine_function(q.T, v.T, rig.p).full().reshape(rig.n, len(q), -1)
    outputs = np.column_stack([np.ones(len(q)), rig.gain * commands])
    return np.einsum("ikj,kj->ki", affine, outputs)


def _least_change(
    rig: Rig, goal: Goal, commanded: np.ndarray, acceleration: Array, h: float, step: float
) -> tuple[Array, Array, Array]:
    """The positions, velocities and commands that add an `acceleration` [N, n] which is lacking."""
    n, scales = rig.n, rig.scales
    linear = goal.linear_model()
    A, B = linear.A, linear.B
    s = 2j * math.pi * np.fft.rfftfreq(len(acceleration), h)[:, None, None]
    by_position = A[n:, :n] + s * A[n:, n:] - s**2 * np.eye(n)
    late = np.exp(-s * step / 2)  # as a plan holds each command for a step
    by_command = B[n:] * late / (1 + s * rig.parameters.lag[rig.driven])
    positions = scales.reach / np.where(commanded, 1, FREEDOM)
    sizes = np.append(positions, BANDWIDTH**2 * scales.gentle_command[rig.driven])
    effect = np.concatenate([by_position, by_command], axis=2) * sizes
    spectrum = np.linalg.pinv(effect) @ np.fft.rfft(acceleration, axis=0)[:, :, None]
    spectrum = spectrum[:, :, 0] * sizes
    parts = spectrum[:, :n], s[:, 0] * spectrum[:, :n], spectrum[:, n:]
    dq, dv, du = (np.fft.irfft(part, len(acceleration), axis=0) for part in parts)
    return dq, dv, du


def _at(at: Array, times: Array, rows: Array) -> Array:
    return interpolate(at, times, rows).T
