"""The physics: MuJoCo, or the controller's own model."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import casadi as ca
import mujoco
import numpy as np

from cartpole_mpc.errors import Array, RunError
from cartpole_mpc.model.friction import SLIP_SPEED
from cartpole_mpc.model.imu import Imu, ideal_readings
from cartpole_mpc.model.symbolic import Evaluator, function
from cartpole_mpc.simulation.as_built import AsBuilt
from cartpole_mpc.simulation.mujoco_model import (
    ACCELEROMETER,
    GYRO,
    build,
    degrees_of_freedom,
    substeps,
)
from cartpole_mpc.task.drives import kind_of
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


class _Drive(NamedTuple):
    gain: float
    dead_band: float
    lag: float

    def respond(self, command: float, lagged: float, h: float) -> tuple[float, float]:
        """The mean effort over `h` seconds, and the lagged command after them."""
        net = command - min(max(command, -self.dead_band), self.dead_band)
        if not self.lag:
            return self.gain * net, net
        left = math.exp(-h / self.lag)
        mean = net + (lagged - net) * self.lag / h * (1 - left)
        return self.gain * mean, net + (lagged - net) * left


class MujocoPlant:
    """Its drives are written here on plain numbers, apart from the controller's equations."""

    def __init__(self, task: Task, built: AsBuilt, steady: Array) -> None:
        mujoco.set_mju_user_warning(lambda text: None)  # step() raises; no MUJOCO_LOG.TXT
        _, self.model = build(task, built.model, visible=task.plant.camera)
        self.data = mujoco.MjData(self.model)
        self._axle = built.model.tree.axle
        self._dofs = degrees_of_freedom(self.model, built.model)
        self._tree = built.model.tree
        self._followers = [self.model.joint(name) for name in self._tree.followers]
        self._substeps = substeps(task)
        self._wrenches = len(set(task.plant.wrench_sensors))
        self._steady = steady

        driven = [pair for pair in zip(built.joints, self._dofs, strict=True) if kind_of(pair[0])]
        self._drives = [
            _Drive(self._fit_drive(keys, dof), keys.dead_band, keys.lag) for keys, dof in driven
        ]
        self._timestep = self.model.opt.timestep
        self._sticky = [
            (dof, keys.friction, keys.static_friction)
            for dof, keys in zip(self._dofs, built.joints, strict=True)
            if keys.static_friction > keys.friction
        ]
        self._lagged = [0.0] * len(driven)
        self._was_pushed = False

    @property
    def state(self) -> Array:
        q, v = self.data.qpos.tolist(), self.data.qvel.tolist()
        return np.array([q[i] for i in self._dofs] + [v[i] for i in self._dofs])

    def reset(self, state: Array, rng: np.random.Generator) -> None:
        mujoco.mj_resetData(self.model, self.data)
        q, v = state.reshape(2, -1)
        self._place(q, v)
        for joint, position in zip(
            self._followers, self._tree.body_positions(q)[len(q) :], strict=True
        ):
            self.data.qpos[joint.qposadr] = position
        self._follow()
        self.data.qfrc_applied[self._dofs] = self._steady
        self._lagged = [0.0] * len(self._drives)

    def step(self, command: Array, pushes: Pushes, periods: float = 1.0) -> None:
        if pushes or self._was_pushed:
            self._push(pushes)
        self._was_pushed = bool(pushes)
        h = periods * self._timestep
        if periods != 1:
            self.model.opt.timestep = h
        commands = command.tolist()
        efforts = self.data.ctrl
        for _ in range(self._substeps):
            for i, drive in enumerate(self._drives):
                efforts[i], self._lagged[i] = drive.respond(commands[i], self._lagged[i], h)
            self._choose_friction(h)
            mujoco.mj_step(self.model, self.data)
        warnings = self.data.warning.number.tolist()
        if any(warnings[kind] for kind in _BLOW_UPS):
            raise RunError("MuJoCo blew up")

    def hold(self, joint: int) -> None:
        self.data.qvel[self._dofs[joint]] = 0.0
        self._follow()

    def imu(self) -> Array:
        """[6] what an ideal one felt in the last substep."""
        return np.append(self.data.sensor(GYRO).data, self.data.sensor(ACCELEROMETER).data)

    def _place(self, q: Array, v: Array) -> None:
        self.data.qpos[self._dofs], self.data.qvel[self._dofs] = q, v

    def _follow(self) -> None:
        """Give each follower its leader's speed."""
        for joint, follower in zip(self._followers, self._tree.followers.values(), strict=True):
            speed = self.data.qvel[self._dofs[follower.leader]]
            self.data.qvel[joint.dofadr] = follower.ratio * speed

    def _fit_drive(self, keys: JointKeys, dof: int) -> float:
        """Add a drive's own effect to the joint, and give its effort for a unit of command."""
        if keys.max_voltage:
            k = keys.torque_constant * keys.gear_ratio
            self.model.dof_damping[dof] += k * k / keys.resistance
            return keys.gain * k / keys.resistance
        if keys.max_acceleration:  # a rotor so heavy that no load moves it
            load = max(self.model.dof_M0[dof], 1 / self.model.dof_invweight0[dof])  # or followers'
            self.model.dof_armature[dof] = STIFF_ROTOR * load
            self.model.dof_M0[dof] += self.model.dof_armature[dof]  # a lone joint reads only this
            return keys.gain * self.model.dof_armature[dof]
        return keys.gain

    def _choose_friction(self, h: float) -> None:
        """Static for a joint that is at rest, or that comes to rest in this substep."""
        for dof, sliding, static in self._sticky:
            v = self.data.qvel.item(dof)
            at_rest = abs(v) < SLIP_SPEED or v * (v + self.data.qacc.item(dof) * h) < 0
            self.model.dof_frictionloss[dof] = static if at_rest else sliding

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
        return self.data.sensordata.reshape(-1, 6)[: self._wrenches].copy()


