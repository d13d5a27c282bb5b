"""The numbers of the control problem, derived from the settings in force.

An Objective never changes. New settings make a new one, so no part of it can go stale. Each part
is derived when it is asked for, and is named as in PlannerNumbers. What is cached comes from the
nominal rig, so the objectives for all learnt models share it.
"""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.clock import longest_step
from cartpole_mpc.control.goal import FALLEN, WIDEST_LEAN, Goal, Offsets, holding_command
from cartpole_mpc.control.mpc.effort import Work, effort_of
from cartpole_mpc.control.mpc.following import Reference, followed
from cartpole_mpc.control.mpc.guesses import guessing_of
from cartpole_mpc.control.mpc.numbers import (
    Braking,
    Guessing,
    Limits,
    Model,
    Pace,
    PlannerNumbers,
    Weights,
)
from cartpole_mpc.control.mpc.pace import PLANNED_SHARE, cruising_speeds, following_lag
from cartpole_mpc.control.mpc.terms import UserTerms
from cartpole_mpc.control.mrt.guard import MOTOR_DOUBT
from cartpole_mpc.control.mrt.keeper import RESERVE
from cartpole_mpc.control.mrt.numbers import UNSTATED_DELAY, longest_step_of
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.control.target import interpolate
from cartpole_mpc.errors import Array
from cartpole_mpc.model.parameters import Parameters
from cartpole_mpc.solver.variables import SolverNumbers
from cartpole_mpc.task.rig import Bounds

# Each penalty is a multiple of the natural cost, for an excess of the limit's natural size.
LIMIT_PENALTY = 10.0
INPUT_PENALTY = 1e4
SLACK = 1e-3  # of a limit's natural size: a plan may pass it by so much, and still keep it
LOWERING = 3.0  # time constants in which a driven pole nears the bottom
PATIENCE = 0.3  # time constants for which plans may break the limit on the tilt, before it goes
# The most that the state can move between updates, in natural sizes: so much at once, and so much
# more in each of the fastest time constants.
JUMP = 0.4
JUMP_RATE = 8.0


