"""A run as viser's page that plays, pauses and scrubs it."""

from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.odometry import FloorPose
from cartpole_mpc.recording.run import Run
from cartpole_mpc.view.scene import Frame, Scene
from cartpole_mpc.view.server import Server

FRAME_RATE = 40
MAX_FRAMES = 1200


class Animation(NamedTuple):
    html: str
    aspect: float
    notes: list[str]


def animation(run: Run) -> Animation:
    stamps = run.readings.times
    positions = run.positions()
    rows = _chosen_rows(run, stamps, positions)
    times = stamps[rows]
    commands = np.nan_to_num(run.commands.at(times))
    plan_times = [plan.times[0] for plan in run.plans]
    plans = np.searchsorted(plan_times, times + run.settings.task.mrt.delay + 1e-6) - 1
    pushes = list(run.verdict.pushes)
    poses, driven = run.poses.values, run.expected_speeds.values
    server = Server(port=0)  # viser makes a scene only on a server; no page uses this one
    try:
        scene = Scene(server.viser, run.settings.task, positions[rows[:: len(rows) // 200 + 1]])
        recording = server.viser.get_scene_serializer()
        for k, settings in enumerate(run.settings_at(times)):
            recording.insert_sleep(float(times[k] - times[max(k - 1, 0)]))
            plan = run.plans[plans[k]] if plans[k] >= 0 else None
            frame = Frame(times[k], positions[rows[k]], commands[k], settings, plan, pushes)
            if run.poses:
                frame = frame._replace(pose=FloorPose(*poses[rows[k]]), driven=driven[rows[k]])
            scene.show(frame)
        return Animation(recording.as_html(), scene.aspect, [*dict.fromkeys(scene.notes)])
    finally:
        server.close()


def _chosen_rows(run: Run, stamps: Array, positions: Array) -> np.ndarray:
    """Evenly in time. If they would be too many, those in which the rig moves most are kept."""
    elapsed = np.maximum.accumulate(stamps) - stamps[0]  # a wall clock's stamps lack the digits
    ticks = np.arange(0, elapsed[-1], 1 / FRAME_RATE)
    rows = np.unique([*elapsed[:-1].searchsorted(ticks), len(stamps) - 1])
    if len(rows) <= MAX_FRAMES:
        return rows
    moves = abs(np.diff(positions[rows], axis=0) / run.settings.rig.scales.reach).sum(axis=1)
    progress = np.append(0, np.cumsum(moves + moves.mean() / 4 + 1e-12))
    return rows[np.unique(progress[:-1].searchsorted(np.linspace(0, progress[-1], MAX_FRAMES)))]
