"""Writing what was learnt about a rig as a task and a URDF that run as they are."""

import xml.etree.ElementTree as ET
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.equilibrium import rolls
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.sanitize import MOMENTS
from cartpole_mpc.model.two_wheeler import PITCH, RENAMED
from cartpole_mpc.model.urdf import read_source
from cartpole_mpc.paths import resolve
from cartpole_mpc.task.drives import MECHANICAL
from cartpole_mpc.task.file import TASK_FILE, URDF_FILE, task_file_text
from cartpole_mpc.task.schema import ARGUMENTS, xacro_arguments
from cartpole_mpc.task.task import Task
from cartpole_mpc.task.unknowns import body_names

LEARNT_FOLDER = "learnt"  # beside a recording with mrt.adapt
BODY = ("mass", "first_moment", "inertia")
IN_TASK = ("armature", "stiffness", "zero", "gain", "dead_band", "lag")
# These told the simulator how it differs from the old model, which the new one has taken up.
MISMATCHES = (
    *IN_TASK,
    *MECHANICAL,
    *("mass_error", "mass_scale", "length_error", "length_scale", "centre_shift"),
    *("extra_damping", "extra_friction", "torque_constant", "resistance", "gear_ratio"),
)


def export(
    folder: Path,
    task: Task,
    model: Model,
    values: Mapping[str, float],
    undriven: Sequence[str] = (),
) -> None:
    """`model` gives the bodies, and `values` all else, by the names of Unknowns.

    The joints named `undriven` have a drive in `task` only for the sake of a fit.
    """
    source = resolve(task.values["model.urdf"], Path.cwd())
    robot = read_source(source, xacro_arguments(task.given), task.model.tree.description)
    _write_bodies(robot, task.model, model)
    _write_losses(robot, task, values)
    _anchor_files(robot, source.parent, folder)
    ET.indent(robot)
    folder.mkdir(parents=True, exist_ok=True)
    ET.ElementTree(robot).write(folder / URDF_FILE, "utf-8", xml_declaration=True)
    keys = _keys(task, values)
    for joint in undriven:
        for leaf in ("max_effort", "gain", "dead_band", "lag"):
            keys.pop(f"joints.{joint}.{leaf}", None)
    (folder / TASK_FILE).write_text(task_file_text(keys), "utf-8")


def _keys(task: Task, values: Mapping[str, float]) -> dict[str, Any]:
    """Only those that the user gave, so that the rest is derived from the new model."""
    keys = {
        key: value
        for key, value in task.given.items()
        if not (key.startswith("plant.") and key.rpartition(".")[2] in MISMATCHES)
        and not key.startswith(ARGUMENTS)
        and key not in ("mrt.excite", "board.port")
        and (key, value) != ("plant.backend", "external")  # it moves hardware only when told to
    }
    keys["model.urdf"] = URDF_FILE
    if task.model.tree.axle:  # it balances where its new centre of mass is over the axle
        keys.pop(f"joints.{PITCH}.target_position", None)
    for name, joint in task.joints.items():
        prefix = f"joints.{name}."
        for leaf in IN_TASK:
            if values.get(f"{name}.{leaf}", getattr(joint, leaf)) != getattr(joint, leaf):
                keys[prefix + leaf] = _rounded(values[f"{name}.{leaf}"])
        if f"{name}.friction" in values:  # which is now in the URDF
            for leaf in ("damping", "friction", "static_friction"):
                keys.pop(prefix + leaf, None)
            if breakaway := values[f"{name}.breakaway"]:
                friction = _rounded(values[f"{name}.friction"])
                keys[prefix + "static_friction"] = max(_rounded(friction + breakaway), friction)
    if values["delay"] != task.mrt.delay:
        keys["mrt.delay"] = round(float(values["delay"] + values.get("imu.lag", 0.0)), 7)
        keys.setdefault("plant.delay", round(float(values["delay"]), 7))  # to rehearse it
    return keys


def _write_bodies(robot: ET.Element, stated: Model, model: Model) -> None:
    """A changed body's mass all goes to its joint's own link, from any that are welded to it.

    A two-wheeler's wheels stay as they are.
    """
    tree = model.tree
    old = stated.parameters
    new = model.parameters
    bodies = body_names(tree)
    links = {link.get("name"): link for link in robot.findall("link")}
    links = {RENAMED.format(name): link for name, link in links.items()} | links
    joints = {joint.get("name"): joint for joint in robot.findall("joint")}
    for i, joint in enumerate(tree.joints):
        if not np.allclose(new.offset[i], old.offset[i], rtol=1e-9, atol=0):
            parent = tree.links[_child(joints[joint.name], "parent").attrib["link"]].pose
            xyz = parent[:3, :3].T @ (new.offset[i] - parent[:3, 3])
            _child(joints[joint.name], "origin").set("xyz", _text(xyz))
        same = (np.allclose(vars(new)[k][i], vars(old)[k][i], 1e-9, 0) for k in BODY)
        if all(same) or rolls(stated)[i]:
            continue
        for name, link in tree.links.items():
            if link.joint == i and name in links:  # a two-wheeler's axle is not in the file
                links[name][:] = [child for child in links[name] if child.tag != "inertial"]
        pose = tree.link(bodies[i]).pose
        R, origin = pose[:3, :3], pose[:3, 3]
        inertial = ET.Element("inertial")
        centre = R.T @ (new.first_moment[i] / new.mass[i] - origin)
        ET.SubElement(inertial, "origin", xyz=_text(centre))
        ET.SubElement(inertial, "mass", value=_text(new.mass[i]))
        tensor = R.T @ new.inertia_about_centre(i) @ R
        tensor[abs(tensor) < 1e-9 * abs(new.inertia[i]).max()] = 0.0
        tensor += 1e-5 * np.trace(tensor) * np.eye(3)  # or rounding could make a thin rod unreal
        moments = _text(tensor[np.triu_indices(3)]).split()
        ET.SubElement(inertial, "inertia", dict(zip(MOMENTS, moments, strict=True)))
        links[bodies[i]].insert(0, inertial)


def _write_losses(robot: ET.Element, task: Task, values: Mapping[str, float]) -> None:
    """A leader's values have those of its followers in them."""
    names = task.model.joint_names
    leaders = {name: names[each.leader] for name, each in task.model.tree.followers.items()}
    for joint in robot.findall("joint"):
        name = joint.attrib["name"]
        if f"{leaders.get(name, name)}.friction" in values:
            for leaf in ("damping", "friction"):
                _child(joint, "dynamics").set(leaf, _text(values.get(f"{name}.{leaf}", 0.0)))


def _anchor_files(robot: ET.Element, old: Path, new: Path) -> None:
    """Name each mesh and texture so that it is found from the new folder too."""
    for element in (*robot.iter("mesh"), *robot.iter("texture")):
        location = element.get("filename", "")
        found = resolve(location, old.absolute())
        if found.is_file() and found != resolve(location, new.absolute()):
            element.set("filename", f"file://{found.resolve()}")


def _child(element: ET.Element, tag: str) -> ET.Element:
    child = element.find(tag)
    return ET.SubElement(element, tag) if child is None else child


def _text(values: Array | float) -> str:
    return " ".join(f"{value + 0:.7g}" for value in np.atleast_1d(values))


def _rounded(value: float) -> float:
    return float(f"{value:.7g}")
