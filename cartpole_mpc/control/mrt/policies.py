"""The MRT's side of its talk with the MPC: which observations to send, which policies to trust."""

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.policy import Policy, Status
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.symbolic import Evaluator, function
from cartpole_mpc.task.rig import Rig

LEEWAY = 0.25  # of a step's own size, and of what the drives could do in that time


class Observation(NamedTuple):
    time: float  # s: when the next command takes effect, which is the stamp plus mrt.delay
    state: Array  # [nx] predicted for that time
    disturbance: Array | None  # [n] the estimated steady effort on each joint
    learnt: Array | None = None  # the theta of the model that it was made with, with mrt.adapt


class Question(NamedTuple):
    observation: Observation
    rig: Rig  # as it was believed to be
    smoothed: Rig


class Policies:
    def __init__(self, settings: Settings) -> None:
        task = settings.task
        self._has_dead_band = bool(settings.rig.dead_band.any())
        self._smoothed = rig = settings.smoothed
        self._rig = settings.rig
        self._period = 1 / task.mpc.rate
        self._hold = 1 / task.mrt.rate
        self._jitter = 0.25 / task.mrt.rate
        symbols = rig.dynamics.symbols()
        self._step = Evaluator(function(symbols, rig.step(*symbols, task.mpc.integrator)))
        acceleration = rig.model.mobility @ rig.scales.effort
        self._natural_rate = np.append(rig.scales.velocity, acceleration)  # of [q, v]
        self.clear()

    def use(self, rig: Rig, smoothed: Rig) -> None:
        """Take other limits or numbers, for the same structure."""
        self._rig = rig
        self._smoothed = smoothed

    def clear(self) -> None:
        self.latest: Policy | None = None  # with net commands for its inputs
        self._due = -math.inf
        self._open: deque[Question] = deque(maxlen=1000)  # those that no policy has answered

    def ask(self, stamp: float, observation: Observation) -> bool:
        """Whether an observation is due. If so, this one now awaits its answer."""
        if stamp < self._due - self._jitter:
            return False
        on_schedule = stamp < self._due + self._period
        self._due = (self._due if on_schedule else stamp) + self._period
        self._open.append(Question(observation, self._rig, self._smoothed))
        return True

    @property
    def unanswered(self) -> Observation | None:
        return self._open[-1].observation if self._open else None

    def accept(self, policy: Policy) -> None:
        start = policy.times.item(0)
        failed = policy.status in (Status.BAD_STATE, Status.DIVERGED)
        matching = (q for q in reversed(self._open) if abs(q.observation.time - start) < 1e-6)
        asked, rig, smoothed = next(matching, (None, self._rig, self._smoothed))
        if asked is None and self.latest is not None and start == self.latest.times[0]:
            return  # the answer to an observation that was sent twice
        if asked is None or not (failed or asked.state.tolist() == policy.states[0].tolist()):
            raise InputError("it answers no open observation: it is late, or from before a reset")
        while self._open and self._open[0].observation.time <= asked.time:
            self._open.popleft()
        if failed:
            raise InputError(f"the MPC failed: {policy.status}")
        if self._has_dead_band:
            policy = replace(policy, inputs=rig.net(policy.inputs))
        if not self._is_plausible(policy, smoothed.disturbed(asked.disturbance)):
            raise InputError("its first step is not one that this robot could take")
        self.latest = policy

    def ramp(self, t: float) -> list[float]:
        """[nu] what turns each step of the latest policy's inputs into a slope of the same mean."""
        policy = self.latest
        assert policy is not None
        k = policy.interval(t)
        start, end, *later = policy.times[k : k + 3].tolist()
        if not later or t + self._hold >= end + 1e-6:
            return [0.0] * self._rig.nu
        half = (end - start) / 2
        from_middle = (t + self._hold / 2 - start) / half - 1  # from -1 to 1
        ramps = []
        limits = (bound.tolist() for bound in self._smoothed.command_limits)
        inputs = policy.inputs[k : k + 2].tolist()
        for now, after, lower, upper in zip(*inputs, *limits, strict=True):
            rise = (after - now) * (end - start) / (later[0] - start)  # over half the interval
            room = max(min(upper - now, now - lower), 0.0)
            ramps.append(from_middle * min(max(rise, -room), room))
        return ramps

    def _is_plausible(self, policy: Policy, p: Array) -> bool:
        """Whether its first input leads to its second state, give or take a little effort."""
        first, second = policy.states[:2]
        h = policy.times.item(1) - policy.times.item(0)
        expected = self._step(first, policy.inputs[0], p, h)
        error = abs(second - expected) - LEEWAY * abs(second - first)
        return bool((error[: 2 * self._rig.n] <= LEEWAY * h * self._natural_rate).all())
