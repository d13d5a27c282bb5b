"""The figures of a report and of a sweep, as PNG."""

import io
import math
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from cartpole_mpc.analysis.playback import Run
from cartpole_mpc.errors import Array
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.view.joints import aimed_joints
from cartpole_mpc.view.overlay import COLORS

_STYLE: Any = {
    "text.parse_math": False,  # a joint's name is only text
    "axes.grid": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.use_mathtext": False,
    "grid.alpha": 0.25,
    "legend.fontsize": 9,
}


def figure(rows: int, draw: Callable[[list[Any]], None]) -> bytes:
    """A column of plots that share their x axis."""
    with matplotlib.rc_context(_STYLE):
        sheet = Figure(figsize=(9, 0.7 + 1.9 * rows), layout="constrained")
        draw(list(sheet.subplots(rows, sharex=True, squeeze=False)[:, 0]))
        png = io.BytesIO()
        sheet.savefig(png, format="png", dpi=110)
    return png.getvalue()


def run_figures(run: Run) -> dict[str, bytes]:
    task, states = run.settings.task, np.array(run.states)
    rig = run.settings.rig
    n = rig.n
    start = states[0, 0]
    t, units = states[:, 0] - start, ["rad" if angle else "m" for angle in rig.angles]
    positions = run.positions()
    rigs = [Rig.from_task(then) for then in run.tasks.values()]

    def draw_target(axis: Any, i: int) -> None:
        """For a joint that turns freely, at each turn that it came near, up to the last few."""
        if i not in aimed_joints(task, rig):
            return
        goal, turns = states[:, i - n], [0.0]
        if rig.wraps[i]:
            error = positions[::-1, i] - goal[::-1]
            turns = list(dict.fromkeys((error - wrap(error, True)).round(6)))[:5]
        for k, turn in enumerate(turns):
            label = None if k else "target"
            axis.plot(t, goal + turn, ":", color=COLORS["target"], label=label)

    def draw_limits(axis: Any, limits: list[Array]) -> None:
        """As they were at each time, unless so far away that they would flatten the curve."""
        reach = min(20 * max(*map(abs, axis.get_ylim()), 0.1), UNLIMITED)
        edges = np.append(np.array(list(run.tasks)) - start, t[-1])
        ends = np.array([*limits, limits[-1]])
        for label, limit in zip(("limit", None), ends.T, strict=True):
            if (near := abs(limit) < reach).any():
                style = {"ls": "--", "lw": 1, "color": COLORS["limits"], "label": label}
                axis.step(edges, np.where(near, limit, np.nan), where="post", **style)

    def finish(axes: list[Any]) -> None:
        axes[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False)
        axes[-1].set(xlabel="time (s)", xlim=(0, t[-1] or 1))

    def draw_states(axes: list[Any]) -> None:
        for i, (axis, name) in enumerate(zip(axes, 2 * list(task.joints), strict=False)):
            axis.plot(t, positions[:, i] if i < n else states[:, 1 + i], label="measured")
            axis.set_ylabel(f"{name} ({units[i % n]}{'/s' * (i >= n)})")
            if i < n:
                draw_target(axis, i)
            draw_limits(axis, [np.transpose(then.state_limits)[i] for then in rigs])
        finish(axes)

    def draw_efforts(axes: list[Any]) -> None:
        efforts = np.array(run.efforts)
        for i, (axis, name) in enumerate(zip(axes, task.actuated, strict=True)):
            axis.step(efforts[:, 0] - start, efforts[:, 1 + i], where="post", label="commanded")
            axis.set_ylabel(f"{name} ({rig.units[i]})")
            draw_limits(axis, [np.transpose(then.command_limits)[i] for then in rigs])
        finish(axes)

    def draw_plans(axes: list[Any]) -> None:
        for i, (axis, name) in enumerate(zip(axes, task.joints, strict=True)):
            for k, plan in enumerate(run.plans[:: max(len(run.plans) // 30, 1)]):
                times, label = plan.times - start, None if k else "planned"
                apart = np.interp(times[0], t, positions[:, i]) - plan.states[0, i]
                path = plan.states[:, i] + apart - wrap(apart, rig.angles[i])
                axis.plot(times, path, color=COLORS["plan"], alpha=0.45, lw=1, label=label)
            axis.plot(t, positions[:, i], color="black", lw=1.2, label="happened")
            draw_target(axis, i)
            axis.set_ylabel(f"{name} ({units[i]})")
        finish(axes)

    def draw_solves(axes: list[Any]) -> None:
        when, seconds, cost = np.array(run.solves).T
        axes[0].semilogy(when - start, seconds * 1e3, ".", markersize=3, label="one update")
        axes[0].axhline(1e3 / task.mpc.rate, ls="--", color=COLORS["limits"], label="MPC period")
        axes[0].yaxis.set_major_formatter("{x:g}")
        axes[0].yaxis.set_minor_formatter("")
        axes[0].set_ylabel("solve time (ms)")
        axes[1].plot(when - start, cost)
        axes[1].set_ylabel("cost of the plan")
        finish(axes)

    measured = n if np.isnan(states[:, 1 + n]).all() else 2 * n
    wanted = [
        ("States", measured, draw_states, run.states),
        ("Commands", len(task.actuated), draw_efforts, run.efforts),
        ("Plans against what happened", n, draw_plans, run.plans),
        ("Solver", 2, draw_solves, run.solves),
    ]
    return {title: figure(rows, draw) for title, rows, draw, data in wanted if data}


def learnt_figure(times: Array, stated: dict[str, float], values: list[dict[str, float]]) -> bytes:
    """Each value that is stated as more than zero, as a factor on that; and the delay."""

    def draw(axes: list[Any]) -> None:
        for name in values[0]:
            series = np.array([each[name] for each in values])
            if name == "delay":
                axes[1].plot(times, 1e3 * series, ".-", drawstyle="steps-post")
            elif stated[name]:
                axes[0].plot(times, series / stated[name], ".-", drawstyle="steps-post", label=name)
        axes[0].set_ylabel("learnt / stated")
        axes[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=5, frameon=False)
        axes[1].set(ylabel="delay (ms)", xlabel="time (s)")

    return figure(2, draw)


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

    return figure(2, draw)
