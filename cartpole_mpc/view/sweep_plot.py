"""The plot of a sweep, as a self-contained HTML page."""

from html import escape
from itertools import cycle
from statistics import median
from typing import Any

from plotly.colors import qualitative
from plotly.subplots import make_subplots


def sweep_page(keys: list[str], rows: list[dict[str, Any]]) -> str:
    """Success and settling time against the first key, with a line for each value of the rest."""
    across, *others = keys or ["seed"]
    lines: dict[str, dict[str, list[dict[str, Any]]]] = {}
    for row in rows:  # Plotly reads tags in its labels, so they are escaped
        name = escape(", ".join(f"{key} = {row[key]}" for key in others), quote=False)
        label = escape(str(row[across]), quote=False)
        lines.setdefault(name, {}).setdefault(label, []).append(row)

    figure = make_subplots(rows=2, shared_xaxes=True, vertical_spacing=0.06)
    for (name, groups), color in zip(lines.items(), cycle(qualitative.D3)):
        times = [[run["settle_time"] for run in runs if run["settled"]] for runs in groups.values()]
        shares = [100 * sum(run["settled"] for run in runs) / len(runs) for runs in groups.values()]
        medians = [median(some) if some else None for some in times]
        line = {"x": list(groups), "name": name, "legendgroup": name, "line_color": color}
        line["mode"] = "lines+markers" if keys else "markers"
        figure.add_scatter(y=shares, row=1, col=1, showlegend=bool(others), **line)
        figure.add_scatter(y=medians, row=2, col=1, showlegend=False, **line)
    figure.update_xaxes(type="category")
    figure.update_layout(
        template="plotly_white",
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        yaxis={"title": "runs that settled (%)", "range": [-5, 105]},
        yaxis2_title="median settling time (s)",
        xaxis2_title=escape(across, quote=False),
    )
    return str(figure.to_html(config={"displayModeBar": False}))
