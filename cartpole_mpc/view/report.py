"""One self-contained HTML page about a recorded run, or about a few."""

import importlib.util
import math
from collections.abc import Callable, Mapping, Sequence
from html import escape
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from cartpole_mpc.analysis.journey import FOLLOWED
from cartpole_mpc.analysis.metrics import PASSED, InControl
from cartpole_mpc.analysis.ranking import best_run
from cartpole_mpc.analysis.tracking import DWELL
from cartpole_mpc.control.goal import ARRIVED
from cartpole_mpc.model.tree import WHEELS
from cartpole_mpc.paths import replace_text
from cartpole_mpc.recording.run import Run
from cartpole_mpc.task.file import task_file_text
from cartpole_mpc.view.charts import Chart, Line, path_chart, run_charts
from cartpole_mpc.view.differences import differences, same_rig
from cartpole_mpc.view.joints import final_errors, shown_marks, way_texts
from cartpole_mpc.view.learning import changes, learning_findings, learnt_table
from cartpole_mpc.view.page import chart_place, items, page, scene_place, table

COLORS = ("first", "second", "third", "fourth")
MAX_RUNS = len(COLORS)
MAX_MARKS = 200
MAX_WARNINGS = 20


def write_report(path: Path, runs: Mapping[str, Run], seeds: Sequence[Sequence[str]] = ()) -> None:
    replace_text(path, report_page(runs, seeds))


def report_page(runs: Mapping[str, Run], seeds: Sequence[Sequence[str]] = ()) -> str:
    """`runs` are by name. `seeds` is a table of more runs, of which these are the first."""
    title = " and ".join(runs)
    data: dict[str, Any] = {"scenes": [], "marks": _marks(runs), "control": _control(runs)}
    summaries = []
    for (name, run), color in zip(runs.items(), COLORS, strict=False):
        swatch = f'<h3 class="key"><span style="--color: var(--{color})">{escape(name)}</span></h3>'
        heading = swatch * (len(runs) > 1)
        picture = _picture(run, data["scenes"])
        summaries.append(f"<div>{heading}{_verdict(run)}{picture}</div>")
    charts = _charts(runs, run_charts)
    paths = _charts(runs, lambda run: [path_chart(run)] if run.poses else [])
    data["paths"] = [chart.data() for chart in paths]
    data["charts"] = [chart.data() for chart in charts]
    data["duration"] = max(run.verdict.duration for run in runs.values())
    compares = len(runs) > 1
    figures = f"<div>{_figures(runs)}{_meanings(runs)}</div>"
    body = f"""<main class="report"><h1>{escape(title)}</h1>
{_comparison(runs, seeds) + figures if compares else ""}
<div class="columns {"even" * compares}">{"".join(summaries)}{"" if compares else figures}</div>
{"".join(chart_place(chart.title, chart.unit, "path") for chart in paths)}
<h2>Plots</h2>
<p class="note">Drag across a plot, or pinch it, to zoom all of them.
Point at one, or tap it, to read its values.</p>
{chart_place("In control") if data["control"] else ""}
{chart_place("Events") if data["marks"] else ""}
{"".join(chart_place(chart.title, chart.unit) for chart in charts)}
{"".join(_details(name, run) for name, run in runs.items())}</main>"""
    return page(f"{title}: cartpole_mpc report", body, "report.js", data)


def ranking(runs: Mapping[str, Run]) -> str:
    return best_run({name: run.verdict for name, run in runs.items()}, same_rig(runs))


def _verdict(run: Run) -> str:
    verdict = run.verdict
    outcome = "good" if verdict.settled or verdict.excited else "bad"
    warnings = [
        f"At {mark.time - verdict.start:.2f} s: {mark.text}."
        for mark in run.marks
        if mark.kind == "warning"
    ]
    remarks = [f"The MRT saw that {verdict.remarks}."] if verdict.remarks else []
    findings = items(
        verdict.findings() + learning_findings(run) + remarks + warnings[:MAX_WARNINGS]
    )
    return f'<h2 class="{outcome}">{escape(verdict.headline())}</h2>{findings}'


def _controller(run: Run) -> str:
    if run.verdict.law:
        return f"the law '{run.verdict.law}'" + ", assisted by the MPC" * run.verdict.assisted
    return "the MPC" if run.solves else "another"


def _comparison(runs: Mapping[str, Run], seeds: Sequence[Sequence[str]]) -> str:
    parts = [table(seeds), "<h2>The first seed</h2>"] if seeds else []
    parts.append(f'<p class="verdict">{escape(ranking(runs))}</p>')
    if differing := differences(runs):
        parts.append(table(differing))
    return "".join(parts)


def _picture(run: Run, scenes: list[str]) -> str:
    if importlib.util.find_spec("viser") is None:
        return '<p class="note">For an animation, run <code>pip install viser</code>.</p>'
    from cartpole_mpc.view.animation import animation

    html, aspect, notes = animation(run)
    scenes.append(html)
    return scene_place(aspect) + items(notes)


