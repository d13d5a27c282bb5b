"""Rigid-body algorithms on CasADi symbols.

The recursion is that of Luh, Walker and Paul (1980). In each body's own frame, w is its angular
velocity, dw its angular acceleration, and dv the acceleration of its origin.

A two-wheeler's base rolls: its speed and its turn are G v, with a constant G. So the wrench that
the tree needs from its base comes back to the joints by G'. Likewise a follower moves at
a constant ratio to its leader, and its effort comes back to that joint by the same ratio.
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


class Follower(NamedTuple):
    """A mimic joint. It has no row in p, so its numbers are part of the equations."""

    leader: int
    ratio: float
    row: tuple[float, ...]  # of Parameters, in its frame when its leader is at 0


@dataclass(frozen=True)
class Body:
    """One joint, and all that it carries rigidly. See Parameters for the fields."""

    parent: int
    joint: int  # the entry of q that moves it
    ratio: float  # of its own motion to that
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
        q = self.ratio * q[self.joint]
        if self.spin.is_zero():
            return Pose(R, p + R @ self.slide * q)
        if not self.rolling[1].is_zero():  # a wheel is the same at every angle
            return self.rest
        along = self.spin @ self.spin.T
        turn = along + (ca.SX.eye(3) - along) * ca.cos(q) + ca.skew(self.spin) * ca.sin(q)
        return Pose(R @ turn, p)


def bodies_of(
    parents: Sequence[int], slides: Sequence[bool], p: Parameters, followers: Sequence[Follower]
) -> list[Body]:
    """The followers' come last."""
    n = len(parents) - len(followers)
    bodies = [_body(parents[i], slides[i], p, i) for i in range(n)]
    for i, (leader, ratio, row) in enumerate(followers, n):
        body = _body(parents[i], slides[i], Parameters.from_vector(ca.SX(row)), 0)
        bodies.append(replace(body, joint=leader, ratio=ratio, gravity=p.gravity[leader]))
    return _regrouped(bodies)


def _body(parent: int, slides: bool, p: Parameters, i: int) -> Body:
    xx, yy, zz, xy, xz, yz = p.inertia[i, :].elements()
    axis = p.axis[i, :].T
    return Body(
        parent=parent,
        joint=i,
        ratio=1.0,
        rest=Pose(ca.reshape(p.rotation[i, :], 3, 3).T, p.offset[i, :].T),
        slide=axis if slides else ca.SX.zeros(3),
        spin=ca.SX.zeros(3) if slides else axis,
        rolling=p.rolling[i, :].T,
        gravity=p.gravity[i],
        mass=p.mass[i],
        first_moment=p.first_moment[i, :].T,
        inertia=ca.blockcat([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]),
    )


def _outward(bodies: list[Body]) -> list[tuple[int, Body]]:
    """Each with its index, and after its parent."""

    def line(i: int) -> list[int]:
        return [] if i == BASE else [*line(bodies[i].parent), i]

    return [(i, bodies[i]) for i in sorted(range(len(bodies)), key=line)]


def _regrouped(bodies: list[Body]) -> list[Body]:
    """The same dynamics in fewer operations, after Gautier and Khalil (1990).

    A hinge does not move its own origin, so the parent can carry its body's mass there.
    """
    bodies = list(bodies)
    for i, _ in reversed(_outward(bodies)):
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
    ahead, turn = sum((body.rolling * v[body.joint] for body in bodies), ca.SX(2, 1)).elements()
    return ca.vertcat(ahead, 0, 0), ca.vertcat(0, 0, turn)


def newton_euler(bodies: list[Body], q: Expr, v: Expr, a: Expr) -> Expr:
    """M(q) a + C(q, v) v, by the recursive Newton-Euler algorithm."""
    placements = [body.placement(q) for body in bodies]
    speed, turn = base_motion(bodies, v)
    speeding, turning = base_motion(bodies, a)
    kinematics = {BASE: (turn, turning, speeding + ca.cross(turn, speed))}
    forces = {BASE: ca.SX.zeros(3)}
    torques = {BASE: ca.SX.zeros(3)}
    for i, body in _outward(bodies):
        R, p = placements[i]
        rate, acceleration = body.ratio * v[body.joint], body.ratio * a[body.joint]
        w, dw, dv = kinematics[body.parent]
        dv = R.T @ (dv + ca.cross(dw, p) + ca.cross(w, ca.cross(w, p)))
        dw = R.T @ dw
        w = R.T @ w
        dv += body.slide * acceleration + 2 * ca.cross(w, body.slide * rate)
        dw += body.spin * acceleration + ca.cross(w, body.spin * rate)
        w += body.spin * rate
        kinematics[i] = w, dw, dv

        c, I = body.first_moment, body.inertia
        forces[i] = body.mass * dv + ca.cross(dw, c) + ca.cross(w, ca.cross(w, c))
        torques[i] = I @ dw + ca.cross(w, I @ w) + ca.cross(c, dv)

    tau = ca.SX.zeros(q.numel())
    for i, body in reversed(_outward(bodies)):
        effort = ca.dot(body.spin, torques[i]) + ca.dot(body.slide, forces[i])
        tau[body.joint] += body.ratio * effort
        R, p = placements[i]
        force = R @ forces[i]
        forces[body.parent] += force
        torques[body.parent] += R @ torques[i] + ca.cross(p, force)
    from_floor = ca.vertcat(forces[BASE][0], torques[BASE][2])
    return tau + ca.vertcat(*(ca.dot(body.rolling, from_floor) for body in bodies[: q.numel()]))


def mass_matrix(bodies: list[Body], q: Expr) -> Expr:
    a = ca.SX.sym("a", q.numel())
    return ca.jacobian(newton_euler(bodies, q, 0 * a, a), a)


def poses(bodies: list[Body], q: Expr) -> dict[int, Pose]:
    """Each body's pose in the root link's frame, and that of the BASE."""
    found = {BASE: Pose(ca.SX.eye(3), ca.SX.zeros(3))}
    for i, body in _outward(bodies):
        parent = found[body.parent]
        R, p = body.placement(q)
        found[i] = Pose(parent.rotation @ R, parent.position + parent.rotation @ p)
    return found


def gravitational_energy(bodies: list[Body], q: Expr) -> Expr:
    placed = poses(bodies, q)
    energy = ca.SX(0)
    for i, body in enumerate(bodies):
        R, p = placed[i]
        energy += body.gravity * (body.mass * p + R @ body.first_moment)[2]
    return energy
