"""Checking URDF as people write it, and rewriting it so that no reader has to guess.

Pinocchio reads a malformed number as zero, and MuJoCo invents mass from shapes. So each number is
checked here, and only what bears on the dynamics or the picture is kept.
"""

import math
import xml.etree.ElementTree as ET
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array, InputError, unknown
from cartpole_mpc.paths import resolve

MAX_JOINTS = 8
MAX_LINKS = 200
FREE = ("floating", "planar")  # kinds of joint, for a two-wheeler's body
MARKS = ("two_wheeler", "fixed_base")  # elements of ours, in a file that we saved
MOMENTS = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
SHAPES = {"box": {"size": 3}, "cylinder": {"radius": 1, "length": 1}, "sphere": {"radius": 1}}


def sanitize(robot: ET.Element, folder: Path, notes: list[str]) -> ET.Element:
    """A clean copy of `robot`. Adds a line to `notes` for each thing repaired."""
    if robot.tag != "robot":
        raise InputError(f"not a URDF or MJCF: the top element is <{robot.tag}>, not <robot>")
    links, joints = robot.findall("link"), robot.findall("joint")
    if max(len(links), len(joints)) > MAX_LINKS:
        raise InputError(f"{len(links)} links and {len(joints)} joints; the limit is {MAX_LINKS}")
    if "world" not in _names(links) and robot.find("joint/parent[@link='world']") is not None:
        links.insert(0, ET.Element("link", name="world"))
        notes.append("link 'world': used but not declared; added")
    _check_tree(_names(links), joints)

    palette = {material.get("name"): material for material in robot.findall(".//material[color]")}
    clean = ET.Element("robot", name=robot.get("name") or "robot")
    for element in links + joints:
        name, repairs = element.attrib["name"], list[str]()
        copy = ET.SubElement(clean, element.tag, name=name)
        try:
            if element.tag == "joint":
                _joint(element, copy, repairs)
                _constraint(
                    element, copy, [k.attrib["name"] for k in joints if k.get("type") not in FREE]
                )
            else:
                _inertial(element, copy, repairs)
        except InputError as error:
            raise InputError(f"{element.tag} '{name}': {error}") from None
        for visual in element.findall("visual") if element.tag == "link" else ():
            try:
                copy.append(_visual(visual, palette, folder))
            except InputError as error:
                repairs.append(f"{error}; not drawn, and the dynamics are unaffected")
        notes += [f"{element.tag} '{name}': {line}" for line in repairs]
    for mark in (element for element in robot if element.tag in MARKS):
        ET.SubElement(clean, mark.tag, mark.attrib)
    if not clean.findall("joint/axis"):
        raise InputError("no joint moves")
    return clean


def numbers(element: ET.Element | None, attribute: str, count: int, default: str = "") -> Array:
    """The `count` finite numbers of an attribute. With no default, it must be there."""
    written = default if element is None else element.get(attribute, default)
    try:
        values = np.array(written.split(), dtype=float)
    except ValueError:
        values = np.empty(0)
    if len(values) != count or not (abs(values) < 1e308).all():
        wanted = "a finite number" if count == 1 else f"{count} finite numbers"
        tag = "" if element is None else f"<{element.tag}> "
        raise InputError(f"{tag}{attribute} must be {wanted}, not '{written[:60]}'")
    return values


def inertia_matrix(inertia: ET.Element) -> Array:
    xx, xy, xz, yy, yz, zz = (
        numbers(inertia, name, 1, "" if name[1] == name[2] else "0")[0] for name in MOMENTS
    )
    return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])


def text(values: ArrayLike) -> str:
    """Numbers for an attribute, with all their digits."""
    return " ".join(map(repr, np.ravel(values).astype(float).tolist()))


def read_origin(element: ET.Element) -> pin.SE3:
    xyz, rpy = (numbers(element.find("origin"), name, 3, "0 0 0") for name in ("xyz", "rpy"))
    return pin.SE3(pin.rpy.rpyToMatrix(rpy), xyz)


def origin_attributes(pose: pin.SE3) -> dict[str, str]:
    return {"xyz": text(pose.translation), "rpy": text(pin.rpy.matrixToRpy(pose.rotation))}


