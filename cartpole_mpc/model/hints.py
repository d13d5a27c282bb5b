"""What a URDF says of its wheels and its IMU, in the tags that do not bear on its dynamics."""

import math
import re
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.sanitize import numbers, read_origin

IMU_NAME = re.compile(r"(?<![a-z])imu|imu(?![a-z])|Imu|IMU|(?i:mpu[-_]?\d{4})")  # not "simulated"


class Solid(NamedTuple):
    """A box, a cylinder along z, or a sphere."""

    link: str
    kind: str
    half: Array  # [3] m along each axis
    pose: Array  # [4, 4] in the link's frame

    def reach(self, direction: Array) -> float:
        """How far it extends from its centre, along a unit vector in its own frame."""
        x, y, z = abs(direction) * self.half
        if self.kind == "sphere":
            return math.hypot(x, y, z)
        return float(z + (x + y if self.kind == "box" else math.hypot(x, y)))


class Hints(NamedTuple):
    solids: tuple[Solid, ...] = ()  # each link's collision shapes, or else its visuals
    wheels: tuple[str, ...] = ()  # the left and the right joint of a diff-drive plugin
    radius: float = 0.0  # m, likewise
    imu: str = ""  # the link that a simulated one is on


def read_hints(robot: ET.Element) -> Hints:
    """What is malformed is left out."""
    solids: list[Solid] = []
    for link in robot.findall("link"):
        solids += list(_solids(link, "collision")) or _solids(link, "visual")
    settings: dict[str, list[str]] = {}
    for each in robot.findall("gazebo/plugin/*") + robot.findall("ros2_control/hardware/param"):
        name = each.get("name", each.tag).replace("_", "").lower()
        settings.setdefault(name, []).append((each.text or "").strip())
    left, right = settings.get("leftjoint", []), settings.get("rightjoint", [])
    radius = 0.0
    for name, share in ("wheeldiameter", 0.5), ("wheelradius", 1.0):
        with suppress(KeyError, ValueError):
            radius = share * float(settings[name][0])
    sensed = (each for each in robot.findall("gazebo") if each.findall("sensor[@type='imu']"))
    imus = {each.get("reference", "") for each in sensed}
    imus &= {link.get("name") for link in robot.findall("link")}
    return Hints(
        solids=tuple(solids),
        wheels=(*left, *right) if len(left) == len(right) == 1 else (),
        radius=radius if 0 < radius < math.inf else 0.0,
        imu=imus.pop() if len(imus) == 1 else "",
    )


def _solids(link: ET.Element, tag: str) -> Iterator[Solid]:
    for element in link.findall(tag):
        for shape in element.findall("geometry/*"):
            with suppress(InputError):
                kind = shape.tag if shape.tag in ("box", "sphere") else "cylinder"
                pose = read_origin(element)
                yield Solid(link.attrib["name"], kind, abs(_half(shape)), pose.homogeneous)


def _half(shape: ET.Element) -> Array:
    if shape.tag == "box":
        return numbers(shape, "size", 3) / 2
    radius = numbers(shape, "radius", 1).item()
    return np.array([radius, radius, numbers(shape, "length", 1, repr(2 * radius)).item() / 2])
