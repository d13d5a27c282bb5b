"""Joints that lie on one line, which make a mechanism other than its file's author meant."""

from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.two_wheeler import ALIGNED


class Axis(NamedTuple):
    """In the root's frame, with every joint at 0."""

    point: Array
    direction: Array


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
