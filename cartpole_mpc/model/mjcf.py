"""A MuJoCo file as a URDF, through MuJoCo's own compiler, and the task keys that a URDF lacks."""

import math
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np
import pinocchio as pin

from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.sanitize import MAX_LINKS

HINGE = mujoco.mjtJoint.mjJNT_HINGE.value
SLIDE = mujoco.mjtJoint.mjJNT_SLIDE.value
GEOM = mujoco.mjtGeom


class Converted(NamedTuple):
    robot: ET.Element
    keys: dict[str, float]
    notes: list[str]


def convert(path: Path) -> Converted:
    mujoco.set_mju_user_warning(lambda text: None)  # or it writes MUJOCO_LOG.TXT
    try:
        m = mujoco.MjModel.from_xml_path(str(path))
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(" ".join(f"MuJoCo cannot compile it: {error}".split())) from None
    if unsupported := list(dict.fromkeys(_unsupported(m))):
        raise InputError(f"this cannot be modelled: {'; '.join(unsupported):.500}")
    robot = ET.Element("robot", name=path.stem)
    ET.SubElement(robot, "link", name="world").extend(_visuals(m, 0, pin.SE3.Identity()))
    frames = [pin.SE3.Identity()]  # of each body, in the frame of its link
    for body in range(1, m.nbody):
        frames.append(_add_body(robot, m, body, frames[m.body_parentid[body]]))
    collides = m.geom_contype.any() and not m.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_CONTACT
    return Converted(robot, dict(_keys(m)), ["contacts are left out"] * bool(collides))


def _name(m: Any, kind: str, index: int) -> str:
    return getattr(m, kind)(index).name or f"{kind}_{index}"


def _unsupported(m: Any) -> Iterator[str]:
    if m.nbody > MAX_LINKS:
        yield f"{m.nbody} bodies, as the limit is {MAX_LINKS}"
    for i in range(m.njnt):
        if m.jnt_type[i] not in (HINGE, SLIDE):
            kind = mujoco.mjtJoint(m.jnt_type[i]).name.removeprefix("mjJNT_").lower()
            yield f"the {kind} joint '{_name(m, 'joint', i)}'"
        elif m.jnt_stiffness[i] and m.qpos_spring[m.jnt_qposadr[i]]:
            yield f"the springref of joint '{_name(m, 'joint', i)}'"
    yield from (f"the tendon '{_name(m, 'tendon', i)}'" for i in range(m.ntendon))
    yield from (f"the equality constraint '{_name(m, 'equality', i)}'" for i in range(m.neq))
    for i in range(m.nu):
        plain = not (m.actuator_dyntype[i] or m.actuator_gaintype[i] or m.actuator_biastype[i])
        if not (plain and m.actuator_trntype[i] == mujoco.mjtTrn.mjTRN_JOINT.value):
            yield f"the actuator '{_name(m, 'actuator', i)}', which is no plain <motor> on a joint"
        elif m.actuator_trnid[i, 0] in m.actuator_trnid[:i, 0]:
            yield f"a second actuator on joint '{_name(m, 'joint', m.actuator_trnid[i, 0])}'"
    gravity = m.opt.gravity
    others = {
        "gravity that is not along -z": math.hypot(*gravity[:2]) > -1e-4 * gravity[2],
        "a fluid's density or viscosity": m.opt.density or m.opt.viscosity,
        "gravcomp": m.body_gravcomp.any(),
        "a flex": m.nflex,
        "a plugin": m.nplugin,
    }
    yield from (words for words, present in others.items() if present)


def _keys(m: Any) -> Iterator[tuple[str, float]]:
    weightless = m.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_GRAVITY
    yield "model.gravity", 0.0 if weightless else abs(float(m.opt.gravity[2]))
    # A pole whose stops keep it from swinging starts where the file has it.
    stopped = m.jnt_limited.astype(bool) & (m.jnt_type == HINGE) & (np.ptp(m.jnt_range, axis=1) < 4)
    stopped[m.actuator_trnid[:, 0]] = False
    for i in range(m.njnt):
        leaves = {"armature": m.dof_armature[i], "stiffness": m.jnt_stiffness[i]}
        leaves = {leaf: value for leaf, value in leaves.items() if value}
        if stopped.any():
            leaves["initial_position"] = m.qpos0[i]
        for actuator in np.flatnonzero(m.actuator_trnid[:, 0] == i).tolist():
            low, high = _efforts(m, actuator, i)
            if high < math.inf:
                leaves |= {"max_effort": high} | ({"min_effort": low} if low != -high else {})
        yield from ((f"joints.{_name(m, 'joint', i)}.{k}", float(v)) for k, v in leaves.items())


