"""Waypoints as a CSV table: `time`, and `<joint>.position` with any `.velocity`."""

from pathlib import Path

import numpy as np

from cartpole_mpc.control.target import MAX_WAYPOINTS, Waypoints
from cartpole_mpc.errors import InputError
from cartpole_mpc.recording.table import read_whole


def read_waypoints(path: Path) -> Waypoints:
    columns = read_whole(path)
    times = columns["time"]
    joints = [name.removesuffix(".position") for name in columns if name.endswith(".position")]
    known = {"time", *(f"{joint}.{part}" for joint in joints for part in ("position", "velocity"))}
    if not joints or columns.keys() - known:
        raise InputError(
            f"{path}: beside `time`, waypoints have a column <joint>.position for each joint that"
            f" they move, and may have its .velocity. This has {', '.join(columns):.200}"
        )
    if not 1 <= len(times) < MAX_WAYPOINTS:
        raise InputError(f"{path}: it has {len(times)} rows, and may have 1 to {MAX_WAYPOINTS - 1}")
    for name, values in columns.items():
        if np.isnan(values).any():
            raise InputError(f"{path}: the column '{name}' has an empty cell")
    if not (times[0] >= 0 and times[-1] < 1e9 and (np.diff(times) > 0).all()):
        raise InputError(f"{path}: the times are seconds from its start, and must increase")
    positions = [columns[f"{joint}.position"] for joint in joints]
    velocities = [columns.get(f"{joint}.velocity", 0 * times) for joint in joints]
    return Waypoints(joints, times, np.transpose(positions), np.transpose(velocities))
