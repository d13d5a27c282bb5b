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
from cartpole_mpc.recording.log import Log
from cartpole_mpc.task.task import Task

STEADY = 10.0  # s for which a gyro's bias is taken as constant
DISAGREEMENT = 0.015  # rad: the filter corrects a sound IMU by less, most of the time
GYRO_FAULTS = {
    math.pi / 180: "the gyro seems to be in degrees a second; it must be in rad/s.",
    -1.0: "the gyro seems to turn the wrong way.",
}


class Angles(NamedTuple):
    """[T] each, in rad."""

    filtered: Array
    turned: Array  # by the gyro alone, from 0

    def smoothed(self, times: Array, rows: np.ndarray) -> Array:
        """Of those rows, which have no gap."""
        t, turned = times[rows], self.turned[rows]
        knots = np.quantile(t, np.linspace(0, 1, math.ceil(np.ptp(t) / STEADY) + 1))
        drift = make_lsq_spline(t, self.filtered[rows] - turned, np.r_[t[0], knots, t[-1]], k=1)
        return turned + drift(t)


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
    for factor, finding in GYRO_FAULTS.items():
        mended = log._replace(imu=log.imu * np.repeat([factor, 1.0], 3))
        if _disagreement(mended, task) < DISAGREEMENT / 3:
            return finding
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
    assert task.imu and log.imu is not None
    j = task.imu.joint
    inclinometer = Inclinometer(task)
    blind = np.where(np.arange(task.rig.n) == j, np.nan, log.positions)
    angles, rates = np.zeros((2, len(log.times)))
    for rows in unbroken(log, task.rig):
        for k, t in zip(rows, log.times[rows] - log.times[rows[0]], strict=True):  # 0 begins anew
            angles[k] = inclinometer.complete(t, blind[k], log.imu[k])[j]
            rates[k] = inclinometer.rate + inclinometer.bias
    return Angles(np.unwrap(angles), cumulative_trapezoid(rates, log.times, initial=0))
