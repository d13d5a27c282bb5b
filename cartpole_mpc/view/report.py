"""One self-contained HTML page about a recorded run, or about two."""

import importlib.util
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from cartpole_mpc.analysis.metrics import DWELL, PASSED
from cartpole_mpc.control.learning.learnt import learnt_values
from cartpole_mpc.paths import replace_text
from cartpole_mpc.recording.run import Run
from cartpole_mpc.task.file import task_file_text
from cartpole_mpc.view.charts import Chart, Line, run_charts
from cartpole_mpc.view.joints import error_texts
from cartpole_mpc.view.page import chart_place, items, page, scene_place, table

MAX_MARKS = 200
MAX_WARNINGS = 20


def write_report(path: Path, runs: Mapping[str, Run]) -> None:
    """`runs` are by name."""
    title = " and ".join(runs)
    data: dict[str, Any] = {"scenes": [], "marks": _marks(runs)}
    summaries = []
    for name, run in runs.items():
        heading = f"<h3>{escape(name)}</h3>" * (len(runs) > 1)
        picture = _picture(run, data["scenes"])
        summaries.append(f"<div>{heading}{_verdict(run)}{picture}</div>")
    charts = _charts(runs)
    data["charts"] = [chart.data() for chart in charts]
    data["duration"] = max(run.verdict.duration for run in runs.values())
    first = next(iter(runs.values()))
    body = f"""<main class="report"><h1>{escape(title)}</h1>
<div class="columns">{"".join(summaries)}
<div>{_figures(runs)}<p class="note">{escape(_meaning(first))}</p></div></div>
<h2>Plots</h2>
<p class="note">Drag across a plot to zoom all of them, and double-click to go back.
Point at one to read its values.</p>
{chart_place("Events") if data["marks"] else ""}
{"".join(chart_place(chart.title, chart.unit) for chart in charts)}
{"".join(_details(name, run) for name, run in runs.items())}</main>"""
    replace_text(path, page(f"{title}: cartpole_mpc report", body, "report.js", data))


def _verdict(run: Run) -> str:
    verdict = run.verdict
    outcome = "good" if verdict.settled or verdict.excited else "bad"
    warnings = [
        f"At {mark.time - verdict.start:.2f} s: {mark.text}."
        for mark in run.marks
        if mark.kind == "warning"
    ]
    remarks = [f"The MRT saw that {verdict.remarks}."] if verdict.remarks else []
    findings = items(verdict.findings() + remarks + warnings[:MAX_WARNINGS])
    return f'<h2 class="{outcome}">{verdict.headline()}</h2>{findings}'


def _picture(run: Run, scenes: list[str]) -> str:
    if importlib.util.find_spec("viser") is None:
        return '<p class="note">For an animation, run <code>pip install viser</code>.</p>'
    from cartpole_mpc.view.animation import animation

    html, aspect, notes = animation(run)
    scenes.append(html)
    return scene_place(aspect) + items(notes)


def _meaning(run: Run) -> str:
    verdict = run.verdict
    rig = verdict.rig
    sizes = ", ".join(
        f"{rig.model.joint_names[i]} within {size:.2g} {rig.position_units[i]}"
        for i, size in verdict.tolerances.items()
    )
    return (
        f"Settled means that each joint with a target stays near it to the end: {sizes}."
        f" The poles must stay for {DWELL / rig.scales.frequency:.2g} s, and no joint may pass a"
        f" position limit by more than {PASSED:.0%} of its natural size."
    )


def _figures(runs: Mapping[str, Run]) -> str:
    columns = [_figures_of(run) for run in runs.values()]
    names = dict.fromkeys(name for column in columns for name in column)
    heading = ["Figures", *(runs if len(runs) > 1 else [""])]
    return table([heading, *([name, *(c.get(name, "") for c in columns)] for name in names)])


def _figures_of(run: Run) -> dict[str, str]:
    verdict = run.verdict
    task = verdict.task
    rig = verdict.rig
    rows = {"Plant": task.plant.backend}
    errors = error_texts(task, rig, verdict.errors)
    rows |= {f"Final error of {joint}": error for joint, error in errors.items()}
    for joint, peak, unit in zip(task.actuated, verdict.peaks, rig.units, strict=True):
        rows[f"Peak command of {joint}"] = f"{peak:.3g} {unit}"
    rows["Time at the command limit"] = f"{verdict.saturated:.0%}"
    for i, joint in enumerate(task.joints):
        if rig.limited[i]:
            rows[f"Most past a limit of {joint}"] = (
                f"{verdict.excess[i]:.3g} {rig.position_units[i]}"
            )
    if run.solves:
        times = 1e3 * np.percentile(run.solves.values[:, 0], [50, 99, 100])
        rows["Solve time: median, p99, worst"] = ", ".join(f"{ms:.2f}" for ms in times) + " ms"
    return rows


def _charts(runs: Mapping[str, Run]) -> list[Chart]:
    """Those of two runs are laid over each other, without their plans."""
    if len(runs) == 1:
        return run_charts(*runs.values())
    merged: dict[tuple[str, str], list[Line]] = {}
    for (name, run), color in zip(runs.items(), ("first", "second"), strict=True):
        for title, unit, lines in run_charts(run):
            for line in lines:
                if line.style in ("measured", "held"):
                    line = line._replace(name=name, style=color)
                if line.style != "plan":
                    merged.setdefault((title, unit), []).append(line)
    return [Chart(title, unit, lines) for (title, unit), lines in merged.items()]


def _marks(runs: Mapping[str, Run]) -> list[dict[str, Any]]:
    found = []
    for name, run in runs.items():
        prefix = f"{name}: " * (len(runs) > 1)
        marks = run.all_marks()
        if len(marks) > MAX_MARKS:
            marks = marks[: MAX_MARKS // 2] + marks[-MAX_MARKS // 2 :]
        for t, kind, text in marks:
            found.append({"time": t - run.verdict.start, "kind": kind, "text": prefix + text})
    return found


def _details(name: str, run: Run) -> str:
    keys = escape(task_file_text(run.settings.task.stated()))
    task = f"<details><summary>The task of {escape(name)}</summary><pre>{keys}</pre></details>"
    unknowns = run.settings.unknowns
    if unknowns is None:
        return task
    if not run.learnt.values.any():
        return f"<h2>What was learnt</h2><p>Nothing in this run changed the model.</p>{task}"
    stated = unknowns.values(np.zeros(unknowns.size))
    units = {quantity.name: quantity.unit for quantity in unknowns.quantities}
    rows = [["value", "stated", "learnt", "unit"]]
    for key, value in learnt_values(unknowns, run.learnt.values[-1]).items():
        rows.append([key, f"{stated[key]:.4g}", f"{value:.4g}", units[key]])
    return f"<h2>What was learnt</h2>{table(rows)}{task}"