class DummyPlant:
    """The controller's own discrete map, with the plant's numbers."""

    def __init__(self, task: Task, built: AsBuilt, steady: Array) -> None:
        self._keys = task.plant
        self._steady = steady
        self._period = 1 / task.mrt.rate
        self._substeps = math.ceil(self._period / DUMMY_STEP)
        self._rig = built.rig(task.rig)
        self._step = Evaluator(self._rig.dynamics.step_function)
        self._imu = _imu_equations(self._rig, task.imu) if task.imu else None

    @property
    def state(self) -> Array:
        return self._x[: 2 * self._rig.n]

    def reset(self, state: Array, rng: np.random.Generator) -> None:
        self._x = self._rig.full_state(state, np.zeros(self._rig.nu))
        self._rng = rng
        self._acceleration = np.zeros(self._rig.n)

    def step(self, command: Array, pushes: Pushes, periods: float = 1.0) -> None:
        rig = self._rig
        x = self._x
        p = rig.disturbed(self._steady + rig.model.wrench_effort(x[: rig.n], pushes))
        for _ in range(self._substeps):
            x = self._step(x, command, p, periods * self._period / self._substeps)
        q, v = np.split(x[: 2 * rig.n], 2)
        if self._keys.process_noise:
            v += self._rng.normal(0, self._keys.process_noise * math.sqrt(self._period), rig.n)
        if self._keys.end_stops and math.isfinite(x.sum()):
            self._stop(q, v)
        self._acceleration = (v - self.state[rig.n :]) / (periods * self._period)
        self._x = x

    def hold(self, joint: int) -> None:
        self._x[self._rig.n + joint] = 0.0

    def imu(self) -> Array:
        """[6] what an ideal one felt in the last period."""
        assert self._imu
        return self._imu(*self.state.reshape(2, -1), self._acceleration)

    def _stop(self, q: Array, v: Array) -> None:
        """An inelastic impact, in place, for each joint past a stop."""
        inside = self._rig.state_limits.clip(q)
        for i in np.flatnonzero((q - inside) * v > 0):
            response = np.linalg.inv(self._rig.model.mass_matrix(q))[i]
            v -= response * v[i] / response[i]
        q[:] = inside


def _imu_equations(rig: Rig, imu: Imu) -> Evaluator:
    q, v, a = (ca.SX.sym(name, rig.n) for name in "qva")
    bodies = rig.dynamics.bodies(ca.SX(rig.p))
    readings = ideal_readings(bodies, imu.carrier, imu.mount(rig.model.tree), q, v, a)
    return Evaluator(function([q, v, a], readings))
