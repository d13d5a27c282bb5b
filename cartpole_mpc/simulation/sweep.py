"""Many runs of the one-process loop, on all cores."""

import itertools
import math
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from multiprocessing import forkserver
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

from cartpole_mpc.console import STOP_SIGNALS
from cartpole_mpc.control.controller import Controller
from cartpole_mpc.control.laws.law import load_law
from cartpole_mpc.control.laws.scope import Scope
from cartpole_mpc.control.mpc.mpc import check_terms
from cartpole_mpc.control.mpc.terms import load_terms
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.control.target import Waypoints
from cartpole_mpc.errors import InputError
from cartpole_mpc.simulation.loop import Loop, default_duration
from cartpole_mpc.task.load import load_task
from cartpole_mpc.task.task import Task

MAX_RUNS = 100_000
MARKS = ("tracking_error", "overshoot", "rms_effort")  # which each joint has a column for too
BY_JOINT = ("final_error", "limit_excess", "peak_effort", *MARKS)  # a row has the worst joint's
COLUMNS = ("settled", "settle_time", *BY_JOINT, "rescues", "passed_terms", "error")


class Case(NamedTuple):
    source: str
    overrides: Mapping[str, Any]
    duration: float | None
    label: Mapping[str, Any]  # the first columns of its row
    terms: Path | None = None
    waypoints: Waypoints | None = None
    law: str | None = None
    out: Path | None = None  # for its recording


def grid(
    source: str,
    fixed: Mapping[str, Any],
    varied: Mapping[str, Sequence[Any]],
    seeds: range,
    duration: float | None,
    terms: Path | None = None,
    waypoints: Waypoints | None = None,
) -> list[Case]:
    """Every combination. Keys joined by commas take each value together."""
    if (count := len(seeds) * math.prod(map(len, varied.values()))) > MAX_RUNS:
        raise InputError(f"that is {count} runs, and the limit is {MAX_RUNS}")
    cases = []
    for *values, seed in itertools.product(*varied.values(), seeds):
        label = dict(zip(varied, values, strict=True))
        chosen = {key: value for keys, value in label.items() for key in keys.split(",")}
        overrides = {**fixed, "plant.seed": seed, **chosen}
        label["seed"] = overrides["plant.seed"]
        cases.append(Case(source, overrides, duration, label, terms, waypoints))
    return cases


def check(task: Task, case: Case) -> None:
    """Raise what would end every run like this one, before any is made."""
    check_terms(task, load_terms(case.terms))
    scope = Scope.of(load_law(case.law, task), task)
    if case.waypoints:
        settings = Settings.initial(task)
        scope.aimed(settings, settings.target_through(case.waypoints))


def joint_columns(task: Task) -> list[str]:
    """Those that follow COLUMNS. A run that has no such figure leaves it out of its row."""
    joints = task.joints, task.joints, task.actuated
    return [f"{joint}.{mark}" for mark, some in zip(MARKS, joints, strict=True) for joint in some]


def sweep(cases: Sequence[Case]) -> Generator[tuple[int, dict[str, Any]], None, None]:
    """Each case's index and row, as it ends. Each has a process, so a crash costs only its row."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "scipy.linalg"])
    # The workers inherit this, so a signal to the whole group is left for us to act on.
    handlers = [signal.signal(number, signal.SIG_IGN) for number in STOP_SIGNALS]
    forkserver.ensure_running()
    for number, handler in zip(STOP_SIGNALS, handlers, strict=True):
        signal.signal(number, handler)
    waiting = deque(enumerate(cases))
    running: dict[Any, Any] = {}
    try:
        while waiting or running:
            while waiting and len(running) < len(os.sched_getaffinity(0)):
                index, case = waiting.popleft()
                receiver, sender = context.Pipe(duplex=False)
                with sender:
                    process = context.Process(target=_work, args=(case, sender), daemon=True)
                    process.start()
                running[receiver] = index, process
            for ready in wait(list(running)):
                yield _collect(cases, ready, *running.pop(ready))
    finally:
        for _, process in running.values():
            process.kill()


def _collect(
    cases: Sequence[Case], receiver: Any, index: int, process: Any
) -> tuple[int, dict[str, Any]]:
    with receiver:
        try:
            result = receiver.recv()
        except EOFError:
            result = {"error": "its process died"}
    process.join()
    return index, {**cases[index].label, **dict.fromkeys(COLUMNS), "settled": False, **result}


def _work(case: Case, sender: Connection) -> None:
    with suppress(BrokenPipeError):  # the sweep was killed
        sender.send(_row(case))


def _row(case: Case) -> dict[str, Any]:
    try:
        task = load_task(case.source, case.overrides).simulated()
        terms, law = load_terms(case.terms), load_law(case.law, task)
        plans = law is None or task.mrt.assist  # or the terms only judge the law
        controller = Controller(task, terms if plans else None, law)
        if case.waypoints:
            controller.set_target(controller.settings.target_through(case.waypoints))
        loop = Loop(task, controller, terms)
        steps = loop.steps(case.duration or default_duration(task, case.waypoints))
        deque(loop.recorded(steps, case.out) if case.out else steps, maxlen=0)
    except InputError as error:
        return {"error": str(error)}
    error_text = loop.verdict.fault or loop.verdict.lost_recording
    figures: dict[str, Any] = loop.verdict.figures() | {"error": error_text}
    figures["passed_terms"] = "; ".join(loop.verdict.broken_limits)
    joints = {f"{joint}.{mark}": x for mark in MARKS for joint, x in figures[mark].items()}
    for name in BY_JOINT:
        figures[name] = max((abs(x) for x in figures[name].values() if x is not None), default=None)
    return {name: figures[name] for name in COLUMNS} | joints
