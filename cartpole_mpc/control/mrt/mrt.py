"""Model reference tracking: measurements in, observations and bounded efforts out."""

import math
from enum import StrEnum

import numpy as np

from cartpole_mpc.control.clock import longest_gap
from cartpole_mpc.control.learning.excitation import Excitation, StopExcitation
from cartpole_mpc.control.learning.learnt import learnt_values
from cartpole_mpc.control.mrt.actuation import Actuation, Setpoint
from cartpole_mpc.control.mrt.fallback import FALLEN, Fallback
from cartpole_mpc.control.mrt.guard import Guard, LimitGuard
from cartpole_mpc.control.mrt.motion import Motion
from cartpole_mpc.control.mrt.observer import Observer
from cartpole_mpc.control.mrt.policies import Observation, Policies
from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

STARTS_DISABLED = "it starts disabled"
CATCH = 0.15  # rad: with mrt.swing_up off, how near the top a hand must bring the pole
COAST = 6.0  # time constants for which it then brakes after a fall, before it lets go
UNLEARNT = 0.5  # the share by which a model that is still being learnt may be wrong


class Mode(StrEnum):
    WAITING = "waiting"  # for a first measurement, a first policy, or a hand to lift the pole
    TRACKING = "tracking"  # a fresh policy
    BALANCING = "balancing"  # no policy, near the goal: LQR
    BRAKING = "braking"  # no policy, far from the goal: come to rest
    STOPPED = "stopped"  # disabled, or no measurements: a zero command
    EXCITING = "exciting"  # with mrt.excite: shaking the rig


def check_measurement(position: list[float], velocity: list[float] | None) -> None:
    if not sum(map(abs, position + (velocity or []))) < 1e6:
        raise InputError("a position or velocity is NaN, infinite or absurdly large")