def _meanings(runs: Mapping[str, Run]) -> str:
    """Once, if it is the same for all the runs that have a target."""
    texts = {name: _meaning(run) for name, run in runs.items() if not run.verdict.task.mrt.excite}
    notes = list(set(texts.values()))
    if len(notes) > 1:
        notes = [f"{name}: {text}" for name, text in texts.items()]
    return "".join(f'<p class="note">{escape(note)}</p>' for note in notes)


def _meaning(run: Run) -> str:
    verdict = run.verdict
    rig = verdict.rig
    if axle := rig.model.tree.axle:
        place = verdict.tolerances.get(WHEELS[0], math.inf) * axle.radius
        return (
            f"Settled means that it stands to the end, within {verdict.tolerances[0]:.2g} rad of a"
            f" steady lean, with each wheel within {place:.2g} m of where it last stopped. Its"
            f" drives may miss by {FOLLOWED:.0%}, and by {ARRIVED:g} m or rad more. All is as its"
            " own sensors tell, which cannot see a wheel slip."
        )
    sizes = ", ".join(
        f"{rig.model.joint_names[i]} within {size:.2g} {rig.position_units[i]}"
        for i, size in verdict.tolerances.items()
    )
    leaning = " Around a move of the reference, the poles may lean." * verdict.tracking.moved
    return (
        f"Settled means that each joint with a target stays near it to the end: {sizes}."
        f" The poles must stay for {DWELL / rig.scales.frequency:.2g} s, and no joint may pass a"
        f" position limit by more than {PASSED:.0%} of its natural size.{leaning}"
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
    rows["Length of the run"] = f"{verdict.duration:.2f} s"
    if not task.mrt.excite:
        rows["Settling time"] = f"{verdict.settled_since:.2f} s" if verdict.settled else "never"
        rows["Steady after" if verdict.journey else "Poles up after"] = (
            "never" if verdict.poles_since is None else f"{verdict.poles_since:.2f} s"
        )
        errors = final_errors(verdict)
        rows |= {f"Final error of {joint}": error for joint, error in errors.items()}
    for i, marks in shown_marks(verdict).items():
        joint, unit = rig.model.joint_names[i], rig.position_units[i]
        rows[f"Tracking error of {joint}, RMS"] = f"{marks.rms_error:.3g} {unit}"
        rows[f"Overshoot of {joint}"] = f"{marks.overshoot:.3g} {unit}"
    for title, way in zip(("Driven", "Turned"), way_texts(verdict).values(), strict=False):
        rows[title] = way
    if verdict.assisted:
        rows["Rescues"] = str(verdict.rescues)
    for i, (joint, unit) in enumerate(zip(task.actuated, rig.units, strict=True)):
        rows[f"Peak command of {joint}"] = f"{verdict.peaks[i]:.3g} {unit}"
        rows[f"RMS effort of {joint}"] = f"{verdict.rms_efforts[i]:.3g} {unit}"
    rows["Time at the command limit"] = f"{verdict.saturated * verdict.duration:.2f} s"
    for i, joint in enumerate(task.joints):
        if rig.limited[i]:
            rows[f"Most past a limit of {joint}"] = (
                f"{verdict.excess[i]:.3g} {rig.position_units[i]}"
            )
    if run.solves:
        times = 1e3 * np.percentile(run.solves.values[:, 0], [50, 99, 100])
        rows["Solve time: median, p99, worst"] = ", ".join(f"{ms:.2f}" for ms in times) + " ms"
    return rows


def _charts(runs: Mapping[str, Run], charts_of: Callable[[Run], list[Chart]]) -> list[Chart]:
    """Those of several runs are laid over each other, without their plans."""
    if len(runs) == 1:
        return charts_of(*runs.values())
    merged: dict[tuple[str, str], list[Line]] = {}
    for (name, run), color in zip(runs.items(), COLORS, strict=False):
        for title, unit, lines in charts_of(run):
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


def _control(runs: Mapping[str, Run]) -> list[dict[str, Any]]:
    """The spells in which the law or the MPC had each run, if any was under mrt.assist."""
    found = []
    for name, run in runs.items():
        changes = [(max(t - run.verdict.start, 0.0), who) for t, who in run.control]
        for (start, who), (end, _) in pairwise([*changes, (run.verdict.duration, None)]):
            if who is not InControl.NOBODY:
                found.append({"run": name, "who": who, "times": [start, end]})
    return found


def _details(name: str, run: Run) -> str:
    keys = escape(task_file_text(run.settings.task.stated()))
    task = f"<details><summary>The task of {escape(name)}</summary><pre>{keys}</pre></details>"
    found = changes(run)
    learnt = f"<h2>What was learnt in {escape(name)}</h2>{learnt_table(found)}" if found else ""
    return learnt + task
