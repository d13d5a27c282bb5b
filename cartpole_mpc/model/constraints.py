"""Joints that are none of a task's: those that are locked, and those that mimic another."""

import xml.etree.ElementTree as ET
from collections.abc import Mapping

import numpy as np

from cartpole_mpc.errors import InputError
from cartpole_mpc.model.drawing import Drawing, Mimic, mimic_of, placed, set_origin, stops_of


def followers(drawing: Drawing) -> dict[str, Mimic]:
    return {name: mimic for name, joint in drawing.moving.items() if (mimic := mimic_of(joint))}


def locked(drawing: Drawing) -> dict[str, float]:
    """Where each locked joint is held."""
    marks = ((name, joint.find("locked")) for name, joint in drawing.joints.items())
    return {name: float(mark.attrib["position"]) for name, mark in marks if mark is not None}


def join_followers(drawing: Drawing, keys: dict[str, float]) -> None:
    """Give each follower a leader that follows none, and give that its losses, stops and `keys`."""
    joints = drawing.joints
    for name, mimic in followers(drawing).items():
        chain = [name]
        while further := mimic_of(joints[mimic.leader]):
            if mimic.leader in chain:
                raise InputError(f"joint '{name}': its <mimic> leads round in a circle")
            chain.append(mimic.leader)
            offset = mimic.multiplier * further.offset + mimic.offset
            mimic = Mimic(further.leader, mimic.multiplier * further.multiplier, offset)
        joint, leader = joints[name], joints[mimic.leader]
        if leader.get("type") == "fixed" or not mimic.multiplier:
            lock(joint, mimic.offset + mimic.multiplier * locked(drawing).get(mimic.leader, 0.0))
            continue
        line = {"multiplier": repr(mimic.multiplier), "offset": repr(mimic.offset)}
        joint.findall("mimic")[0].attrib = {"joint": mimic.leader} | line
        _pass_losses(joint, leader, mimic)
        _pass_stops(joint, leader, mimic)
        _pass_keys(name, mimic, keys)


def held_positions(
    drawing: Drawing, given: Mapping[str, float], drawn: Mapping[str, float]
) -> dict[str, float]:
    """Where each joint would be locked: as `given`, or else as the file draws it."""
    held = {
        name: given.get(name, float(np.clip(drawn.get(name, 0.0), *stops_of(joint))))
        for name, joint in drawing.moving.items()
    }
    return held | {
        k: m.multiplier * held[m.leader] + m.offset for k, m in followers(drawing).items()
    }


def lock(joint: ET.Element, position: float) -> None:
    """Make it fixed. Its <locked> tells where, for when it is read again."""
    set_origin(joint, placed(joint, position))
    joint.set("type", "fixed")
    joint[:] = [each for each in joint if each.tag in ("parent", "child", "origin")]
    ET.SubElement(joint, "locked", position=repr(position))


def _pass_losses(joint: ET.Element, leader: ET.Element, mimic: Mimic) -> None:
    own, total = joint.findall("dynamics")[0], leader.findall("dynamics")[0]
    for loss, factor in ("damping", mimic.multiplier**2), ("friction", abs(mimic.multiplier)):
        total.set(loss, repr(float(total.attrib[loss]) + factor * float(own.attrib[loss])))
        own.set(loss, "0.0")


def _pass_stops(joint: ET.Element, leader: ET.Element, mimic: Mimic) -> None:
    if max(map(abs, stops_of(joint))) >= 1e6:
        return
    low, high = sorted((stop - mimic.offset) / mimic.multiplier for stop in stops_of(joint))
    lower, upper = max(low, stops_of(leader)[0]), min(high, stops_of(leader)[1])
    if lower >= upper:
        raise InputError(
            f"joint '{joint.get('name')}': its <limit> leaves no room for '{mimic.leader}',"
            " which it mimics"
        )
    leader.findall("limit")[0].attrib.update(lower=repr(lower), upper=repr(upper))
    if leader.get("type") == "continuous":
        leader.set("type", "revolute")


def _pass_keys(name: str, mimic: Mimic, keys: dict[str, float]) -> None:
    if mimic.offset and keys.get(f"joints.{name}.stiffness"):
        raise InputError(f"joint '{name}': a spring on a follower with an offset is not supported")
    for leaf in ("armature", "stiffness"):
        if value := keys.pop(f"joints.{name}.{leaf}", 0.0):
            total = f"joints.{mimic.leader}.{leaf}"
            keys[total] = keys.get(total, 0.0) + mimic.multiplier**2 * value
