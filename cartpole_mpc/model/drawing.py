"""A clean URDF as a tree of links that can be measured and edited."""

import xml.etree.ElementTree as ET
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from cartpole_mpc.errors import Array
from cartpole_mpc.model.sanitize import (
    FREE,
    inertia_matrix,
    numbers,
    origin_attributes,
    read_origin,
)

Poses = Mapping[str, pin.SE3]  # of each link, in the root's frame


class Mimic(NamedTuple):
    leader: str
    multiplier: float
    offset: float


class Drawing:
    def __init__(self, xml: str) -> None:
        self.robot = ET.fromstring(xml)

    @property
    def xml(self) -> str:
        self.robot[:] = sorted(self.robot, key=lambda element: element.tag != "link")
        ET.indent(self.robot)
        return ET.tostring(self.robot, "unicode")

    @property
    def links(self) -> dict[str, ET.Element]:
        return {link.attrib["name"]: link for link in self.robot.findall("link")}

    @property
    def joints(self) -> dict[str, ET.Element]:
        return {joint.attrib["name"]: joint for joint in self.robot.findall("joint")}

    @property
    def moving(self) -> dict[str, ET.Element]:
        """The joints that turn or slide."""
        return {k: joint for k, joint in self.joints.items() if joint.find("axis") is not None}

    @property
    def free(self) -> list[str]:
        """The joints that let a body go anywhere on a floor."""
        return [name for name, joint in self.joints.items() if joint.get("type") in FREE]

    @property
    def root(self) -> str:
        (root,) = self.links.keys() - set(map(child_of, self.joints.values()))
        return root

    def path(self, link: str) -> list[str]:
        """The joints from the root to `link`."""
        above = {child_of(joint): joint for joint in self.joints.values()}
        joints = []
        while link in above:
            joints.append(above[link].attrib["name"])
            link = parent_of(above[link])
        return joints[::-1]

    def carried(self, joint: str) -> list[str]:
        """The links beyond a joint."""
        joints = self.joints
        links = [child_of(joints[joint])]
        for link in links:
            links += [child_of(each) for each in joints.values() if parent_of(each) == link]
        return links

    def poses(self, positions: Mapping[str, float]) -> Poses:
        """A joint that is not named is at 0."""
        joints = self.joints
        poses = {self.root: pin.SE3.Identity()}
        for name in sorted(joints, key=lambda name: len(self.path(child_of(joints[name])))):
            joint = joints[name]
            poses[child_of(joint)] = poses[parent_of(joint)] * placed(joint, positions.get(name, 0))
        return poses

    def inertia(self, links: Iterable[str], poses: Poses) -> pin.Inertia:
        """Of those links together, in the root's frame."""
        total, elements = pin.Inertia.Zero(), self.links
        for link in links:
            for inertial in elements[link].findall("inertial"):
                mass = numbers(inertial.find("mass"), "value", 1).item()
                own = pin.Inertia(mass, np.zeros(3), inertia_matrix(inertial.findall("inertia")[0]))
                total = total + own.se3Action(poses[link] * read_origin(inertial))
        return total

    def add_joint(self, name: str, parent: str, child: str, origin: pin.SE3) -> ET.Element:
        """A fixed one. It adds either link that is missing."""
        joint = ET.SubElement(self.robot, "joint", name=name, type="fixed")
        for end, link in ("parent", parent), ("child", child):
            ET.SubElement(joint, end, link=link)
            if link not in self.links:
                ET.SubElement(self.robot, "link", name=link)
        ET.SubElement(joint, "origin", origin_attributes(origin))
        return joint


def parent_of(joint: ET.Element) -> str:
    return joint.findall("parent")[0].attrib["link"]


def child_of(joint: ET.Element) -> str:
    return joint.findall("child")[0].attrib["link"]


def axis_of(joint: ET.Element) -> Array:
    return numbers(joint.find("axis"), "xyz", 3)


def stops_of(joint: ET.Element) -> tuple[float, float]:
    limit = joint.findall("limit")[0]
    return float(limit.get("lower", "-inf")), float(limit.get("upper", "inf"))


def mimic_of(joint: ET.Element) -> Mimic | None:
    if (mimic := joint.find("mimic")) is None:
        return None
    return Mimic(mimic.attrib["joint"], *(float(mimic.attrib[k]) for k in Mimic._fields[1:]))


def placed(joint: ET.Element, position: float) -> pin.SE3:
    """Its child's pose in its parent's frame."""
    if not position:
        return read_origin(joint)
    slides = joint.get("type") == "prismatic"
    motion = np.append(axis_of(joint) * slides, axis_of(joint) * (not slides))
    return read_origin(joint) * pin.exp6(position * motion)


def set_origin(element: ET.Element, pose: pin.SE3) -> None:
    element.findall("origin")[0].attrib = origin_attributes(pose)
