"""The angle of a joint that has no encoder, from a log's IMU.

The MRT's filter corrects the gyro as it goes, and each correction would look like motion. With the
whole log at hand, the gyro alone gives the motion, and that filter only its slow drift.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import make_lsq_spline

from cartpole_mpc.control.mrt.inclinometer import Inclinometer
from cartpole_mpc.errors import Array
from cartpole_mpc.identify.standing import powered, standing
from cartpole_mpc.identify.windows import unbroken, white_noise
from cartpole_mpc.model.angles import short_way
from cartpole_mpc.recording.log import Log
from cartpole_mpc.task.task import Task

STEADY = 10.0  # s for which a gyro's bias is taken as constant
STRAIGHT = 0.1  # rad, RMS: smaller turns say little of how the IMU is mounted
DISAGREEMENT = 0.015  # rad: the filter corrects a sound IMU by less, most of the time
STIRRING = 0.1  # rad/s: a gyro that never reads so much agrees with anything


class Angles(NamedTuple):
    """[T] each, in rad."""

    filtered: Array
    turned: Array  # by the gyro alone, from 0

    def smoothed(self, times: Array, rows: np.ndarray) -> Array:
        """Of those rows, which have no gap."""
        return self.turned[rows] + _drift(times[rows], (self.filtered - self.turned)[rows])


def with_angle(log: Log, task: Task) -> Log:
    """With every position, and with gaps wherever a two-wheeler did not stand by itself."""
    if log.imu is None or not task.imu:
        return _only(log, standing(log, task.rig)) if task.model.tree.axle else log
    j = task.imu.joint
    angles = _angles(log, task)
    completed = log._replace(positions=log.positions.copy())
    completed.positions[:, j] = angles.filtered
    stretches = standing(completed, task.rig)
    for rows in stretches:
        completed.positions[rows, j] = angles.smoothed(log.times, rows)
    return _only(completed, stretches)


def wander(logs: list[Log], task: Task, seconds: float) -> Array:
    """[n] RMS: how far the gyro's noise takes an angle in so long a window, as a random walk."""
    felt = [(log.times, log.imu[:, :3]) for log in logs if log.imu is not None]
    if not (felt and task.imu):
        return np.zeros(task.rig.n)
    period = np.median(np.concatenate([np.diff(times) for times, _ in felt]))
    noise = np.median(white_noise(gyro for _, gyro in felt))
    return np.eye(task.rig.n)[task.imu.joint] * noise * math.sqrt(period * seconds / 2)


def imu_fault(log: Log, task: Task) -> str:
    """In words, a unit, a sign or an axis that is plainly wrong, or ""."""
    if log.imu is None or not task.imu:
        return ""
    force = np.quantile(np.linalg.norm(log.imu[:, 3:], axis=1), 0.25)
    if not task.model.gravity / 3 < force < 3 * task.model.gravity:
        return f"the accelerometer reads about {force:.3g}. It must be in m/s², with gravity in it."
    if _disagreement(log, task) < DISAGREEMENT:
        return ""
    radians = log.imu * np.repeat([math.pi / 180, 1.0], 3)
    stirs = abs(radians[:, :3]).max() > STIRRING
    if stirs and _disagreement(log._replace(imu=radians), task) < DISAGREEMENT:
        return "the gyro seems to be in degrees a second; it must be in rad/s."
    return (
        "the gyro, the accelerometer and the encoders disagree. Check their signs and units, and"
        f" that the IMU's axes are those of the link '{task.imu.link}'."
    )


def _only(log: Log, stretches: list[np.ndarray]) -> Log:
    return log.rows(np.concatenate([np.zeros(0, int), *stretches]))


def _disagreement(log: Log, task: Task) -> float:
    angles = _angles(log, task)
    stretches = powered(log, task.rig)
    errors = [angles.filtered[rows] - angles.smoothed(log.times, rows) for rows in stretches]
    return float(np.median(abs(np.concatenate(errors)))) if errors else 0.0


def _angles(log: Log, task: Task) -> Angles:
    """No IMU is mounted quite level, so a share of each turn on the floor passes for pitching."""
    assert task.imu and log.imu is not None
    angles = _filtered(log, task)
    stretches = powered(log, task.rig)
    if not (task.model.tree.axle and stretches):
        return angles
    _, left, up = task.model.link_poses(np.zeros(task.rig.n))[task.imu.link][:3, :3]
    turning = log.imu[:, :3] @ up
    heading = cumulative_trapezoid(turning, log.times, initial=0)
    imu = log.imu.copy()
    for _ in range(2):  # as the filter is misled by it too
        turns, excess = (
            np.concatenate([y[rows] - _drift(log.times[rows], y[rows]) for rows in stretches])
            for y in (heading, angles.turned - angles.filtered)
        )
        share = turns @ excess / (turns @ turns + len(turns) * STRAIGHT**2)
        imu[:, :3] -= share * np.outer(turning, left)
        angles = _filtered(log._replace(imu=imu), task)
    return angles


def _drift(times: Array, values: Array) -> Array:
    """The nearest that a gyro's bias could make of them."""
    knots = np.quantile(times, np.linspace(0, 1, math.ceil(np.ptp(times) / STEADY) + 1))
    return make_lsq_spline(times, values, np.r_[times[0], knots, times[-1]], k=1)(times)


def _filtered(log: Log, task: Task) -> Angles:
    assert task.imu and log.imu is not None
    j = task.imu.joint
    inclinometer = Inclinometer(task)
    blind = np.where(np.arange(task.rig.n) == j, np.nan, log.positions)
    angles, rates = np.zeros((2, len(log.times)))
    for rows in unbroken(log, task.rig):
        for k, t in zip(rows, log.times[rows] - log.times[rows[0]], strict=True):  # 0 begins anew
            angles[k] = inclinometer.complete(t, blind[k], log.imu[k])[j]
            rates[k] = inclinometer.rate + inclinometer.bias
    return Angles(short_way(angles, True), cumulative_trapezoid(rates, log.times, initial=0))
