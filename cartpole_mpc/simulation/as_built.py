"""The rig as the simulator has it, which may differ from what the controller believes."""

import xml.etree.ElementTree as ET
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.description import Description
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.sanitize import numbers
from cartpole_mpc.model.tree import Link
from cartpole_mpc.task.drives import drives_of, with_drives, with_mechanics
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.schema import JointKeys, PlantJointKeys
from cartpole_mpc.task.task import Task


class AsBuilt(NamedTuple):
    model: Model  # with the joints' mechanical keys, but not their drives
    joints: list[JointKeys]

    def rig(self, believed: Rig) -> Rig:
        """Its equations, for commands whose slew has been limited already."""
        drives = tuple(replace(drive, slews=False) for drive in drives_of(self.joints))
        return replace(believed, model=with_drives(self.model, self.joints), drives=drives)


def as_built(task: Task) -> AsBuilt:
    joints = list(map(_joint, task.joints.values(), task.plant_joints))
    rng = np.random.default_rng([task.plant.seed, 1])
    errors = 1 + task.plant.mass_error * rng.choice([-1, 1], len(joints))
    scales = errors * [keys.mass_scale for keys in task.plant_joints]
    errors = 1 + task.plant.length_error * rng.choice([-1, 1], len(joints))
    stretches = errors * [keys.length_scale for keys in task.plant_joints]
    robot = ET.fromstring(task.model.tree.description.xml)
    links = task.model.tree.links
    for joint in robot.findall("joint"):
        _stretch(joint, _factor(stretches, links[joint.findall("parent")[0].attrib["link"]]))
    for link in robot.findall("link"):
        placed = links[link.attrib["name"]]
        carrier = placed.joint
        scale, stretch = _factor(scales, placed), _factor(stretches, placed)
        for inertial in link.findall("inertial"):
            _stretch(inertial, stretch)
            if 0 <= carrier < len(joints) and any(shift := task.plant_joints[carrier].centre_shift):
                _shift(inertial, placed.pose[:3, :3].T @ shift)
        for tag, factor in ("mass", scale), ("inertia", scale * stretch**2):
            for element in link.iter(tag):
                element.attrib = {k: repr(float(v) * factor) for k, v in element.attrib.items()}
    model = Model.from_description(Description(ET.tostring(robot, "unicode")), task.model.gravity)
    return AsBuilt(with_mechanics(model, joints), joints)


def _factor(factors: Array, link: Link) -> float:
    """The base and the followers are as drawn."""
    return factors.item(link.joint) if 0 <= link.joint < len(factors) else 1.0


def _stretch(element: ET.Element, factor: float) -> None:
    for origin in element.findall("origin"):
        origin.set("xyz", " ".join(repr(float(x) * factor) for x in origin.attrib["xyz"].split()))


def _shift(inertial: ET.Element, by: Array) -> None:
    (origin,) = inertial.findall("origin") or [ET.SubElement(inertial, "origin", xyz="0 0 0")]
    origin.set("xyz", " ".join(map(repr, (numbers(origin, "xyz", 3) + by).tolist())))


def _joint(believed: JointKeys, plant: PlantJointKeys) -> JointKeys:
    own = {k: v for k, v in vars(plant).items() if v is not None and hasattr(believed, k)}
    keys = replace(believed, **own)
    friction = max(keys.friction + plant.extra_friction, 0.0)
    # Unless it is given, static friction stays the same multiple of sliding friction.
    static = plant.static_friction
    if static is None and believed.friction:
        static = believed.static_friction / believed.friction * friction
    elif static is None:
        static = believed.static_friction
    return replace(
        keys,
        damping=max(keys.damping + plant.extra_damping, 0.0),
        friction=friction,
        static_friction=max(static, friction),
    )