class Mrt:
    """Call `observe` and then `command` for each measurement, and `accept` for each policy."""

    def __init__(self, task: Task) -> None:
        settings = Settings.initial(task)
        rig = settings.rig
        smoothed = settings.smoothed
        self._keys = task.mrt
        self._longest_gap = longest_gap(task)
        self._observer = Observer(settings)
        self._policies = Policies(settings)
        self._actuation = Actuation(rig, smoothed, 1 / task.mrt.rate)
        self._guard = Guard(smoothed, self._observer.differences.spacing)
        self._limit_guard = LimitGuard()
        self._excitation = Excitation(Rig.from_task(task), 1 / task.mrt.rate)
        self.disabled = "" if task.mrt.start_enabled else STARTS_DISABLED  # why, if it is
        self.standing_by = False  # another MRT commands, guards and learns
        self.configure(settings)
        self.restart()

    def configure(self, settings: Settings) -> None:
        """Take new limits or a new target, for the same rig."""
        self.settings = settings
        self._guard.use(settings.rig)
        self._believe()
        self._allow_position()

    def restore(self, learnt: Array) -> None:
        """Go on from what an earlier MRT learnt."""
        self._observer.restore(learnt)
        self._believe()

    def restart(self) -> None:
        """Forget all that belongs to the run so far. Being disabled does not."""
        self._enter(Mode.WAITING, "no measurement yet")
        if self.disabled:
            self.disable(self.disabled)
        self.time = -math.inf  # the last stamp
        self._now: Observation | None = None
        self._caught = False  # with mrt.swing_up off: the pole was lifted, and has not fallen
        self._brake_until = -math.inf
        self._observer.clear()
        self._policies.clear()
        self._actuation.clear()
        self._excitation.clear()
        self._guard.arm()
        self._fallback.release()

    def enable(self) -> None:
        if self.disabled:
            self.disabled = ""
            self._enter(Mode.WAITING, "enabled, and waiting for a measurement")
            self._guard.arm()
            self._allow_position()
            self._observer.forget_estimate()  # a fault, or a hand, may have misled it
            self._excitation.clear()
            self._fallback.release()
            self._caught = False

    def disable(self, cause: str) -> None:
        """Command zero from now on, until `enable`."""
        self.disabled = cause
        self._enter(Mode.STOPPED, f"disabled: {cause}")

    def observe(
        self, t: float, position: list[float], velocity: list[float] | None
    ) -> Observation | None:
        """Take a checked measurement with a new stamp. Gives an observation if one is due."""
        if not 0 < t - self.time <= self._longest_gap:
            self.restart()
        self._time_runs = self._now is not None
        self.time = t
        driving = self.mode not in (Mode.WAITING, Mode.STOPPED)
        motion = self._observer.read(t, position)
        if self.standing_by:
            driving = bool(self.effort.any())
            motion = None
        elif not self.disabled:
            self._watch(motion if driving else None)
        if motion and driving and not self.disabled and self._observer.learn(motion):
            self._believe()
        self._now = self._observer.observe(t, velocity, driving)
        self._now.state[2 * len(position) :] = self._actuation.drive_states
        due = not self._keys.excite and self._policies.ask(t, self._now)
        return self._now if due else None

    @property
    def unanswered(self) -> Observation | None:
        """The newest observation, if no policy has come for it."""
        return self._policies.unanswered

    def accept(self, policy: Policy) -> None:
        """Follow `policy` if it answers an observation that is still open, and say why if not."""
        self._policies.accept(policy)

    def command(self) -> Array | None:
        """The command [nu] that answers the last measurement, or None while waiting."""
        assert self._now is not None
        t, x, disturbance, _ = self._now
        if self.disabled:
            return self.stop(f"disabled: {self.disabled}")
        if self._keys.excite:
            return self._excite(x)
        if self._policies.latest is None and not self._time_runs and self.unanswered:
            self._enter(Mode.WAITING, "no policy yet")
            return None
        steady = np.zeros(self.settings.rig.n) if disturbance is None else disturbance
        with np.errstate(all="ignore"):
            if self._keys.swing_up or self._is_up(t, x):
                net = self._control(t, x, steady)
            elif t < self._brake_until:
                self._enter(Mode.BRAKING, "the pole fell, and mrt.swing_up is off")
                net = self._fallback.brake(x, steady)
            else:
                self._enter(Mode.WAITING, "lift the pole to the top, as mrt.swing_up is off")
                return self._let_go()
        if not math.isfinite(sum(net.tolist())):
            return self._let_go()
        return self._send(self._actuation.drive(net, x, disturbance))

    def shadow(self, command: Array, setpoint: Setpoint | None) -> None:
        """In place of `command`: take another MRT's answer as our own, to be ready to go on."""
        if self._now is None:
            return
        if not self.disabled:
            self._enter(Mode.WAITING, "standing by")
            self._is_up(self._now.time, self._now.state)
        self._guard.pause()
        self._fallback.release()
        self._allow_position()
        self._send(self._actuation.adopt(command, setpoint, self._now.state))

    def stop(self, reason: str) -> Array:
        """A zero command, until the next measurement."""
        self._enter(Mode.STOPPED, reason)
        return self._let_go()

    @property
    def effort(self) -> Array:
        """[nu] the last command."""
        return self._actuation.command

    @property
    def setpoint(self) -> Setpoint:
        return self._actuation.setpoint

    @property
    def learnt(self) -> Array | None:
        """The theta of the settings' unknowns, with mrt.adapt."""
        return self._observer.learnt

    @property
    def learnt_values(self) -> dict[str, float]:
        unknowns = self.settings.unknowns
        return (
            {} if unknowns is None or self.learnt is None else learnt_values(unknowns, self.learnt)
        )

    @property
    def estimate(self) -> Array | None:
        """[nx] the state at the last measurement."""
        return self._observer.estimate

    @property
    def zero_error(self) -> Array | None:
        return self._observer.zero_error

    @property
    def policy_age(self) -> float:
        """Plant time since the observation that the policy answers, s; NaN with no policy."""
        policy = self._policies.latest
        if policy is None or self._now is None:
            return math.nan
        return self._now.time - policy.times.item(0)

    def _control(self, t: float, x: Array, disturbance: Array) -> Array:
        """The net command of the newest policy, or of the fallback if that is too old."""
        policy = self._policies.latest
        fresh = self.policy_age <= self._keys.policy_timeout
        usable = policy is not None and fresh and t <= policy.times[-1]
        swings = policy is not None and usable and self._is_forbidden(policy)
        if policy is not None and usable and not swings:
            if self.mode is not Mode.TRACKING:
                self._enter(Mode.TRACKING, "following the MPC")
                self._fallback.release()
            return policy.law(t, x.tolist()) + self._policies.ramp(t)
        net = self._fallback.command(t, x, disturbance)
        mode = Mode.BALANCING if self._fallback.balancing else Mode.BRAKING
        reason = "the last policy is too old" if policy else "no policy from the MPC"
        self._enter(mode, "the MPC plans a swing, and mrt.swing_up is off" if swings else reason)
        return net

    def _is_forbidden(self, policy: Policy) -> bool:
        """While a hand lifts the pole, the MPC's plan is a swing-up, and it may keep to that."""
        if self._keys.swing_up:
            return False
        return self._fallback.tilt(policy.times.item(-1), policy.states) > FALLEN

    def _is_up(self, t: float, x: Array) -> bool:
        """Whether a hand has brought the pole to rest near the top, and it has not fallen since."""
        rig = self.settings.rig
        tilt = self._fallback.tilt(t, x)
        if self._caught and tilt > FALLEN:
            self._caught = False
            self._brake_until = t + COAST / rig.scales.frequency
            self._fallback.release()
        elif not self._caught and tilt < CATCH:
            rates = x[rig.n : 2 * rig.n] * rig.scales.swinging
            self._caught = abs(rates).max() < 2 * CATCH * rig.scales.frequency
        return self._caught

    def _excite(self, x: Array) -> Array:
        assert self._observer.position is not None
        try:
            command = self._excitation.command(self.time, self._observer.position)
        except StopExcitation as stop:
            self.disable(str(stop))
            return self._let_go()
        self._enter(Mode.EXCITING, "shaking the rig, for `identify`")
        return self._send(self._actuation.pass_on(command, x))

    def _watch(self, motion: Motion | None) -> None:
        """An excitation has checks of its own, since the guard's need a fair model."""
        observer = self._observer
        if observer.position is None or not (self._keys.guard or self._keys.excite):
            return
        cause = self._limit_guard.watch(
            self.settings.rig, observer.position, observer.encoders.noise
        )
        if motion and not cause and self._keys.excite:
            cause = self._excitation.watch(motion)
        elif motion and not cause:
            doubt = UNLEARNT if observer.doubt else 0.0
            cause = self._guard.watch(motion, observer.command_during(motion), doubt)
            if cause and observer.doubt:
                observer.retract()
                self._believe()
        if cause:
            self.disable(cause)

    def _believe(self) -> None:
        """Hand the model, as far as it is learnt, to each part that uses it."""
        believed = self.settings.believing(self._observer.learnt)
        smoothed = believed.smoothed
        self._policies.use(believed.rig, smoothed)
        self._fallback = Fallback(believed)
        self._observer.use(believed.rig)
        self._actuation.use(believed.rig, smoothed)
        # A model that is still in doubt may have learnt from the very fault that must be caught.
        if self._observer.learnt is not None and not self._observer.doubt:
            self._guard.use(believed.rig)

    def _allow_position(self) -> None:
        if self._observer.position is not None:
            self._limit_guard.allow(self.settings.rig, self._observer.position)

    def _enter(self, mode: Mode, reason: str) -> None:
        self.mode = mode
        self.reason = reason

    def _let_go(self) -> Array:
        self._guard.pause()
        self._observer.differences.clear()
        return self._send(self._actuation.release(None if self._now is None else self._now.state))

    def _send(self, command: Array) -> Array:
        self._observer.sent(self.time, command)
        return command
