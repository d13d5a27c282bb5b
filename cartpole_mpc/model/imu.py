"""Where an IMU sits, and how it moves."""

from typing import NamedTuple

import casadi as ca

from cartpole_mpc.model.rigid_body import BASE, Body, Pose, base_motion, poses
from cartpole_mpc.model.symbolic import Expr

READINGS = ("gx", "gy", "gz", "ax", "ay", "az")  # rad/s, and m/s² with gravity's reaction
IMU_LAG = 0.005  # s, as of the low-pass filter in a usual one


class Imu(NamedTuple):
    link: str
    carrier: int  # the joint that carries the link
    joint: int  # the one whose angle it can tell: that, or one that carries it


class Movement(NamedTuple):
    """In the root link's axes."""

    pose: Pose
    velocity: Expr  # [3] m/s
    spin: Expr  # [3] rad/s
    turn: Expr  # [3] rad/s, of those axes themselves
    axes: dict[int, Expr]  # [3] of each turning joint that carries it


def movement(bodies: list[Body], carrier: int, mount: Pose, q: Expr, v: Expr) -> Movement:
    """Of a frame at `mount` in that of the joint `carrier`."""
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