def _efforts(m: Any, actuator: int, joint: int) -> Array:
    """The range on the joint: the control's, through the gain and the gear."""
    efforts = np.array([-math.inf, math.inf])
    if m.actuator_ctrllimited[actuator]:
        efforts = m.actuator_ctrlrange[actuator] * m.actuator_gainprm[actuator, 0]
    if m.actuator_forcelimited[actuator]:
        efforts = efforts.clip(*m.actuator_forcerange[actuator])
    efforts = np.sort(efforts * m.actuator_gear[actuator, 0])
    return efforts.clip(*m.jnt_actfrcrange[joint]) if m.jnt_actfrclimited[joint] else efforts


def _add_body(robot: ET.Element, m: Any, body: int, parent_frame: Any) -> Any:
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
        kind = "prismatic" if slides else "revolute" if m.jnt_limited[i] else "continuous"
        joint = _add_joint(robot, _name(m, "joint", i), kind, parent, child, origin)
        ET.SubElement(joint, "axis", xyz=_text(m.jnt_axis[i]))
        losses = {"damping": m.dof_damping[i], "friction": m.dof_frictionloss[i]}
        ET.SubElement(joint, "dynamics", {key: _text(value) for key, value in losses.items()})
        lower, upper = map(_text, m.jnt_range[i] if m.jnt_limited[i] else (-1e6, 1e6))
        ET.SubElement(joint, "limit", lower=lower, upper=upper)
        if child != name:
            ET.SubElement(robot, "link", name=child)
        parent = child
        frame = anchor.inverse()

    link = ET.SubElement(robot, "link", name=name)
    inertial = ET.SubElement(link, "inertial")
    centre = frame * _pose(m.body_ipos[body], m.body_iquat[body])
    tensor = centre.rotation @ np.diag(m.body_inertia[body]) @ centre.rotation.T
    ET.SubElement(inertial, "origin", xyz=_text(centre.translation))
    ET.SubElement(inertial, "mass", value=_text(m.body_mass[body]))
    moments = {f"i{'xyz'[i]}{'xyz'[k]}": tensor[i, k] for i in range(3) for k in range(i, 3)}
    ET.SubElement(inertial, "inertia", {key: _text(value) for key, value in moments.items()})
    link.extend(_visuals(m, body, frame))
    return frame


def _add_joint(
    robot: ET.Element, name: str, kind: str, parent: str, child: str, origin: Any
) -> ET.Element:
    joint = ET.SubElement(robot, "joint", name=name, type=kind)
    ET.SubElement(joint, "parent", link=parent)
    ET.SubElement(joint, "child", link=child)
    joint.append(_origin(origin))
    return joint


def _visuals(m: Any, body: int, frame: Any) -> Iterator[ET.Element]:
    """A capsule is drawn as a cylinder, and a mesh as its box."""
    for i in np.flatnonzero(m.geom_bodyid == body):
        kind, size = GEOM(m.geom_type[i]), m.geom_size[i]
        if kind in (GEOM.mjGEOM_PLANE, GEOM.mjGEOM_HFIELD):
            continue
        shape = ET.Element("box", size=_text(2 * size))
        if kind == GEOM.mjGEOM_SPHERE:
            shape = ET.Element("sphere", radius=_text(size[0]))
        elif kind in (GEOM.mjGEOM_CAPSULE, GEOM.mjGEOM_CYLINDER):
            shape = ET.Element("cylinder", radius=_text(size[0]), length=_text(2 * size[1]))
        visual = ET.Element("visual")
        visual.append(_origin(frame * _pose(m.geom_pos[i], m.geom_quat[i])))
        ET.SubElement(visual, "geometry").append(shape)
        rgba = m.mat_rgba[m.geom_matid[i]] if m.geom_matid[i] >= 0 else m.geom_rgba[i]
        ET.SubElement(ET.SubElement(visual, "material"), "color", rgba=_text(rgba))
        yield visual


def _pose(position: Array, quaternion: Array) -> Any:
    return pin.SE3(pin.Quaternion(*quaternion).matrix(), position)


def _origin(pose: Any) -> ET.Element:
    angles = pin.rpy.matrixToRpy(pose.rotation)
    return ET.Element("origin", xyz=_text(pose.translation), rpy=_text(angles))


def _text(values: Any) -> str:
    return " ".join(map(repr, np.ravel(values).astype(float).tolist()))
