"""A two-wheeler's file, redrawn so that its lean is a joint.

    base_footprint --pitch--> axle --+--> the left wheel
                                     +--> the right wheel
                                     +--> the body, as its file has it

The footprint is on the floor under the middle of the axle, with x ahead and y to the left. It goes
where the wheels take it. An element <two_wheeler> names them.
"""

import itertools
import math
import xml.etree.ElementTree as ET
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pinocchio as pin

from cartpole_mpc.errors import InputError
from cartpole_mpc.model.sanitize import numbers, origin_attributes, read_origin
from cartpole_mpc.model.urdf import Description

PITCH = "pitch"
FOOTPRINT = "base_footprint"
AXLE = "axle"
ALIGNED = 0.05  # rad, or a share of a distance: CAD files are no more exact


def on_wheels(description: Description, wheels: Sequence[str], radius: float) -> Description:
    """It comes back as it is, unless `wheels` are given or found."""
    robot = ET.fromstring(description.xml)
    if robot.find("two_wheeler") is not None:
        return description
    joints = {joint.attrib["name"]: joint for joint in robot.findall("joint")}
    poses = _link_poses(robot)
    wheels = wheels or _find_wheels(joints, poses, description)
    if not wheels:
        return description
    left, right = (poses[_link(joints[name], "child")] for name in wheels)
    radius = radius or description.radii.get(_link(joints[wheels[0]], "child"), 0.0)
    if not radius:
        raise InputError("the wheels' radius is not clear: give it with --set model.wheel_radius=R")

    leftward = (left.translation - right.translation) * [1, 1, 0]
    track = float(np.linalg.norm(leftward))
    y, z = leftward / track, np.array([0.0, 0.0, 1.0])
    axle = pin.SE3(
        np.column_stack([np.cross(y, z), y, z]), (left.translation + right.translation) / 2
    )
    body = next(iter(poses))
    ET.SubElement(robot, "link", name=FOOTPRINT)
    above = pin.SE3(np.eye(3), radius * z)
    pitch = _add_link(robot, AXLE, PITCH, FOOTPRINT, above, "continuous")
    ET.SubElement(pitch, "axis", xyz="0 1 0")
    ET.SubElement(pitch, "dynamics", damping="0", friction="0")
    ET.SubElement(pitch, "limit", effort="0", velocity="0")
    # Pinocchio takes the branches in the order of these joints' names.
    for name, side, pose in zip(wheels, ("left", "right"), (left, right), strict=True):
        mount = f"{AXLE}_{side}"
        _add_link(robot, mount, mount, AXLE, pin.SE3.Identity())
        joints[name].findall("parent")[0].set("link", mount)
        joints[name].findall("origin")[0].attrib = origin_attributes(axle.actInv(pose))
    _add_joint(robot, f"{AXLE}_to_body", AXLE, body, axle.inverse())
    ET.SubElement(robot, "two_wheeler", left=wheels[0], right=wheels[1], body=body)
    ET.indent(robot)
    return replace(description, xml=ET.tostring(robot, "unicode"))


def _find_wheels(
    joints: dict[str, ET.Element], poses: dict[str, pin.SE3], description: Description
) -> list[str]:
    """The left and the right of two round links that turn on one level axis."""
    turning = [
        name
        for name, joint in joints.items()
        if joint.get("type") == "continuous" and _link(joint, "child") in description.radii
    ]
    for pair in itertools.combinations(turning, 2):
        frames = [poses[_link(joints[name], "child")] for name in pair]
        between = frames[0].translation - frames[1].translation
        distance = math.hypot(*between)
        axes = (
            frame.rotation @ numbers(joints[name].find("axis"), "xyz", 3)
            for name, frame in zip(pair, frames, strict=True)
        )
        aside = max(abs(between[2]), *(math.hypot(*np.cross(axis, between)) for axis in axes))
        if aside < ALIGNED * distance:
            return list(pair if between[1] - between[0] > 0 else reversed(pair))
    return []


def _link_poses(robot: ET.Element) -> dict[str, pin.SE3]:
    """With every joint at 0. The root comes first."""
    joints = {_link(joint, "child"): joint for joint in robot.findall("joint")}

    def pose(link: str) -> pin.SE3:
        if link not in joints:
            return pin.SE3.Identity()
        return pose(_link(joints[link], "parent")) * read_origin(joints[link])

    links = [link.attrib["name"] for link in robot.findall("link")]
    return {link: pose(link) for link in sorted(links, key=joints.__contains__)}


def _link(joint: ET.Element, end: str) -> str:
    return joint.findall(end)[0].attrib["link"]


def _add_link(
    robot: ET.Element, link: str, joint: str, parent: str, origin: pin.SE3, kind: str = "fixed"
) -> ET.Element:
    ET.SubElement(robot, "link", name=link)
    return _add_joint(robot, joint, parent, link, origin, kind)


def _add_joint(
    robot: ET.Element, name: str, parent: str, child: str, origin: pin.SE3, kind: str = "fixed"
) -> ET.Element:
    joint = ET.SubElement(robot, "joint", name=name, type=kind)
    ET.SubElement(joint, "parent", link=parent)
    ET.SubElement(joint, "child", link=child)
    ET.SubElement(joint, "origin", origin_attributes(origin))
    return joint
