"""Model reference tracking: measurements in, observations and bounded efforts out."""

import math
from enum import StrEnum

import numpy as np

from cartpole_mpc.control.actuation import Actuation, Setpoint
from cartpole_mpc.control.clock import longest_gap
from cartpole_mpc.control.commands import Commands
from cartpole_mpc.control.encoders import Encoders
from cartpole_mpc.control.estimator import Estimator
from cartpole_mpc.control.fallback import FALLEN, Fallback
from cartpole_mpc.control.guard import Guard, LimitGuard
from cartpole_mpc.control.objective import planning_rig
from cartpole_mpc.control.policies import Observation, Policies
from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.task.task import Task

CATCH = 0.15  # rad: with mrt.swing_up off, how near the top a hand must bring the pole
COAST = 6.0  # time constants for which it then brakes after a fall, before it lets go


class Mode(StrEnum):
    WAITING = "waiting"  # for a first measurement, a first policy, or a hand to lift the pole
    TRACKING = "tracking"  # a fresh policy
    BALANCING = "balancing"  # no policy, near the goal: LQR
    BRAKING = "braking"  # no policy, far from the goal: come to rest
    STOPPED = "stopped"  # disabled, or no measurements: a zero command


def check_measurement(position: list[float], velocity: list[float] | None) -> None:
    if not sum(map(abs, position + (velocity or []))) < 1e6:
        raise InputError("a position or velocity is NaN, infinite or absurdly large")


class Mrt:
    """Call `observe` and then `command` for each measurement, and `accept` for each policy."""

    def __init__(self, task: Task) -> None:
        settings = Settings.initial(task)
        rig = settings.rig
        smoothed = planning_rig(settings)
        self._keys = task.mrt
        self._longest_gap = longest_gap(task)
        self._commands = Commands(rig, task)
        self._encoders = Encoders(rig, task)
        self._estimator = Estimator(rig, task, self._commands)
        self._policies = Policies(settings)
        self._actuation = Actuation(rig, smoothed, 1 / task.mrt.rate)
        self._guard = Guard(smoothed, self._commands, 1 / task.mrt.rate)
        self._limit_guard = LimitGuard()
        self._position: Array | None = None
        self.disabled = "" if task.mrt.start_enabled else "it starts disabled"  # why, if it is
        self.configure(settings)
        self.restart()

    def configure(self, settings: Settings) -> None:
        """Take new limits or a new target, for the same rig."""
        self.settings = settings
        smoothed = planning_rig(settings)
        self._fallback = Fallback(settings)
        self._actuation.use(settings.rig, smoothed)
        self._guard.use(settings.rig)
        self._allow_position()

    def restart(self) -> None:
        """Forget all that belongs to the run so far. Being disabled does not."""
        self._enter(Mode.WAITING, "no measurement yet")
        if self.disabled:
            self.disable(self.disabled)
        self.time = -math.inf  # the last stamp
        self.zero_error: Array | None = None  # [n] of the encoders, if it is being estimated
        self._now: Observation | None = None
        self._position = None
        self._caught = False  # with mrt.swing_up off: the pole was lifted, and has not fallen
        self._brake_until = -math.inf
        for part in (
            self._commands,
            self._encoders,
            self._estimator,
            self._policies,
            self._actuation,
        ):
            part.clear()
        self._guard.arm()
        self._fallback.release()

    def enable(self) -> None:
        if self.disabled:
            self.disabled = ""
            self._enter(Mode.WAITING, "enabled, and waiting for a measurement")
            self._guard.arm()
            self._allow_position()
            self._estimator.clear()  # a fault, or a hand, may have misled it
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
        rig = self.settings.rig
        if not 0 < t - self.time <= self._longest_gap:
            self.restart()
        self._time_runs = self._now is not None
        self.time = t
        x = np.array(self._encoders.read(position) + (velocity or []))
        self._position = x[: rig.n]
        if self._keys.guard and not self.disabled:
            self._watch(t, self._position)

        disturbance = None
        if velocity is None or self._keys.estimator or rig.nx > 2 * rig.n:
            driving = self.mode not in (Mode.WAITING, Mode.STOPPED)
            estimate = self._estimator.update(t, x, self._encoders.noise, learn=driving)
            x, disturbance, self.zero_error = estimate
        else:
            self._estimator.clear()
        if self._keys.delay:
            x = self._commands.predict(t, x, disturbance)
        x[2 * rig.n :] = self._actuation.drive_states
        self._now = Observation(round(t + self._keys.delay, 9), x, disturbance)
        return self._now if self._policies.ask(t, self._now) else None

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
        t, x, disturbance = self._now
        if self.disabled:
            return self.stop(f"disabled: {self.disabled}")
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
            return policy.law(t, x.tolist())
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
            self._brake_until = t + COAST / rig.scales.pace
            self._fallback.release()
        elif not self._caught and tilt < CATCH:
            rates = x[rig.n : 2 * rig.n] * rig.scales.swinging
            self._caught = abs(rates).max() < 2 * CATCH * rig.scales.pace
        return self._caught

    def _watch(self, t: float, position: Array) -> None:
        noise = self._encoders.noise
        cause = self._limit_guard.watch(self.settings.rig, position, noise)
        if cause := cause or self._guard.watch(t, position, noise):
            self.disable(cause)

    def _allow_position(self) -> None:
        if self._position is not None:
            self._limit_guard.allow(self.settings.rig, self._position)

    def _enter(self, mode: Mode, reason: str) -> None:
        self.mode = mode
        self.reason = reason

    def _let_go(self) -> Array:
        self._guard.pause()
        return self._send(self._actuation.release(None if self._now is None else self._now.state))

    def _send(self, command: Array) -> Array:
        self._commands.add(self.time, command)
        return command