def add_mass(inertial: ET.Element, mass: ArrayLike, tensor: Array) -> None:
    ET.SubElement(inertial, "mass", value=text(mass))
    moments = text(tensor[np.triu_indices(3)]).split()
    ET.SubElement(inertial, "inertia", dict(zip(MOMENTS, moments, strict=True)))


def _names(elements: list[ET.Element]) -> list[str]:
    for name, count in Counter(element.get("name") for element in elements).items():
        if not name:
            raise InputError(f"a <{elements[0].tag}> has no name")
        if count > 1:
            raise InputError(f"{elements[0].tag} '{name}' is declared {count} times")
    return [element.attrib["name"] for element in elements]


def _end(joint: ET.Element, tag: str) -> str:
    end = joint.find(tag)
    return "" if end is None else end.get("link", "")


def _check_tree(links: list[str], joints: list[ET.Element]) -> None:
    parents: dict[str, str] = {}
    for name, joint in zip(_names(joints), joints, strict=True):
        for tag in ("parent", "child"):
            if _end(joint, tag) not in links:
                raise InputError(
                    f"joint '{name}': {unknown(f'{tag} link', _end(joint, tag), links)}"
                )
        if (child := _end(joint, "child")) in parents:
            raise InputError(f"joint '{name}': link '{child}' has two parents; loops can't be used")
        parents[child] = _end(joint, "parent")
    roots = [link for link in links if link not in parents]
    if len(roots) != 1:
        raise InputError(f"the links must form one tree, but its roots are {roots}")
    for link in links:
        ancestor = link
        for _ in links:
            ancestor = parents.get(ancestor, ancestor)
        if ancestor != roots[0]:
            raise InputError(f"link '{link}' is in a loop, apart from the root '{roots[0]}'")


def _origin(element: ET.Element, copy: ET.Element) -> None:
    origin = element.find("origin")
    pose = {name: text(numbers(origin, name, 3, "0 0 0")) for name in ("xyz", "rpy")}
    ET.SubElement(copy, "origin", pose)


def _inertial(link: ET.Element, copy: ET.Element, notes: list[str]) -> None:
    inertial = link.find("inertial")
    if inertial is None:
        return
    if link.get("name") == "world":
        notes.append("has an <inertial>, which cannot matter; dropped")
        return
    if len(link.findall("inertial")) > 1:
        raise InputError("has more than one <inertial>")
    for child in inertial:
        if child.tag not in ("origin", "mass", "inertia") and not child.tag.startswith("{"):
            raise unknown("element in <inertial>", child.tag, ("origin", "mass", "inertia"))
    if inertial.find("mass") is None:
        raise InputError("its <inertial> has no <mass>")
    mass = numbers(inertial.find("mass"), "value", 1)
    if not 0 <= mass[0] <= 1e9:
        raise InputError(f"the mass must be from 0 to 1e9 kg, not {mass[0]:g}")
    if (inertia := inertial.find("inertia")) is None:
        notes.append("no <inertia>; taken as a point mass")
    matrix = np.zeros((3, 3)) if inertia is None else inertia_matrix(inertia)
    low, middle, high = np.linalg.eigvalsh(matrix)
    if low < -1e-9 * high:
        raise InputError(f"<inertia> has a negative principal moment, {low:g}")
    if low + middle < high * (1 - 1e-9):
        notes.append("no real body has these moments (triangle inequality); used as written")
    clean = ET.SubElement(copy, "inertial")
    _origin(inertial, clean)
    add_mass(clean, mass, matrix)


