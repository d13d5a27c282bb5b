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
from cartpole_mpc.control.laws.law import load_law
from cartpole_mpc.errors import InputError, RunError
from cartpole_mpc.recording.playback import read_run
from cartpole_mpc.recording.table import as_text
from cartpole_mpc.simulation.starts import random_starts
from cartpole_mpc.simulation.sweep import COLUMNS, grid, sweep
from cartpole_mpc.view.report import MAX_RUNS, write_report


def command(arguments: Namespace) -> Result:
    task = load(arguments).simulated()
    if task.mrt.excite:
        raise InputError("an excitation has no target to compare laws on: set mrt.excite=false")
    laws = list(dict.fromkeys(arguments.laws)) or ["mpc", "energy"]
    names = [Path(law).stem for law in laws]
    if not 1 < len(set(names)) == len(names) <= MAX_RUNS:
        raise InputError(f"compare takes from 2 to {MAX_RUNS} laws, each with a name of its own")
    for law in laws:
        load_law(law, task)
    folder: Path = arguments.out or Path("runs", time.strftime("compare-%Y%m%d-%H%M%S"))
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and is not overwritten")
    folder.mkdir(parents=True, exist_ok=True)

    keys = random_starts(task) | arguments.overrides
    seeds = range(task.plant.seed, task.plant.seed + arguments.seeds)
    cases = [
        case._replace(law=law, label={"law": name, **case.label}, out=None if k else folder / name)
        for law, name in zip(laws, names, strict=True)
        for k, case in enumerate(grid(arguments.task, keys, {}, seeds, arguments.duration))
    ]
    with closing(sweep(cases)) as results:
        done = dict(tqdm(results, total=len(cases), unit="run", leave=False))
    rows = [done[index] for index in sorted(done)]
    with (folder / "compare.csv").open("w", newline="", encoding="utf-8") as file:
        columns = ["law", "seed", *COLUMNS]
        csv.writer(file).writerows([columns, *([as_text(row[c]) for c in columns] for row in rows)])
    if failed := [row for row in rows if row["error"]]:
        raise RunError(f"{failed[0]['law']}, seed {failed[0]['seed']}: {failed[0]['error']}")

    figures = {name: _summary([row for row in rows if row["law"] == name]) for name in names}
    table = [["law", "settled", "poles up, median", "slowest", "peak command"]]
    unit = task.rig.units[0]
    for name, each in figures.items():
        times = (f"{each[k]:.2f} s" if each["settled"] else "" for k in ("median", "slowest"))
        settled = f"{each['settled']} of {len(seeds)}"
        table.append([name, settled, *times, f"{each['peak_effort']:.3g} {unit}"])
    report = (folder / "comparison.html").absolute()
    write_report(report, {name: read_run(folder / name, task, None) for name in names}, table)
    lines = [*aligned(table), f"Table: {folder / 'compare.csv'}", f"Report: {report}"]
    return Result({"laws": figures, "report": str(report)}, lines)


def _summary(rows: list[dict[str, Any]]) -> dict[str, Any]:
    times = [row["settle_time"] for row in rows if row["settled"]]
    return {
        "settled": len(times),
        "median": statistics.median(times) if times else None,
        "slowest": max(times, default=None),
        "peak_effort": max(row["peak_effort"] for row in rows),
    }
