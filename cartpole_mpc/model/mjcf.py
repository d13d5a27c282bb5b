"""A MuJoCo file as a URDF, through MuJoCo's own compiler, and the task keys that a URDF lacks."""

import math
import xml.etree.ElementTree as ET
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np
import pinocchio as pin

from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.mjcf_probe import Passive, Probe
from cartpole_mpc.model.sanitize import MAX_LINKS, add_mass, origin_attributes, text

FREE = mujoco.mjtJoint.mjJNT_FREE.value
HINGE = mujoco.mjtJoint.mjJNT_HINGE.value
SLIDE = mujoco.mjtJoint.mjJNT_SLIDE.value
GEOM = mujoco.mjtGeom


class Converted(NamedTuple):
    robot: ET.Element
    keys: dict[str, float]
    notes: list[str]
    odd_actuators: dict[str, str]  # as in Description


def convert(path: Path) -> Converted:
    m = _compile(path)
    if unsupported := list(dict.fromkeys(_unsupported(m))):
        raise InputError(f"this cannot be modelled: {'; '.join(unsupported):.500}")
    probe = Probe(m)
    passive = probe.passive()
    robot = ET.Element("robot", name=path.stem)
    ET.SubElement(robot, "link", name="world").extend(_visuals(m, 0, pin.SE3.Identity()))
    frames = [pin.SE3.Identity()]  # of each body, in the frame of its link
    for body in range(1, m.nbody):
        frames.append(_add_body(robot, m, passive, body, frames[m.body_parentid[body]]))
    collides = m.geom_contype.any() and not m.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_CONTACT
    notes = ["contacts are left out"] * bool(collides)
    if (passive.limited != m.jnt_limited).any():
        notes.append("a <flag> switches the joints' ranges off; taken as unlimited")
    drive_keys, odd = _drives(m, probe)
    return Converted(robot, dict(_keys(m, probe, passive)) | drive_keys, notes, odd)


def check(path: Path, names: list[str], effort: Callable[[Array, Array, Array], Array]) -> None:
    """Refuse a file for which MuJoCo needs other efforts than effort(q, v, a) of those joints."""
    m = _compile(path)
    numbers = {_name(m, "joint", i): i for i in range(m.njnt)}
    if differing := sorted(set(Probe(m).differences([numbers[name] for name in names], effort))):
        joints = " and ".join(f"'{_name(m, 'joint', i)}'" for i in differing)
        raise InputError(
            f"this cannot be modelled: MuJoCo moves {joints} otherwise than rigid bodies with"
            " linear damping and stiffness. Take out what adds to those, such as polynomial terms"
        )


def _compile(path: Path) -> Any:
    mujoco.set_mju_user_warning(lambda warning: None)  # or it writes MUJOCO_LOG.TXT
    try:
        return mujoco.MjModel.from_xml_path(str(path))
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(" ".join(f"MuJoCo cannot compile it: {error}".split())) from None


def _name(m: Any, kind: str, index: int) -> str:
    return getattr(m, kind)(index).name or f"{kind}_{index}"


def _unsupported(m: Any) -> Iterator[str]:
    """What can be named. `check` finds the rest."""
    if m.nbody > MAX_LINKS:
        yield f"{m.nbody} bodies, as the limit is {MAX_LINKS}"
    for i in range(m.njnt):
        name = _name(m, "joint", i)
        if m.jnt_type[i] == FREE:
            yield f"the free joint '{name}', as of a two-wheeler: the base must be fixed"
        elif m.jnt_type[i] not in (HINGE, SLIDE):
            yield f"the ball joint '{name}'"
        elif m.jnt_stiffness[i] and m.qpos_spring[m.jnt_qposadr[i]]:
            yield f"the springref of joint '{name}'"
    yield from (f"the tendon '{_name(m, 'tendon', i)}'" for i in range(m.ntendon))
    yield from (f"the equality constraint '{_name(m, 'equality', i)}'" for i in range(m.neq))
    gravity = m.opt.gravity
    others = {
        "gravity that is not along -z": math.hypot(*gravity[:2]) > -1e-4 * gravity[2],
        "a fluid's density or viscosity": m.opt.density or m.opt.viscosity,
        "gravcomp": m.body_gravcomp.any(),
        "a flex": m.nflex,
        "a plugin": m.nplugin,
    }
    yield from (words for words, present in others.items() if present)


def _keys(m: Any, probe: Probe, passive: Passive) -> Iterator[tuple[str, float]]:
    weightless = m.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_GRAVITY
    yield "model.gravity", 0.0 if weightless else abs(float(m.opt.gravity[2]))
    # A pole whose stops keep it from swinging starts where the file has it.
    stopped = passive.limited & (m.jnt_type == HINGE) & (np.ptp(m.jnt_range, axis=1) < 4)
    stopped[probe.joints[probe.joints >= 0]] = False
    for i in range(m.njnt):
        leaves = {"armature": passive.armature[i], "stiffness": passive.stiffness[i]}
        leaves = {leaf: value for leaf, value in leaves.items() if value}
        if stopped.any():
            leaves["initial_position"] = m.qpos0[i]
        yield from ((f"joints.{_name(m, 'joint', i)}.{k}", float(v)) for k, v in leaves.items())


