"""Reading logs from bags and tables, and refusing those whose units are plainly wrong."""

import math
from collections.abc import Mapping
from itertools import product
from pathlib import Path

import numpy as np

from cartpole_mpc.errors import InputError
from cartpole_mpc.identify.grade import what_to_record
from cartpole_mpc.identify.inertial import imu_fault, with_angle
from cartpole_mpc.identify.selection import PoorRecordingError
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.recording.log import Commands, Log, increasing
from cartpole_mpc.recording.playback import read_run, saved_task
from cartpole_mpc.recording.run import Run
from cartpole_mpc.recording.table import read_table
from cartpole_mpc.task.drives import KINDS, kind_of
from cartpole_mpc.task.file import read_task_file
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

BAGS = (".mcap", ".db3", ".bag")
LEAST_ROWS = 10
SPARSEST = 0.9  # of the fastest time constant, between samples
FASTEST = 12.0  # rad in that time constant: no pole is swung so fast
FURTHEST = 20.0  # times half its rail: no cart goes so far
STILL = 2e-4  # of its natural size, RMS: a joint that moves less is held


def read_logs(
    path: Path, task: Task, renamed: Mapping[str, str], namespace: str | None = None
) -> list[Log]:
    rig = task.rig
    if path.is_dir() or path.suffix in BAGS:
        _check_drives(path, task)
        logs = [log_of(read_run(path, task, namespace, motion_only=True), path.name)]
    else:
        logs = read_table(path, list(task.joints), renamed, blind_joint(task))
    logs = [log for log in logs if len(log.times) >= LEAST_ROWS]
    if not logs:
        raise PoorRecordingError(
            f"{path} is too short to fit: it has fewer than {LEAST_ROWS} samples with every"
            f" position and a time of their own. {what_to_record(rig)}"
        )
    for log in logs:
        if cause := _wrong_unit(log, rig) or _excess_voltage(log, task) or imu_fault(log, task):
            raise InputError(f"{path}: {cause}")
    logs = [with_angle(_from_zero(log), task) for log in logs]
    logs = [log for log in logs if len(log.times) >= LEAST_ROWS]
    if not logs:
        raise PoorRecordingError(
            f"in {path} it never stands by itself for long, with its commands recorded. If it did,"
            f" check the IMU's axes. {what_to_record(rig)}"
        )
    return logs


def log_of(run: Run, name: str) -> Log:
    """With no commands recorded, the joint states' efforts stand for those of an effort drive."""
    task = run.settings.task
    commands = {}
    if efforts := run.commands or run.reported_efforts:
        kept = increasing(efforts.times)
        for joint, values in zip(task.actuated, efforts.values[kept].T, strict=True):
            if run.commands or kind_of(task.joints[joint]) == "effort":
                commands[joint] = Commands(efforts.times[kept], values)
    kept = increasing(run.readings.times)
    log = Log(name, run.readings.times[kept], run.readings.values[kept], commands)
    if not blind_joint(task):
        return log
    kept = increasing(run.imu.times)
    return log.with_imu(run.imu.times[kept], run.imu.values[kept])


def blind_joint(task: Task) -> str:
    """The one that has no encoder, or ""."""
    return next((name for name, keys in task.joints.items() if not keys.encoder), "")


def held_joints(logs: list[Log], rig: Rig) -> list[str]:
    """The carts and arms that got no command, and stood still while a pole swung."""
    spread = np.max([log.positions.std(axis=0) for log in logs], axis=0)
    still = (spread < STILL * rig.scales.position) & ~rig.scales.swinging
    commanded = {joint for log in logs for joint in log.commands}
    return [str(j) for j in np.compress(still, rig.model.joint_names) if j not in commanded]


def _check_drives(bag: Path, task: Task) -> None:
    """Volts would fit as newtons too, with other masses. Our own recordings say which they are."""
    saved = saved_task(bag)
    try:
        recorded = read_task_file(saved) if saved else {}
    except InputError:  # the bag is not ours
        return
    for joint, then in product(task.actuated, KINDS):
        now = kind_of(task.joints[joint])
        if then != now and f"joints.{joint}.max_{then}" in recorded:
            raise InputError(
                f"{bag}: '{joint}' was driven by {then}, but this task drives it by {now}."
                f" Give the task that it was recorded with, or {saved}."
            )


def _excess_voltage(log: Log, task: Task) -> str:
    for joint, commands in log.commands.items():
        supply = task.joints[joint].max_voltage
        if (peak := abs(commands.values).max()) > 2 * supply > 0:
            return (
                f"the commands of '{joint}' reach {peak:.3g}, and its max_voltage is {supply:g}."
                " They seem to be PWM counts or per cent, and must be in V."
            )
    return ""


def _from_zero(log: Log) -> Log:
    """Without commands that are all zero, and with time from its start, for precision."""
    start = log.times[0]
    commands = {
        joint: Commands(times - start, values)
        for joint, (times, values) in log.commands.items()
        if values.any()
    }
    return log._replace(times=log.times - start, commands=commands)


def _wrong_unit(log: Log, rig: Rig) -> str:
    spacing = float(np.median(np.diff(log.times)))
    fastest = rig.scales.frequencies[-1]
    if spacing * fastest > SPARSEST:
        unit = ("milli", "micro", "nano")[np.searchsorted([200, 200_000], spacing)]
        # Below 1, a slow logger is as likely as a fast one that counts in milliseconds.
        cause = "Either the logger is too slow, or time is" if spacing < 1 else "Time seems to be"
        return (
            f"its samples are {spacing:.3g} s apart; this rig allows {SPARSEST / fastest:.2g} s."
            f" {cause} in {unit}seconds; it must be in seconds."
        )
    moves = np.diff(log.positions, axis=0)
    # A reading that wraps jumps by a whole turn. One in degrees also moves by radians at a time.
    near_a_turn = abs(wrap(moves, rig.angles)) < 1
    speed = np.quantile(abs(np.where(near_a_turn, wrap(moves, rig.angles), moves)), 0.95, axis=0)
    for i, joint in enumerate(rig.model.joint_names):
        span = np.ptp(log.positions[:, i])
        too_fast = speed[i] / spacing > FASTEST * fastest and span > 1.01 * math.tau
        if rig.scales.swinging[i] and too_fast:
            return f"'{joint}' turns impossibly fast. It seems to be in degrees, not radians."
        if (
            not rig.angles[i]
            and rig.limited[i]
            and span > FURTHEST * rig.state_limits.half_range[i]
        ):
            return (
                f"'{joint}' moves {span:.3g} m. It seems to be in mm or counts, and must be in m."
            )
    return ""
