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
from cartpole_mpc.control.mpc.terms import Terms
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.recording.run import Run
from cartpole_mpc.recording.tape import Tape
from cartpole_mpc.simulation.loop import AnyController, Loop
from cartpole_mpc.task.load import as_task
from cartpole_mpc.task.schema import DURATION
from cartpole_mpc.task.task import Task


class _Results(NamedTuple):
    times: Array  # [T] s
    positions: Array  # [T, n] as the encoders read them, or else as the IMU tells
    velocities: Array  # [T, n] as measured; the plant's own where it measures none
    commands: Array  # [T, nu] in each drive's unit
    verdict: dict[str, Any]  # what --json prints


class Simulated(_Results):
    tape: Tape | None = None  # not a field, so that a run unpacks into those five

    def _repr_html_(self) -> str | None:
        """What a notebook shows."""
        from cartpole_mpc.view.notebook import inline

        return inline(self.tape.play(zip(*self[:4], strict=True))) if self.tape else None


def simulate(
    task: Task | str | os.PathLike[str],
    duration: float = 10.0,
    controller: AnyController | None = None,
    out: str | os.PathLike[str] | None = None,
    law: Function | str | None = None,
    terms: Terms | None = None,
) -> Simulated:
    """Run a controller, by default ours, on the task's plant. `out` is as for --out."""
    task = as_task(task).simulated()
    n = len(task.joints)
    if controller is not None and law is not None:
        raise InputError("simulate takes a controller or a law, but not both")
    loop = Loop(task, controller if law is None else Controller(task, terms, law), terms)
    steps = loop.steps(DURATION.parse("duration", duration))
    if out is not None:
        from cartpole_mpc.recording.recorder import set_aside

        set_aside(Path(out))  # as a notebook's cell is run again and again
        steps = loop.recorded(steps, Path(out))
    rows = []
    tape = Tape(loop.verdict)
    for step in steps:
        tape.add(step)
        t, _, velocity = step.measurement[:3]
        if velocity is None:
            velocity = loop.plant.state[n:]
        elif task.reads_imu:
            velocity = np.where(np.isnan(velocity), loop.plant.state[n:], velocity)
        rows.append((t, loop.verdict.readings, velocity, step.effort))
    report = {}
    if out is not None:
        report["report"] = str(report_on(Path(out), task, loop.verdict).path)
    times, positions, velocities, commands = map(np.array, zip(*rows, strict=True))
    run = Simulated(times, positions, velocities, commands, loop.verdict.figures() | report)
    run.tape = tape
    return run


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
