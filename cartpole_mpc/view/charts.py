"""The plots of a page, as data. static/charts.js draws them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cartpole_mpc.analysis.journey import off_place
from cartpole_mpc.analysis.metrics import aimed_joints
from cartpole_mpc.control.learning.learnt import learnt_values
from cartpole_mpc.control.target import interpolate
from cartpole_mpc.errors import Array
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.recording.run import Run
from cartpole_mpc.task.rig import Bounds
from cartpole_mpc.view.learning import changes

MAX_POINTS = 6000  # in a line
MAX_PLANS = 30
MAX_TURNS = 5  # at which the target of a joint that turns freely is drawn


class Line(NamedTuple):
    name: str
    style: str  # one of those in charts.js
    times: Array  # s; NaN leaves a gap
    values: Array


class Chart(NamedTuple):
    title: str
    unit: str
    lines: list[Line]

    def data(self) -> dict[str, Any]:
        lines = []
        for name, style, times, values in self.lines:
            kept = _extremes(values)
            x = _numbers(times[kept], "{:.4f}")
            lines.append(
                {"name": name, "style": style, "x": x, "y": _numbers(values[kept], "{:.9g}")}
            )
        return {"unit": self.unit, "lines": lines}


def run_charts(run: Run) -> list[Chart]:
    kinds = _positions, _driving, _commands, _velocities, _learnt, _solves
    return [chart for kind in kinds for chart in kind(run)]


def path_chart(run: Run) -> Chart:
    """A two-wheeler's, from above. Its lines have x in place of times."""
    x, y, _ = run.poses.values.T
    ahead, turn = run.expected_speeds.values[1:].T * np.diff(run.readings.times)
    way = np.cumsum([0, *(ahead * np.exp(1j * (turn.cumsum() - turn / 2)))])
    lines = [Line("asked", "target", way.real, way.imag), Line("by its wheels", "measured", x, y)]
    every = len(x) // MAX_POINTS + 1
    thinned = [
        line._replace(times=line.times[::every], values=line.values[::every]) for line in lines
    ]
    return Chart("Path on the floor", "m", thinned)


def _driving(run: Run) -> Iterator[Chart]:
    if not run.poses:
        return
    times = run.readings.times - run.verdict.start
    for k, (title, unit) in enumerate([("Speed", "m/s"), ("Turn to the left", "rad/s")]):
        lines = [
            Line("asked", "asked", times, run.asked_speeds.values[:, k]),
            Line("within its limits", "target", times, run.expected_speeds.values[:, k]),
            Line("measured", "measured", times, run.speeds.values[:, k]),
        ]
        yield Chart(title, unit, lines)
    rig = run.settings.rig
    errors = wrap(run.positions() - run.references.values, rig.wraps)
    line = Line("0 while it is driven", "measured", times, off_place(rig, errors)[:, 0])
    yield Chart("Distance ahead of its place", "m", [line])


