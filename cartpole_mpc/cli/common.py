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
from cartpole_mpc.view.joints import final_errors, shown_marks, way_texts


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


def summary(arguments: Namespace, verdict: Verdict, interrupted: bool) -> Result:
    """Of a run that has ended. With --out, this writes its report."""
    folder = arguments.out
    task = verdict.settings.base
    reported = None
    if folder and verdict.duration:
        log.info("writing the report")
        try:
            reported = report_on(folder, task, verdict)
        except (InputError, OSError) as error:  # as on a full disk; the verdict still stands
            log.warning("No report was written. %s", error)
    elif folder:
        log.warning("There is no run to report on.")
    lost = bool(verdict.lost_recording or (folder and verdict.duration and not reported))
    failed = lost or (verdict.failed and (verdict.broken or not interrupted))
    result = Result(verdict.figures(), list(_lines(verdict, task)), failed)
    if reported:
        result.figures["report"] = str(reported.path)
        result.lines.append(f"Report: {reported.path}")
        save_learnt(reported.run, reported.path.parent, result)
        if verdict.excited:
            keys = (word for text in arguments.set for word in ("--set", text))
            words = [arguments.task, str(folder), *keys, "--out", f"{folder}-fit"]
            result.lines.append(f"Next: cartpole-mpc identify {shlex.join(words)}")
    return result


def _lines(verdict: Verdict, task: Task) -> Iterator[str]:
    yield f"{verdict.headline()}."
    errors = final_errors(verdict)
    marked = {list(task.joints)[i]: marks for i, marks in shown_marks(verdict).items()}
    units = dict(zip(task.joints, task.rig.position_units, strict=True))
    ways = way_texts(verdict)
    for joint in dict.fromkeys([*task.joints, *errors, *ways]) if verdict.duration else ():
        parts = [f"final error {errors[joint]}"] if joint in errors else []
        parts += [f"went {ways[joint]}"] if joint in ways else []
        if marks := marked.get(joint):
            parts.append(f"tracking error {marks.rms_error:.3g} {units[joint]}")
            parts.append(f"overshoot {marks.overshoot:.3g} {units[joint]}")
        if joint in task.actuated:
            i = task.actuated.index(joint)
            parts.append(f"peak command {verdict.peaks[i]:.3g} {task.rig.units[i]}")
            parts.append(f"RMS {verdict.rms_efforts[i]:.3g} {task.rig.units[i]}")
        if parts:
            yield f"  {joint}: {', '.join(parts)}"
    yield from verdict.findings()
    if verdict.remarks:
        yield f"The MRT saw that {verdict.remarks}."
    if verdict.board_remarks:
        yield f"Homing found that {verdict.board_remarks}."


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
