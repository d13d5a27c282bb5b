"""The MRT's side of its talk with the MPC: which observations to send, which policies to trust."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.policy import FAILURES, Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.symbolic import Evaluator, function

LEEWAY = 0.25  # of a step's own size, and of what the drives could do in that time


class Observation(NamedTuple):
    time: float  # s: when the next command takes effect, which is the stamp plus mrt.delay
    state: Array  # [nx] predicted for that time
    disturbance: Array | None  # [n] the estimated steady effort on each joint
    learnt: Array | None = None  # the theta of the model that it was made with, with mrt.adapt


class Question(NamedTuple):
    observation: Observation
    believed: Settings


class Policies:
    def __init__(self, settings: Settings) -> None:
        task = settings.task
        rig = settings.smoothed
        self._period = 1 / task.mpc.rate
        self._jitter = 0.25 / task.mrt.rate
        symbols = rig.dynamics.symbols()
        self._step = Evaluator(function(symbols, rig.step(*symbols, task.mpc.integrator)))
        self._due = -math.inf
        self._answered = math.nan  # the time of the last observation that was
        self._open: deque[Question] = deque(maxlen=1000)  # those that no policy has answered

    def clear(self) -> None:
        self._due = -math.inf
        self._answered = math.nan
        self._open.clear()

    def is_due(self, t: float) -> bool:
        """Whether to send an observation now. If so, the next is due one period later."""
        if t < self._due - self._jitter:
            return False
        on_schedule = t < self._due + self._period
        self._due = (self._due if on_schedule else t) + self._period
        return True

    def ask(self, observation: Observation, believed: Settings) -> None:
        self._open.append(Question(observation, believed))

    @property
    def unanswered(self) -> Observation | None:
        return self._open[-1].observation if self._open else None

    def is_new(self, policy: Policy) -> bool:
        """False for the answer to an observation that was sent twice. Raises for a bad policy."""
        start = policy.times.item(0)
        failed = policy.status in FAILURES
        matching = (q for q in reversed(self._open) if abs(q.observation.time - start) < 1e-6)
        question = next(matching, None)
        if question is None and start == self._answered:
            return False
        if question is None or not (
            failed or (question.observation.state == policy.states[0]).all()
        ):
            raise InputError("it answers no open observation: it is late, or from before a reset")
        while self._open and self._open[0].observation.time <= question.observation.time:
            self._open.popleft()
        if failed:
            raise InputError(f"the MPC failed: {policy.status}")
        if not self._is_plausible(policy, question):
            raise InputError("its first step is not one that this robot could take")
        self._answered = start
        return True

    def _is_plausible(self, policy: Policy, question: Question) -> bool:
        """Whether its first input leads to its second state, give or take a little effort."""
        rig = question.believed.smoothed
        first, second = policy.states[:2]
        h = policy.times.item(1) - policy.times.item(0)
        net = question.believed.rig.net(policy.inputs[0])
        expected = self._step(first, net, rig.disturbed(question.observation.disturbance), h)
        error = abs(second - expected) - LEEWAY * abs(second - first)
        natural_rate = np.append(rig.scales.velocity, rig.model.mobility @ rig.scales.effort)
        return bool((error[: 2 * rig.n] <= LEEWAY * h * natural_rate).all())
