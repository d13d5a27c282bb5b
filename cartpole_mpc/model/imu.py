"""Where an IMU sits, and how it moves."""

from typing import NamedTuple

import casadi as ca

from cartpole_mpc.model.rigid_body import BASE, Body, Pose, base_motion, poses
from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.model.tree import Tree

READINGS = ("gx", "gy", "gz", "ax", "ay", "az")  # rad/s, and m/s² with gravity's reaction
IMU_LAG = 0.005  # s, as of the low-pass filter in a usual one


class Imu(NamedTuple):
    link: str
    carrier: int  # the joint that carries the link
    joint: int  # the one whose angle it can tell: that, or one that carries it

    def mount(self, tree: Tree) -> Pose:
        """In its carrier's frame."""
        pose = tree.link(self.link).pose
        return Pose(pose[:3, :3], pose[:3, 3])


class Movement(NamedTuple):
    """In the root link's axes."""

    pose: Pose
    velocity: Expr  # [3] m/s
    spin: Expr  # [3] rad/s
    turn: Expr  # [3] rad/s, of those axes themselves
    axes: dict[int, Expr]  # [3] of each turning joint that carries it


def movement(bodies: list[Body], carrier: int, mount: Pose, q: Expr, v: Expr) -> Movement:
    """Of a frame at `mount` in that of the joint `carrier`, which no follower carries."""
    placed = poses(bodies, q)
    R, p = placed[carrier]
    pose = Pose(R @ mount.rotation, p + R @ mount.position)
    ahead, turn = base_motion(bodies, v)
    velocity, spin, axes = ahead + ca.cross(turn, pose.position), turn, {}
    i = carrier
    while i != BASE:
        R, p = placed[i]
        axes[i] = R @ bodies[i].spin
        velocity += (R @ bodies[i].slide + ca.cross(axes[i], pose.position - p)) * v[i]
        spin = spin + axes[i] * v[i]
        i = bodies[i].parent
    return Movement(pose, velocity, spin, turn, axes)


def ideal_readings(
    bodies: list[Body], carrier: int, mount: Pose, q: Expr, v: Expr, a: Expr
) -> Expr:
    """[6] for symbols `q` and `v`."""
    pose, velocity, spin, turn, _ = movement(bodies, carrier, mount, q, v)
    acceleration = ca.jtimes(velocity, ca.vertcat(q, v), ca.vertcat(v, a)) + ca.cross(
        turn, velocity
    )
    force = acceleration + ca.vertcat(0, 0, bodies[carrier].gravity)
    return ca.vertcat(pose.rotation.T @ spin, pose.rotation.T @ force)
