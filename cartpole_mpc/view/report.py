"""One self-contained HTML page about a recorded run."""

from html import escape
from pathlib import Path

import numpy as np

from cartpole_mpc.analysis.diagnosis import mismatches
from cartpole_mpc.analysis.playback import Run, read_run
from cartpole_mpc.control.learning import learnt_values
from cartpole_mpc.task.file import task_file_text
from cartpole_mpc.task.task import Task
from cartpole_mpc.view.animation import animation
from cartpole_mpc.view.joints import error_texts
from cartpole_mpc.view.page import REPORT_FILE, image, page, table
from cartpole_mpc.view.plots import learnt_figure, run_figures


def write_report(
    folder: Path, task: Task, namespace: str | None = None, fault: str = ""
) -> tuple[Path, Run]:
    run = read_run(folder, task, namespace)
    verdict, start = run.verdict, run.states[0][0]
    verdict.fault = fault or verdict.fault
    if not (verdict.settled or task.mrt.excite or task.mrt.adapt):
        verdict.mismatches = mismatches(run)
    events = [f"At {t - start:.2f} s: {text}." for text, t in list(run.events.items())[:20]]
    findings = "".join(f"<li>{escape(line)}</li>" for line in verdict.findings() + events)
    summary = "".join(
        f"<tr><td>{escape(name)}</td><td>{value}</td></tr>" for name, value in _figures(run).items()
    )
    plots = "".join(
        f"<h2>{title}</h2>{image('png', png, title)}" for title, png in run_figures(run).items()
    )
    keys = escape(task_file_text(run.settings.task.stated()))
    path = folder / REPORT_FILE if folder.is_dir() else folder.with_suffix(".html")
    outcome = "good" if verdict.settled or verdict.excited else "bad"
    body = f"""<h1 class="{outcome}">{verdict.headline()}</h1>
<ul>{findings}</ul>
<div class="top"><figure>{image("gif", animation(run), "The run")}<figcaption>
Purple: the plan. Green: the target. Red: the limits. Yellow: the command.</figcaption></figure>
<table>{summary}</table></div>
{plots}
{_learnt(run)}
<details><summary>The task</summary><pre>{keys}</pre></details>"""
    path.write_text(page(f"{folder.resolve().name}: cartpole_mpc report", body), "utf-8")
    return path, run


def _figures(run: Run) -> dict[str, str]:
    figures = run.verdict.figures()
    errors = error_texts(run.settings.task, run.settings.rig, run.verdict.errors)
    rows = {f"Final error of {joint}": error for joint, error in errors.items()}
    for (joint, peak), unit in zip(
        figures["peak_effort"].items(), run.settings.rig.units, strict=True
    ):
        rows[f"Peak command of {joint}"] = f"{peak:.3g} {unit}"
    rows["Time at the command limit"] = f"{figures['saturated']:.0%}"
    rows["Most past a position limit"] = f"{max(figures['limit_excess'].values()):.3g}"
    if run.solves:
        times = np.percentile(np.array(run.solves)[:, 1], [50, 99, 100]) * 1e3
        rows["Solve time: median, p99, worst"] = ", ".join(f"{ms:.2f}" for ms in times) + " ms"
    return rows


def _learnt(run: Run) -> str:
    unknowns = run.settings.unknowns
    if unknowns is None:
        return ""
    if not any(any(row[1:]) for row in run.learnt):
        return "<h2>What was learnt</h2><p>Nothing in this run changed the stated model.</p>"
    history = np.array([[run.states[0][0], *np.zeros(unknowns.size)], *run.learnt])
    values = [learnt_values(unknowns, theta) for theta in history[:, 1:]]
    stated = unknowns.values(np.zeros(unknowns.size))
    units = {quantity.name: quantity.unit for quantity in unknowns.quantities}
    rows = [["value", "stated", "learnt", "unit"]]
    rows += [[k, f"{stated[k]:.4g}", f"{v:.4g}", units[k]] for k, v in values[-1].items()]
    png = learnt_figure(history[:, 0] - run.states[0][0], stated, values)
    return f"<h2>What was learnt</h2>{table(rows)}{image('png', png, 'What was learnt')}"
