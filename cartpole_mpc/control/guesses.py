"""First guesses for the solver, each a simple control law to roll out."""

import math
from collections.abc import Iterator

import numpy as np

from cartpole_mpc.control.goal import balancing_gain, target_state, within_limits
from cartpole_mpc.solver.ilqr import Ilqr, Snapshot
from cartpole_mpc.task.task import Task


class Guesses:
    def __init__(self, task: Task) -> None:
        scales, S = task._scales, task._S
        goal = within_limits(task, target_state(task))
        self._count, self._frequencies = task.mpc.guesses, scales.frequencies
        self._amplitude = (scales.effort @ S)[:, None]
        self._balance = balancing_gain(task, goal, task.mpc.horizon / task.mpc.steps)
        # A weak spring and damper on carts and arms, so that shaking them doesn't send them away.
        inertia = task.model.mass_matrix(goal[: len(S)]).diagonal() * ~scales.swinging
        w = scales.frequencies[0] / 3
        self._centre = -S.T @ np.hstack([np.diag(inertia * w * w), np.diag(inertia * w)])

    def __call__(self, solver: Ilqr, rng: np.random.Generator) -> Iterator[Snapshot]:
        """Hold the goal by LQR; shake at resonance, in four phases; rest; then shake at random."""
        v = solver.v
        t = v.t - v.t[0, 0]
        for i in range(self._count):
            solver.restart()
            v.x[:], v.u[:] = v.x_ref, v.u_ref
            v.K[:] = (self._centre if i else self._balance)[..., None]
            if 1 <= i <= 4:
                v.u += self._amplitude * np.sin(self._frequencies[0] * t + i * math.pi / 2)
            elif i > 5:
                size, pace, phase = rng.uniform(
                    (0.3, 0.4, 0), (1.5, 1.4, math.tau), (len(v.u), 3)
                ).T[..., None]
                v.u += (
                    size
                    * self._amplitude
                    * np.sin(pace * rng.choice(self._frequencies) * t + phase)
                )
            v.u[:] = np.clip(v.u.T, v.lower[len(v.x) :], v.upper[len(v.x) :]).T
            yield solver.save()
