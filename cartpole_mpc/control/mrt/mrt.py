"""Model reference tracking. runtime/mrt.c decides; this checks messages, learns and finds words."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from cartpole_mpc.control.clock import longest_gap
from cartpole_mpc.control.laws.law import Law
from cartpole_mpc.control.learning.excitation import Excitation, StopExcitation
from cartpole_mpc.control.learning.learner import Learner
from cartpole_mpc.control.learning.learnt import learnt_values
from cartpole_mpc.control.modes import (
    ASSISTED_PHASES,
    LAW_ERROR,
    ON_ITS_SIDE,
    PHASES,
    ROLLING_PHASES,
    Cause,
    Condition,
    Hold,
    Mode,
    Phase,
    Stop,
)
from cartpole_mpc.control.mrt.assist import Assist
from cartpole_mpc.control.mrt.core import Core
from cartpole_mpc.control.mrt.numbers import numbers_of
from cartpole_mpc.control.mrt.policies import Observation, Policies
from cartpole_mpc.control.mrt.remarks import Remarks
from cartpole_mpc.control.mrt.state import Source
from cartpole_mpc.control.mrt.stepper import Setpoint
from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError, as_array
from cartpole_mpc.model.angles import nearest_turn
from cartpole_mpc.model.symbolic import ABSURD
from cartpole_mpc.task.task import Task

_PHASES = list(Phase)
_NO_POLICY = None, 0


class Mrt:
    """Call `observe` and then `command` for each measurement, and `accept` for each policy."""

    def __init__(self, task: Task, law: Law | None = None) -> None:
        self.law = law
        self.settings = settings = Settings.initial(task)
        self.time = -math.inf  # the last stamp
        self.disabled = Stop()  # why, if it is
        self.standing_by = False  # another MRT commands, guards and learns
        self.held: Hold | None = None  # why it may not command yet, though it may be enabled
        self._learner = Learner(settings) if task.mrt.adapt else None
        self._core = Core(self._learner.numbers if self._learner else numbers_of(settings))
        self._state = self._core.state
        self._policies = Policies(settings)
        self._remarks = Remarks()
        self._policy: Policy | None = None
        self._followed: tuple[Any, int] = _NO_POLICY  # as C takes it
        self._excitation = Excitation(settings.rig, task.mrt.rate) if task.mrt.excite else None
        self._longest_gap = longest_gap(task)
        self._unmeasured = (math.nan,) * settings.rig.n
        self._no_imu = tuple(self._state.readings.imu)
        self._released_for = ""
        self._refused_target = False  # the last that was asked for
        self._assist = Assist(self._core, settings) if law and task.mrt.assist else None
        self._phases = ASSISTED_PHASES if self._assist else PHASES
        if task.model.tree.axle:
            self._phases = self._phases | ROLLING_PHASES
        self._law_error = ""  # the last, under mrt.assist
        self._needs_mpc = not (self._excitation or (law and not self._assist))
        self._state.request.only_balances[()] = bool(law and law.only_balances and not self._assist)
        self.accept_target()
        if not task.mrt.start_enabled:
            self.disable(Stop.of(Cause.STARTS_DISABLED))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_state": None, "_followed": self._followed is not _NO_POLICY}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy's views and pointers must be of its own memory."""
        vars(self).update(state)
        self._state = self._core.state
        self._followed = state["_policy"].c_rows() if state["_followed"] else _NO_POLICY

    # What may change between steps.

    def configure(self, settings: Settings) -> None:
        """Take new limits or a new target, for the same rig."""
        is_new = not np.array_equal(settings.target.states, self.settings.target.states)
        self.settings = settings
        if is_new:
            self.accept_target()
        if self._learner:
            self._learner.configure(settings)
        self._core.load(self._learner.numbers if self._learner else numbers_of(settings))
        if self._assist:
            self._assist.configure(self.believed)

    def accept_target(self) -> None:
        """A target was asked for, and is in force. The rig has yet to settle there."""
        self._refused_target = False
        self._has_waypoints = len(self.settings.target.times) > 1
        self._core.aim(self.settings.target.states[-1])

    def refuse_target(self) -> None:
        """Wherever the rig rests now, it is not where it was asked to be."""
        self._refused_target = True

    @property
    def driving(self) -> Array:
        """What `drive` has asked, while that is in force."""
        return self._state.request.drive.copy()

    def drive(self, speed: float, turn_rate: float) -> None:
        """m/s ahead and rad/s to the left, until it is told otherwise, is disabled or falls."""
        if self._core.numbers.driving is None:
            raise InputError("only a two-wheeler can be driven; give any other rig a target")
        asked = as_array("the speed and the turn rate", [speed, turn_rate], 2)
        self._state.request.drive[:] = asked.clip(-ABSURD, ABSURD)

    def restore(self, learnt: Array) -> None:
        """Go on from what an earlier MRT learnt."""
        if self._learner is None:
            raise InputError("what was learnt is for another task")
        self._learner.restore(learnt)
        self._core.load(self._learner.numbers)

    def restart(self) -> None:
        """Forget all that belongs to the run so far. Being disabled does not."""
        self.time = -math.inf
        self._core.restart()
        self._policies.clear()
        self._policy, self._followed = None, _NO_POLICY
        self._begin()

    def enable(self) -> None:
        if self.disabled:
            self.disabled = Stop()
            self._core.enable()
            self._begin()

    def disable(self, stop: Stop) -> None:
        """Brake to rest, if the cause leaves the rig fit for that. Then zero, until `enable`."""
        self.disabled = stop
        self._core.disable(stop.cause)
        self._state.sent.command[:] = 0.0  # until the next measurement, which may never come

    # One measurement.

    def observe(
        self,
        t: float,
        position: Iterable[float],
        velocity: Iterable[float] | None,
        imu: Iterable[float] | None = None,
    ) -> Observation | None:
        """Take a measurement with a new stamp. Gives an observation if one is due."""
        if not 0 <= t - self.time <= self._longest_gap:
            self.restart()
            self.time = t
        core = self._core
        velocity = self._unmeasured if velocity is None else velocity
        core.read(t, t - self.time, *position, *velocity, *(self._no_imu if imu is None else imu))
        self.time = t
        cause = core.observe()
        if self._state.motion.fresh and not self.standing_by:
            self._remarks.take(core)
        if cause and not self.disabled:
            self._take_alarm()
        seen = self._state.seen
        now = seen.now.item()
        due = self._needs_mpc and bool(seen.valid) and self._policies.is_due(now)
        if self._learner:
            self._learn(self._learner, busy=due)
        if not due:
            return None
        disturbance = seen.disturbance.copy() if seen.filtered else None
        return Observation(round(now, 9), seen.observation.copy(), disturbance, self.learnt)

    def ask(self, observation: Observation) -> None:
        """The observation has gone to an MPC in another process, and awaits its answer."""
        self._policies.ask(observation, self.believed)

    @property
    def unanswered(self) -> Observation | None:
        """The newest observation that was asked, if no policy has come for it."""
        return self._policies.unanswered

    def accept(self, policy: Policy) -> None:
        """Follow `policy` if it answers an observation that is still open, and say why if not."""
        if self._policies.is_new(policy):
            self.follow(policy)

    def follow(self, policy: Policy) -> None:
        self._policy = policy
        self._followed = policy.c_rows()
        if not self.settings.task.mrt.swing_up:
            goal = self.settings.target.state_at(policy.times.item(-1))
            rows = policy.states.T.tobytes()
            if not self._core.may_follow(goal.tobytes(), rows, len(policy.times)):
                self._followed = _NO_POLICY

    def command(self) -> Array | None:
        """The command [nu] that answers the last measurement, or None while waiting."""
        if self.held:
            return self._run(Source.HELD)
        if self._excitation and not self.disabled:
            return self._excite(self._excitation)
        if self.law and not self.disabled and self._state.seen.valid and self._obeys(self.law):
            return self._run(Source.LAW)
        if self._policy is None and self.unanswered:
            command = self._run(Source.AWAITED)
            return None if self.phase is Phase.NO_POLICY else command
        return self._run(Source.POLICY)

    def shadow(self, command: Array, setpoint: Setpoint | None) -> None:
        """In place of `command`: take another MRT's answer as our own, to be ready to go on."""
        request = self._state.request
        request.command[:] = command
        request.setpoint.position[:], request.setpoint.velocity[:] = setpoint or (math.nan,) * 2
        self._run(Source.OTHER_MRT)

    def release(self, reason: str) -> Array:
        """A zero command, until the next measurement."""
        self._released_for = reason
        return self._run(Source.NONE)

    # What it does, and what it knows.

    @property
    def phase(self) -> Phase:
        return _PHASES[int(self._state.sent.phase)]

    @property
    def mode(self) -> Mode:
        return self.held.mode if self._shows_hold() and self.held else self._phases[self.phase][0]

    @property
    def condition(self) -> Condition:
        mode, words = self._phases[self.phase]
        no_policy = "the last policy is too old" if self._policy else "no policy from the MPC"
        if self._policy and self._followed is _NO_POLICY:
            no_policy = "the MPC plans a swing, and mrt.swing_up is off"
            if self.settings.task.model.tree.axle:
                no_policy = "the MPC finds no way to keep it up"
        law = self.law.name if self.law else ""
        swings_up = self.settings.task.mrt.swing_up
        attitude = self._state.attitude
        reason = words.format(
            stop=self.disabled.words,
            no_policy=no_policy,
            release=self._released_for,
            law=law,
            side=ON_ITS_SIDE if attitude and abs(attitude.aside) > 1 / 2 else "",
            no_swing=f"the law '{law}' only balances" if swings_up else "mrt.swing_up is off",
        )
        if self._shows_hold() and self.held:
            mode, reason = self.held
        # In any other mode, a fault or a hand may mislead.
        controls = mode in (Mode.TRACKING, Mode.ASSISTING, Mode.BALANCING)
        seen = self._remarks.on_going(self.settings.task, self._core) if controls else {}
        seen |= {LAW_ERROR: self._law_error} if self._law_error else {}
        rig = self.settings.rig
        found = zip(
            rig.model.joint_names, rig.zero, self._state.seen.estimate.zero_error, strict=True
        )
        zeros = {name: zero + error for name, zero, error in found if error}
        deviations = self._learner.deviations if self._learner else {}
        return Condition(mode, reason, self.disabled, seen, law, zeros, deviations)

    @property
    def at_target(self) -> bool:
        times = self.settings.target.times
        is_final = not self._has_waypoints or self._state.seen.now.item() >= times[-1]
        return bool(self._state.dwell >= 1 and is_final and not self._refused_target)

    @property
    def effort(self) -> Array:
        """[nu] the last command."""
        return self._state.sent.command.copy()

    @property
    def setpoint(self) -> Setpoint:
        """NaN for a drive that is no stepper."""
        prescribed = self.settings.rig.prescribed
        return Setpoint(*(np.where(prescribed, part, np.nan) for part in self._state.sent.setpoint))

    @property
    def believed(self) -> Settings:
        """The settings, with the model as far as it is learnt."""
        return self._learner.believed if self._learner else self.settings

    @property
    def learnt(self) -> Array | None:
        """The theta of the settings' unknowns, with mrt.adapt."""
        return self.believed.learnt

    @property
    def learnt_values(self) -> dict[str, float]:
        unknowns = self.settings.unknowns
        if unknowns is None or self.learnt is None:
            return {}
        return learnt_values(unknowns, self.learnt)

    @property
    def estimate(self) -> Array | None:
        """[q, v] at the last measurement."""
        state = self._state
        if not state.encoders.count:
            return None
        q, v = state.seen.estimate.state[: 2 * self.settings.rig.n].reshape(2, -1)
        q = q + state.encoders.turns
        if (imu := self.settings.task.imu) and state.readings.position[
            imu.joint
        ] == state.tilt.position[imu.joint]:
            q[imu.joint] += state.seen.estimate.zero_error[
                imu.joint
            ]  # its mass is off, not gravity
        return np.append(q, v)

    @property
    def expected(self) -> Array:
        """The same when the next command takes effect, which is mrt.delay later."""
        return self._state.seen.observation[: 2 * self.settings.rig.n].copy()

    @property
    def zero_error(self) -> Array:
        """[n] what each encoder is found to read too much."""
        return self._state.seen.estimate.zero_error.copy()

    @property
    def policy_age(self) -> float:
        """Plant time since the observation that the policy answers, s; NaN with no policy."""
        policy = self._policy
        return math.nan if policy is None else self._state.seen.now.item() - policy.times.item(0)

    def _shows_hold(self) -> bool:
        """A board may watch its rig come to rest while that is still disabled."""
        if self.held is None or self.disabled.cause is Cause.USER:
            return False
        return self.held.mode is Mode.HOMING or not self.disabled

    def _run(self, source: Source) -> Array:
        if self._has_waypoints:
            now = self._state.seen.now.item()
            self._state.request.target[:] = self.settings.target.state_at(now)
        self._core.command(source, *self._followed)
        if self._state.fall and self._state.guard.alarm.cause and not self.disabled:
            self._take_alarm()  # that it is stuck, which is found with its falls
        return self._state.sent.command.copy()

    def _take_alarm(self) -> None:
        self.disabled = self._remarks.stop(self.settings.task, self._core)
        if self._learner:
            self._learner.retract()

    def _begin(self) -> None:
        self._remarks = Remarks()
        self._law_error = ""
        if self._assist:
            self._assist.take_back()
        if self._excitation:
            self._excitation = Excitation(self.settings.rig, self.settings.task.mrt.rate)

    def _excite(self, excitation: Excitation) -> Array:
        encoders = self._state.encoders
        try:
            q = encoders.position + encoders.turns
            self._state.request.command[:] = excitation.command(
                self._state.seen.now.item(), q, encoders.velocity
            )
        except StopExcitation as end:
            self.disable(end.stop)
        return self._run(Source.EXCITATION)

    def _obeys(self, law: Law) -> bool:
        """Whether the law has the rig for this step. If so, its command is the request."""
        t, rig, assist = self.time, self.settings.rig, self._assist
        waypoints = self.settings.target
        target = waypoints.state_at(t) if self._has_waypoints else waypoints.states[0].copy()
        x = self.expected
        x[: rig.n] = nearest_turn(x[: rig.n].tolist(), target[: rig.n].tolist(), rig.wraps)
        if assist and not assist.offers(t, (x - target)[: rig.n]):
            return False
        try:
            command = law.command(t, x, target, rig.nu)
        except InputError as error:
            words = f"the law '{law.name}' failed: {error}"
            if assist:
                self._law_error = words
                assist.take_back()
            else:
                self.disable(Stop(Cause.FAILED_LAW, words))
            return False
        self._state.request.command[:] = command
        return assist is None or assist.allows(command)

    def _learn(self, learner: Learner, busy: bool) -> None:
        state = self._state
        if state.motion.fresh and not (self.disabled or self.standing_by):
            learner.take(state.motion, state.history, busy)
        else:
            learner.work(busy)
        if learner.numbers is not self._core.numbers:
            self._core.load(learner.numbers)
            if self._assist:
                self._assist.configure(learner.believed)
