"""Model reference tracking: measurements in, observations and bounded efforts out."""

import math
from collections import deque
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.clock import longest_gap
from cartpole_mpc.control.commands import Commands, tracking_rig
from cartpole_mpc.control.estimator import Estimator
from cartpole_mpc.control.fallback import Fallback
from cartpole_mpc.control.policy import Policy, Status
from cartpole_mpc.control.policy_check import PolicyCheck
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.task.task import Task


class Mode(StrEnum):
    WAITING = "waiting"  # for a first measurement, or for a first policy while time stands still
    TRACKING = "tracking"  # a fresh policy
    BALANCING = "balancing"  # no policy, near the goal: LQR
    BRAKING = "braking"  # no policy, far from the goal: come to rest
    STOPPED = "stopped"  # no measurements: zero effort


class Observation(NamedTuple):
    time: float  # s: when the next command takes effect, which is the stamp plus mrt.delay
    state: Array  # [nx] predicted for that time
    disturbance: Array | None  # [n] the estimated steady effort on each joint


def check_measurement(position: list[float], velocity: list[float] | None) -> None:
    if not sum(map(abs, position + (velocity or []))) < 1e6:
        raise InputError("a position or velocity is NaN, infinite or absurdly large")


class Mrt:
    """Call `observe` and then `command` for each measurement, and `accept` for each policy."""

    def __init__(self, task: Task) -> None:
        settings = Settings.initial(task)
        rig = tracking_rig(settings.rig, task)
        self._commands = Commands(rig, task)
        self._estimator = Estimator(rig, task, self._commands)
        self._check = PolicyCheck(settings)
        self._longest_gap = longest_gap(task)
        self.configure(settings)
        self.restart()

    def configure(self, settings: Settings) -> None:
        """Take new limits or a new target, for the same rig."""
        self.settings = settings
        self._fallback = Fallback(settings)

    def restart(self) -> None:
        """Forget all that belongs to the run so far."""
        self.mode = Mode.WAITING
        self.reason = "no measurement yet"
        self.time = -math.inf  # the last stamp
        self.policy: Policy | None = None
        self.effort = np.zeros(self.settings.rig.nu)  # the last command
        self._next_observation = -math.inf
        self._position: list[float] = []
        self._open: deque[Observation] = deque(maxlen=1000)  # those that no policy has answered
        self._commands.clear()
        self._estimator.clear()
        self._fallback.release()

    def observe(
        self, t: float, position: list[float], velocity: list[float] | None
    ) -> Observation | None:
        """Take a checked measurement with a new stamp. Gives an observation if one is due."""
        task = self.settings.task
        if not 0 < t - self.time <= self._longest_gap:
            self.restart()
        self._time_runs = bool(self._position)
        self.time = t
        self._position = self._unwrap(position)

        x = np.array(self._position + (velocity or []))
        disturbance = None
        if velocity is None or task.mrt.estimator:
            x, disturbance = self._estimator.update(t, x)
        else:
            self._estimator.clear()
        if task.mrt.delay:
            x = self._commands.predict(t, x, disturbance)
        self._now = Observation(round(t + task.mrt.delay, 9), x, disturbance)

        if t < self._next_observation - 0.25 / task.mrt.rate:
            return None
        period = 1 / task.mpc.rate
        on_schedule = t < self._next_observation + period
        self._next_observation = (self._next_observation if on_schedule else t) + period
        self._open.append(self._now)
        return self._now

    @property
    def unanswered(self) -> Observation | None:
        """The newest observation, if no policy has come for it."""
        return self._open[-1] if self._open else None

    def accept(self, policy: Policy) -> None:
        """Follow `policy` if it answers an observation that is still open, and say why if not."""
        start = policy.times.item(0)
        failed = policy.status in (Status.BAD_STATE, Status.DIVERGED)
        asked = next((o for o in reversed(self._open) if abs(o.time - start) < 1e-6), None)
        if asked is None and self.policy is not None and start == self.policy.times[0]:
            return  # the answer to an observation that was sent twice
        if asked is None or not (failed or asked.state.tolist() == policy.states[0].tolist()):
            raise InputError("it answers no open observation: it is late, or from before a reset")
        while self._open and self._open[0].time <= asked.time:
            self._open.popleft()
        if failed:
            raise InputError(f"the MPC failed: {policy.status}")
        if not self._check.is_plausible(policy, asked.disturbance):
            raise InputError("its first step is not one that this robot could take")
        self.policy = policy

    def command(self) -> Array | None:
        """The command [nu] that answers the last measurement, or None while waiting."""
        rig = self.settings.rig
        t, x, disturbance = self._now
        policy = self.policy
        fresh = self.policy_age <= self.settings.task.mrt.policy_timeout
        if policy is not None and fresh and t <= policy.times[-1]:
            if self.mode is not Mode.TRACKING:
                self._enter(Mode.TRACKING, "following the MPC")
                self._fallback.release()
            command = policy.evaluate(t, x)
        elif policy is None and not self._time_runs and self._open:
            self._enter(Mode.WAITING, "no policy yet")
            return None
        else:
            steady = np.zeros(rig.n) if disturbance is None else disturbance
            with np.errstate(all="ignore"):
                command = self._fallback.command(t, x, steady)
            mode = Mode.BALANCING if self._fallback.balancing else Mode.BRAKING
            self._enter(mode, "the last policy is too old" if policy else "no policy from the MPC")
        if not math.isfinite(sum(command.tolist())):
            command = np.zeros(rig.nu)
        return self._send(rig.command_limits.clip(command))

    def stop(self, reason: str) -> Array:
        """A zero command, until the next measurement."""
        self._enter(Mode.STOPPED, reason)
        return self._send(np.zeros(self.settings.rig.nu))

    @property
    def policy_age(self) -> float:
        """Plant time since the observation that the policy answers, s; NaN with no policy."""
        return math.nan if self.policy is None else self._now.time - self.policy.times.item(0)

    def _enter(self, mode: Mode, reason: str) -> None:
        self.mode = mode
        self.reason = reason

    def _send(self, command: Array) -> Array:
        self.effort = command
        self._commands.add(self.time, command)
        return command

    def _unwrap(self, position: list[float]) -> list[float]:
        """Each angle at the turn nearest to its last reading, or at first to its stops."""
        rig = self.settings.rig
        near = self._position or rig.state_limits.clip(np.array(position)).tolist()
        moves = [q - last for q, last in zip(position, near, strict=True)]
        shortest = wrap(moves, rig.angles)
        return [q + (a - b) for q, a, b in zip(position, shortest, moves, strict=True)]