def _positions(run: Run) -> Iterator[Chart]:
    task = run.settings.task
    rig = run.settings.rig
    stamps = run.readings.times
    times = stamps - run.verdict.start
    positions = run.positions()
    target_times, targets = _targets(run)
    limits = [settings.rig.state_limits for settings in run.history.values()]
    for i, (name, unit) in enumerate(zip(task.joints, rig.position_units, strict=True)):
        if rig.scales.rolls[i]:
            continue
        source = "measured" if task.joints[name].encoder else "by the IMU"
        lines = [Line(source, "measured", times, positions[:, i]), *_limits(run, limits, i)]
        if run.poses and i == 0:
            lines.append(Line("steady lean", "target", times, run.references.values[:, i]))
        elif i in aimed_joints(task, rig):
            turns = [0.0]
            if rig.wraps[i]:
                error = (positions[:, i] - np.interp(times, target_times, targets[:, i]))[::-1]
                turns = list(dict.fromkeys((error - wrap(error, True)).round(6)))[:MAX_TURNS]
            lines.append(
                _joined("target", [(target_times, targets[:, i] + turn) for turn in turns])
            )
        plans = []
        for plan in run.plans[:: len(run.plans) // MAX_PLANS + 1]:
            apart = np.interp(plan.times[0], stamps, positions[:, i]) - plan.states[0, i]
            path = plan.states[:, i] + apart - wrap(apart, rig.angles[i])
            every = len(path) // 150 + 1
            plans.append((plan.times[::every] - run.verdict.start, path[::every]))
        if plans:
            lines.insert(0, _joined("plan", plans))
        yield Chart(f"Position of {name}", unit, lines)


def _velocities(run: Run) -> Iterator[Chart]:
    rig = run.settings.rig
    times = run.velocities.times - run.verdict.start
    limits = [settings.rig.state_limits for settings in run.history.values()]
    for i, values in enumerate(run.velocities.values.T):
        if not np.isnan(values).all():
            lines = [Line("measured", "measured", times, values), *_limits(run, limits, rig.n + i)]
            unit = f"{rig.position_units[i]}/s"
            yield Chart(f"Velocity of {rig.model.joint_names[i]}", unit, lines)


def _commands(run: Run) -> Iterator[Chart]:
    times = run.commands.times - run.verdict.start
    limits = [settings.rig.command_limits for settings in run.history.values()]
    for i, name in enumerate(run.settings.task.actuated if run.commands else ()):
        lines = [Line("command", "held", times, run.commands.values[:, i])]
        lines += _limits(run, limits, i)
        yield Chart(f"Command of {name}", run.settings.rig.units[i], lines)


def _learnt(run: Run) -> Iterator[Chart]:
    """Not those that stay inside their uncertainty, as a plot would blow up their noise."""
    unknowns = run.settings.unknowns
    shown = [change for change in changes(run) if change.clear or not run.deviations]
    if unknowns is None or not shown:
        return
    times = np.linspace(run.verdict.start, run.now, 200)
    history = [learnt_values(unknowns, theta) for theta in np.nan_to_num(run.learnt.at(times))]
    for name, unit, *_ in shown:
        values = np.array([each[name] for each in history])
        if np.ptp(values):
            line = Line("learnt", "held", times - run.verdict.start, values)
            yield Chart(f"Learnt {name}", unit, [line])


def _solves(run: Run) -> Iterator[Chart]:
    if not run.solves:
        return
    times = run.solves.times - run.verdict.start
    seconds, cost = run.solves.values.T
    period = np.full(2, 1e3 / run.settings.task.mpc.rate)
    lines = [Line("one update", "measured", times, 1e3 * seconds)]
    lines.append(Line("period of the MPC", "limits", times[[0, -1]], period))
    yield Chart("Solve time", "ms", lines)
    yield Chart("Cost of the plan", "no unit", [Line("cost", "measured", times, cost)])


def _targets(run: Run) -> tuple[Array, Array]:
    """The corners of the target in force: times [k] from the start, and states [k, 2 n]."""
    times = []
    states = []
    ends = [*list(run.history)[1:], run.now]
    for (begin, settings), end in zip(run.history.items(), ends, strict=True):
        target = settings.target
        corners = np.array(
            [begin, *target.times[(target.times > begin) & (target.times < end)], end]
        )
        times.append(corners - run.verdict.start)
        states.append(interpolate(corners, target.times, target.states).T)
    return np.concatenate(times), np.concatenate(states)


def _limits(run: Run, limits: list[Bounds], i: int) -> list[Line]:
    """As they were at each time."""
    edges = np.array([*run.history, run.now]) - run.verdict.start
    times = edges.repeat(2)[1:-1]
    sides = np.array(limits)[:, :, i].T.repeat(2, axis=1)
    sides[abs(sides) >= UNLIMITED] = np.nan
    return [] if np.isnan(sides).all() else [_joined("limits", [(times, side) for side in sides])]


def _joined(name: str, pieces: list[tuple[Array, Array]]) -> Line:
    times, values = np.hstack([np.column_stack([piece, [np.nan] * 2]) for piece in pieces])
    return Line(name, name, times, values)


def _extremes(values: Array) -> np.ndarray:
    """The places of all values, or if they are too many, of the least and most of each stretch."""
    if len(values) <= MAX_POINTS:
        return np.arange(len(values))
    width = 2 * len(values) // MAX_POINTS + 1
    stretches = np.pad(values, (0, -len(values) % width), "edge").reshape(-1, width)
    starts = np.arange(len(stretches)) * width
    places = [starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)]
    return np.unique([0, *np.concatenate(places), len(values) - 1])


def _numbers(values: Array, form: str) -> list[float | None]:
    return [float(form.format(value)) if np.isfinite(value) else None for value in values]
