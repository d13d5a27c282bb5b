"""The limit on the tilt of a balanced pole, which keeps it up whatever the weights.

A cart arrives sooner if it lets its pole fall and swings it up again on the way, and some weights
would choose that. So while the pole is up, plans must keep it near its target.
"""

import math

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.control.goal import Goal
from cartpole_mpc.control.target import Target
from cartpole_mpc.model.symbolic import Expr, all_of, any_of, none_of
from cartpole_mpc.solver.chart import Chart
from cartpole_mpc.solver.passes import Carry, Pass
from cartpole_mpc.solver.problem import Problem
from cartpole_mpc.task.rig import Rig

SHARE = 0.6  # of the lean that the drives can hold; the rest is left for feedback
WIDEST_LEAN = 0.5  # rad: past this, the linear theory of that lean does not hold
NEAR = 2  # times the limit: a pole that tilts less is up


class TiltLimit:
    """Bounds on the swinging joints. There are none unless the rig can travel while it balances."""

    def __init__(self, chart: Chart, problem: Problem, rig: Rig, state: Expr) -> None:
        self.chart = chart
        self.in_force = chart.variable("tilt.in_force")
        self.of_plan = chart.variable("tilt.of_plan")  # the largest, as a share of the limit
        self._most = chart.variable("tilt.most", rig.n)  # rad; infinite for the other joints
        target = chart.variable("tilt.target", rig.n)
        self._asked = chart.variable("planning_limits", 2, rig.nx)
        self._limits = limits = chart.variable("limits_in_force", 2, rig.nx)
        self._position = state[: rig.n].T
        self._x_bounds = problem.parameters["x_bounds"]

        def share(x: Expr) -> Expr:
            return ca.mmax(ca.fabs(rig.difference(x[: rig.n], target)) * (1 / self._most))

        exists = any_of(self._most < math.inf)
        self.of_state = share(state)
        self.is_up = all_of(exists, self.of_state < NEAR)
        self.is_down = all_of(exists, none_of(self.is_up))
        largest = ca.fmax(self.of_plan, share(problem.node.x))
        self._measure = Pass("measure_tilt", [], [Carry(self.of_plan, largest)])

        centre = state[: rig.n] - rig.difference(state[: rig.n], target)  # in the state's own turn
        room = ca.if_else(self.in_force, self._most, math.inf)
        self._bounds = ca.SX(limits)
        self._bounds[0, : rig.n] = ca.fmax(limits[0, : rig.n], (centre - room).T)
        self._bounds[1, : rig.n] = ca.fmin(limits[1, : rig.n], (centre + room).T)
        narrowing = ca.fabs(self._x_bounds - limits)
        self._narrowing = ca.fmin(narrowing[0, :], narrowing[1, :]).T

    def follow_limits(self, at_once: Expr) -> None:
        """A limit that has moved past the rig waits until that is back, or the pole would fall."""
        n = self._position.numel()
        asked, before = self._asked[:, :n], self._limits[:, :n]
        waits = ca.vertcat(self._position < asked[0, :], self._position > asked[1, :]) * (
            1 - at_once
        )
        wider = ca.vertcat(ca.fmin(asked[0, :], before[0, :]), ca.fmax(asked[1, :], before[1, :]))
        limits = ca.SX(self._asked)
        limits[:, :n] = ca.if_else(waits, wider, asked)
        self.chart.let(self._limits, limits)

    def enforce(self, in_force: Expr) -> None:
        """Give the problem the rig's planning limits, narrowed to this one or not."""
        self.chart.let(self.in_force, in_force)
        self.chart.let(self._x_bounds, self._bounds)

    def measure_plan(self) -> None:
        self.chart.run(self._measure)

    def is_broken(self, excess: Expr) -> Expr:
        """Whether a plan that passes its bounds by `excess` has given up keeping it."""
        return any_of(excess[: self._most.numel()] > self._most)

    def without(self, excess: Expr) -> Expr:
        """At most how far that plan passes the problem's other limits."""
        nx = self._narrowing.numel()
        return ca.vertcat(excess[:nx] - self._narrowing, excess[nx:])


def tilt_numbers(rig: Rig, target: Target, goal: Goal) -> dict[str, ArrayLike]:
    scales = rig.scales
    angles = rig.planning_limits.clip(target.states)[:, : rig.n][:, scales.swinging]
    travels = (~scales.swinging & ~scales.wheels).any()
    needed = travels and goal.topples and not np.ptp(angles, axis=0).any()
    most = SHARE * min(scales.lean, WIDEST_LEAN)
    return {
        "tilt.most": np.where(scales.swinging & needed, most, math.inf),
        "tilt.target": goal.state[: rig.n],
        "planning_limits": rig.planning_limits,
    }
