"""First guesses for the solver, each a simple law: shake for a while, then balance by LQR."""

import math

import numpy as np

from cartpole_mpc.control.goal import balancing_gain, target_state, within_limits
from cartpole_mpc.solver.ilqr import Ilqr, Snapshot
from cartpole_mpc.task.task import Task

SAMPLES = 24  # laws rolled out for each guess kept; a rollout is far cheaper than optimising it
# A shake's size, in useful efforts; its pace, in natural frequencies; and its phase.
LOW, HIGH = (0.5, 0.3, 0.0), (3.0, 1.2, math.tau)


class Guesses:
    def __init__(self, task: Task) -> None:
        scales, S = task._scales, task._S
        goal = within_limits(task, target_state(task))
        self._count, self._frequencies = task.mpc.guesses, scales.frequencies
        self._amplitude = (scales.effort @ S)[:, None]
        self._balance = balancing_gain(task, goal, task.mpc.horizon / task.mpc.steps)[..., None]
        # A weak spring and damper on carts and arms, so that shaking them doesn't send them away.
        inertia = task.model.mass_matrix(goal[: len(S)]).diagonal() * ~scales.swinging
        w = scales.frequencies[0] / 3
        spring = -S.T @ np.hstack([np.diag(inertia * w * w), np.diag(inertia * w)])
        self._centre = spring[..., None]

    def __call__(self, solver: Ilqr, rng: np.random.Generator) -> list[Snapshot]:
        """The most promising of many laws. The first only balances, and the last only shakes."""
        v, count = solver.v, SAMPLES * self._count
        t, nx = v.t[0] - v.t[0, 0], len(v.x)
        size, pace, phase = rng.uniform(LOW, HIGH, (count, len(v.u), 1, 3)).transpose(3, 0, 1, 2)
        pace = pace * rng.choice(self._frequencies, (count, 1, 1))
        # Single precision is plenty for a guess, and its sine is many times faster.
        shakes = v.u_ref + size * self._amplitude * np.sin(pace * t + phase, dtype=np.float32)
        shakes = shakes.clip(v.lower[nx:, None], v.upper[nx:, None])
        ends = np.linspace(0, len(t), count).astype(int).tolist()

        def merit(i: int) -> float:
            end = ends[i]
            v.x[:], v.u[:], v.K[:] = v.x_ref, v.u_ref, self._balance
            v.u[:, :end], v.K[..., :end] = shakes[i, :, :end], self._centre
            solver.roll_out()
            return solver.merit

        solver.restart()
        guesses = []
        for i in sorted(range(count), key=merit)[: self._count]:
            merit(i)
            guesses.append(solver.save())
        return guesses
