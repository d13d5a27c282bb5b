"""runtime/batch.c, compiled, with the members that it steps."""

import ctypes
import itertools
from functools import partial
from typing import Any

import numpy as np

from cartpole_mpc.analysis.samples import pushed_point
from cartpole_mpc.control.mpc.mpc import Mpc
from cartpole_mpc.control.mrt.numbers import UNSTATED_DELAY, Numbers, numbers_of
from cartpole_mpc.control.policy import FAILURES
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError, RunError
from cartpole_mpc.gym.draws import Draws, Randomize
from cartpole_mpc.gym.equations import Setup, Shape, batch_program, first_member
from cartpole_mpc.simulation.imu import ImuSensor, imu_noise
from cartpole_mpc.simulation.mujoco_model import substeps
from cartpole_mpc.simulation.starts import plant_column, random_start, random_starts
from cartpole_mpc.solver.cache import load_library
from cartpole_mpc.solver.vector import Vector, each_part, parts_of
from cartpole_mpc.task.rig import Bounds
from cartpole_mpc.task.schema import column
from cartpole_mpc.task.task import Task

HELPERS = "mrt.adapt", "mrt.excite", "mrt.assist"  # none of them acts beside an agent
ROOM = 16  # arrays grow in steps of this, so that similar tasks share a library
SHORT_MEMORY = {"slots": 32, "delays": 16}  # the MRT need not weigh delays that no plant has


class Batch:
    """`turn`, `state` and `drawn` have a row for each member, and change in place."""

    def __init__(self, task: Task, count: int, randomize: Randomize, repeat: int) -> None:
        if task.plant.drive_times:
            raise InputError("an environment has no drives to follow: leave out plant.drive_times")
        # No hardware can break here, and the guard's probe would add to the agent's actions.
        alone = {"mrt.guard": task.given.get("mrt.guard", False)}
        alone |= {key: False for key in HELPERS if task.values.get(key)}
        self._task = task = task.changed(random_starts(task) | alone)
        self._draws = Draws(task, randomize)
        is_prompt = max(task.mrt.delay, self._draws.widest.delay) <= UNSTATED_DELAY
        numbers = numbers_of(Settings.initial(task), **(SHORT_MEMORY if is_prompt else {}))
        self._numbers = Vector(numbers)
        self._setup = Vector(_setup(task, numbers, self._draws, repeat))
        self._first = Vector(first_member(numbers, self._setup.parts.shape))
        self._values = np.tile(self._first.values, (count, 1))
        self.names = self._draws.names
        self.drawn = np.zeros((count, len(self.names)))
        self._mpcs: dict[int, Mpc] = {}
        self._advice: dict[int, tuple[float, Array]] = {}  # the last, with the step it was for
        self._bind()

    def __getstate__(self) -> dict[str, Any]:
        bound = "turn", "state", "_members", "_start", "_step", "_follow"
        return {name: value for name, value in vars(self).items() if name not in bound}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy's views and pointers must be of its own memory."""
        vars(self).update(state)
        self._bind()

    def reset(self, i: int, rng: np.random.Generator, start: Array | None = None) -> None:
        """Member `i` begins an episode. `rng` decides all that is random in it."""
        plant = self._members.plant
        self._values[i] = self._first.values
        self.drawn[i] = self._draws.draw(rng)
        plant.p[i], plant.zero[i], delay = self._draws.physics(self.drawn[i])
        plant.delay[i] = round(delay * self._task.mrt.rate, 9)
        plant.seed[i] = rng.integers(2**53)
        self.state[i] = random_start(self._task, rng) if start is None else start
        if self._task.imu:
            imu = ImuSensor(self._task, self.state[i, : len(self._task.joints)], rng)
            plant.felt[i], plant.imu_bias[i] = imu.felt, imu.bias
        self._start(i)
        if self._advice.pop(i, None):
            self._mpcs[i].reset()

    def step(self) -> None:
        """Each member takes its `turn.action`."""
        if (failed := self._step()) >= 0:
            raise RunError(
                f"the simulation blew up at t = {self._members.plant.time[failed]:.3f} s."
                " Look for a huge effort, push or damping, or a tiny inertia."
            )

    def mpc_action(self, i: int) -> Array:
        """[nu] for member `i`. Each has an MPC of its own, which knows only the stated rig."""
        step = self.turn.steps[i]
        if i not in self._advice or self._advice[i][0] != step:
            if i not in self._mpcs:
                self._mpcs[i] = Mpc(self._task)
            seen = self._members.mrt.seen
            disturbance = seen.estimate.disturbance[i].copy() if seen.filtered[i] else None
            now = round(seen.now.item(i), 9)
            policy = self._mpcs[i].update(now, seen.observation[i].copy(), disturbance)
            rows = (None, 0) if policy.status in FAILURES else policy.c_rows()
            action = np.zeros(self.turn.action.shape[1])
            self._follow(i, *rows, ctypes.c_void_p(action.ctypes.data))
            self._advice[i] = step, action
        return self._advice[i][1]

    def _bind(self) -> None:
        values, first = self._values, self._first.parts
        ends = itertools.accumulate(map(np.size, parts_of(first)))

        def columns(part: Array) -> Array:
            end = next(ends)
            return values[:, end - part.size : end].reshape(len(values), *part.shape)

        self._members = each_part(columns, first)
        self.turn = self._members.turn
        self.state = self._members.plant.x[:, : 2 * len(self._task.joints)]  # the true [q, v]
        library = load_library(batch_program(self._numbers.parts, self._setup.parts))
        numbers, members = self._numbers.address, ctypes.c_void_p(values.ctypes.data)
        self._start = partial(library.batch_start, numbers, self._setup.address, members)
        self._step = partial(library.batch_step, numbers, self._setup.address, members, len(values))
        self._follow = partial(library.batch_follow, numbers, members)


def _setup(task: Task, numbers: Numbers, draws: Draws, repeat: int) -> Setup:
    rig, keys = draws.rig, task.plant
    n = rig.n
    name, point = pushed_point(task)
    link = task.model.tree.link(name)
    slots = _room_for(round(draws.widest.delay * task.mrt.rate) + 2)
    times = np.full(_room_for(len(keys.push_times) + 1), np.inf)
    times[: len(keys.push_times)] = sorted(keys.push_times)
    return Setup(
        shape=Shape(numbers.structure, rig.dynamics, link.joint, slots, len(times)),
        repeat=repeat,
        period=1 / task.mrt.rate,
        jitter=keys.jitter,
        substeps=substeps(task),
        max_slew=rig.parameters.max_slew[rig.driven],
        process_noise=keys.process_noise,
        end_stops=keys.end_stops,
        stops=Bounds(*(limit[:n] for limit in rig.state_limits)),
        push_point=link.pose[:3] @ [*point, 1],
        push_force=link.pose[:3, :3] @ keys.push_force,
        push_duration=keys.push_duration,
        push_times=times,
        noise=np.append(plant_column(task, "noise"), imu_noise(task)),
        encoders=task.column("encoder"),
        imu=numbers.imu,
        imu_lag=keys.imu_lag,
        resolution=column(task.plant_joints, "resolution"),
        measure_velocity=keys.measure_velocity,
        target=np.append(task.column("target_position"), np.zeros(n)),
        size=task.rig.state_scale[: 2 * n],
        frequency=rig.scales.frequency,
    )


def _room_for(count: int) -> int:
    return -(-count // ROOM) * ROOM
