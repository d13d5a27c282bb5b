"""Model reference tracking. runtime/mrt.c decides; this hands it measurements and orders."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from cartpole_mpc.control.clock import longest_gap
from cartpole_mpc.control.laws.law import Law
from cartpole_mpc.control.learning.excitation import Excitation, StopExcitation
from cartpole_mpc.control.modes import LAW_ERROR, Cause, Condition, Hold, Mode, Phase, Stop
from cartpole_mpc.control.mrt.belief import Belief
from cartpole_mpc.control.mrt.own_law import OwnLaw
from cartpole_mpc.control.mrt.policies import Observation, Policies
from cartpole_mpc.control.mrt.remarks import Remarks
from cartpole_mpc.control.mrt.state import Source
from cartpole_mpc.control.mrt.stepper import Setpoint
from cartpole_mpc.control.mrt.wording import Wording
from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError, as_array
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
        self._belief = Belief(settings)
        self._core = self._belief.core
        self._state = self._core.state
        self._policies = Policies(settings)
        self._remarks = Remarks(self._core.numbers)
        self._policy: Policy | None = None
        self._followed: tuple[Any, int] = _NO_POLICY  # as C takes it
        self._excitation = Excitation(settings.rig, task.mrt.rate) if task.mrt.excite else None
        self._longest_gap = longest_gap(task)
        self._unmeasured = (math.nan,) * settings.rig.n
        self._no_imu = tuple(self._state.readings.imu)
        self._refused_target = False  # the last that was asked for
        self._own_law = OwnLaw(law, self._core, settings) if law else None
        self._wording = Wording(task, law.name if law else "")
        self._needs_mpc = not self._excitation and (law is None or task.mrt.assist)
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
        self._belief.configure(settings)
        if self._own_law:
            self._own_law.configure(self._belief.settings)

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
        self._belief.restore(learnt)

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
        if self._belief.learn(not (self.disabled or self.standing_by), busy=due) and self._own_law:
            self._own_law.configure(self._belief.settings)
        if not due:
            return None
        disturbance = seen.disturbance.copy() if seen.filtered else None
        return Observation(round(now, 9), seen.observation.copy(), disturbance, self.learnt)

    def ask(self, observation: Observation) -> None:
        """The observation has gone to an MPC in another process, and awaits its answer."""
        self._policies.ask(observation, self._belief.settings)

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
        if self._own_law:
            self._own_law.review(policy)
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
        if self._own_law and not self.disabled and self._state.seen.valid:
            if self._own_law.commands(self.time, self.settings):
                return self._run(Source.LAW)
            if stop := self._own_law.stop:
                self.disable(stop)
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
        self._wording.released_for = reason
        return self._run(Source.NONE)

    # What it does, and what it knows.

    @property
    def phase(self) -> Phase:
        phase = _PHASES[int(self._state.sent.phase)]
        backs_up = phase is Phase.OWN_LAW and self._own_law and not self._own_law.has_rig
        return Phase.TRACKING if backs_up else phase

    @property
    def mode(self) -> Mode:
        hold = self._shown_hold()
        return hold.mode if hold else self._wording.mode(self.phase)

    @property
    def condition(self) -> Condition:
        has_policy = self._policy is not None
        swings = has_policy and self._followed is _NO_POLICY
        mode, reason = self._shown_hold() or (
            self._wording.mode(self.phase),
            self._wording.reason(self.phase, self._state, self.disabled, has_policy, swings),
        )
        # In any other mode, a fault or a hand may mislead.
        controls = mode in (Mode.TRACKING, Mode.ASSISTING, Mode.BALANCING)
        seen = self._remarks.on_going(self.settings.task, self._core) if controls else {}
        if self._own_law and self._own_law.is_assisted and self._own_law.error:
            seen[LAW_ERROR] = self._own_law.error
        rig = self.settings.rig
        found = zip(
            rig.model.joint_names, rig.zero, self._state.seen.estimate.zero_error, strict=True
        )
        zeros = {name: zero + error for name, zero, error in found if error}
        law, deviations = self._wording.law, self._belief.deviations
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
    def learnt(self) -> Array | None:
        """The theta of the settings' unknowns, with mrt.adapt."""
        return self._belief.settings.learnt

    @property
    def learnt_values(self) -> dict[str, float]:
        return self._belief.values

    @property
    def estimate(self) -> Array | None:
        """[q, v] at the last measurement."""
        state = self._state
        if not state.encoders.count:
            return None
        q, v = state.seen.estimate.state[: 2 * self.settings.rig.n].reshape(2, -1)
        q = q + state.encoders.turns
        imu = self.settings.task.imu
        if imu and state.readings.position[imu.joint] == state.tilt.position[imu.joint]:
            q[imu.joint] += self.zero_error[imu.joint]  # its mass is off, not gravity
        return np.append(q, v)

    @property
    def zero_error(self) -> Array:
        """[n] what each encoder is found to read too much."""
        return self._state.seen.estimate.zero_error.copy()

    @property
    def policy_age(self) -> float:
        """Plant time since the observation that the policy answers, s; NaN with no policy."""
        policy = self._policy
        return math.nan if policy is None else self._state.seen.now.item() - policy.times.item(0)

    def _shown_hold(self) -> Hold | None:
        """A board may watch its rig come to rest while that is still disabled."""
        if self.held is None or self.disabled.cause is Cause.USER:
            return None
        return self.held if self.held.mode is Mode.HOMING or not self.disabled else None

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
        self._belief.retract()

    def _begin(self) -> None:
        self._remarks = Remarks(self._core.numbers)
        if self._own_law:
            self._own_law.restart()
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
