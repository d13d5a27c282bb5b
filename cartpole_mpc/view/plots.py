"""The figure of a sweep, as PNG."""

import io
import math
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

_STYLE: Any = {
    "text.parse_math": False,  # a joint's name is only text
    "axes.grid": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.use_mathtext": False,
    "grid.alpha": 0.25,
    "legend.fontsize": 9,
}


def _figure(rows: int, draw: Callable[[list[Any]], None]) -> bytes:
    """A column of plots that share their x axis."""
    with matplotlib.rc_context(_STYLE):
        sheet = Figure(figsize=(9, 0.7 + 1.9 * rows), layout="constrained")
        draw(list(sheet.subplots(rows, sharex=True, squeeze=False)[:, 0]))
        png = io.BytesIO()
        sheet.savefig(png, format="png", dpi=110)
    return png.getvalue()


def sweep_figure(keys: list[str], rows: list[dict[str, Any]]) -> bytes:
    """Success and settling time against the first key, with a line for each value of the rest."""
    across, *others = keys or ["seed"]
    labels = list(dict.fromkeys(str(row[across]) for row in rows))
    lines: dict[str, dict[str, list[dict[str, Any]]]] = {}
    for row in rows:
        name = ", ".join(f"{key} = {row[key]}" for key in others)
        lines.setdefault(name, {}).setdefault(str(row[across]), []).append(row)

    def draw(axes: list[Any]) -> None:
        for name, groups in lines.items():
            x = [labels.index(label) for label in groups]
            times = [
                [run["settle_time"] for run in runs if run["settled"]] for runs in groups.values()
            ]
            shares = [100 * np.mean([run["settled"] for run in runs]) for runs in groups.values()]
            medians = [np.median(some) if some else np.nan for some in times]
            style = "o-" if keys else "."
            axes[0].plot(x, shares, style, label=name, alpha=0.8)
            axes[1].plot(x, medians, style, alpha=0.8)
        every = math.ceil(len(labels) / 15)
        axes[0].set(ylabel="runs that settled (%)", ylim=(-5, 105))
        axes[1].set(ylabel="median settling time (s)", xlabel=across)
        axes[1].set_xticks(range(0, len(labels), every), labels[::every])
        if others:
            axes[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)

    return _figure(2, draw)
