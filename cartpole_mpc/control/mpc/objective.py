"""The numbers of the control problem, derived from the settings in force.

An Objective never changes. New settings make a new one, so no part of it can go stale. Each part
is derived when it is asked for, and is named as in the planner's chart.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.control.clock import longest_step
from cartpole_mpc.control.goal import Goal
from cartpole_mpc.control.mpc.guesses import guess_numbers
from cartpole_mpc.control.mpc.reference import shortfall
from cartpole_mpc.control.mpc.terms import UserTerms
from cartpole_mpc.control.mpc.tilt import tilt_numbers
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array

SLACK = 1e-3  # of a limit's natural size: a plan may pass it by so much, and still keep it
LOWERING = 3.0  # time constants in which a driven pole nears the bottom

Numbers = dict[str, ArrayLike]


class Objective:
    """`matrices` may hold Q, R and Q_f, to replace the task's diagonal weights."""

    def __init__(self, settings: Settings, matrices: Mapping[str, Array], user: UserTerms) -> None:
        self.settings = settings
        self.matrices = matrices
        self._user = user
        self._step = settings.task.mpc.horizon / settings.task.mpc.steps

    @property
    def goal(self) -> Goal:
        return self.settings.goal

    # What must follow a model that is being learnt.

    def model(self) -> Numbers:
        rig = self.settings.smoothed
        dead_band = self.settings.rig.dead_band
        return {"p": rig.p, "u_bounds": rig.command_limits, "dead_band": dead_band}

    def equilibrium(self) -> Numbers:
        return {"x_offset": self.goal.offsets.state, "u_offset": self.goal.offsets.command}

    def reach(self) -> Numbers:
        return {"shortfall": shortfall(self.settings.rig, self.settings.target, self.goal)}

    def guesses(self) -> Numbers:
        rig = self.settings.smoothed
        gain = self.goal.balancing_gain(self._step, longest_step(self.settings.task))
        return guess_numbers(rig, self.goal.state[: rig.n]) | {"balancing_gain": gain}

    def weights(self) -> Numbers:
        return dict(self._weights)

    # What need not.

    def limits(self) -> Numbers:
        """And the user's parameters. Commands are clipped in the end, so they pass no limit."""
        task = self.settings.task
        rig = self.settings.smoothed
        state_size, command_size, slew_size, user_size = self._sizes
        clipped = np.full(len(command_size) + len(slew_size), np.inf)
        return {
            "margin": np.concatenate([rig.margin, clipped, 0 * user_size]),
            "slack": SLACK * np.append(np.full(rig.nx + len(clipped), state_size.min()), user_size),
            **tilt_numbers(rig, self.settings.target, self.goal),
            **{key: task.values[key] for key in self._user.tunables},
        }

    @property
    def limit_sizes(self) -> Array:
        """Penalties and thresholds are measured by these, so that they suit any rig."""
        return np.concatenate(self._sizes)

    @property
    def natural_cost(self) -> float:
        """And by this, so that they suit any weights."""
        rig = self.settings.smoothed
        horizon = self.settings.task.mpc.horizon
        weights = self._weights
        position_weights = (horizon * weights["Q"] + weights["Q_f"]).diagonal()[: rig.n]
        command_weights = horizon * weights["R"].diagonal()
        _, command_size, _, _ = self._sizes
        return (
            float(position_weights @ rig.scales.position**2 + command_weights @ command_size**2) / 2
        )

    @cached_property
    def _weights(self) -> dict[str, Array]:
        task = self.settings.task
        weights = {
            "Q": np.diag(task.state_column("{}_weight") + _brake(self.settings, self.goal)),
            "R": np.diag(task.column("effort_weight")[self.settings.rig.driven]),
            "Q_f": np.diag(task.state_column("final_{}_weight")),
            **self.matrices,
        }
        if task.mpc.final_lqr and "Q_f" not in self.matrices:
            weights["Q_f"] += self.goal.cost_to_go(weights["Q"], weights["R"], self._step)
        return weights

    @cached_property
    def _sizes(self) -> list[Array]:
        """Of the limits on the state, the commands and their slew, and of the user's."""
        task = self.settings.task
        rig = self.settings.smoothed
        goal = self.goal
        state = np.minimum(rig.state_scale, rig.planning_limits.half_range)
        command = np.minimum(rig.command_scale, rig.command_limits.half_range)
        slews = [drive.slews for drive in rig.drives]
        slew = np.minimum(command, rig.parameters.max_slew[rig.driven] * self._step)[slews]
        ends = [rig.full_state(x, goal.command) for x in (task.initial_state, goal.state)]
        points = np.array([np.append(x, goal.command) for x in ends])
        return [state, command, slew, self._user.measure(rig, points, task.values)]


def _brake(settings: Settings, goal: Goal) -> Array:
    """[2 n] more weight on the poles' speeds, if they are to hang and a motor can lower them."""
    rig = settings.rig
    scales = rig.scales
    brake = np.zeros(2 * rig.n)
    if scales.swinging[rig.driven].any() and goal.hangs:
        keys = (f"joints.{joint}.velocity_weight" for joint in settings.task.joints)
        derived = [key in settings.task.derived for key in keys]
        weight = settings.task.column("position_weight") * (LOWERING / scales.frequency) ** 2
        brake[rig.n :] = weight * scales.swinging * derived
    return brake
