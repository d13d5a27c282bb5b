"""One self-contained HTML page about a recorded run, or about a few."""

import importlib.util
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from cartpole_mpc.analysis.metrics import DWELL, PASSED
from cartpole_mpc.analysis.ranking import best_run
from cartpole_mpc.control.learning.learnt import learnt_values
from cartpole_mpc.paths import replace_text
from cartpole_mpc.recording.run import Run
from cartpole_mpc.task.file import task_file_text
from cartpole_mpc.view.charts import Chart, Line, run_charts
from cartpole_mpc.view.joints import error_texts
from cartpole_mpc.view.page import chart_place, items, page, scene_place, table

COLORS = ("first", "second", "third", "fourth")
MAX_RUNS = len(COLORS)
MAX_MARKS = 200
MAX_WARNINGS = 20
NEARLY = 0.2  # of all that was learnt


def write_report(path: Path, runs: Mapping[str, Run], seeds: Sequence[Sequence[str]] = ()) -> None:
    """`runs` are by name. `seeds` is a table of more runs, of which these are the first."""
    title = " and ".join(runs)
    data: dict[str, Any] = {"scenes": [], "marks": _marks(runs)}
    summaries = []
    for (name, run), color in zip(runs.items(), COLORS, strict=False):
        swatch = f'<h3 class="key"><span style="--color: var(--{color})">{escape(name)}</span></h3>'
        heading = swatch * (len(runs) > 1)
        picture = _picture(run, data["scenes"])
        summaries.append(f"<div>{heading}{_verdict(run)}{picture}</div>")
    charts = _charts(runs)
    data["charts"] = [chart.data() for chart in charts]
    data["duration"] = max(run.verdict.duration for run in runs.values())
    first = next(iter(runs.values()))
    compares = len(runs) > 1
    figures = f'<div>{_figures(runs)}<p class="note">{escape(_meaning(first))}</p></div>'
    body = f"""<main class="report"><h1>{escape(title)}</h1>
{_comparison(runs, seeds) + figures if compares else ""}
<div class="columns {"even" * compares}">{"".join(summaries)}{"" if compares else figures}</div>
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
    findings = items(verdict.findings() + list(_learning(run)) + remarks + warnings[:MAX_WARNINGS])
    return f'<h2 class="{outcome}">{escape(verdict.headline())}</h2>{findings}'


def _controller(run: Run) -> str:
    if run.verdict.law:
        return f"the law '{run.verdict.law}'"
    return "the MPC" if run.solves else "another"


def _comparison(runs: Mapping[str, Run], seeds: Sequence[Sequence[str]]) -> str:
    parts = [table(seeds), "<h2>The first seed</h2>"] if seeds else []
    verdict = best_run({name: run.verdict for name, run in runs.items()})
    parts.append(f'<p class="verdict">{escape(verdict)}</p>')
    tasks = [run.settings.task.values for run in runs.values()]
    keys = dict.fromkeys(key for values in tasks for key in values if key != "model.urdf")
    rows = [[key, *(str(values.get(key, "")) for values in tasks)] for key in keys]
    differing = [row for row in rows if len(set(row[1:])) > 1]
    parts.append(table([["Settings that differ", *runs], *differing]) if differing else "")
    return "".join(parts)


def _learning(run: Run) -> Iterator[str]:
    """The largest changes that mrt.adapt made, and by when it had made most of them."""
    unknowns = run.settings.unknowns
    if unknowns is None:
        return
    thetas = run.learnt.values
    if not thetas.any():
        yield "mrt.adapt found nothing to change."
        return
    final = thetas[-1]
    far = np.flatnonzero(abs(thetas - final).max(axis=1) > NEARLY * abs(final).max())
    when = run.learnt.times[min(far.max(initial=-1) + 1, len(thetas) - 1)] - run.verdict.start
    stated, learnt = unknowns.values(0 * final), unknowns.values(final)
    moved = sorted(unknowns.quantities, key=lambda q: -abs(final[q.entries]).max(initial=0))
    changes = (
        f"{q.name} is {learnt[q.name]:.3g} {q.unit}, not {stated[q.name]:.3g}".replace(" ,", ",")
        for q in moved[:3]
    )
    yield f"By {when:.1f} s, mrt.adapt had learnt that {'; '.join(changes)}. All of it is below."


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
    rows = {"Plant": task.plant.backend, "Controller": _controller(run)}
    rows["Settling time"] = f"{verdict.settled_since:.2f} s" if verdict.settled else "never"
    rows["Poles up after"] = (
        "never" if verdict.poles_since is None else f"{verdict.poles_since:.2f} s"
    )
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
    """Those of several runs are laid over each other, without their plans."""
    if len(runs) == 1:
        return run_charts(*runs.values())
    merged: dict[tuple[str, str], list[Line]] = {}
    for (name, run), color in zip(runs.items(), COLORS, strict=False):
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
