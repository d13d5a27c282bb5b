"""A plant with a real rig's faults: encoders, noise, delay, wrong masses and pushes."""

import math
from collections import deque
from collections.abc import Iterable
from operator import add, mul

import numpy as np

from cartpole_mpc.analysis.samples import ImuMeasurement, Measurement, timed_pushes
from cartpole_mpc.errors import Array, InputError, RunError
from cartpole_mpc.simulation.as_built import as_built
from cartpole_mpc.simulation.floor import FloorPlant
from cartpole_mpc.simulation.imu import ImuSensor
from cartpole_mpc.simulation.plants import DummyPlant, MujocoPlant
from cartpole_mpc.simulation.starts import plant_column, random_start
from cartpole_mpc.task.drives import drives_of
from cartpole_mpc.task.schema import column
from cartpole_mpc.task.task import Task


def asks_to_halt(command: Iterable[float], velocity: Iterable[float]) -> bool:
    """A stepper's zero acceleration means rest if its velocity is zero too. Others' is NaN."""
    return not any(command) and any(v == 0 for v in velocity)


class Simulator:
    """Owns the state and the time. Each step is one period of the MRT."""

    def __init__(self, task: Task) -> None:
        if task.plant.backend == "external":
            raise InputError(
                "plant.backend is external, so there is nothing to simulate:"
                " try plant.backend=mujoco"
            )
        self._task = task
        self._keys = task.plant
        built = as_built(task)
        self._drives = drives_of(built.joints)
        self._driven = [built.joints[drive.joint] for drive in self._drives]
        self._slews = any(drive.slews for drive in self._drives)
        self._zero = [keys.zero for keys in built.joints]
        mujoco = FloorPlant if task.model.tree.axle else MujocoPlant
        kind = mujoco if task.plant.backend == "mujoco" else DummyPlant
        self.plant = kind(task, built, column(task.plant_joints, "steady_effort"))
        self._noise = plant_column(task, "noise").tolist()
        self._resolution = column(task.plant_joints, "resolution").tolist()
        self._blind = task.column("encoder") == 0
        self._ideal = not (any(self._noise) or any(self._resolution) or any(self._zero))
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        """Back to time 0. The same seed gives the same run again."""
        task = self._task
        self._rng = np.random.default_rng(self._keys.seed if seed is None else seed)
        self.plant.reset(random_start(task, self._rng), self._rng)
        q = self.plant.state[: len(task.joints)]
        self._imu = ImuSensor(task, q, self._rng) if task.reads_imu else None
        self._steps = 0.0  # periods
        self.time = 0.0
        self.applied = np.zeros(len(task.actuated))
        self._in_flight = deque([self.applied] * round(self._keys.delay * task.mrt.rate))
        self._timed = timed_pushes(task)
        self._pushes: dict[str, tuple[float, Array]] = {}
        self._measure()

    def push(self, link: str, wrench: Array) -> None:
        """Apply [force, torque] to a link, in its frame, for plant.push_duration."""
        self._task.model.tree.link(link)
        self._pushes[link] = (self.time + self._keys.push_duration - 1e-9, wrench)

    def step(self, command: Array, halt: bool = False) -> None:
        """With `halt`, each stepper comes to rest, as its driver does on a velocity of zero."""
        while self._timed and self._timed[0].time <= self.time:
            _, link, wrench = self._timed.popleft()
            self.push(link, wrench)
        self._in_flight.append(command)
        arrived = self._in_flight.popleft()
        if self._slews:
            most = np.array([keys.max_slew for keys in self._driven]) / self._task.mrt.rate
            arrived = arrived.clip(self.applied - most, self.applied + most)
        self.applied = arrived
        pushes = {link: wrench for link, (end, wrench) in self._pushes.items() if self.time < end}
        try:
            jitter = self._keys.jitter
            length = 1 + self._rng.uniform(-jitter, jitter) if jitter else 1.0
            self.plant.step(self.applied, pushes, length)
            for drive in self._drives:
                if halt and drive.prescribes:
                    self.plant.hold(drive.joint)
            if self._imu:
                self._imu.feel(self.plant.imu(), length / self._task.mrt.rate)
            self._steps += length
            # Whole nanoseconds, so that a stamp in a message gives back this very number.
            self.time = round(self._steps * 1e9 / self._task.mrt.rate) / 10**9
            self._measure()
        except RunError as error:
            raise RunError(
                f"{error} at t = {self.time:.3f} s."
                " Look for a huge effort or push, or a tiny inertia."
            ) from None

    def wait(self) -> None:
        """A period before the first step, in which a hand holds the rig where it starts."""
        self._steps += 1
        self.time = round(self._steps * 1e9 / self._task.mrt.rate) / 10**9
        self._measure()

    def _measure(self) -> None:
        self.state = self.plant.state  # the true [q, v]
        x = self.state.tolist()  # on a few numbers, lists are several times as fast as NumPy
        n = len(self._resolution)
        if not math.hypot(*x) < 1e6:
            raise RunError("the simulation blew up")
        if not self._ideal:
            x = list(map(add, x, map(mul, self._noise, self._rng.standard_normal(2 * n).tolist())))
            readings = zip(map(add, x, self._zero), self._resolution, strict=True)
            x[:n] = [round(q / count) * count if count else q for q, count in readings]
        velocity = np.array(x[n:]) if self._keys.measure_velocity else None
        position = np.array(x[:n])
        self.measurement: Measurement | ImuMeasurement = Measurement(self.time, position, velocity)
        if self._imu:
            for values in (position,) if velocity is None else (position, velocity):
                values[self._blind] = math.nan
            self.measurement = ImuMeasurement(self.time, position, velocity, self._imu.read())
