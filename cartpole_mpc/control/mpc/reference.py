"""A target as the planner follows it: inside the limits, and with a command for each point."""

import math

import casadi as ca
import numpy as np

from cartpole_mpc.control.goal import Goal, holding_command
from cartpole_mpc.control.target import Target
from cartpole_mpc.errors import Array
from cartpole_mpc.solver.chart import Chart, Lookup, procedure
from cartpole_mpc.solver.grid import Grid
from cartpole_mpc.solver.passes import Carry, Pass
from cartpole_mpc.solver.problem import Problem
from cartpole_mpc.task.rig import Rig


class Reference:
    """Samples the straight segments between waypoints at the nodes."""

    def __init__(self, chart: Chart, problem: Problem, grid: Grid) -> None:
        self.chart = chart
        self._grid = grid
        self._stale = chart.variable("reference.stale")
        target = ca.vertcat(*problem.references.values())
        end = chart.variable("segment.end")
        start = chart.variable("segment.start")
        value = chart.variable("segment.value", target.numel())  # at its start
        slope = chart.variable("segment.slope", target.numel())
        self._segments = Lookup(chart, "segments", end, start, value, slope)

        # Nodes from the time `due` on take this segment. Those past its end wait for a later one.
        self._due = chart.variable("reference.due")
        self._waiting = chart.variable("reference.waiting")
        t = grid.start + problem.node.t
        sample = ca.if_else(t < self._due, target, value + slope * (t - start))
        waiting = Carry(self._waiting, ca.if_else(t < end, self._waiting, t), start=math.inf)
        self._sample = Pass("sample", [(target, sample)], [waiting], reverse=True)

    def sample(self) -> None:
        """A set-point is the same on any grid, so it is sampled only once."""
        with self.chart.when(self._stale):
            self._sample_all()

    @procedure
    def _sample_all(self) -> None:
        chart = self.chart
        chart.let(self._stale, self._segments.length > 1)
        chart.let(self._due, self._grid.start)
        with chart.repeat_while(self._due < math.inf):
            self._segments.load_first_after(self._due)
            chart.run(self._sample)
            chart.let(self._due, self._waiting)


def segments(rig: Rig, target: Target, origin: float) -> Array:
    """Reference's records, with times counted from `origin`. The first and the last are level."""
    states = rig.planning_limits.clip(target.states)
    if target.inputs is None:
        inputs = np.array([holding_command(rig, state) for state in states])
    else:
        inputs = rig.net(target.inputs)
    values = np.hstack([states, inputs])
    times = target.times - origin
    slopes = np.zeros_like(values)
    slopes[:-1] = np.diff(values, axis=0) / np.diff(target.times)[:, None]
    records = np.column_stack([np.append(times[1:], math.inf), times, values, slopes])
    if len(records) == 1:
        return records
    return np.vstack([[times[0], times[0], *values[0], *slopes[-1]], records])


def shortfall(rig: Rig, target: Target, goal: Goal) -> float:
    """How far the target is out of reach, in the unit of whichever is the cause."""
    outside = abs(target.states - rig.state_limits.clip(target.states)).max()
    in_margin = round(abs(target.states - rig.planning_limits.clip(target.states)).max(), 9)
    return float(outside or in_margin or goal.lacking_effort)
