"""Model reference tracking: measurements in, observations and bounded efforts out."""

import importlib
import math
from collections import deque
from enum import StrEnum
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.commands import Commands
from cartpole_mpc.control.estimator import Estimator
from cartpole_mpc.control.fallback import Fallback
from cartpole_mpc.control.policy import Policy, Status
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.control.stamps import longest_gap
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.symbolic import Evaluator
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
        self._commands = Commands(task)
        self._estimator = Estimator(task, self._commands)
        self._angles: list[int] = np.flatnonzero(task._angles).tolist()
        self._periodic: list[int] = np.flatnonzero(task._periodic).tolist()
        self._no_disturbance = np.zeros(len(task.joints))
        n = len(task.joints)
        symbols = [ca.SX.sym("s", size) for size in (2 * n, len(task.actuated), n, 1)]
        self._step = Evaluator(symbols, task._step(*symbols))
        acceleration = task.model._mobility @ task._scales.effort
        self._tolerance = np.append(task._scales.state[n:], acceleration) / 4  # [nx] a second
        self._longest_gap = longest_gap(task)
        self.configure(Settings.initial(task))
        # Loaded now, and not in the moment that the MPC dies.
        importlib.import_module("scipy.linalg")
        self.restart()

    def configure(self, settings: Settings) -> None:
        """Take new limits or a new target, for the same rig."""
        self.settings = settings
        self._task = task = settings.task
        self._fallback = Fallback(task, settings.target)
        self._limits = list(zip(task._min_effort.tolist(), task._max_effort.tolist(), strict=True))

    def restart(self) -> None:
        """Forget all that belongs to the run so far."""
        self.mode, self.reason = Mode.WAITING, "no measurement yet"
        self.time = self._due = -math.inf  # the last stamp; the next observation's
        self.policy: Policy | None = None
        self.effort = np.zeros(len(self._limits))
        self._position: list[float] = []
        self._asked: deque[Observation] = deque(maxlen=1000)
        self._commands.clear()
        self._estimator.clear()
        self._fallback.release()

    def observe(
        self, t: float, position: list[float], velocity: list[float] | None
    ) -> Observation | None:
        """Take a checked measurement with a new stamp. Gives an observation if one is due."""
        y = position + (velocity or [])
        if not 0 < t - self.time <= self._longest_gap:
            self.restart()
        self._moving, self.time, task = bool(self._position), t, self._task
        for i in self._angles:  # unwrap: the turn nearest to the last reading, or inside the stops
            if self._position:
                near = self._position[i]
            else:
                near = min(max(y[i], task._min_state[i]), task._max_state[i])
            y[i] += math.tau * round((near - y[i]) / math.tau)
        self._position = y[: len(position)]

        x, disturbance = np.array(y), None
        if velocity is None or task.mrt.estimator:
            x, disturbance = self._estimator.update(t, x)
        else:
            self._estimator.clear()
        if task.mrt.delay:
            x = self._commands.predict(t, x, self._or_zero(disturbance))
        self._now = Observation(round(t + task.mrt.delay, 9), x, disturbance)
        if t < self._due - 0.25 / task.mrt.rate:
            return None
        period = 1 / task.mpc.rate
        self._due = (self._due if t < self._due + period else t) + period
        self._asked.append(self._now)
        return self._now

    @property
    def unanswered(self) -> Observation | None:
        """The newest observation, if no policy has come for it."""
        return self._asked[-1] if self._asked else None

    def accept(self, policy: Policy) -> None:
        """Follow `policy` if it answers an observation that is still open, and say why if not."""
        start, state = policy.times.item(0), policy.states[0].tolist()
        failed = policy.status in (Status.BAD_STATE, Status.DIVERGED)
        asked = next((o for o in reversed(self._asked) if abs(o.time - start) < 1e-6), None)
        if asked is None and self.policy is not None and start == self.policy.times[0]:
            return  # the answer to an observation that was sent twice
        if asked is None or not (failed or asked.state.tolist() == state):
            raise InputError("it answers no open observation: it is late, or from before a reset")
        while self._asked and self._asked[0].time <= asked.time:
            self._asked.popleft()
        if failed:
            raise InputError(f"the MPC failed: {policy.status}")
        if not self._plausible(asked, policy):
            raise InputError("its first step is not one that this robot could take")
        self.policy = policy

    def command(self) -> Array | None:
        """The effort [nu] that answers the last measurement, or None while waiting."""
        (t, x, disturbance), policy = self._now, self.policy
        fresh = self.policy_age <= self._task.mrt.policy_timeout
        if policy is not None and fresh and t <= policy.times[-1]:
            if self.mode is not Mode.TRACKING:
                self.mode, self.reason = Mode.TRACKING, "following the MPC"
                self._fallback.release()
            effort = policy._effort(t, x, self._periodic)
        elif policy is None and not self._moving and self._asked:
            self.mode, self.reason = Mode.WAITING, "no policy yet"
            return None
        else:
            with np.errstate(all="ignore"):
                effort = self._fallback.effort(t, x, self._or_zero(disturbance))
            self.mode = Mode.BALANCING if self._fallback.balancing else Mode.BRAKING
            self.reason = "the last policy is too old" if policy else "no policy from the MPC"
        pairs = zip(effort.tolist(), self._limits, strict=True)
        return self._send(
            [min(max(u, low), high) if math.isfinite(u) else 0.0 for u, (low, high) in pairs]
        )

    def stop(self, reason: str) -> Array:
        """Zero effort, until the next measurement."""
        self.mode, self.reason = Mode.STOPPED, reason
        return self._send([0.0] * len(self._limits))

    @property
    def policy_age(self) -> float:
        """Plant time since the observation that the policy answers, s; NaN with no policy."""
        return math.nan if self.policy is None else self._now.time - self.policy.times.item(0)

    def _send(self, effort: list[float]) -> Array:
        self.effort = np.array(effort)
        self._commands.add(self.time, self.effort)
        return self.effort

    def _plausible(self, asked: Observation, policy: Policy) -> bool:
        """Whether its first input leads to its second state, give or take a little effort."""
        x, h = asked.state, policy.times.item(1) - policy.times.item(0)
        after = self._step(x, policy.inputs[0], self._or_zero(asked.disturbance), h)
        error = abs(policy.states[1] - after) - abs(policy.states[1] - x) / 4
        return bool((error <= h * self._tolerance).all())

    def _or_zero(self, disturbance: Array | None) -> Array:
        return self._no_disturbance if disturbance is None else disturbance
