"""A plant with a real rig's faults: encoders, noise, delay, wrong masses and pushes."""

import math
import xml.etree.ElementTree as ET
from collections import deque

import numpy as np

from cartpole_mpc.analysis.samples import Measurement
from cartpole_mpc.errors import Array, InputError, RunError
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.urdf import Description
from cartpole_mpc.simulation.plants import DummyPlant, MujocoPlant
from cartpole_mpc.task.task import Task


class Simulator:
    """Owns the state and the time. Each step is one period of the MRT."""

    def __init__(self, task: Task) -> None:
        if task.plant.backend == "external":
            raise InputError("plant.backend is external, so there is nothing to simulate")
        self._task, self._keys = task, task.plant
        kind = MujocoPlant if task.plant.backend == "mujoco" else DummyPlant
        self.plant = kind(task, _as_built(task), self._column("steady_effort"))
        self._noise = np.append(self._column("position_noise"), self._column("velocity_noise"))
        self._resolution = self._column("resolution")
        self._ideal = not (self._noise.any() or self._resolution.any())
        self.reset()

    def reset(self) -> None:
        """Back to time 0. The same seed gives the same run again."""
        task, self._rng = self._task, np.random.default_rng(self._keys.seed)
        spread = np.append(self._column("position_spread"), self._column("velocity_spread"))
        start = task.initial_state + self._rng.uniform(-spread, spread)
        self.plant.reset(self._rng.normal(start, self._keys.initial_noise), self._rng)
        self._steps, self.time = 0, 0.0
        self.applied = np.zeros(len(task.actuated))
        self._in_flight = deque([self.applied] * round(self._keys.delay * task.mrt.rate))
        self._timed = deque(sorted(self._keys.push_times))
        self._pushes: dict[str, tuple[float, Array]] = {}
        self._measure()

    def push(self, link: str, wrench: Array) -> None:
        """Apply [force, torque] to a link, in its frame, for plant.push_duration."""
        self._task.model.tree.link(link)
        self._pushes[link] = (self.time + self._keys.push_duration - 1e-9, wrench)

    def step(self, effort: Array) -> None:
        while self._timed and self._timed[0] <= self.time:
            self._timed.popleft()
            link = self._keys.push_link or self._task.model.link_names[-1]
            self.push(link, np.append(self._keys.push_force, np.zeros(3)))
        self._in_flight.append(effort)
        self.applied = self._in_flight.popleft()
        pushes = {link: wrench for link, (end, wrench) in self._pushes.items() if self.time < end}
        try:
            self.plant.step(self.applied, pushes)
            self._steps += 1
            # Whole nanoseconds, so that a stamp in a message gives back this very number.
            self.time = round(self._steps * 1e9 / self._task.mrt.rate) / 10**9
            self._measure()
        except RunError as error:
            raise RunError(
                f"{error} at t = {self.time:.3f} s."
                " Look for a huge effort or push, or a tiny inertia."
            ) from None

    def _measure(self) -> None:
        x, n = self.plant.state, len(self._resolution)
        if not math.hypot(*x.tolist()) < 1e6:
            raise RunError("the simulation blew up")
        if not self._ideal:
            x = self._rng.normal(x, self._noise)
            counted = np.flatnonzero(self._resolution)
            x[counted] = np.rint(x[counted] / self._resolution[counted]) * self._resolution[counted]
        self.measurement = Measurement(
            self.time, x[:n], x[n:] if self._keys.measure_velocity else None
        )

    def _column(self, leaf: str) -> Array:
        return np.array([getattr(keys, leaf) for keys in self._task.plant_joints])


def _as_built(task: Task) -> Model:
    """The model with the plant's own masses and friction."""
    model, rng = task.model, np.random.default_rng([task.plant.seed, 1])
    robot = ET.fromstring(model.tree.description.xml)
    errors = 1 + task.plant.mass_error * rng.choice([-1, 1], len(task.joints))
    scales = [1.0, *(errors * [keys.mass_scale for keys in task.plant_joints]).tolist()]
    for link in robot.findall("link"):
        scale = scales[1 + model.tree.links[link.attrib["name"]].joint]
        for element in (*link.iter("mass"), *link.iter("inertia")):
            element.attrib = {k: repr(float(v) * scale) for k, v in element.attrib.items()}
    joints = {joint.get("name"): joint for joint in robot.findall("joint")}
    for i, (name, keys) in enumerate(zip(task.joints, task.plant_joints, strict=True)):
        joints[name].findall("dynamics")[0].attrib = {
            "damping": repr(max(model.parameters.damping.item(i) + keys.extra_damping, 0.0)),
            "friction": repr(max(model.parameters.friction.item(i) + keys.extra_friction, 0.0)),
        }
    return Model.from_description(Description(ET.tostring(robot, "unicode")), model.gravity)
