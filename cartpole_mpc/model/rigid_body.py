"""Rigid-body algorithms on CasADi symbols.

The recursion is that of Luh, Walker and Paul (1980). In each body's own frame, w is its angular
velocity, dw its angular acceleration, and dv the acceleration of its origin.

A two-wheeler's base rolls: its speed and its turn are G v, with a constant G. So the wrench that
the tree needs from its base comes back to the joints by G'.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import casadi as ca

from cartpole_mpc.model.parameters import Parameters
from cartpole_mpc.model.symbolic import Expr

BASE = -1  # the parent of a body that is jointed to the fixed base


class Pose(NamedTuple):
    rotation: Expr  # [3, 3]
    position: Expr  # [3] m


@dataclass(frozen=True)
class Body:
    """One joint, and all that it carries rigidly. See Parameters for the fields."""

    parent: int
    rest: Pose  # in the parent's frame, at q = 0
    slide: Expr  # [3] the axis of a prismatic joint, else zero
    spin: Expr  # [3] the axis of a revolute joint, else zero
    rolling: Expr  # [2] its column of G
    gravity: Expr
    mass: Expr
    first_moment: Expr  # [3]
    inertia: Expr  # [3, 3]

    def placement(self, q: Expr) -> Pose:
        """Its pose in the parent's frame, by Rodrigues' formula."""
        R, p = self.rest
        if self.spin.is_zero():
            return Pose(R, p + R @ self.slide * q)
        if not self.rolling[1].is_zero():  # a wheel is the same at every angle
            return self.rest
        along = self.spin @ self.spin.T
        turn = along + (ca.SX.eye(3) - along) * ca.cos(q) + ca.skew(self.spin) * ca.sin(q)
        return Pose(R @ turn, p)


def bodies_of(parents: Sequence[int], slides: Sequence[bool], p: Parameters) -> list[Body]:
    bodies = []
    for i, parent in enumerate(parents):
        xx, yy, zz, xy, xz, yz = p.inertia[i, :].elements()
        axis = p.axis[i, :].T
        bodies.append(
            Body(
                parent=parent,
                rest=Pose(ca.reshape(p.rotation[i, :], 3, 3).T, p.offset[i, :].T),
                slide=axis if slides[i] else ca.SX.zeros(3),
                spin=ca.SX.zeros(3) if slides[i] else axis,
                rolling=p.rolling[i, :].T,
                gravity=p.gravity[i],
                mass=p.mass[i],
                first_moment=p.first_moment[i, :].T,
                inertia=ca.blockcat([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]),
            )
        )
    return _regrouped(bodies)


def _regrouped(bodies: list[Body]) -> list[Body]:
    """The same dynamics in fewer operations, after Gautier and Khalil (1990).

    A hinge does not move its own origin, so the parent can carry its body's mass there.
    """
    bodies = list(bodies)
    for i in reversed(range(len(bodies))):
        body = bodies[i]
        if body.parent == BASE or body.spin.is_zero():
            continue
        parent = bodies[body.parent]
        p = body.rest.position
        bodies[i] = replace(body, mass=ca.SX(0))
        bodies[body.parent] = replace(
            parent,
            mass=parent.mass + body.mass,
            first_moment=parent.first_moment + body.mass * p,
            inertia=parent.inertia - body.mass * ca.skew(p) @ ca.skew(p),
        )
    return bodies


def base_motion(bodies: list[Body], v: Expr) -> tuple[Expr, Expr]:
    """Its linear and angular velocity [3], in its own frame."""
    ahead, turn = sum(
        (body.rolling * v[i] for i, body in enumerate(bodies)), ca.SX(2, 1)
    ).elements()
    return ca.vertcat(ahead, 0, 0), ca.vertcat(0, 0, turn)


def newton_euler(bodies: list[Body], q: Expr, v: Expr, a: Expr) -> Expr:
    """M(q) a + C(q, v) v, by the recursive Newton-Euler algorithm."""
    placements = [body.placement(q[i]) for i, body in enumerate(bodies)]
    speed, turn = base_motion(bodies, v)
    speeding, turning = base_motion(bodies, a)
    kinematics = {BASE: (turn, turning, speeding + ca.cross(turn, speed))}
    forces = {BASE: ca.SX.zeros(3)}
    torques = {BASE: ca.SX.zeros(3)}
    for i, body in enumerate(bodies):
        R, p = placements[i]
        w, dw, dv = kinematics[body.parent]
        dv = R.T @ (dv + ca.cross(dw, p) + ca.cross(w, ca.cross(w, p)))
        dw = R.T @ dw
        w = R.T @ w
        dv += body.slide * a[i] + 2 * ca.cross(w, body.slide * v[i])
        dw += body.spin * a[i] + ca.cross(w, body.spin * v[i])
        w += body.spin * v[i]
        kinematics[i] = w, dw, dv

        c, I = body.first_moment, body.inertia
        forces[i] = body.mass * dv + ca.cross(dw, c) + ca.cross(w, ca.cross(w, c))
        torques[i] = I @ dw + ca.cross(w, I @ w) + ca.cross(c, dv)

    tau = ca.SX.zeros(len(bodies))
    for i, body in reversed(list(enumerate(bodies))):
        tau[i] = ca.dot(body.spin, torques[i]) + ca.dot(body.slide, forces[i])
        R, p = placements[i]
        force = R @ forces[i]
        forces[body.parent] += force
        torques[body.parent] += R @ torques[i] + ca.cross(p, force)
    from_floor = ca.vertcat(forces[BASE][0], torques[BASE][2])
    return tau + ca.vertcat(*(ca.dot(body.rolling, from_floor) for body in bodies))


def mass_matrix(bodies: list[Body], q: Expr) -> Expr:
    a = ca.SX.sym("a", len(bodies))
    return ca.jacobian(newton_euler(bodies, q, 0 * a, a), a)


def poses(bodies: list[Body], q: Expr) -> dict[int, Pose]:
    """Each body's pose in the root link's frame, and that of the BASE."""
    found = {BASE: Pose(ca.SX.eye(3), ca.SX.zeros(3))}
    for i, body in enumerate(bodies):
        parent = found[body.parent]
        R, p = body.placement(q[i])
        found[i] = Pose(parent.rotation @ R, parent.position + parent.rotation @ p)
    return found


def gravitational_energy(bodies: list[Body], q: Expr) -> Expr:
    placed = poses(bodies, q)
    energy = ca.SX(0)
    for i, body in enumerate(bodies):
        R, p = placed[i]
        energy += body.gravity * (body.mass * p + R @ body.first_moment)[2]
    return energy
