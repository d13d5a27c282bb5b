"""What the MRT does with no policy: balance if it can, and otherwise bring the rig to rest."""

import math
from functools import cached_property

import numpy as np

from cartpole_mpc.control.goal import (
    Offsets,
    balancing_gain,
    holding_effort,
    offset_gains,
    within_limits,
)
from cartpole_mpc.control.target import Target
from cartpole_mpc.errors import Array
from cartpole_mpc.task.task import Task

NEAR, FALLEN = 0.5, 0.8  # rad from the goal: worth trying to catch; given up


class Fallback:
    def __init__(self, task: Task, target: Target) -> None:
        self._task, self._target, self._n = task, target, len(task.joints)
        scales = task._scales
        self._swinging, self._w = scales.swinging, scales.frequencies[0]
        self._dt = max(1 / task.mrt.rate, 0.1 / scales.frequencies[-1])
        # A far target is approached at a steady pace, as if it were only this far away.
        reach = np.where(scales.swinging, math.inf, scales.position / 3)
        self._reach = np.append(reach, [math.inf] * self._n)
        self._turns = np.append(task._turning, np.zeros(self._n))
        self.release()

    def release(self) -> None:
        """A policy has taken over; decide afresh next time."""
        self.balancing, self._try_at = False, -math.inf
        self._rest: Array | None = None  # where to come to rest
        self._allowance: float = 0.0  # how far past a limit it already was when balancing began

    def effort(self, t: float, x: Array, disturbance: Array) -> Array:
        task = self._task
        lean, push = (gain @ disturbance for gain in self._offsets)
        goal = within_limits(task, self._target.state_at(t)) + lean
        hold = holding_effort(task, goal - lean) + push
        tilt = self._tilt(x, goal)
        if self.balancing and (tilt > FALLEN or self._outside(x) > self._allowance):
            self.balancing = False
        if not self.balancing and tilt < NEAR and t >= self._try_at:
            self._allowance = self._outside(x) * 1.1
            self.balancing = self._can_catch(x, goal, hold - push)
            self._try_at = t + 0.2 / self._w
        if self.balancing:
            self._rest = None
            return self._balance(x, goal, hold)
        return self._brake(x, disturbance)

    def _balance(self, x: Array, goal: Array, hold: Array) -> Array:
        effort = hold + self._gain @ self._error(x, goal).clip(-self._reach, self._reach)
        return effort.clip(self._task._min_effort, self._task._max_effort)

    def _can_catch(self, x: Array, goal: Array, hold: Array) -> bool:
        """Whether, on the model, the saturated LQR brings it home within the limits."""
        step = self._task._system._stepper("rk4")
        pieces = math.ceil(self._dt * self._task.mpc.steps / self._task.mpc.horizon)
        for _ in range(min(math.ceil(6 / (self._w * self._dt)), 300)):
            effort = self._balance(x, goal, hold)
            for _ in range(pieces):
                x = step(x, effort, self._dt / pieces)
            if not (self._tilt(x, goal) < FALLEN and self._outside(x) <= self._allowance):
                return False
        return self._tilt(x, goal) < NEAR / 2

    def _brake(self, x: Array, disturbance: Array) -> Array:
        """Damp what swings freely, and hold the rest still by partial feedback linearisation."""
        task, w = self._task, self._w
        (q, v), S = x.reshape(2, -1), task._S
        if self._rest is None:
            low, high = task._min_state[: self._n], task._max_state[: self._n]
            room = np.minimum((high - low) / 4, task._scales.position / 2)
            self._rest = (q + v / w).clip(low + room, high - room)
        wanted = S.T @ (w * w * (self._rest - q) - 2 * w * v)
        mobility = S.T @ np.linalg.solve(task.model.mass_matrix(q), S)
        drift = S.T @ task.model.forward_dynamics(q, v, disturbance)
        damping = -w * (S.T @ v) / mobility.diagonal()
        free = S.T @ (self._swinging & ~task._limited)
        return np.where(free, damping, np.linalg.solve(mobility, wanted - drift))

    def _error(self, x: Array, goal: Array) -> Array:
        error = x - goal
        return error - math.tau * self._turns * np.rint(error / math.tau)

    def _tilt(self, x: Array, goal: Array) -> float:
        return float(abs(self._error(x, goal)[: self._n] * self._swinging).max())

    def _outside(self, x: Array) -> float:
        past = np.maximum(x - self._task._max_state, self._task._min_state - x)
        return max(float(past[: self._n].max()), 0.0)

    @cached_property
    def _gain(self) -> Array:
        goal = within_limits(self._task, self._target.states[-1])
        return balancing_gain(self._task, goal, self._dt)

    @cached_property
    def _offsets(self) -> Offsets:
        return offset_gains(self._task, self._target.states[-1])
