"""The physics: MuJoCo, or the controller's own model."""

import math
from collections.abc import Mapping
from dataclasses import replace

import mujoco
import numpy as np

from cartpole_mpc.errors import Array, RunError
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.symbolic import Evaluator
from cartpole_mpc.simulation.mujoco_model import build, substeps
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

Pushes = Mapping[str, Array]  # link -> [force, torque] on it, in its frame

DUMMY_STEP = 1e-3  # s, at most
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
    """The controller's own discrete map, with the plant's numbers."""

    def __init__(self, task: Task, model: Model, steady: Array) -> None:
        self._keys = task.plant
        self._steady = steady
        self._period = 1 / task.mrt.rate
        self._substeps = math.ceil(self._period / DUMMY_STEP)
        rig = replace(Rig.from_task(task), model=model, parameters=model.parameters)
        self._rig = rig.softened(self._period / self._substeps)
        self._step = Evaluator(self._rig.dynamics.step_function)

    def reset(self, state: Array, rng: np.random.Generator) -> None:
        self.state = state
        self._rng = rng

    def step(self, command: Array, pushes: Pushes) -> None:
        rig = self._rig
        x = self.state
        p = rig.disturbed(self._steady + rig.model.wrench_effort(x[: rig.n], pushes))
        for _ in range(self._substeps):
            x = self._step(x, command, p, self._period / self._substeps)
        q, v = np.split(x[: 2 * rig.n], 2)
        if self._keys.process_noise:
            v += self._rng.normal(0, self._keys.process_noise * math.sqrt(self._period), rig.n)
        if self._keys.end_stops and math.isfinite(x.sum()):
            self._stop(q, v)
        self.state = x

    def _stop(self, q: Array, v: Array) -> None:
        """An inelastic impact, in place, for each joint past a stop."""
        inside = self._rig.state_limits.clip(q)
        for i in np.flatnonzero((q - inside) * v > 0):
            response = np.linalg.inv(self._rig.model.mass_matrix(q))[i]
            v -= response * v[i] / response[i]
        q[:] = inside