class Tilt(NamedTuple):
    """rad that plans lean."""

    paced: float  # which the speed of a move allows for
    most: float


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
            braking=self._braking,
            pace=self._pace,
            tunables=np.array([task.values[key] for key in self.user.tunables], float),
            solver=self._solver,
            effort=effort_of(task.mpc, self.period, budget, work),
        )

    def believing(self, learnt: Array | None) -> "Objective":
        objective = object.__new__(Objective)  # `copy` would take a tenth of a control step
        vars(objective).update(vars(self), settings=self.settings.believing(learnt))
        return objective

    # What follows a model that is being learnt.

    @property
    def model(self) -> Model:
        rig, p = self.settings.nominal, self.settings.p
        dead_band = p.real[Parameters.places(rig.n).dead_band[rig.driven]]
        limits = np.array(rig.command_limits)
        net = limits - np.minimum(np.maximum(limits, -dead_band), dead_band)
        return Model(p.smoothed, Bounds(net[0], net[1]), dead_band)

    @property
    def offsets(self) -> Offsets:
        return self.settings.goal.offsets

    @property
    def Q_f(self) -> Array:
        Q, R, Q_f = self._stated_weights
        if self.settings.task.mpc.final_lqr and "Q_f" not in self.matrices:
            return Q_f + self.settings.goal.cost_to_go(Q, R, self._step)
        return Q_f

    @property
    def balancing_gain(self) -> Array:
        return self.settings.goal.balancing_gain(self._step, longest_step(self.settings.task))

    @property
    def shortfall(self) -> float:
        """In the unit of whichever is the cause."""
        return self._beyond_limits or self.settings.goal.lacking_effort

    @property
    def segments(self) -> Array:
        """The target inside the limits, with a command for each point, as planner.h's Segments."""
        holding = holding_command(self.settings.nominal, self._poses, self.settings.p.real)
        return (
            self._segments(self._reference.inputs + holding)
            if holding.any()
            else self._unloaded_segments
        )

    # The rest.

    @property
    def events(self) -> Array:
        stated = self.settings.target.events
        return stated if len(stated) else self._reference.events

    @property
    def weights(self) -> Weights:
        return self._stated_weights._replace(Q_f=self.Q_f)

    @property
    def guessing(self) -> Guessing:
        rig = self.settings.nominal
        return guessing_of(rig, self.settings.goal.state[: rig.n], self.balancing_gain)

    @cached_property
    def _stated_weights(self) -> Weights:
        task = self.settings.task
        return Weights(
            Q=np.diag(task.state_column("{}_weight") + _brake(self.settings, self.settings.goal)),
            R=np.diag(task.column("effort_weight")[self.settings.nominal.driven]),
            Q_f=np.diag(task.state_column("final_{}_weight")),
        )._replace(**self.matrices)

    @cached_property
    def _waypoints(self) -> Array:
        return self.settings.nominal.planning_limits.clip(self.settings.target.states)

    @cached_property
    def _beyond_limits(self) -> float:
        states = self.settings.target.states
        outside = abs(states - self.settings.nominal.state_limits.clip(states)).max()
        return float(outside or round(abs(states - self._waypoints).max(), 9))

    @cached_property
    def _reference(self) -> Reference:
        rig, times = self.settings.smoothed, self.settings.target.times
        if (inputs := self.settings.target.inputs) is not None:  # it is a whole motion already
            nominal = self.settings.nominal
            beyond_holding = nominal.net(inputs) - holding_command(nominal, self._waypoints)
            return Reference(times, self._waypoints, beyond_holding, times[:0])
        cruise = cruising_speeds(rig, self._tilt.paced, self.settings.task.mpc.horizon).half_range
        top_speed = np.minimum(cruise / PLANNED_SHARE, rig.scales.reach * rig.scales.frequency)
        return followed(rig, self.settings.goal, times, self._waypoints, top_speed, self._step)

    @cached_property
    def _poses(self) -> Array:
        """The target at each time of the reference. A set-point is one state, which is quicker."""
        times = self.settings.target.times
        poses = interpolate(self._reference.times, times, self._waypoints).T
        return poses if len(times) > 1 else poses[0]

    @cached_property
    def _unloaded_segments(self) -> Array:
        """Most targets take no command to hold, whatever is learnt."""
        return self._segments(self._reference.inputs)

    def _segments(self, inputs: Array) -> Array:
        times, states, *_ = self._reference
        values = np.hstack([states, inputs])
        slopes = np.zeros_like(values)
        slopes[:-1] = np.diff(values, axis=0) / np.diff(times)[:, None]
        segments = np.column_stack([times, np.append(times[1:], math.inf), values, slopes])
        before = [[times[0], times[0], *values[0], *slopes[-1]]] * (len(times) > 1)
        return np.ascontiguousarray(np.vstack([*before, segments]))

    @property
    def limits(self) -> Limits:
        """Commands are clipped in the end, so they pass no limit."""
        rig = self.settings.smoothed
        scales = rig.scales
        state_size, command_size, slew_size, user_size = self._sizes
        clipped = np.full(len(command_size) + len(slew_size), np.inf)
        return Limits(
            states=rig.planning_limits,
            margin=np.concatenate([rig.margin, clipped, 0 * user_size]),
            slack=SLACK * np.append(np.full(rig.nx + len(clipped), state_size.min()), user_size),
            tilt=np.where(scales.swinging, self._tilt.most, math.inf),
            patience=PATIENCE / scales.frequency,
            jump=JUMP * rig.state_scale[: 2 * rig.n],
            jump_rate=JUMP_RATE * scales.frequencies[-1] * rig.state_scale[: 2 * rig.n],
        )

    @cached_property
    def _tilt(self) -> Tilt:
        """It is limited only if the rig can travel while it balances."""
        scales = self.settings.nominal.scales
        angles = self._waypoints[:, : len(scales.swinging)] * scales.swinging
        travels = (~scales.swinging & ~scales.wheels).any()
        limited = travels and self.settings.goal.topples and not np.ptp(angles, axis=0).any()
        paced = PLANNED_SHARE * min(scales.lean, WIDEST_LEAN) if limited else math.inf
        # To keep to that after a push, a two-wheeler's wheels would slip.
        return Tilt(paced, FALLEN if scales.rolls.any() else paced)

    @property
    def _braking(self) -> Braking:
        """With no margin, a plan is to have all of the travel."""
        rig = self.settings.smoothed
        scales = rig.scales
        inertia = np.where(rig.prescribed, 1.0, scales.inertia[rig.driven])
        deceleration = abs(rig.gain) * rig.command_limits.half_range / inertia / MOTOR_DOUBT
        kept = (rig.limited & ~scales.swinging) * (rig.limit_margin > 0)
        reaction = 2 / self.settings.task.mrt.rate + rig.parameters.lag + UNSTATED_DELAY
        per_deceleration = rig.selection @ (1 / deceleration) * kept
        room = (1 - RESERVE) * rig.margin[: rig.n]
        stops = per_deceleration > 0
        return Braking(reaction * stops, per_deceleration, longest_step_of(rig) * stops, room)

    @property
    def _pace(self) -> Pace:
        rig, horizon = self.settings.smoothed, self.settings.task.mpc.horizon
        Q, R, _ = self._stated_weights
        P = self.settings.goal.cost_to_go(Q, R, self._step)
        speeds = cruising_speeds(rig, self._tilt.paced, horizon)
        return Pace(speeds, following_lag(Q, P, horizon)[: rig.n])

    @property
    def _solver(self) -> SolverNumbers:
        """Penalties and thresholds are measured by natural sizes, so that they suit any rig."""
        rig = self.settings.smoothed
        keys = self.settings.task.mpc
        Q, R, Q_f = self.weights
        sizes = self._sizes
        _, command_size, _, _ = sizes
        position_weights = (keys.horizon * Q + Q_f).diagonal()[: rig.n]
        command_weights = keys.horizon * R.diagonal()
        cost = (position_weights @ rig.scales.position**2 + command_weights @ command_size**2) / 2
        size = np.concatenate(sizes)
        input_weight = cost / keys.horizon / command_size**2
        penalty = LIMIT_PENALTY * cost / size**2
        penalty[rig.nx : rig.nx + rig.nu] = INPUT_PENALTY * input_weight
        timing = keys.steps, keys.horizon, self.period, keys.iterations
        return SolverNumbers(*timing, cost, size, penalty, input_weight / 10)

    @property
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
    rig = settings.nominal
    scales = rig.scales
    brake = np.zeros(2 * rig.n)
    if scales.swinging[rig.driven].any() and goal.hangs:
        keys = (f"joints.{joint}.velocity_weight" for joint in settings.task.joints)
        derived = [key in settings.task.derived for key in keys]
        weight = settings.task.column("position_weight") * (LOWERING / scales.frequency) ** 2
        brake[rig.n :] = weight * scales.swinging * derived
    return brake