def _drives(m: Any, probe: Probe) -> tuple[dict[str, float], dict[str, str]]:
    """The keys of the actuators that we can model, and the names of the others by their joints."""
    delay = float(probe.delays.max(initial=0))  # the rig has one for all
    keys = dict.fromkeys(("mrt.delay", "plant.delay"), delay) if delay else {}
    odd = {}
    for actuator, joint in enumerate(probe.joints.tolist()):
        name = _name(m, "joint", joint) if joint >= 0 else ""
        drive = probe.drive(joint) if name and probe.delays[actuator] == delay else None
        if drive is None:
            odd[name] = _name(m, "actuator", actuator)
        else:
            keys |= {f"joints.{name}.{leaf}": float(value) for leaf, value in drive.items()}
    return keys, odd


def _add_body(robot: ET.Element, m: Any, passive: Passive, body: int, parent_frame: Any) -> Any:
    """A link's frame is at its joint, and a body with several joints gets a link for each."""
    name = _name(m, "body", body)
    parent = _name(m, "body", m.body_parentid[body])
    frame = parent_frame * _pose(m.body_pos[body], m.body_quat[body])
    joints = range(m.body_jntadr[body], m.body_jntadr[body] + m.body_jntnum[body])
    if not joints:
        _add_joint(robot, f"{name}_weld", "fixed", parent, name, frame)
        frame = pin.SE3.Identity()
    for i in joints:
        child = name if i == joints[-1] else f"{name}_{_name(m, 'joint', i)}"
        anchor = pin.SE3(np.eye(3), m.jnt_pos[i])
        slides = m.jnt_type[i] == SLIDE
        motion = np.append(m.jnt_axis[i] * slides, m.jnt_axis[i] * (not slides))
        origin = frame * anchor * pin.exp6(-m.qpos0[i] * motion)  # the file shows it at its `ref`
        kind = "prismatic" if slides else "revolute" if passive.limited[i] else "continuous"
        joint = _add_joint(robot, _name(m, "joint", i), kind, parent, child, origin)
        ET.SubElement(joint, "axis", xyz=text(m.jnt_axis[i]))
        losses = {"damping": passive.damping[i], "friction": passive.friction[i]}
        ET.SubElement(joint, "dynamics", {key: text(value) for key, value in losses.items()})
        lower, upper = map(text, m.jnt_range[i] if passive.limited[i] else (-1e6, 1e6))
        ET.SubElement(joint, "limit", lower=lower, upper=upper)
        if child != name:
            ET.SubElement(robot, "link", name=child)
        parent = child
        frame = anchor.inverse()

    link = ET.SubElement(robot, "link", name=name)
    inertial = ET.SubElement(link, "inertial")
    centre = frame * _pose(m.body_ipos[body], m.body_iquat[body])
    tensor = centre.rotation @ np.diag(m.body_inertia[body]) @ centre.rotation.T
    ET.SubElement(inertial, "origin", xyz=text(centre.translation))
    add_mass(inertial, m.body_mass[body], tensor)
    link.extend(_visuals(m, body, frame))
    return frame


def _add_joint(
    robot: ET.Element, name: str, kind: str, parent: str, child: str, origin: Any
) -> ET.Element:
    joint = ET.SubElement(robot, "joint", name=name, type=kind)
    ET.SubElement(joint, "parent", link=parent)
    ET.SubElement(joint, "child", link=child)
    ET.SubElement(joint, "origin", origin_attributes(origin))
    return joint


def _visuals(m: Any, body: int, frame: Any) -> Iterator[ET.Element]:
    """A capsule is drawn as a cylinder, and a mesh as its box."""
    for i in np.flatnonzero(m.geom_bodyid == body):
        kind, size = GEOM(m.geom_type[i]), m.geom_size[i]
        if kind in (GEOM.mjGEOM_PLANE, GEOM.mjGEOM_HFIELD):
            continue
        shape = ET.Element("box", size=text(2 * size))
        if kind == GEOM.mjGEOM_SPHERE:
            shape = ET.Element("sphere", radius=text(size[0]))
        elif kind in (GEOM.mjGEOM_CAPSULE, GEOM.mjGEOM_CYLINDER):
            shape = ET.Element("cylinder", radius=text(size[0]), length=text(2 * size[1]))
        visual = ET.Element("visual")
        pose = frame * _pose(m.geom_pos[i], m.geom_quat[i])
        ET.SubElement(visual, "origin", origin_attributes(pose))
        ET.SubElement(visual, "geometry").append(shape)
        rgba = m.mat_rgba[m.geom_matid[i]] if m.geom_matid[i] >= 0 else m.geom_rgba[i]
        ET.SubElement(ET.SubElement(visual, "material"), "color", rgba=text(rgba))
        yield visual


def _pose(position: Array, quaternion: Array) -> Any:
    return pin.SE3(pin.Quaternion(*quaternion).matrix(), position)
