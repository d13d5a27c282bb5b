"""The numbers of the control problem, derived from the settings in force.

An Objective never changes. New settings make a new one, so no part of it can go stale.
"""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from cartpole_mpc.control.goal import Goal
from cartpole_mpc.control.mpc.fence import Fence
from cartpole_mpc.control.mpc.guesses import Guesses
from cartpole_mpc.control.mpc.progress import LEAP_AT_ONCE
from cartpole_mpc.control.mpc.reference import Reference
from cartpole_mpc.control.mpc.terms import UserTerms
from cartpole_mpc.control.policy import Status
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array

SLACK = 1e-3  # of a limit's natural size: a plan may pass it by so much, and still keep it
LOWERING = 3.0  # time constants in which a driven pole nears the bottom


def _brake(settings: Settings, goal: Goal) -> Array:
    """[2 n] more weight on the poles' speeds, if they are to hang and a motor can lower them."""
    rig = settings.rig
    scales = rig.scales
    brake = np.zeros(2 * rig.n)
    if scales.swinging[rig.driven].any() and goal.hangs:
        keys = (f"joints.{joint}.velocity_weight" for joint in settings.task.joints)
        derived = [key in settings.base.derived and key not in settings.changes for key in keys]
        weight = settings.task.column("position_weight") * (LOWERING / scales.frequency) ** 2
        brake[rig.n :] = weight * scales.swinging * derived
    return brake


class Objective:
    """`matrices` may hold Q, R and Q_f, to replace the task's diagonal weights."""

    def __init__(self, settings: Settings, matrices: Mapping[str, Array], user: UserTerms) -> None:
        task = settings.task
        self.settings = settings
        self.matrices = matrices
        self.user_terms = user
        self.rig = rig = settings.smoothed
        self.has_dead_band = bool(settings.rig.dead_band.any())
        self.reference = Reference(settings.rig, settings.target)
        goal = self.reference.goal
        weights = {
            "Q": np.diag(task.state_column("{}_weight") + _brake(settings, goal)),
            "R": np.diag(task.column("effort_weight")[rig.driven]),
            "Q_f": np.diag(task.state_column("final_{}_weight")),
            **matrices,
        }
        step = task.mpc.horizon / task.mpc.steps
        if task.mpc.final_lqr and "Q_f" not in matrices:
            weights["Q_f"] = weights["Q_f"] + goal.cost_to_go(weights["Q"], weights["R"], step)
        # By the names that `formulate` gave them. The planner adds the bounds of the state.
        self.parameters: dict[str, Any] = {
            "p": rig.p,
            "u_bounds": rig.command_limits,
            **weights,
            **{key: task.values[key] for key in user.tunables},
        }

        self.ordinary_move = LEAP_AT_ONCE * float(rig.state_scale.min())  # surely no leap
        self.guesses = Guesses(rig, goal, task)
        self.fence = Fence(rig, self.reference)

        # Penalties and thresholds are measured by these, so that they suit any rig and weights.
        state_size = np.minimum(rig.state_scale, rig.planning_limits.half_range)
        command_size = np.minimum(rig.command_scale, rig.command_limits.half_range)
        ends = [rig.full_state(x, goal.command) for x in (task.initial_state, goal.state)]
        points = np.array([np.append(x, goal.command) for x in ends])
        user_sizes = user.measure(rig, points, task.values)
        slews = [drive.slews for drive in rig.drives]
        slew_sizes = np.minimum(command_size, rig.parameters.max_slew[rig.driven] * step)[slews]
        self.limit_sizes = np.concatenate([state_size, command_size, slew_sizes, user_sizes])
        position_weights = (task.mpc.horizon * weights["Q"] + weights["Q_f"]).diagonal()[: rig.n]
        command_weights = task.mpc.horizon * weights["R"].diagonal()
        self.natural_cost = float(
            position_weights @ rig.scales.position**2 / 2 + command_weights @ command_size**2 / 2
        )

        # As plain floats, which are faster than NumPy on so few. Commands are clipped in the end.
        clipped = np.full(rig.nu + len(slew_sizes), np.inf)
        margin = np.concatenate([rig.margin, clipped, 0 * user_sizes])
        slack = SLACK * np.append(np.full(rig.nx + len(clipped), state_size.min()), user_sizes)
        self._margin = margin.tolist()
        self._allowed = (margin + slack).tolist()

    def is_violated(self, excess: list[float]) -> bool:
        return any(map(operator.gt, excess, self._allowed))

    def assess(self, converged: bool, excess: list[float]) -> tuple[Status, float]:
        """The status and the violation of a plan that passes each of its limits by `excess`."""
        violation = max(0.0, *map(operator.sub, excess, self._margin)) if any(excess) else 0.0
        if violation and self.is_violated(excess):
            return Status.LIMITS_VIOLATED, violation
        if self.reference.shortfall:
            return Status.TARGET_UNREACHABLE, self.reference.shortfall
        return Status.CONVERGED if converged else Status.IMPROVING, violation
