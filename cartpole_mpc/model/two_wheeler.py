"""A two-wheeler's file, redrawn so that its lean is a joint.

    base_footprint --pitch--> axle --+--> the left wheel
                                     +--> the right wheel
                                     +--> the body, as its file has it

The footprint is on the floor under the middle of the axle, with x ahead and y to the left. It goes
where the wheels take it. An element <two_wheeler> names the wheels and the body.
"""

import xml.etree.ElementTree as ET

import numpy as np
import pinocchio as pin

from cartpole_mpc.errors import InputError
from cartpole_mpc.model.drawing import Drawing, axis_of, child_of, parent_of, set_origin
from cartpole_mpc.model.sanitize import read_origin
from cartpole_mpc.model.wheels import ALIGNED, Stance, Wheel

PITCH = "pitch"
FOOTPRINT = "base_footprint"
AXLE = "axle"
# Pinocchio takes the branches in the order of these joints' names.
MOUNTS = (f"{AXLE}_mount_left", f"{AXLE}_mount_right", f"{AXLE}_to_body")
GROUND = ("world", FOOTPRINT)  # roots that are no part of the robot
RENAMED = "{}_in_file"


def free_names(drawing: Drawing, stance: Stance) -> dict[str, str]:
    """Gives the new name of each joint that had one of ours."""
    renamed = {k: RENAMED.format(k) for k in (PITCH, *MOUNTS) if k in drawing.joints}
    for old, new in renamed.items():
        if old in (stance.left.joint, stance.right.joint):
            raise InputError(f"joint '{old}': a two-wheeler's model needs that name; rename it")
        _rename(drawing, "joint", old, new)
    return renamed


def redraw(drawing: Drawing, stance: Stance) -> dict[str, str]:
    """Its legs are locked already. Gives the new name of each link that had one of ours."""
    poses = drawing.poses({})
    pair = stance.left, stance.right
    frames = [stance.axle.actInv(poses[child_of(drawing.joints[each.joint])]) for each in pair]
    _remove_ground(drawing, stance.body)
    root = stance.axle.actInv(poses[drawing.root])
    renamed = {k: RENAMED.format(k) for k in (*GROUND, AXLE, *MOUNTS) if k in drawing.links}
    for old, new in renamed.items():
        _rename(drawing, "link", old, new)

    drawing.add_joint(MOUNTS[2], AXLE, drawing.root, root)
    pitch = drawing.add_joint(PITCH, FOOTPRINT, AXLE, pin.SE3.Identity())
    pitch.set("type", "continuous")
    ET.SubElement(pitch, "axis", xyz="0.0 1.0 0.0")
    ET.SubElement(pitch, "dynamics", damping="0.0", friction="0.0")
    ET.SubElement(pitch, "limit", effort="0.0", velocity="0.0")
    set_radius(drawing, stance.radius)
    for wheel, frame, mount in zip(pair, frames, MOUNTS[:2], strict=True):
        drawing.add_joint(mount, AXLE, mount, pin.SE3.Identity())
        _mount(drawing, wheel, frame, mount)
    body = renamed.get(stance.body, stance.body)
    ET.SubElement(drawing.robot, "two_wheeler", left=pair[0].joint, right=pair[1].joint, body=body)
    return renamed


def set_radius(drawing: Drawing, radius: float) -> None:
    set_origin(drawing.joints[PITCH], pin.SE3(np.eye(3), np.array([0.0, 0.0, radius])))


def _rename(drawing: Drawing, tag: str, old: str, new: str) -> None:
    """Of a link or a joint."""
    if any(each.get("name") == new for each in drawing.robot.findall(tag)):
        raise InputError(f"{tag} '{old}': a two-wheeler's model needs that name; give it another")
    for element in drawing.robot.iter():
        attribute = "name" if element.tag == tag else tag
        if element.get(attribute) == old:
            element.set(attribute, new)


