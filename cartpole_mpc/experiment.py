"""A run from start to end: `simulate`, and what it and the commands leave in a folder.

The libraries for recordings and reports take long to load, so they are imported on first use.
"""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cartpole_mpc.analysis.verdict import Verdict
from cartpole_mpc.control.controller import Controller
from cartpole_mpc.control.laws.law import Function
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.recording.run import Run
from cartpole_mpc.simulation.loop import AnyController, Loop
from cartpole_mpc.task.load import as_task
from cartpole_mpc.task.schema import DURATION
from cartpole_mpc.task.task import Task


class Simulated(NamedTuple):
    times: Array  # [T] s
    positions: Array  # [T, n] as the encoders read them
    velocities: Array  # [T, n] as measured; the plant's own where it measures none
    commands: Array  # [T, nu] in each drive's unit
    verdict: dict[str, Any]  # what --json prints


def simulate(
    task: Task | str | os.PathLike[str],
    duration: float = 10.0,
    controller: AnyController | None = None,
    out: str | os.PathLike[str] | None = None,
    law: Function | str | None = None,
) -> Simulated:
    """Run a controller, by default ours, on the task's plant. `out` is as for --out."""
    task = as_task(task).simulated()
    n = len(task.joints)
    if controller is not None and law is not None:
        raise InputError("simulate takes a controller or a law, but not both")
    loop = Loop(task, controller if law is None else Controller(task, law=law))
    steps = loop.steps(DURATION.parse("duration", duration))
    if out is not None:
        steps = loop.recorded(steps, Path(out))
    rows = []
    for (t, position, velocity), command, *_ in steps:
        if velocity is None:
            velocity = loop.plant.state[n:]
        rows.append((t, position, velocity, command))
    report = {}
    if out is not None:
        report["report"] = str(report_on(Path(out), task, loop.verdict).path)
    times, positions, velocities, commands = map(np.array, zip(*rows, strict=True))
    return Simulated(times, positions, velocities, commands, loop.verdict.figures() | report)


class Reported(NamedTuple):
    path: Path
    run: Run


def report_on(folder: Path, task: Task, verdict: Verdict) -> Reported:
    """Add run.csv and report.html to a new recording. `verdict` gains what the fit finds."""
    from cartpole_mpc.identify.diagnosis import diagnose
    from cartpole_mpc.recording.playback import read_run
    from cartpole_mpc.recording.table import TABLE_FILE, write_table
    from cartpole_mpc.view.page import REPORT_FILE
    from cartpole_mpc.view.report import write_report

    run = read_run(folder, task, None)
    run.verdict.fault = verdict.fault or run.verdict.fault
    run.verdict.lost_recording = verdict.lost_recording
    run.verdict.advises = verdict.advises
    write_table(folder / TABLE_FILE, run)
    diagnose(run)
    verdict.mismatches = run.verdict.mismatches
    path = folder.absolute() / REPORT_FILE
    write_report(path, {folder.resolve().name: run})
    return Reported(path, run)
