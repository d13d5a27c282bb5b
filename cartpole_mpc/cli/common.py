"""What the commands share."""

import shlex
import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from cartpole_mpc.analysis.metrics import aimed_joints
from cartpole_mpc.analysis.verdict import Verdict
from cartpole_mpc.cli.result import Result
from cartpole_mpc.console import STOP_SIGNALS, log
from cartpole_mpc.errors import InputError
from cartpole_mpc.experiment import report_on
from cartpole_mpc.recording.run import Run
from cartpole_mpc.task.export import LEARNT_FOLDER, export
from cartpole_mpc.task.file import TASK_FILE
from cartpole_mpc.task.load import load_task
from cartpole_mpc.task.task import Task
from cartpole_mpc.view.joints import error_texts


def load(arguments: Namespace) -> Task:
    """The task that the arguments name. Says what was repaired in its URDF."""
    task = load_task(arguments.task, arguments.overrides)
    for note in task.notes:
        log.info("note: %s", note)
    return task


@contextmanager
def interruption() -> Iterator[threading.Event]:
    """An event that Ctrl-C sets, so that a run ends between steps and its recording is whole."""
    event = threading.Event()
    before = [signal.signal(number, lambda *_: event.set()) for number in STOP_SIGNALS]
    try:
        yield event
    finally:
        for number, handler in zip(STOP_SIGNALS, before, strict=True):
            signal.signal(number, handler)


@contextmanager
def progress(task: Task) -> Iterator[Callable[[Verdict, str], None]]:
    """Yields a function that shows a run's state: in place on a terminal, else when it is news."""
    live, due, shown = sys.stderr.isatty(), monotonic() + 0.1, ""
    names = list(task.joints)
    aimed = aimed_joints(task, task.rig)
    with logging_redirect_tqdm(), tqdm(bar_format="{desc}", leave=False, disable=not live) as line:

        def show(verdict: Verdict, state: str) -> None:
            nonlocal due, shown
            if monotonic() < due:
                return
            due = monotonic() + (0.1 if live else 1.0)
            errors = (f"{names[i]} {verdict.errors[i]:+.3f}" for i in aimed)
            text = f"{verdict.duration:6.1f} s  {state}"
            pursues = bool(verdict.duration) and not (task.mrt.excite or verdict.disabled)
            if verdict.duration and not task.mrt.excite:
                text += f"; off target: {', '.join(errors)}"
            if live:
                line.set_description_str(text)
            elif state != shown or (pursues and not verdict.at_target):
                shown = state
                print(text, file=sys.stderr)

        yield show


def save_learnt(run: Run, folder: Path, result: Result) -> None:
    """Write what mrt.adapt had learnt by the end of a run as a task, and add that to the result."""
    unknowns = run.settings.unknowns
    saved = folder / LEARNT_FOLDER / TASK_FILE
    if unknowns is None or not run.learnt:
        return
    if not saved.exists():
        theta = run.learnt.values[-1]
        export(saved.parent, run.settings.task, unknowns.model(theta), unknowns.values(theta))
    result.figures["learnt"] = str(saved.absolute())
    result.lines.append(f"What was learnt, as a task: {saved.absolute()}")


def task_words(arguments: Namespace) -> list[str]:
    """The task as the command line gave it."""
    return [arguments.task, *(word for text in arguments.set for word in ("--set", text))]


def summary(
    verdict: Verdict, task: Task, folder: Path | None, interrupted: bool, source: list[str]
) -> Result:
    report = None
    lacking = "There is no run to report on."
    if folder is not None and verdict.duration:
        log.info("writing the report")
        try:
            report, run = report_on(folder, task, verdict)
        except (InputError, OSError) as error:  # as on a full disk; the verdict still stands
            lacking = f"No report was written. {error}"
    figures = verdict.figures()
    rig = task.rig
    units = dict(zip(task.actuated, rig.units, strict=True))
    errors = {} if task.mrt.excite else error_texts(task, rig, verdict.errors)
    lines = [verdict.headline() + "."]
    for joint in figures["final_error"]:
        parts = [f"final error {errors[joint]}"] if joint in errors else []
        if joint in task.actuated:
            parts.append(f"peak command {figures['peak_effort'][joint]:.3g} {units[joint]}")
        if parts:
            lines.append(f"  {joint}: {', '.join(parts)}")
    lines += figures["findings"]
    lines += [f"The MRT saw that {verdict.remarks}."] if verdict.remarks else []
    lines += [f"Homing found that {verdict.board_remarks}."] if verdict.board_remarks else []
    if report is not None:
        figures["report"] = str(report)
        lines.append(f"Report: {figures['report']}")
        save_learnt(run, report.parent, Result(figures, lines))
        if verdict.excited:
            words = [source[0], str(folder), *source[1:], "--out", f"{folder}-fit"]
            lines.append(f"Next: cartpole-mpc identify {shlex.join(words)}")
    elif folder is not None:
        log.warning(lacking)
    broken = verdict.broken and verdict.failed
    lost = bool(verdict.lost_recording or (folder and verdict.duration and report is None))
    return Result(figures, lines, broken or lost or (verdict.failed and not interrupted))


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