def redrawn_wheels(drawing: Drawing) -> tuple[str, ...]:
    """Those of a drawing that has been redrawn, and that someone may have edited since."""
    elements = drawing.robot.findall("two_wheeler")
    if not elements:
        return ()
    wheels = tuple(elements[0].get(side, "") for side in ("left", "right"))
    fault = "there are several" if len(elements) > 1 else _fault(drawing, wheels, elements[0])
    if fault:
        raise InputError(f"<two_wheeler>: {fault}. Undo that edit, or load the robot's own file")
    return wheels


def _fault(drawing: Drawing, wheels: tuple[str, ...], element: ET.Element) -> str:
    joints = drawing.moving
    for name in (PITCH, *wheels):
        if name not in joints or joints[name].get("type") != "continuous":
            return f"there must be a continuous joint '{name}'"
        if joints[name].find("mimic") is not None:
            return f"joint '{name}' cannot mimic another"
    pitch = joints[PITCH]
    origin = read_origin(pitch)
    above = np.allclose(origin.rotation, np.eye(3)) and not origin.translation[:2].any()
    if (drawing.root, parent_of(pitch)) != (FOOTPRINT, FOOTPRINT) or drawing.free:
        return f"joint '{PITCH}' must be on the root, '{FOOTPRINT}'"
    if not (above and origin.translation[2] > 0 and np.allclose(axis_of(pitch), [0, 1, 0])):
        return f"joint '{PITCH}' must turn about y, one radius straight above the root"
    if len(drawing.carried(PITCH)) < len(drawing.links) - 1:
        return f"joint '{PITCH}' must carry every link"
    body = element.get("body", "")
    if body not in drawing.links or [k for k in drawing.path(body) if k in joints] != [PITCH]:
        return f"its body, '{body}', must be a link that only '{PITCH}' moves"
    for name, mount in zip(wheels, MOUNTS[:2], strict=True):
        if drawing.path(child_of(joints[name])) != [PITCH, mount, name]:
            return f"joint '{name}' must be on '{mount}'"
    poses = drawing.poses({})
    frames = [origin.actInv(poses[child_of(joints[name])]) for name in wheels]
    half = (frames[0].translation[1] - frames[1].translation[1]) / 2
    for name, frame, side in zip(wheels, frames, (1, -1), strict=True):
        placed = np.linalg.norm(frame.translation - [0, side * half, 0]) < ALIGNED * half
        if not placed or abs(frame.rotation[1] @ axis_of(joints[name])) < np.cos(2 * ALIGNED):
            return "the wheels must turn about the axle's y, the left at +y and the right at -y"
    return ""


def _remove_ground(drawing: Drawing, body: str) -> None:
    """All that a free joint does not carry, and a root that only marks the floor."""
    for name in drawing.path(body):
        joint, root = drawing.joints[name], drawing.links[drawing.root]
        kept = drawing.carried(name)
        alone = len(kept) == len(drawing.links) - 1 and root.find("inertial") is None
        if name in drawing.free or (alone and parent_of(joint) in GROUND):
            links = [link for k, link in drawing.links.items() if k in kept]
            joints = [each for each in drawing.joints.values() if parent_of(each) in kept]
            drawing.robot[:] = links + joints


def _mount(drawing: Drawing, wheel: Wheel, frame: pin.SE3, mount: str) -> None:
    """Move its joint to the middle of its tyre, which is where it meets the floor."""
    joint = drawing.joints[wheel.joint]
    shift = pin.SE3(np.eye(3), wheel.shift * axis_of(joint))
    joint.findall("parent")[0].set("link", mount)
    set_origin(joint, frame * shift)
    joint.set("type", "continuous")
    for stop in ("lower", "upper"):
        joint.findall("limit")[0].attrib.pop(stop, None)
    beyond = [each for each in drawing.joints.values() if parent_of(each) == child_of(joint)]
    for element in (*drawing.links[child_of(joint)], *beyond) if wheel.shift else ():
        set_origin(element, shift.actInv(read_origin(element)))