def _visual(visual: ET.Element, palette: dict[str | None, ET.Element], folder: Path) -> ET.Element:
    shape = visual.find("geometry/*")
    if shape is None or shape.tag not in (*SHAPES, "mesh"):
        raise InputError("a <visual> has no box, cylinder, sphere or mesh")
    if shape.tag == "mesh":
        path = resolve(shape.get("filename", ""), folder)
        if not path.is_file():
            raise InputError(f"mesh '{shape.get('filename')}' not found")
        size = {"filename": f"file://{path}", "scale": text(numbers(shape, "scale", 3, "1 1 1"))}
    else:
        size = {name: text(numbers(shape, name, n)) for name, n in SHAPES[shape.tag].items()}
    clean = ET.Element("visual")
    _origin(visual, clean)
    ET.SubElement(ET.SubElement(clean, "geometry"), shape.tag, size)
    material = visual.find("material")
    if material is not None and material.find("color") is None:
        material = palette.get(material.get("name"))
    color = None if material is None else material.find("color")
    rgba = text(numbers(color, "rgba", 4, "0.6 0.6 0.65 1").clip(0, 1))
    ET.SubElement(ET.SubElement(clean, "material", name=rgba), "color", rgba=rgba)
    return clean


def _joint(joint: ET.Element, copy: ET.Element, notes: list[str]) -> None:
    kind = joint.get("type", "")
    if kind not in ("fixed", "prismatic", "revolute", "continuous", *FREE):
        raise InputError(
            f"type '{kind}' is not supported; use fixed, prismatic, revolute or continuous"
        )
    copy.set("type", kind)
    for tag in ("parent", "child"):
        ET.SubElement(copy, tag, link=_end(joint, tag))
    _origin(joint, copy)
    if kind in ("fixed", *FREE):
        return

    axis = numbers(joint.find("axis"), "xyz", 3, "1 0 0")
    length = np.linalg.norm(axis)
    if length < 1e-9:
        raise InputError("its <axis> is zero")
    if abs(length - 1) > 1e-3:
        notes.append("its <axis> is not of unit length; normalised")
    ET.SubElement(copy, "axis", xyz=text(axis / length if abs(length - 1) > 1e-15 else axis))
    losses = {
        name: numbers(joint.find("dynamics"), name, 1, "0") for name in ("damping", "friction")
    }
    if min(value[0] for value in losses.values()) < 0:
        raise InputError("damping and friction cannot be negative")
    ET.SubElement(copy, "dynamics", {name: text(value) for name, value in losses.items()})
    _limit(joint.find("limit"), copy, notes)


def _constraint(joint: ET.Element, copy: ET.Element, leaders: list[str]) -> None:
    mimic, locked = joint.find("mimic"), joint.find("locked")
    if mimic is not None and copy.find("axis") is not None:
        if (leader := mimic.get("joint", "")) not in leaders:
            raise unknown("joint in <mimic>", leader, leaders)
        defaults = {"multiplier": "1", "offset": "0"}
        line = {name: text(numbers(mimic, name, 1, value)) for name, value in defaults.items()}
        ET.SubElement(copy, "mimic", {"joint": leader} | line)
    if locked is not None and copy.get("type") == "fixed":
        ET.SubElement(copy, "locked", position=text(numbers(locked, "position", 1)))


def _bound(limit: ET.Element | None, name: str) -> float:
    """Files say that there is none by an infinity, or by the largest double."""
    with suppress(ValueError):
        if limit is not None and abs(value := float(limit.get(name, "0"))) >= 1e308:
            return math.copysign(1e16, value)
    return float(numbers(limit, name, 1, "0")[0])


def _limit(limit: ET.Element | None, copy: ET.Element, notes: list[str]) -> None:
    lower, upper, effort, velocity = (
        _bound(limit, name) for name in ("lower", "upper", "effort", "velocity")
    )
    kind, why = copy.get("type"), ""
    if kind != "continuous" and lower >= upper:
        why = "no <limit>" if limit is None else "its lower limit is not below its upper one"
    elif kind == "revolute" and abs(upper - lower - math.tau) < 0.01:
        why = "its stops are one turn apart, where they would block a swing-up"
    elif kind == "revolute" and upper - lower > 100 * math.tau:
        why = "its stops are over 100 turns apart"
    if why:
        notes.append(f"{why}; taken as unlimited")
        lower, upper = -1e6, 1e6
        copy.set("type", "continuous" if kind == "revolute" else "prismatic")
    clean = ET.SubElement(copy, "limit", effort=repr(abs(effort)), velocity=repr(abs(velocity)))
    if copy.get("type") != "continuous":
        clean.attrib.update(lower=repr(lower), upper=repr(upper))
