"""The physics: MuJoCo, or the controller's own model."""

import math
from collections.abc import Mapping
from dataclasses import replace

import mujoco
import numpy as np

from cartpole_mpc.errors import Array, RunError
from cartpole_mpc.model.friction import SLIP_SPEED
from cartpole_mpc.model.symbolic import Evaluator
from cartpole_mpc.simulation.as_built import AsBuilt
from cartpole_mpc.simulation.mujoco_model import build, substeps
from cartpole_mpc.task.drives import drives_of, with_drives
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.schema import JointKeys
from cartpole_mpc.task.task import Task

Pushes = Mapping[str, Array]  # link -> [force, torque] on it, in its frame

DUMMY_STEP = 1e-3  # s, at most
STIFF_ROTOR = 1e8  # times the inertia that a stepper drives
_BLOW_UPS = [
    int(getattr(mujoco.mjtWarning, f"mjWARN_BAD{name}"))
    for name in ("QPOS", "QVEL", "QACC", "CTRL")
]


class MujocoPlant:
    """Its drives are written here on plain numbers, apart from the controller's equations."""

    def __init__(self, task: Task, built: AsBuilt, steady: Array) -> None:
        mujoco.set_mju_user_warning(lambda text: None)  # step() raises; no MUJOCO_LOG.TXT
        _, self.model = build(task, built.model, visible=task.plant.camera)
        self.data = mujoco.MjData(self.model)
        self._dofs = np.array([self.model.joint(name).dofadr[0] for name in task.joints])
        self._substeps = substeps(task)
        self._steady = steady
        self._sliding = np.array([keys.friction for keys in built.joints])
        self._static = np.array([keys.static_friction for keys in built.joints])

        driven = [i for i, name in enumerate(task.joints) if name in task.actuated]
        self._gain = np.array([self._fit_drive(built.joints[i], self._dofs[i]) for i in driven])
        self._dead_band = np.array([built.joints[i].dead_band for i in driven])
        lag = np.array([built.joints[i].lag for i in driven])
        # Of the gap to the command: what is left after one substep, and on average during it.
        timestep = self.model.opt.timestep
        self._decay = np.exp(-timestep / np.maximum(lag, 1e-300))
        self._mean_decay = lag / timestep * (1 - self._decay)
        self._varies = lag.any() or (self._static > self._sliding).any()

    @property
    def state(self) -> Array:
        return np.concatenate([self.data.qpos[self._dofs], self.data.qvel[self._dofs]])

    def reset(self, state: Array, rng: np.random.Generator) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[self._dofs], self.data.qvel[self._dofs] = state.reshape(2, -1)
        self.data.qfrc_applied[self._dofs] = self._steady
        self._lagged = np.zeros(len(self._gain))

    def step(self, command: Array, pushes: Pushes) -> None:
        self._push(pushes)
        net = command - command.clip(-self._dead_band, self._dead_band)
        for _ in range(self._substeps):
            acting = net
            if self._varies:
                acting = net + (self._lagged - net) * self._mean_decay
                self._lagged = net + (self._lagged - net) * self._decay
                self._choose_friction()
            self.data.ctrl = self._gain * acting
            mujoco.mj_step(self.model, self.data)
        if self.data.warning.number[_BLOW_UPS].any():
            raise RunError("MuJoCo blew up")

    def hold(self, joint: int) -> None:
        self.data.qvel[self._dofs[joint]] = 0.0

    def _fit_drive(self, keys: JointKeys, dof: int) -> float:
        """Add a drive's own effect to the joint, and give its effort for a unit of command."""
        if keys.max_voltage:
            k = keys.torque_constant * keys.gear_ratio
            self.model.dof_damping[dof] += k * k / keys.resistance
            return keys.gain * k / keys.resistance
        if keys.max_acceleration:  # a rotor so heavy that no load moves it
            self.model.dof_armature[dof] = STIFF_ROTOR * self.model.dof_M0[dof]
            self.model.dof_M0[dof] += self.model.dof_armature[dof]  # a lone joint reads only this
            return keys.gain * self.model.dof_armature[dof]
        return keys.gain

    def _choose_friction(self) -> None:
        """Static for a joint that is at rest, or that comes to rest in this substep."""
        v = self.data.qvel[self._dofs]
        v_next = v + self.data.qacc[self._dofs] * self.model.opt.timestep
        at_rest = (abs(v) < SLIP_SPEED) | (v * v_next < 0)
        self.model.dof_frictionloss[self._dofs] = np.where(at_rest, self._static, self._sliding)

    def _push(self, pushes: Pushes) -> None:
        data = self.data
        data.xfrc_applied = 0.0
        if pushes:
            mujoco.mj_kinematics(self.model, data)
        for link, wrench in pushes.items():
            # MuJoCo wants it at the centre of mass, in the world's axes.
            body = data.body(link)
            force, torque = wrench.reshape(2, 3) @ body.xmat.reshape(3, 3).T
            body.xfrc_applied = [*force, *(torque + np.cross(body.xpos - body.xipos, force))]

    def wrenches(self) -> Array:
        """[sensors, 6] what each sensed joint exerts on its link, in the link's frame."""
        mujoco.mj_forward(self.model, self.data)  # sensors are a step old until this
        return self.data.sensordata.reshape(-1, 6).copy()


class DummyPlant:
    """The controller's own discrete map, with the plant's numbers."""

    def __init__(self, task: Task, built: AsBuilt, steady: Array) -> None:
        self._keys = task.plant
        self._steady = steady
        self._period = 1 / task.mrt.rate
        self._substeps = math.ceil(self._period / DUMMY_STEP)
        # The simulator has limited the slew already.
        drives = tuple(replace(drive, slews=False) for drive in drives_of(built.joints))
        model = with_drives(built.model, built.joints)
        self._rig = replace(Rig.from_task(task), model=model, drives=drives)
        self._step = Evaluator(self._rig.dynamics.step_function)

    @property
    def state(self) -> Array:
        return self._x[: 2 * self._rig.n]

    def reset(self, state: Array, rng: np.random.Generator) -> None:
        self._x = self._rig.full_state(state, np.zeros(self._rig.nu))
        self._rng = rng

    def step(self, command: Array, pushes: Pushes) -> None:
        rig = self._rig
        x = self._x
        p = rig.disturbed(self._steady + rig.model.wrench_effort(x[: rig.n], pushes))
        for _ in range(self._substeps):
            x = self._step(x, command, p, self._period / self._substeps)
        q, v = np.split(x[: 2 * rig.n], 2)
        if self._keys.process_noise:
            v += self._rng.normal(0, self._keys.process_noise * math.sqrt(self._period), rig.n)
        if self._keys.end_stops and math.isfinite(x.sum()):
            self._stop(q, v)
        self._x = x

    def hold(self, joint: int) -> None:
        self._x[self._rig.n + joint] = 0.0

    def _stop(self, q: Array, v: Array) -> None:
        """An inelastic impact, in place, for each joint past a stop."""
        inside = self._rig.state_limits.clip(q)
        for i in np.flatnonzero((q - inside) * v > 0):
            response = np.linalg.inv(self._rig.model.mass_matrix(q))[i]
            v -= response * v[i] / response[i]
        q[:] = inside
