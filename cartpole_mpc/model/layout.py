"""Joints that lie on one line, which make a mechanism other than its file's author meant."""

import itertools
from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.equilibrium import balanced_leaves
from cartpole_mpc.model.model import Model

ALIGNED = 0.05  # rad, or a share of a distance: CAD files are no more exact


class Axis(NamedTuple):
    """In the root's frame, with every joint at 0."""

    point: Array
    direction: Array


def wheel_pair(model: Model) -> tuple[str, str] | None:
    """The joints of a two-wheeler: balanced, on one level axle, and on no joint in common."""
    joints = model.tree.joints
    axes = _axes(model)
    balanced = np.flatnonzero(balanced_leaves(model, 2 * ALIGNED)).tolist()
    level = [i for i in balanced if abs(axes[i].direction[2]) < ALIGNED]
    wheels = [i for i in level if joints[i].kind == "continuous"]
    for i, k in itertools.combinations(wheels, 2):
        if _in_line(axes[i], axes[k]) and _root(model, i) != _root(model, k):
            return joints[i].name, joints[k].name
    return None


def hinges_in_line(model: Model) -> list[tuple[str, str]]:
    """Each turning joint that carries another on its own axis, with that other."""
    joints = model.tree.joints
    axes = _axes(model)
    return [
        (joints[joint.parent].name, joint.name)
        for i, joint in enumerate(joints)
        if joint.parent >= 0 and not (joint.slides or joints[joint.parent].slides)
        if _in_line(axes[joint.parent], axes[i])
    ]


def _axes(model: Model) -> list[Axis]:
    poses = model.link_poses(np.zeros(len(model.joint_names)))
    frames = [poses[joint.link] for joint in model.tree.joints]
    pairs = zip(frames, model.parameters.axis, strict=True)
    return [Axis(frame[:3, 3], frame[:3, :3] @ axis) for frame, axis in pairs]


def _in_line(a: Axis, b: Axis) -> bool:
    between = b.point - a.point
    parallel = np.linalg.norm(np.cross(a.direction, b.direction)) < ALIGNED
    aside = np.linalg.norm(np.cross(a.direction, between))
    return bool(parallel and aside <= ALIGNED * np.linalg.norm(between) + 1e-9)


def _root(model: Model, i: int) -> int:
    parent = model.tree.joints[i].parent
    return i if parent < 0 else _root(model, parent)
