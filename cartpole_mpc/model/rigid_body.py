"""Rigid-body algorithms in CasADi, over the tree that Pinocchio parsed.

The recursion is that of Luh, Walker and Paul (1980). In each body's own frame, w is its angular
velocity, dw its angular acceleration, and dv the acceleration of its origin.
"""

from dataclasses import dataclass

import casadi as ca
import numpy as np
import pinocchio as pin

from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Expr


def _exact(values: Array) -> Expr:
    """Constants with rounding dust swept to zero, so that CasADi drops those terms."""
    return ca.SX(ca.DM(np.where(abs(values) < 1e-14 * abs(values).max(), 0.0, values)))


@dataclass(frozen=True)
class Body:
    """One joint, and all that it carries rigidly."""

    parent: int  # index of the parent body; -1 for the fixed base
    rotation: Expr  # [3, 3] of the joint frame in the parent's, at q = 0
    offset: Expr  # [3] m
    slide: Expr  # [3] the axis of a prismatic joint, else zero
    spin: Expr  # [3] the axis of a revolute joint, else zero
    mass: float  # kg
    centre: Expr  # [3] m, of mass
    inertia: Expr  # [3, 3] kg m^2, about the centre

    def placement(self, q: Expr) -> tuple[Expr, Expr]:
        """Rotation and position in the parent's frame, by Rodrigues' formula."""
        if self.spin.is_zero():
            return self.rotation, self.offset + self.rotation @ self.slide * q
        along = self.spin @ self.spin.T
        turn = along + (ca.SX.eye(3) - along) * ca.cos(q) + ca.skew(self.spin) * ca.sin(q)
        return self.rotation @ turn, self.offset


def bodies_of(model: pin.Model) -> list[Body]:
    data = model.createData()
    pin.computeJointJacobians(model, data, pin.neutral(model))
    bodies = []
    for joint in range(1, model.njoints):
        axis = pin.getJointJacobian(model, data, joint, pin.LOCAL).reshape(6, -1)[:, joint - 1]
        placement = model.jointPlacements[joint]
        inertia = model.inertias[joint]
        motion = _exact(axis)
        bodies.append(
            Body(
                parent=model.parents[joint] - 1,
                rotation=_exact(placement.rotation),
                offset=_exact(placement.translation),
                slide=motion[:3],
                spin=motion[3:],
                mass=inertia.mass,
                centre=_exact(inertia.lever),
                inertia=_exact(inertia.inertia),
            )
        )
    return bodies


def newton_euler(bodies: list[Body], q: Expr, v: Expr, a: Expr, gravity: float) -> Expr:
    """M(q) a + C(q, v) v + g(q), by the recursive Newton-Euler algorithm."""
    zero = ca.SX.zeros(3)
    # Accelerating the base upward stands in for gravity on every body.
    motion = {-1: (zero, zero, ca.SX([0, 0, gravity]))}
    placements = [body.placement(q[i]) for i, body in enumerate(bodies)]
    torques, forces = [], []
    for i, (body, (R, p)) in enumerate(zip(bodies, placements, strict=True)):
        w, dw, dv = (R.T @ vector for vector in _shifted(*motion[body.parent], p))
        dv += body.slide * a[i] + 2 * ca.cross(w, body.slide * v[i])
        dw += body.spin * a[i] + ca.cross(w, body.spin * v[i])
        w += body.spin * v[i]
        motion[i] = (w, dw, dv)
        force = body.mass * _shifted(w, dw, dv, body.centre)[2]
        forces.append(force)
        torques.append(
            body.inertia @ dw + ca.cross(w, body.inertia @ w) + ca.cross(body.centre, force)
        )

    tau = ca.SX.zeros(len(bodies))
    for i, body in reversed(list(enumerate(bodies))):
        tau[i] = ca.dot(body.spin, torques[i]) + ca.dot(body.slide, forces[i])
        if body.parent >= 0:
            R, p = placements[i]
            force = R @ forces[i]
            forces[body.parent] += force
            torques[body.parent] += R @ torques[i] + ca.cross(p, force)
    return tau


def _shifted(w: Expr, dw: Expr, dv: Expr, point: Expr) -> tuple[Expr, Expr, Expr]:
    """The same motion, seen at another point of the body."""
    return w, dw, dv + ca.cross(dw, point) + ca.cross(w, ca.cross(w, point))


def mass_matrix(bodies: list[Body], q: Expr) -> Expr:
    a = ca.SX.sym("a", len(bodies))
    M = ca.jacobian(newton_euler(bodies, q, 0 * a, a, 0.0), a)
    # A slider's entry is the mass it carries. CasADi would not see that cos^2 + sin^2 is 1.
    carried = [body.mass for body in bodies]
    for i, body in reversed(list(enumerate(bodies))):
        if body.spin.is_zero():
            M[i, i] = carried[i]
        if body.parent >= 0:
            carried[body.parent] += carried[i]
    return M


def potential_energy(bodies: list[Body], q: Expr, gravity: float) -> Expr:
    poses = {-1: (ca.SX.eye(3), ca.SX.zeros(3))}
    energy = ca.SX(0)
    for i, body in enumerate(bodies):
        (R0, p0), (R, p) = poses[body.parent], body.placement(q[i])
        poses[i] = R, p = R0 @ R, p0 + R0 @ p
        energy += body.mass * gravity * (p + R @ body.centre)[2]
    return energy
