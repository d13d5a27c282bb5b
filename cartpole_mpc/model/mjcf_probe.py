"""What MuJoCo makes of a file, found by trying it. Its attributes and flags are too many to read.

Springs, dampers and actuators are measured at one state, and must then hold at others.
"""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import mujoco
import numpy as np

from cartpole_mpc.errors import Array

TOLERANCE = 1e-5  # of the largest effort in a comparison
HUGE = 1e7  # a control beyond any range, but not one that MuJoCo calls bad
_OFF = mujoco.mjtDisableBit
_FILTERS = (mujoco.mjtDyn.mjDYN_FILTER.value, mujoco.mjtDyn.mjDYN_FILTEREXACT.value)
_ON_A_JOINT = (mujoco.mjtTrn.mjTRN_JOINT.value, mujoco.mjtTrn.mjTRN_JOINTINPARENT.value)


class Passive(NamedTuple):
    """[n] each, with what the actuators' rotors add."""

    armature: Array
    damping: Array
    stiffness: Array
    friction: Array
    limited: np.ndarray


class Probe:
    """Contacts are left out. Each joint has one entry: its first, if it is free or a ball."""

    def __init__(self, model: Any) -> None:
        self._m = m = copy.copy(model)
        self._dofs = m.jnt_dofadr
        m.opt.disableflags |= _OFF.mjDSBL_CONTACT.value
        m.opt.gravity[:2] = 0  # some files have a trace of it, to tip their poles
        count = len(m.actuator_trnid)
        # Older versions of MuJoCo have neither of these.
        self._rotors = getattr(m, "actuator_armature", np.zeros(count))
        delays = getattr(m, "actuator_delay", np.zeros(count))
        self.delays: Array = delays.copy()
        delays[:] = 0  # so that a control acts at once
        # The joint of each actuator, or -1.
        self.joints = np.where(np.isin(m.actuator_trntype, _ON_A_JOINT), m.actuator_trnid[:, 0], -1)

    def passive(self) -> Passive:
        m, dofs = self._m, self._dofs
        none, units = np.zeros(m.njnt), np.eye(m.njnt)
        at_rest = self._at(none, none)
        friction = np.zeros(m.nv)
        rows = at_rest.efc_type == mujoco.mjtConstraint.mjCNSTR_FRICTION_DOF.value
        friction[at_rest.efc_id[rows]] = at_rest.efc_frictionloss[rows]
        rotors = self._rotors * m.actuator_gear[: len(self.joints), 0] ** 2
        no_limits = m.opt.disableflags & (_OFF.mjDSBL_LIMIT.value | _OFF.mjDSBL_CONSTRAINT.value)
        return Passive(
            armature=m.dof_armature[dofs] + [rotors[self.joints == i].sum() for i in range(m.njnt)],
            damping=0 - np.diag([self._at(none, unit).qfrc_damper[dofs] for unit in units]),
            stiffness=0 - np.diag([self._at(unit, none).qfrc_spring[dofs] for unit in units]),
            friction=friction[dofs],
            limited=m.jnt_limited.astype(bool) & (not no_limits),
        )

    def drive(self, joint: int) -> dict[str, float] | None:
        """The task's keys for a joint's actuators, or None if no drive of ours is like them."""
        m = self._m
        actuator, *others = np.flatnonzero(self.joints == joint)
        lags = m.actuator_dyntype[actuator] in _FILTERS
        if others or (m.actuator_dyntype[actuator] and not lags):
            return None

        def effort(control: float, q: Array, v: Array) -> float:
            return float(self._at(q, v, control).qfrc_actuator[self._dofs[joint]])

        none = np.zeros(m.njnt)
        controls = (-HUGE, 0.0, HUGE)
        efforts = [effort(control, none, none) for control in controls]
        back_emf = (efforts[1] - effort(0.0, none, none + 1e-3)) / 1e-3
        for q, v in self._states():
            for control, at_rest in zip(controls, efforts, strict=True):
                if not _agree(effort(control, q, v), at_rest - back_emf * v[joint]):
                    return None

        low, _, high = sorted(efforts)
        keys = {"lag": float(m.actuator_dynprm[actuator, 0])} if lags else {}
        if not (low or high or back_emf):  # it is switched off
            return {}
        if efforts[1] or back_emf < 0 or high <= 0:
            return None
        if any(effort(2 * control, none, none) not in efforts for control in controls):
            return None if back_emf else keys  # it has no limit, which the task must give
        if not back_emf:
            return keys | {"max_effort": high} | ({"min_effort": low} if low != -high else {})
        if low != -high:
            return None
        # A DC motor, whose control is its voltage: the effort is k (V - k v) / R.
        volts = abs(m.actuator(actuator).ctrlrange).max()
        k = back_emf * volts / high
        return keys | {"max_voltage": volts, "torque_constant": k, "resistance": k * k / back_emf}

    def differences(
        self, joints: list[int], effort: Callable[[Array, Array, Array], Array]
    ) -> Iterator[int]:
        """The `joints` at which effort(q, v, a), in their order, is not what MuJoCo needs.

        The others stay where the file has them.
        """
        m, dofs = self._m, self._dofs[joints]
        moves = np.isin(range(m.njnt), joints)
        for q, v in self._states():
            data = self._at(np.where(moves, q, m.qpos0[m.jnt_qposadr]), v * moves)
            a, inertial = np.zeros((2, m.nv))
            a[dofs] = 5 * q[::-1][joints]
            mujoco.mj_mulM(m, data, inertial, a)
            theirs = (inertial + data.qfrc_bias - data.qfrc_passive)[dofs]
            gaps = abs(theirs - effort(q[joints], v[joints], a[dofs]))
            yield from np.array(joints)[gaps > TOLERANCE * abs(theirs).max()].tolist()

    def _states(self) -> Array:
        """[states, 2, n] positions and velocities, small and large."""
        draws = np.random.default_rng(0).uniform(-1, 1, (6, 2, self._m.njnt))
        return draws * np.geomspace(0.1, 10, len(draws))[:, None, None]

    def _at(self, q: Array, v: Array, control: float = 0.0) -> Any:
        """Its data with every actuator given `control`, and any lag over."""
        m = self._m
        data = mujoco.MjData(m)
        data.qpos[m.jnt_qposadr], data.qvel[self._dofs], data.ctrl[:] = q, v, control
        mujoco.mj_forward(m, data)
        for i in np.flatnonzero(np.isin(m.actuator_dyntype, _FILTERS)):
            own = m.actuator_actadr[i]
            data.act[own] = data.act_dot[own] * m.actuator_dynprm[i, 0]
            if m.actuator_actlimited[i]:
                data.act[own] = np.clip(data.act[own], *m.actuator_actrange[i])
        mujoco.mj_forward(m, data)
        return data


def _agree(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=TOLERANCE, abs_tol=1e-9)
