"""The numbers of the control problem, derived from the settings in force.

An Objective never changes. New settings make a new one, so no part of it can go stale. Each part
is derived when it is asked for, and is named as in PlannerNumbers.
"""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from cartpole_mpc.control.clock import longest_step
from cartpole_mpc.control.goal import Goal, Offsets, holding_command
from cartpole_mpc.control.mpc.effort import Work, effort_of
from cartpole_mpc.control.mpc.guesses import guessing_of
from cartpole_mpc.control.mpc.numbers import Guessing, Limits, Model, PlannerNumbers, Weights
from cartpole_mpc.control.mpc.terms import UserTerms
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array
from cartpole_mpc.solver.variables import SolverNumbers

# Each penalty is a multiple of the natural cost, for an excess of the limit's natural size.
LIMIT_PENALTY = 10.0
INPUT_PENALTY = 1e4
SLACK = 1e-3  # of a limit's natural size: a plan may pass it by so much, and still keep it
LOWERING = 3.0  # time constants in which a driven pole nears the bottom
TILT_SHARE = 0.6  # of the lean that the drives can hold; the rest is left for feedback
WIDEST_LEAN = 0.5  # rad: past this, the linear theory of that lean does not hold
PATIENCE = 0.3  # time constants for which plans may break the limit on the tilt, before it goes
# The most that the state can move between updates, in natural sizes: so much at once, and so much
# more in each of the fastest time constants.
JUMP = 0.4
JUMP_RATE = 8.0


class Objective:
    """`matrices` may hold Q, R and Q_f, to replace the task's diagonal weights."""

    def __init__(self, settings: Settings, matrices: Mapping[str, Array], user: UserTerms) -> None:
        task = settings.task
        self.settings = settings
        self.matrices = matrices
        self.user = user
        self.period = 1 / min(task.mpc.rate, task.mrt.rate)  # s between two updates
        self._step = task.mpc.horizon / task.mpc.steps

    def numbers(self, work: Work, budget: float) -> PlannerNumbers:
        """For passes that take so much `work`, and updates that may do `budget` operations."""
        task = self.settings.task
        return PlannerNumbers(
            *(self.model, self.offsets, self.weights, self.guessing, self.shortfall, self.limits),
            tunables=np.array([task.values[key] for key in self.user.tunables], float),
            solver=self._solver,
            effort=effort_of(task.mpc, self.period, budget, work),
        )

    @property
    def model(self) -> Model:
        rig = self.settings.smoothed
        return Model(rig.p, rig.command_limits, self.settings.rig.dead_band)

    @property
    def offsets(self) -> Offsets:
        return self.settings.goal.offsets

    @cached_property
    def weights(self) -> Weights:
        settings = self.settings
        task = settings.task
        weights = Weights(
            Q=np.diag(task.state_column("{}_weight") + _brake(settings, settings.goal)),
            R=np.diag(task.column("effort_weight")[settings.rig.driven]),
            Q_f=np.diag(task.state_column("final_{}_weight")),
        )._replace(**self.matrices)
        if task.mpc.final_lqr and "Q_f" not in self.matrices:
            cost_to_go = settings.goal.cost_to_go(weights.Q, weights.R, self._step)
            return weights._replace(Q_f=weights.Q_f + cost_to_go)
        return weights

    @cached_property
    def guessing(self) -> Guessing:
        rig, goal = self.settings.smoothed, self.settings.goal
        gain = goal.balancing_gain(self._step, longest_step(self.settings.task))
        return guessing_of(rig, goal.state[: rig.n], gain)

    @property
    def shortfall(self) -> float:
        """In the unit of whichever is the cause."""
        rig, states = self.settings.rig, self.settings.target.states
        outside = abs(states - rig.state_limits.clip(states)).max()
        in_margin = round(abs(states - rig.planning_limits.clip(states)).max(), 9)
        return float(outside or in_margin or self.settings.goal.lacking_effort)

    @property
    def segments(self) -> Array:
        """The target inside the limits, with a command for each point, as planner.h's Segments."""
        rig, target = self.settings.rig, self.settings.target
        states = rig.planning_limits.clip(target.states)
        if target.inputs is None:
            inputs = np.array([holding_command(rig, state) for state in states])
        else:
            inputs = rig.net(target.inputs)
        values = np.hstack([states, inputs])
        times = target.times
        slopes = np.zeros_like(values)
        slopes[:-1] = np.diff(values, axis=0) / np.diff(times)[:, None]
        segments = np.column_stack([times, np.append(times[1:], math.inf), values, slopes])
        before = [[times[0], times[0], *values[0], *slopes[-1]]] * (len(times) > 1)
        return np.ascontiguousarray(np.vstack([*before, segments]))

    @cached_property
    def limits(self) -> Limits:
        """Commands are clipped in the end, so they pass no limit."""
        rig = self.settings.smoothed
        scales = rig.scales
        state_size, command_size, slew_size, user_size = self._sizes
        clipped = np.full(len(command_size) + len(slew_size), np.inf)
        # The tilt is limited only if the rig can travel while it balances.
        angles = rig.planning_limits.clip(self.settings.target.states)[:, : rig.n] * scales.swinging
        travels = (~scales.swinging & ~scales.wheels).any()
        limited = travels and self.settings.goal.topples and not np.ptp(angles, axis=0).any()
        tilt = TILT_SHARE * min(scales.lean, WIDEST_LEAN)
        return Limits(
            states=rig.planning_limits,
            margin=np.concatenate([rig.margin, clipped, 0 * user_size]),
            slack=SLACK * np.append(np.full(rig.nx + len(clipped), state_size.min()), user_size),
            tilt=np.where(scales.swinging & limited, tilt, math.inf),
            patience=PATIENCE / scales.frequency,
            jump=JUMP * rig.state_scale[: 2 * rig.n],
            jump_rate=JUMP_RATE * scales.frequencies[-1] * rig.state_scale[: 2 * rig.n],
        )

    @property
    def _solver(self) -> SolverNumbers:
        """Penalties and thresholds are measured by natural sizes, so that they suit any rig."""
        rig = self.settings.smoothed
        keys = self.settings.task.mpc
        Q, R, Q_f = self.weights
        _, command_size, _, _ = self._sizes
        position_weights = (keys.horizon * Q + Q_f).diagonal()[: rig.n]
        command_weights = keys.horizon * R.diagonal()
        cost = (position_weights @ rig.scales.position**2 + command_weights @ command_size**2) / 2
        size = np.concatenate(self._sizes)
        input_weight = cost / keys.horizon / command_size**2
        penalty = LIMIT_PENALTY * cost / size**2
        penalty[rig.nx : rig.nx + rig.nu] = INPUT_PENALTY * input_weight
        timing = keys.steps, keys.horizon, self.period, keys.iterations
        return SolverNumbers(*timing, cost, size, penalty, input_weight / 10)

    @cached_property
    def _sizes(self) -> list[Array]:
        """Of the limits on the state, the commands and their slew, and of the user's."""
        task = self.settings.task
        rig = self.settings.smoothed
        goal = self.settings.goal
        state = np.minimum(rig.state_scale, rig.planning_limits.half_range)
        command = np.minimum(rig.command_scale, rig.command_limits.half_range)
        slews = [drive.slews for drive in rig.drives]
        slew = np.minimum(command, rig.parameters.max_slew[rig.driven] * self._step)[slews]
        ends = [rig.full_state(x, goal.command) for x in (task.initial_state, goal.state)]
        points = np.array([np.append(x, goal.command) for x in ends])
        return [state, command, slew, self.user.measure(rig, points, task.values)]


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
