"""`cartpole-mpc compare`."""

import csv
import statistics
import time
from argparse import Namespace
from contextlib import closing
from pathlib import Path
from typing import Any

from tqdm import tqdm

from cartpole_mpc.cli.common import aligned, load
from cartpole_mpc.cli.result import Result
from cartpole_mpc.errors import InputError, RunError
from cartpole_mpc.recording.playback import read_run
from cartpole_mpc.recording.table import as_text
from cartpole_mpc.simulation.starts import random_starts
from cartpole_mpc.simulation.sweep import COLUMNS, MARKS, check, grid, joint_columns, sweep
from cartpole_mpc.task.task import Task
from cartpole_mpc.view.joints import mark_titles
from cartpole_mpc.view.report import MAX_RUNS, write_report


def command(arguments: Namespace) -> Result:
    task = load(arguments).simulated()
    if task.mrt.excite:
        raise InputError("an excitation has no target to compare laws on: set mrt.excite=false")
    laws = list(dict.fromkeys(arguments.laws)) or [
        "mpc",
        "lqr" if task.model.tree.axle else "energy",
    ]
    names = [Path(law).stem for law in laws]
    if not 1 < len(set(names)) == len(names) <= MAX_RUNS:
        raise InputError(f"compare takes from 2 to {MAX_RUNS} laws, each with a name of its own")
    keys = random_starts(task) | arguments.overrides
    seeds = range(task.plant.seed, task.plant.seed + arguments.seeds)
    alike = arguments.duration, arguments.terms, arguments.waypoints
    each_seed = grid(arguments.task, keys, {}, seeds, *alike)
    for law in laws:
        check(task, each_seed[0]._replace(law=law))
    folder: Path = arguments.out or Path("runs", time.strftime("compare-%Y%m%d-%H%M%S"))
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and is not overwritten")
    folder.mkdir(parents=True, exist_ok=True)

    cases = [
        case._replace(law=law, label={"law": name, **case.label}, out=None if k else folder / name)
        for law, name in zip(laws, names, strict=True)
        for k, case in enumerate(each_seed)
    ]
    with closing(sweep(cases)) as results:
        done = dict(tqdm(results, total=len(cases), unit="run", leave=False))
    rows = [done[index] for index in sorted(done)]
    with (folder / "compare.csv").open("w", newline="", encoding="utf-8") as file:
        columns = ["law", "seed", *COLUMNS, *joint_columns(task)]
        cells = [columns, *([row.get(name) for name in columns] for row in rows)]
        csv.writer(file).writerows(map(as_text, line) for line in cells)
    if failed := [row for row in rows if row["error"]]:
        raise RunError(f"{failed[0]['law']}, seed {failed[0]['seed']}: {failed[0]['error']}")

    figures = {name: _summary(task, [row for row in rows if row["law"] == name]) for name in names}
    columns_by_law = [_texts(task, each, len(seeds)) for each in figures.values()]
    table = [["law", *names]]
    table += ([title, *(c[title] for c in columns_by_law)] for title in columns_by_law[0])
    if not arguments.terms:
        table.pop()  # the row of their limits
    report = (folder / "comparison.html").absolute()
    write_report(report, {name: read_run(folder / name, task, None) for name in names}, table)
    lines = [*aligned(table), f"Table: {folder / 'compare.csv'}", f"Report: {report}"]
    return Result({"laws": figures, "report": str(report)}, lines)


def _summary(task: Task, rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Each mark is by joint, and is the median over the seeds that have it."""
    marks: dict[str, dict[str, float | None]] = {mark: {} for mark in MARKS}
    for column in joint_columns(task):
        joint, _, mark = column.rpartition(".")
        values = [row[column] for row in rows if row[column] is not None]
        marks[mark][joint] = statistics.median(values) if values else None
    times = [row["settle_time"] for row in rows if row["settled"]]
    return {
        "settled": len(times),
        "median": statistics.median(times) if times else None,
        "slowest": max(times, default=None),
        "peak_effort": max(row["peak_effort"] for row in rows),
        **marks,
        "rescues": sum(row["rescues"] for row in rows),
        "passed_terms": sum(bool(row["passed_terms"]) for row in rows),
    }


def _texts(task: Task, figures: dict[str, Any], seeds: int) -> dict[str, str]:
    """One law's column of the table."""
    texts = {"settled": f"{figures['settled']} of {seeds}"}
    up = "steady" if task.model.tree.axle else "poles up"
    for title, name in (f"{up}, median", "median"), ("slowest", "slowest"):
        texts[title] = f"{figures[name]:.2f} s" if figures["settled"] else ""
    texts["peak command"] = f"{figures['peak_effort']:.3g} {task.rig.units[0]}"
    for column, title in mark_titles(task).items():
        joint, _, mark = column.rpartition(".")
        texts[title] = "" if figures[mark][joint] is None else f"{figures[mark][joint]:.3g}"
    texts["rescues"] = str(figures["rescues"])
    texts["passed a limit of the terms"] = f"{figures['passed_terms']} of {seeds}"
    return texts
