"""The physics: MuJoCo, or the controller's own model."""

import math
from collections.abc import Mapping

import mujoco
import numpy as np

from cartpole_mpc.errors import Array, RunError
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.system import StochasticSystem
from cartpole_mpc.simulation.mujoco_model import build, substeps
from cartpole_mpc.task.task import Task

Pushes = Mapping[str, Array]  # link -> [force, torque] on it, in its frame

_BLOW_UPS = [
    int(getattr(mujoco.mjtWarning, f"mjWARN_BAD{name}"))
    for name in ("QPOS", "QVEL", "QACC", "CTRL")
]


class MujocoPlant:
    def __init__(self, task: Task, model: Model, steady: Array) -> None:
        mujoco.set_mju_user_warning(lambda text: None)  # step() raises; no MUJOCO_LOG.TXT
        _, self.model = build(task, model, visible=task.plant.camera)
        self.data = mujoco.MjData(self.model)
        self._dofs = np.array([self.model.joint(name).dofadr[0] for name in task.joints])
        self._substeps, self._steady = substeps(task), steady

    @property
    def state(self) -> Array:
        return np.concatenate([self.data.qpos[self._dofs], self.data.qvel[self._dofs]])

    def reset(self, state: Array, rng: np.random.Generator) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[self._dofs], self.data.qvel[self._dofs] = state.reshape(2, -1)
        self.data.qfrc_applied[self._dofs] = self._steady

    def step(self, effort: Array, pushes: Pushes) -> None:
        data = self.data
        data.ctrl, data.xfrc_applied = effort, 0.0
        if pushes:
            mujoco.mj_kinematics(self.model, data)
        for link, wrench in pushes.items():
            # MuJoCo wants it at the centre of mass, in the world's axes.
            body = data.body(link)
            force, torque = wrench.reshape(2, 3) @ body.xmat.reshape(3, 3).T
            body.xfrc_applied = [*force, *(torque + np.cross(body.xpos - body.xipos, force))]
        mujoco.mj_step(self.model, data, self._substeps)
        if data.warning.number[_BLOW_UPS].any():
            raise RunError("MuJoCo blew up")

    def wrenches(self) -> Array:
        """[sensors, 6] what each sensed joint exerts on its link, in the link's frame."""
        mujoco.mj_forward(self.model, self.data)  # sensors are a step old until this
        return self.data.sensordata.reshape(-1, 6).copy()


class DummyPlant:
    def __init__(self, task: Task, model: Model, steady: Array) -> None:
        self._task, self._model, self._steady, n = task, model, steady, len(steady)
        dt = 1 / task.mrt.rate
        noise = np.diag([0.0] * n + [task.plant.process_noise**2 * dt] * n)
        system = model.system(dt=min(dt, 1e-3))
        self._system = StochasticSystem(system, dt, noise, task.initial_state, 0 * noise)

    def reset(self, state: Array, rng: np.random.Generator) -> None:
        self.state, self._rng = state, rng

    def step(self, effort: Array, pushes: Pushes) -> None:
        n = len(self._steady)
        tau = self._task._S @ effort + self._steady + self._model._external(self.state[:n], pushes)
        self.state = self._system.step(self._rng, self.state, tau)
        if self._task.plant.end_stops and math.isfinite(self.state.sum()):
            self._stop(*self.state.reshape(2, n))

    def _stop(self, q: Array, v: Array) -> None:
        """An inelastic impact, in place, for each joint past a stop."""
        inside = q.clip(self._task._min_state[: len(q)], self._task._max_state[: len(q)])
        for i in np.flatnonzero((q - inside) * v > 0):
            response = np.linalg.inv(self._model.mass_matrix(q))[i]
            v -= response * v[i] / response[i]
        q[:] = inside
