"""Model reference tracking: the shell round the compiled step, for all that is rare or slow."""

import math

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.control.clock import longest_gap
from cartpole_mpc.control.goal import FALLEN
from cartpole_mpc.control.laws.law import Law
from cartpole_mpc.control.learning.excitation import Excitation, StopExcitation
from cartpole_mpc.control.learning.learner import Learner
from cartpole_mpc.control.learning.learnt import learnt_values
from cartpole_mpc.control.modes import PHASES, Cause, Condition, Hold, Mode, Phase, Stop
from cartpole_mpc.control.mrt.compiled import CompiledStep
from cartpole_mpc.control.mrt.numbers import Numbers, numbers_of
from cartpole_mpc.control.mrt.policies import Observation, Policies
from cartpole_mpc.control.mrt.remarks import remarks, stop_of
from cartpole_mpc.control.mrt.state import Source
from cartpole_mpc.control.mrt.stepper import Setpoint
from cartpole_mpc.control.mrt.stopping import SOUND
from cartpole_mpc.control.mrt.tracking import PlanWindow
from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.angles import nearest_turn
from cartpole_mpc.task.task import Task

_PHASES = list(Phase)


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
        self._numbers = self._learner.numbers if self._learner else numbers_of(settings)
        self._step = CompiledStep(self._numbers)
        self._state = self._step.state
        self._policies = Policies(settings)
        self._window = PlanWindow(self._step.request_vector, task.mrt.policy_timeout)
        self._excitation = Excitation(settings.rig, task.mrt.rate) if task.mrt.excite else None
        self._longest_gap = longest_gap(task)
        self._now = -math.inf  # when the next command takes effect
        self._swings = False  # the policy would, though mrt.swing_up is off
        self._released_for = ""
        self._refused_target = False  # the last that was asked for
        self._step.request.only_balances[()] = law is not None and law.only_balances
        self._step.request.target[:] = settings.target.states[-1]
        if not task.mrt.start_enabled:
            self.disable(Stop.of(Cause.STARTS_DISABLED))

    def __setstate__(self, state: dict[str, object]) -> None:
        """A copy's views must be of its own vector."""
        vars(self).update(state)
        self._state = self._step.state

    # What may change between steps.

    def configure(self, settings: Settings) -> None:
        """Take new limits or a new target, for the same rig."""
        if not np.array_equal(settings.target.states, self.settings.target.states):
            self.accept_target()
        if self.law:
            self.law.aim(settings)
        self.settings = settings
        self._step.request.target[:] = settings.target.states[-1]
        if self._learner:
            self._learner.configure(settings)
        self._load(self._learner.numbers if self._learner else numbers_of(settings))

    def accept_target(self) -> None:
        """A target was asked for, and is in force. The rig has yet to settle there."""
        self._refused_target = False
        self._state.dwell[()] = 0

    def refuse_target(self) -> None:
        """Wherever the rig rests now, it is not where it was asked to be."""
        self._refused_target = True

    def restore(self, learnt: Array) -> None:
        """Go on from what an earlier MRT learnt."""
        if self._learner is None:
            raise InputError("what was learnt is for another task")
        self._learner.restore(learnt)
        self._load(self._learner.numbers)

    def restart(self) -> None:
        """Forget all that belongs to the run so far. Being disabled does not."""
        self.time = self._now = -math.inf
        self._step.restart()
        self._state.history.delay[()] = self._numbers.delay
        self._policies.clear()
        self._window.follow(None)
        self._begin()

    def enable(self) -> None:
        if self.disabled:
            self.disabled = Stop()
            self._step.rearm()
            self._state.history.delay[()] = self._numbers.delay
            self._begin()

    def disable(self, stop: Stop) -> None:
        """Brake to rest, if the cause leaves the rig fit for that. Then zero, until `enable`."""
        self.disabled = stop
        sent, alarm = self._state.sent, self._state.guard.alarm
        brakes = stop.cause in SOUND and sent.driving_for > 0 and not self.held
        if not alarm.cause:  # the guard may be braking already, for a fault that it knows
            alarm.cause[()] = stop.cause if brakes else Cause.USER
        if brakes:  # from the next measurement on, which may never come
            sent.phase[()] = Phase.STOPPING
            sent.command[:] = 0.0
        else:
            self._run(Source.NONE)

    def hold(self, held: Hold | None) -> None:
        """Command zero for that reason, or with None go on."""
        if self.held and not held and not self.disabled:
            self._state.sent.phase[()] = Phase.NO_MEASUREMENT
        self.held = held

    # One measurement.

    def observe(
        self, t: float, position: ArrayLike, velocity: ArrayLike | None
    ) -> Observation | None:
        """Take a measurement with a new stamp. Gives an observation if one is due."""
        if not 0 <= t - self.time <= self._longest_gap:
            self.restart()
            self.time = t
        state = self._state
        readings = self._step.readings
        readings.elapsed[()] = t - self.time
        readings.position[:] = position
        readings.velocity[:] = math.nan if velocity is None else velocity
        self._step.observe()
        self.time = t
        self._now = t - state.timing.lateness.item() + state.history.delay.item()

        if state.guard.alarm.cause and not self.disabled:
            self._heed_alarm()
        if self._learner:
            self._learn(self._learner)
        if (
            self._excitation
            or self.law
            or not (state.seen.valid and self._policies.is_due(self._now))
        ):
            return None
        disturbance = state.seen.estimate.disturbance.copy() if state.seen.filtered else None
        now = round(self._now, 9)  # as a stamp has it
        return Observation(now, state.seen.observation.copy(), disturbance, self.learnt)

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
        """While a hand lifts the pole, the MPC's plan is a swing-up, and it may keep to that."""
        if not self.settings.task.mrt.swing_up:
            rig = self.settings.rig
            goal = self.settings.target.state_at(policy.times.item(-1))[: rig.n]
            tilts = rig.difference(policy.states[:, : rig.n], goal) * rig.scales.swinging
            self._swings = abs(tilts).max() > FALLEN
        self._window.follow(policy, usable=not self._swings)

    def command(self) -> Array | None:
        """The command [nu] that answers the last measurement, or None while waiting."""
        if self.held:
            return self._run(Source.NONE)
        if self._excitation and not self.disabled:
            return self._excite(self._excitation)
        if self.law and not self.disabled and self._state.seen.valid:
            return self._obey(self.law)
        first = self._state.timing.count < 2
        if first and self._window.policy is None and self.unanswered and not self.disabled:
            self._state.sent.phase[()] = Phase.NO_POLICY
            return None
        self._window.move(self._now)
        return self._run(Source.POLICY)

    def shadow(self, command: Array, setpoint: Setpoint | None) -> None:
        """In place of `command`: take another MRT's answer as our own, to be ready to go on."""
        request = self._step.request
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
        return self.held.mode if self._shows_hold() and self.held else PHASES[self.phase][0]

    @property
    def condition(self) -> Condition:
        mode, words = PHASES[self.phase]
        no_policy = (
            "the last policy is too old" if self._window.policy else "no policy from the MPC"
        )
        if self._swings:
            no_policy = "the MPC plans a swing, and mrt.swing_up is off"
        law = self.law.name if self.law else ""
        swings_up = self.settings.task.mrt.swing_up
        reason = words.format(
            stop=self.disabled.words,
            no_policy=no_policy,
            release=self._released_for,
            law=law,
            no_swing=f"the law '{law}' only balances" if swings_up else "mrt.swing_up is off",
        )
        if self._shows_hold() and self.held:
            mode, reason = self.held
        # In any other mode, a fault or a hand may mislead.
        controls = mode in (Mode.TRACKING, Mode.BALANCING)
        seen = remarks(self.believed, self._state) if controls else {}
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
        is_final = len(times) == 1 or self._now >= times[-1]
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
        return np.append(q + state.encoders.turns, v)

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
        policy = self._window.policy
        return math.nan if policy is None else self._now - policy.times.item(0)

    def _shows_hold(self) -> bool:
        """A board may watch its rig come to rest while that is still disabled."""
        if self.held is None or self.disabled.cause is Cause.USER:
            return False
        return self.held.mode is Mode.HOMING or not self.disabled

    def _run(self, source: Source) -> Array:
        self._step.request.source[()] = source
        self._follow_waypoints()
        self._step.command()
        return self.effort

    def _follow_waypoints(self) -> None:
        if len(self.settings.target.times) > 1:
            self._step.request.target[:] = self.settings.target.state_at(self._now)

    def _begin(self) -> None:
        if self._excitation:
            self._excitation = Excitation(self.settings.rig, self.settings.task.mrt.rate)
        if self.disabled:
            self.disable(self.disabled)

    def _excite(self, excitation: Excitation) -> Array:
        encoders = self._state.encoders
        try:
            q = encoders.position + encoders.turns
            self._step.request.command[:] = excitation.command(self._now, q, encoders.velocity)
        except StopExcitation as end:
            self.disable(end.stop)
        return self._run(Source.EXCITATION)

    def _obey(self, law: Law) -> Array:
        request = self._step.request
        self._follow_waypoints()
        x = self.expected
        rig = self.settings.rig
        x[: rig.n] = nearest_turn(x[: rig.n].tolist(), request.target[: rig.n].tolist(), rig.wraps)
        try:
            request.command[:] = law.command(self.time, x, len(request.command))
        except InputError as error:
            self.disable(Stop(Cause.FAILED_LAW, f"the law '{law.name}' failed: {error}"))
        return self._run(Source.LAW)

    def _heed_alarm(self) -> None:
        self.disabled = stop_of(self._state.guard, self.settings.rig)
        if self._learner:
            self._learner.retract()

    def _learn(self, learner: Learner) -> None:
        state = self._state
        if state.motion.fresh and not (self.disabled or self.standing_by):
            learner.take(state.motion, state.history)
        else:
            learner.work()
        if learner.numbers is not self._numbers:
            self._load(learner.numbers)

    def _load(self, numbers: Numbers) -> None:
        self._numbers = numbers
        self._step.load(numbers)
