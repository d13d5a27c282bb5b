"""What a two-wheeler's turns show: whether there are any, and whether its gyro agrees on them."""

import numpy as np
from scipy.integrate import cumulative_trapezoid

from cartpole_mpc.errors import Array
from cartpole_mpc.identify.grade import DRIVE_ABOUT, LOOSE
from cartpole_mpc.identify.windows import split, unwrapped
from cartpole_mpc.recording.log import Log
from cartpole_mpc.task.task import Task

SPAN = 0.25  # s over which a rate of turn is taken
TURNING = 0.15  # rad/s: the least standard deviation of that rate, in a log with turns


def turning_doubt(logs: list[Log], task: Task) -> str:
    """In words, or ""."""
    if _all_rates(logs, task)[:, 0].std() < TURNING:
        return f"It hardly turns, so its inertia for turning is not known. {DRIVE_ABOUT}"
    return wrong_turns(logs, task)


def wrong_turns(logs: list[Log], task: Task) -> str:
    """The finding if the gyro and the wheels differ, or ""."""
    rates = _all_rates(logs, task)
    by_wheels, by_gyro = rates[~np.isnan(rates[:, 1])].T
    if not len(by_wheels) or by_wheels.std() < TURNING:
        return ""
    ratio = np.polyfit(by_wheels, by_gyro, 1)[0]
    if abs(ratio - 1) < LOOSE:
        return ""
    return (
        f"By its gyro it turns {ratio:z.2f} times as far as by its wheels. Check their radius,"
        " track, counts and signs, and which of them is the left one."
    )


def _all_rates(logs: list[Log], task: Task) -> Array:
    return np.vstack([_rates(piece, task) for log in logs for piece in split(log, task.rig)])


def _rates(log: Log, task: Task) -> Array:
    """[spans, 2] by the wheels, and by the gyro or else NaN."""
    assert task.imu
    q = unwrapped(log, task.rig)
    gyro = np.full(len(q), np.nan)
    if log.imu is not None:
        mount = task.model.link_poses(np.median(q, axis=0) - task.rig.zero)[task.imu.link]
        gyro = log.imu[:, :3] @ mount[2, :3]
    headings = q @ task.model.tree.rolling[1], cumulative_trapezoid(gyro, log.times, initial=0)
    edges = np.arange(log.times[0], log.times[-1], SPAN)
    return np.column_stack([np.diff(np.interp(edges, log.times, y)) / SPAN for y in headings])
