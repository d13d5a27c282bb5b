"""One self-contained HTML page about a recorded run."""

import base64
from html import escape
from pathlib import Path

import numpy as np

from cartpole_mpc.analysis.diagnosis import mismatches
from cartpole_mpc.analysis.playback import Run, read_run
from cartpole_mpc.task.file import task_file_text
from cartpole_mpc.task.task import Task
from cartpole_mpc.view.animation import animation
from cartpole_mpc.view.joints import error_texts
from cartpole_mpc.view.plots import run_figures

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem;
       color: #222; background: white }
h1.good { color: #16794a } h1.bad { color: #b3261e } img { max-width: 100% }
.top { display: flex; flex-wrap: wrap; gap: 2rem; align-items: center }
figure { margin: 0; max-width: 480px } figcaption { font-size: 13px; color: #666 }
td { padding: .15rem 1.2rem .15rem 0; border-bottom: 1px solid #eee }
"""


def write_report(
    folder: Path, task: Task, namespace: str | None = None, fault: str = ""
) -> tuple[Path, Run]:
    run = read_run(folder, task, namespace)
    verdict, start = run.verdict, run.states[0][0]
    verdict.fault = fault or verdict.fault
    if not verdict.settled:
        verdict.mismatches = mismatches(run)
    events = [f"At {t - start:.2f} s: {text}." for text, t in list(run.events.items())[:20]]
    findings = "".join(f"<li>{escape(line)}</li>" for line in verdict.findings() + events)
    table = "".join(
        f"<tr><td>{escape(name)}</td><td>{value}</td></tr>" for name, value in _figures(run).items()
    )
    plots = "".join(
        f"<h2>{title}</h2>{_image('png', png, title)}" for title, png in run_figures(run).items()
    )
    keys = escape(task_file_text(run.settings.task.stated()))
    page = f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{escape(folder.resolve().name)}: cartpole_mpc report</title><style>{_STYLE}</style>
<h1 class="{"good" if verdict.settled else "bad"}">{verdict.headline()}</h1>
<ul>{findings}</ul>
<div class="top"><figure>{_image("gif", animation(run), "The run")}<figcaption>
Purple: the plan. Green: the target. Red: the limits. Yellow: the command.</figcaption></figure>
<table>{table}</table></div>
{plots}
<details><summary>The task</summary><pre>{keys}</pre></details>
</html>
"""
    path = folder / "report.html" if folder.is_dir() else folder.with_suffix(".html")
    path.write_text(page, "utf-8")
    return path, run


def _figures(run: Run) -> dict[str, str]:
    figures = run.verdict.figures()
    errors = error_texts(run.settings.task, run.settings.rig, run.verdict.errors)
    table = {f"Final error of {joint}": error for joint, error in errors.items()}
    for (joint, peak), unit in zip(
        figures["peak_effort"].items(), run.settings.rig.units, strict=True
    ):
        table[f"Peak command of {joint}"] = f"{peak:.3g} {unit}"
    table["Time at the command limit"] = f"{figures['saturated']:.0%}"
    table["Most past a position limit"] = f"{max(figures['limit_excess'].values()):.3g}"
    if run.solves:
        times = np.percentile(np.array(run.solves)[:, 1], [50, 99, 100]) * 1e3
        table["Solve time: median, p99, worst"] = ", ".join(f"{ms:.2f}" for ms in times) + " ms"
    return table


def _image(kind: str, content: bytes, description: str) -> str:
    data = base64.b64encode(content).decode()
    return f'<img alt="{description}" src="data:image/{kind};base64,{data}">'
