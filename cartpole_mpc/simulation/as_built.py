"""The rig as the simulator has it, which may differ from what the controller believes."""

import xml.etree.ElementTree as ET
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cartpole_mpc.model.model import Model
from cartpole_mpc.model.urdf import Description
from cartpole_mpc.task.drives import with_mechanics
from cartpole_mpc.task.schema import JointKeys, PlantJointKeys
from cartpole_mpc.task.task import Task


class AsBuilt(NamedTuple):
    model: Model  # with the joints' mechanical keys, but not their drives
    joints: list[JointKeys]


def as_built(task: Task) -> AsBuilt:
    joints = list(map(_joint, task.joints.values(), task.plant_joints))
    rng = np.random.default_rng([task.plant.seed, 1])
    errors = 1 + task.plant.mass_error * rng.choice([-1, 1], len(joints))
    scales = errors * [keys.mass_scale for keys in task.plant_joints]
    robot = ET.fromstring(task.model.tree.description.xml)
    for link in robot.findall("link"):
        carrier = task.model.tree.links[link.attrib["name"]].joint
        scale = scales.item(carrier) if carrier >= 0 else 1.0
        for element in (*link.iter("mass"), *link.iter("inertia")):
            element.attrib = {k: repr(float(v) * scale) for k, v in element.attrib.items()}
    model = Model.from_description(Description(ET.tostring(robot, "unicode")), task.model.gravity)
    return AsBuilt(with_mechanics(model, joints), joints)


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
