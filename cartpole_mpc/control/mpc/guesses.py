"""First guesses for the solver, each a simple law: shake for a while, then balance by LQR."""

import math
from collections.abc import Generator

import numpy as np

from cartpole_mpc.control.clock import longest_step
from cartpole_mpc.control.goal import Goal
from cartpole_mpc.control.mpc.reference import Samples
from cartpole_mpc.solver.ilqr import Candidate, Ilqr
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

SAMPLES = 24  # laws rolled out for each guess kept; a rollout is far cheaper than optimising it
# The ranges of a shake's size, in natural commands; its pace, in natural frequencies; its phase.
LOW = (0.5, 0.3, 0.0)
HIGH = (3.0, 1.2, math.tau)
STAYING_SHARE = 0.5  # staying in place is a guess if its merit is under this share of the best's


class Guesses:
    def __init__(self, rig: Rig, goal: Goal, task: Task) -> None:
        self._rig = rig
        self._balance = goal.balancing_gain(task.mpc.horizon / task.mpc.steps, longest_step(task))
        # A weak spring and damper on carts and arms, so that shaking them doesn't send them away.
        inertia = rig.model.mass_matrix(goal.state[: rig.n]).diagonal()[rig.driven]
        travels = ~(rig.scales.swinging | rig.scales.wheels)
        commands = np.where(rig.prescribed, 1.0, inertia) / rig.gain
        per_acceleration = commands[:, None] * rig.selection.T * travels
        w = rig.scales.frequency / 3
        self._centre = np.zeros((rig.nu, rig.nx))
        self._centre[:, : 2 * rig.n] = -np.hstack([per_acceleration * w * w, per_acceleration * w])

    def best(
        self, solver: Ilqr, reference: Samples, rng: np.random.Generator, count: int, tries: int
    ) -> Generator[None, None, list[Candidate]]:
        """The `count` most promising of `tries` laws, with a pause after each rollout.

        The first law only balances, and the last only shakes.
        """
        rig = self._rig
        t = solver.grid.times - solver.grid.times[0]
        draws = rng.uniform(LOW, HIGH, (tries, rig.nu, 1, 3))
        size = draws[..., 0] * rig.command_scale[:, None]
        pace = draws[..., 1] * rng.choice(rig.scales.frequencies, (tries, 1, 1))
        phase = draws[..., 2]
        # Single precision is plenty for a guess, and its sine is many times faster.
        shakes = reference.inputs + size * np.sin(pace * t + phase, dtype=np.float32)
        shakes = shakes.clip(*np.array(rig.command_limits)[..., None])
        shaking = np.arange(len(t)) < np.linspace(0, len(t), tries).astype(int)[:, None]
        inputs = np.where(shaking[:, None], shakes, reference.inputs)
        states = rig.full_state(reference.states, reference.inputs)
        centre = self._centre[..., None]
        balance = self._balance[..., None]

        def follow(i: int) -> float:
            solver.follow(states, inputs[i], np.where(shaking[i], centre, balance))
            return solver.merit

        solver.forget()
        merits = []
        for i in range(tries):
            merits.append(follow(i))
            yield
        guesses = []
        for i in np.argsort(merits, kind="stable")[:count].tolist():
            follow(i)
            guesses.append(solver.save())
            yield

        # Those laws all head for the target. If a limit is in the way, none may keep a standing
        # pole up, so also try balancing with the carts and arms where they are.
        carts = np.flatnonzero(~rig.scales.swinging)
        staying = states.copy()
        staying[carts] = solver.first_state()[carts, None]
        solver.follow(staying, reference.inputs, balance)
        if solver.merit < STAYING_SHARE * guesses[0].merit:
            guesses[-1] = solver.save()
        return guesses
