"""The plot of a sweep, as a self-contained HTML page."""

from collections.abc import Mapping
from html import escape
from itertools import cycle
from statistics import median
from typing import Any

from plotly.colors import qualitative
from plotly.graph_objects import Figure
from plotly.subplots import make_subplots

Row = dict[str, Any]
Groups = dict[str, dict[str, list[Row]]]  # by the other keys' values, and then by the first's
PANEL_HEIGHT = 340  # px
MAX_LABELLED = 150  # cells of a map that have room for their numbers


def sweep_page(keys: list[str], rows: list[Row], marks: Mapping[str, str] | None = None) -> str:
    """A panel for each figure. `marks` has the titles of more columns, shown unless all are 0.

    Two keys give maps. Otherwise the first key is across, with a line for each value of the rest.
    """
    titles = {"settled": "runs that settled (%)", "settle_time": "median settling time (s)"}
    for column, title in {"rescues": "rescues", **(marks or {})}.items():
        if any(row.get(column) for row in rows):
            titles[column] = title
    across, *others = keys or ["seed"]
    is_map = len(keys) == 2
    groups: Groups = {}
    for row in rows:
        name = row[others[0]] if is_map else ", ".join(f"{key} = {row[key]}" for key in others)
        groups.setdefault(_plain(name), {}).setdefault(_plain(row[across]), []).append(row)

    count = (len(titles) + 1) // 2
    headings = list(map(_plain, titles.values()))
    spacing = {"horizontal_spacing": 0.16, "vertical_spacing": 0.32 / count}
    figure = make_subplots(count, 2, subplot_titles=headings, **spacing)
    for k, column in enumerate(titles):
        panel = {"row": k // 2 + 1, "col": k % 2 + 1}
        if is_map:
            _draw_map(figure, groups, column, panel)
            figure.update_yaxes(title=_plain(others[0]), type="category", showgrid=False, **panel)
        else:
            _draw_lines(figure, groups, column, panel, "lines+markers" if keys else "markers")
    figure.update_xaxes(title=_plain(across), type="category", showgrid=not is_map)
    figure.update_layout(template="plotly_white", height=count * PANEL_HEIGHT + 100)
    figure.update_layout(showlegend=len(keys) > 2, margin_t=60)
    return str(figure.to_html(config={"displayModeBar": False}))


def _draw_lines(
    figure: Figure, groups: Groups, column: str, panel: dict[str, int], mode: str
) -> None:
    for (name, cells), color in zip(groups.items(), cycle(qualitative.D3)):
        values = [_figure_of(runs, column) for runs in cells.values()]
        line = {"name": name, "legendgroup": name, "line_color": color, "mode": mode}
        figure.add_scatter(x=list(cells), y=values, showlegend=column == "settled", **line, **panel)
    if column == "settled":
        figure.update_yaxes(range=[-5, 105], **panel)


def _draw_map(figure: Figure, groups: Groups, column: str, panel: dict[str, int]) -> None:
    """A cell with no figure is left empty."""
    labels = list(dict.fromkeys(label for cells in groups.values() for label in cells))
    values = [[_figure_of(cells.get(x, []), column) for x in labels] for cells in groups.values()]
    axes = figure.get_subplot(**panel)
    bottom, top = axes.yaxis.domain
    bar = {"x": axes.xaxis.domain[1], "y": (bottom + top) / 2, "len": top - bottom, "thickness": 12}
    style: dict[str, Any] = {"colorscale": "Oranges", "colorbar": bar, "xgap": 1, "ygap": 1}
    if column == "settled":
        style |= {"colorscale": ["#d9d9d9", "#1f6bc0"], "zmin": 0, "zmax": 100}
    if len(labels) * len(groups) <= MAX_LABELLED:
        texts = [["" if z is None else f"{z:.3g}" for z in row] for row in values]
        style |= {"text": texts, "texttemplate": "%{text}"}
    hover = {"hovertemplate": "%{x}, %{y}: %{z:.4g}<extra></extra>", "hoverongaps": False}
    figure.add_heatmap(x=labels, y=list(groups), z=values, **style, **hover, **panel)


def _figure_of(runs: list[Row], column: str) -> float | None:
    """Over the seeds: the share that settled, or the median of those that have this figure."""
    values = [run[column] for run in runs if run.get(column) is not None]
    if not values:
        return None
    return 100 * sum(values) / len(values) if column == "settled" else median(values)


def _plain(value: Any) -> str:
    """Plotly reads tags in its labels."""
    return escape(str(value), quote=False)
