"""`cartpole-mpc sweep`."""

import csv
import re
import time
from argparse import Namespace
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm

from cartpole_mpc.cli.result import Result
from cartpole_mpc.errors import InputError
from cartpole_mpc.recording.table import as_text
from cartpole_mpc.simulation.sweep import COLUMNS, check, grid, joint_columns, sweep
from cartpole_mpc.task.load import load_task, parse_overrides
from cartpole_mpc.view.joints import mark_titles
from cartpole_mpc.view.sweep_plot import sweep_page


def command(arguments: Namespace) -> Result:
    # Split at commas, except inside the brackets of a list.
    varied = {
        k: re.split(r",(?![^\[]*\])", text) for k, text in parse_overrides(arguments.vary).items()
    }
    first = {key: values[0] for keys, values in varied.items() for key in keys.split(",")}
    task = load_task(arguments.task, arguments.overrides | first)
    seeds = range(task.plant.seed, task.plant.seed + arguments.seeds)
    alike = arguments.duration, arguments.terms, arguments.waypoints
    cases = grid(arguments.task, arguments.overrides, varied, seeds, *alike)
    cases = [case._replace(law=arguments.law) for case in cases]
    check(task, cases[0])
    for keys, values in varied.items():
        for key in keys.split(","):
            for value in values:
                task.key(key).parse(key, value)

    folder: Path = arguments.out or Path("runs", time.strftime("sweep-%Y%m%d-%H%M%S"))
    table, plot = folder / "sweep.csv", folder / "sweep.html"
    if table.exists() or plot.exists():
        raise InputError(f"{folder} holds a sweep already, which is not overwritten")
    folder.mkdir(parents=True, exist_ok=True)
    done: dict[int, dict[str, Any]] = {}
    with table.open("w", newline="", encoding="utf-8", buffering=1) as file:
        writer = csv.writer(file)
        columns = [*cases[0].label, *COLUMNS, *joint_columns(task)]
        writer.writerow(map(as_text, columns))
        with suppress(KeyboardInterrupt), closing(sweep(cases)) as results:
            for index, row in tqdm(results, total=len(cases), unit="run", leave=False):
                # At once, so that nothing is lost.
                writer.writerow(as_text(row.get(name)) for name in columns)
                done[index] = row
    rows = [done[index] for index in sorted(done)]
    if rows:
        plot.write_text(sweep_page(list(varied), rows, mark_titles(task)), "utf-8")

    settled = sum(row["settled"] for row in rows)
    errors = [row["error"] for row in rows if row["error"]]
    figures = {
        "runs": len(rows),
        "settled": settled,
        "errors": len(errors),
        "csv": str(table),
        "plot": str(plot),
    }
    lines = [f"{settled} of {len(rows)} runs settled.", f"Table: {table}", f"Plot: {plot}"]
    if passed := [row["passed_terms"] for row in rows if row["passed_terms"]]:
        lines.insert(1, f"{len(passed)} failed by passing a limit, such as {passed[0]}.")
    if errors:
        lines.insert(1, f"{len(errors)} ended in an error, such as: {errors[0]}")
    return Result(figures, lines, bool(errors) or len(rows) < len(cases))
