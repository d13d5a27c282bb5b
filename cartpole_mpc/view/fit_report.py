"""One HTML page about an identification: the values, and prediction over measurement."""

from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from cartpole_mpc.analysis.identification import Identified, Value
from cartpole_mpc.analysis.log import Log
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task
from cartpole_mpc.view.page import REPORT_FILE, image, page, table
from cartpole_mpc.view.plots import figure

SHOWN = 6  # windows


def value_table(values: list[Value]) -> list[list[str]]:
    rows = [["value", "before", "after", "+/-", "unit", ""]]
    for value in values:
        deviation = f"{value.deviation:.2g}" if value.deviation else ""
        numbers = [f"{value.before:.4g}", f"{value.after:.4g}", deviation]
        rows.append([value.name, *numbers, value.unit, value.remark])
    return rows


def write_fit_report(folder: Path, task: Task, logs: list[Log], identified: Identified) -> None:
    check = identified.check
    units = ["rad" if angle else "m" for angle in Rig.from_task(task).angles]
    errors = [["joint", "before", "after", "unit"]]
    for joint, unit, *pair in zip(
        task.joints, units, check.rms(check.before), check.rms(check.after), strict=True
    ):
        errors.append([joint, *(f"{1e3 * error:.3g}" for error in pair), f"m{unit}"])
    sources = escape(", ".join(dict.fromkeys(log.name for log in logs)))
    body = f"""<h1>The rig, as identified from {sources}</h1>
<h2>Prediction and measurement</h2>
<p>These windows were not fitted, and are shown end to end. In each, a model is simulated from the
first state that suits it best.</p>
{image("png", _overlay(list(task.joints), units, identified), "Prediction and measurement")}
<h2>RMS error on the windows that were not fitted</h2>{table(errors)}
<h2>Values</h2>
<p>The uncertainty is one standard deviation. A value that the data cannot separate from others
stays as near to the URDF's as they allow. Weigh or measure it, and hold it with --keep.</p>
{table(value_table(identified.values))}"""
    (folder / REPORT_FILE).write_text(
        page(f"{folder.resolve().name}: identification", body), "utf-8"
    )


def _overlay(joints: list[str], units: list[str], identified: Identified) -> bytes:
    check = identified.check
    shown = np.unique(np.linspace(0, len(check.windows) - 1, SHOWN).round().astype(int))

    def draw(axes: list[Any]) -> None:
        start = 0.0
        for w in shown:
            measured = check.windows.measured[w]
            t = check.windows.times[w, measured] - check.windows.times[w, 0] + start
            for i in range(len(joints)):
                q = check.windows.positions[w, measured, i]
                path, error = axes[2 * i : 2 * i + 2]
                path.plot(t, q, color="0.75", lw=5, label="measured")
                for label, color, errors in (
                    ("before", "C3", check.before),
                    ("after", "C0", check.after),
                ):
                    path.plot(t, q + errors[w, measured, i], color=color, lw=1.2, label=label)
                    error.plot(t, 1e3 * errors[w, measured, i], color=color, lw=1.2)
                path.set_ylabel(f"{joints[i]} ({units[i]})")
                error.set_ylabel(f"error (m{units[i]})")
            start = t[-1] + 0.08 * (t[-1] - t[0])
        lines = axes[0].get_lines()[:3]
        axes[0].legend(
            handles=lines, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False
        )
        axes[-1].set_xlabel("time (s)")

    return figure(2 * len(joints), draw)
