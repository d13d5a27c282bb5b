"""One HTML page about an identification: the values, and prediction over measurement."""

from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.identify.grade import Grade
from cartpole_mpc.identify.identification import Identified
from cartpole_mpc.identify.selection import sample
from cartpole_mpc.identify.values import Remark, Value
from cartpole_mpc.paths import replace_text
from cartpole_mpc.recording.log import Log
from cartpole_mpc.task.task import Task
from cartpole_mpc.view.charts import Chart, Line
from cartpole_mpc.view.page import REPORT_FILE, chart_place, items, page, prose, table

SHOWN = 6  # windows
STYLES = {Grade.GOOD: "good", Grade.FAIR: "warn", Grade.POOR: "bad"}
ROW_STYLES = {Remark.FOUND: "changed", Remark.UNSEPARATED: "warn", Remark.UNCERTAIN: "warn"}
NO_VALUES = "The values of a poor fit cannot be trusted, so they are not shown."


def value_table(values: list[Value]) -> list[list[str]]:
    rows = [["value", "before", "after", "+/-", "unit", ""]]
    for value in values:
        deviation = f"{value.deviation:.2g}" if value.deviation else ""
        numbers = [f"{value.before:z.4g}", f"{value.after:z.4g}", deviation]
        rows.append([value.name, *numbers, value.unit or "factor", value.remark])
    return rows


def write_fit_report(
    folder: Path, task: Task, logs: list[Log], identified: Identified, remarks: list[str]
) -> None:
    check = identified.check
    units = task.rig.position_units
    errors = [["joint", "before", "after", "unit"]]
    for joint, unit, *pair in zip(
        task.joints, units, check.rms(check.before), check.rms(check.after), strict=True
    ):
        if joint not in identified.given:
            errors.append([joint, *(f"{1e3 * error:.3g}" for error in pair), f"m{unit}"])
    sources = escape(", ".join(dict.fromkeys(log.name for log in logs)))
    charts = list(_charts(list(task.joints), units, identified))
    body = f"""<main class="report"><h1>The rig, as identified from {sources}</h1>
<h2 class="{STYLES[identified.grade]}">The fit is {identified.grade}</h2>
<p>{prose(identified.reason)}</p>{items(remarks)}
<h2>Prediction and measurement</h2>
<p>These windows were not fitted, and are shown end to end. In each, a model is simulated from the
first state that suits it best.</p>
{"".join(chart_place(chart.title, chart.unit) for chart in charts)}
<h2>RMS error on the windows that were not fitted</h2>{table(errors)}
<h2>Values</h2>
{_values(identified)}</main>"""
    data: dict[str, Any] = {"charts": [chart.data() for chart in charts], "marks": []}
    data["duration"] = np.nanmax(charts[0].lines[0].times)
    title = f"{folder.resolve().name}: identification"
    replace_text(folder / REPORT_FILE, page(title, body, "report.js", data))


def _values(identified: Identified) -> str:
    if identified.grade is Grade.POOR:
        return f'<p class="bad">{NO_VALUES}</p>'
    styles = [ROW_STYLES.get(value.remark, "") for value in identified.values]
    return f"""<p>Values in <strong>bold</strong> changed by more than twice their uncertainty,
which is one standard deviation. Those in <span class="warn">amber</span> cannot be trusted alone.
Weigh or measure one, and hold it with <code>--keep</code>.</p>
{table(value_table(identified.values), styles)}"""


def _charts(joints: list[str], units: list[str], identified: Identified) -> Iterator[Chart]:
    check = identified.check
    shown = sample(check.windows, SHOWN)
    times = []
    start = 0.0
    for w in shown:
        t = check.windows.times[w, check.windows.measured[w]] - check.windows.times[w, 0] + start
        times += [*t, np.nan]
        start = t[-1] + 0.08 * (t[-1] - t[0])

    def end_to_end(values: Array) -> Array:
        return np.concatenate([[*values[w, check.windows.measured[w]], np.nan] for w in shown])

    t = np.array(times)
    for i, (joint, unit) in enumerate(zip(joints, units, strict=True)):
        if joint in identified.given:
            continue
        q, before, after = (
            end_to_end(values[..., i])
            for values in (check.windows.positions, check.before, check.after)
        )
        models = ("before", "second", before), ("after", "first", after)
        paths = [Line(name, style, t, q + error) for name, style, error in models]
        yield Chart(f"Position of {joint}", unit, [Line("measured", "broad", t, q), *paths])
        errors = [Line(name, style, t, 1e3 * error) for name, style, error in models]
        yield Chart(f"Error of {joint}", f"m{unit}", errors)
