"""A MuJoCo file as a URDF, through MuJoCo's own compiler, and the task keys that a URDF lacks."""

import math
import xml.etree.ElementTree as ET
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import pinocchio as pin

from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.constraints import lock
from cartpole_mpc.model.description import Description
from cartpole_mpc.model.drawing import Drawing
from cartpole_mpc.model.hints import IMU_NAME
from cartpole_mpc.model.mjcf_probe import Passive, Probe
from cartpole_mpc.model.sanitize import MAX_LINKS, add_mass, origin_attributes, text

FREE = mujoco.mjtJoint.mjJNT_FREE.value
BALL = mujoco.mjtJoint.mjJNT_BALL.value
HINGE = mujoco.mjtJoint.mjJNT_HINGE.value
SLIDE = mujoco.mjtJoint.mjJNT_SLIDE.value
GEOM = mujoco.mjtGeom
ROUND = 0.98  # the least ratio of a disc's two widths


def convert(path: Path) -> tuple[ET.Element, Description]:
    """The URDF, and what else the file states."""
    m = _compile(path)
    if unsupported := list(dict.fromkeys(_unsupported(m))):
        raise InputError(f"this cannot be modelled: {'; '.join(unsupported):.500}")
    probe = Probe(m)
    passive = probe.passive()
    robot = ET.Element("robot", name=path.stem)
    ET.SubElement(robot, "link", name="world").extend(_shapes(m, 0, pin.SE3.Identity()))
    frames = [pin.SE3.Identity()]  # of each body, in the frame of its link
    for body in range(1, m.nbody):
        frames.append(_add_body(robot, m, passive, body, frames[m.body_parentid[body]]))
    _add_imu(robot, m, frames)
    obstacles = dict(_obstacles(m)) | dict(_add_equalities(robot, m, probe))
    collides = m.geom_contype.any() and not m.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_CONTACT
    notes = ["contacts are left out"] * bool(collides and FREE not in m.jnt_type)
    if (passive.limited != m.jnt_limited).any():
        notes.append("a <flag> switches the joints' ranges off; taken as unlimited")
    drive_keys, odd = _drives(m, probe)
    keys = dict(_keys(m, probe, passive)) | drive_keys
    drawn = {_name(m, "joint", i): float(m.qpos0[m.jnt_qposadr[i]]) for i in _axial(m)}
    return robot, Description(
        "", tuple(notes), keys=keys, odd_actuators=odd, obstacles=obstacles, drawn=drawn
    )


def check(path: Path, description: Description, moving: Collection[str]) -> None:
    """Refuse a file if MuJoCo needs other efforts than its `description` at the `moving` joints.

    The base is held still, and joints move apart from those that they mimic. Dry friction is a
    constraint to MuJoCo, and is not compared.
    """
    m, drawing, keys = _compile(path), Drawing(description.xml), description.keys
    numbers = {_name(m, "joint", i): i for i in _axial(m)}
    for name, joint in drawing.joints.items():
        if name in drawing.free or (name in numbers and name not in moving):
            lock(joint, description.drawn.get(name, 0.0))
    ours = pin.buildModelFromXML(drawing.xml)
    ours.gravity.linear = np.array([0, 0, -keys["model.gravity"]])
    names = list(ours.names)[1:]
    armature, stiffness = (
        [keys.get(f"joints.{name}.{leaf}", 0.0) for name in names]
        for leaf in ("armature", "stiffness")
    )

    def effort(q: Array, v: Array, a: Array) -> Array:
        rigid = pin.rnea(ours, ours.createData(), pin.integrate(ours, pin.neutral(ours), q), v, a)
        return rigid + armature * a + ours.damping * v + stiffness * q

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


def _axial(m: Any) -> list[int]:
    """Its hinges and slides."""
    return np.flatnonzero(np.isin(m.jnt_type, (HINGE, SLIDE))).tolist()


def _unsupported(m: Any) -> Iterator[str]:
    """What can be named. `check` finds the rest. A ball joint on a free body is a caster's."""
    if m.nbody > MAX_LINKS:
        yield f"{m.nbody} bodies, as the limit is {MAX_LINKS}"
    free = FREE in m.jnt_type
    for i in range(m.njnt):
        if m.jnt_type[i] == BALL and not free:
            yield f"the ball joint '{_name(m, 'joint', i)}'"
    for i in range(m.ntendon):
        if not free or m.tendon_limited[i] or m.tendon_frictionloss[i]:
            yield f"the tendon '{_name(m, 'tendon', i)}'"
    gravity = m.opt.gravity
    others = {
        "gravity that is not along -z": math.hypot(*gravity[:2]) > -1e-4 * gravity[2],
        "a fluid's density or viscosity": m.opt.density or m.opt.viscosity,
        "gravcomp": m.body_gravcomp.any(),
        "a flex": m.nflex,
        "a plugin": m.nplugin,
    }
    yield from (words for words, present in others.items() if present)


def _obstacles(m: Any) -> Iterator[tuple[str, list[str]]]:
    for i in _axial(m):
        if m.jnt_stiffness[i] and m.qpos_spring[m.jnt_qposadr[i]]:
            yield f"the springref of joint '{_name(m, 'joint', i)}'", [_name(m, "joint", i)]


def _add_equalities(robot: ET.Element, m: Any, probe: Probe) -> Iterator[tuple[str, list[str]]]:
    """One that is linear in two joints is a <mimic>. Gives each other, with the joints it binds."""
    off = mujoco.mjtDisableBit.mjDSBL_EQUALITY.value | mujoco.mjtDisableBit.mjDSBL_CONSTRAINT.value
    joints = {joint.get("name"): joint for joint in robot.findall("joint")}
    for i in np.flatnonzero(m.eq_active0).tolist() if not m.opt.disableflags & off else ():
        ends = [int(m.eq_obj1id[i]), int(m.eq_obj2id[i])]
        offset, multiplier, *higher = m.eq_data[i, :5].tolist()
        if m.eq_type[i] == mujoco.mjtEq.mjEQ_JOINT.value and min(ends) >= 0 and not any(higher):
            rests = m.qpos0[m.jnt_qposadr[ends]]
            offset += rests[0] - multiplier * rests[1]
            if multiplier and ends[0] in probe.joints:  # the one with a motor leads
                ends, offset, multiplier = ends[::-1], -offset / multiplier, 1 / multiplier
            follower, leader = (_name(m, "joint", end) for end in ends)
            if ends[0] not in probe.joints and joints[follower].find("mimic") is None:
                line = {"joint": leader, "multiplier": text(multiplier), "offset": text(offset)}
                ET.SubElement(joints[follower], "mimic", line)
                continue
        bound = [_name(m, "joint", k) for k in _bound_by(m, i, ends)]
        yield f"the equality constraint '{_name(m, 'equality', i)}'", bound


def _bound_by(m: Any, equality: int, ends: list[int]) -> list[int]:
    kind = mujoco.mjtEq(m.eq_type[equality])
    if kind == mujoco.mjtEq.mjEQ_JOINT:
        return [end for end in ends if end >= 0]
    if kind not in (mujoco.mjtEq.mjEQ_CONNECT, mujoco.mjtEq.mjEQ_WELD):
        return _axial(m)
    loop: set[int] = set()
    on_sites = m.eq_objtype[equality] == mujoco.mjtObj.mjOBJ_SITE.value
    for body in m.site_bodyid[ends] if on_sites else ends:
        while body:
            loop ^= {int(body)}
            body = m.body_parentid[body]
    return [i for i in _axial(m) if m.jnt_bodyid[i] in loop]


def _add_imu(robot: ET.Element, m: Any, frames: list[Any]) -> None:
    """A link at the site of its gyro or accelerometer, marked as Gazebo's would be."""
    kinds = mujoco.mjtSensor.mjSENS_GYRO.value, mujoco.mjtSensor.mjSENS_ACCELEROMETER.value
    sites = [site for kind in kinds for site in m.sensor_objid[m.sensor_type == kind]]
    sites += [site for site in range(m.nsite) if IMU_NAME.search(m.site(site).name)]
    if not sites:
        return
    site, body = sites[0], m.site_bodyid[sites[0]]
    taken = {element.get("name") for element in robot}
    name = m.site(site).name if "imu" in m.site(site).name else "imu"
    while {name, f"{name}_weld"} & taken:
        name += "_site"
    pose = frames[body] * _pose(m.site_pos[site], m.site_quat[site])
    ET.SubElement(robot, "link", name=name)
    _add_joint(robot, f"{name}_weld", "fixed", _name(m, "body", body), name, pose)
    ET.SubElement(ET.SubElement(robot, "gazebo", reference=name), "sensor", type="imu")


def _keys(m: Any, probe: Probe, passive: Passive) -> Iterator[tuple[str, float]]:
    weightless = m.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_GRAVITY
    yield "model.gravity", 0.0 if weightless else abs(float(m.opt.gravity[2]))
    # A pole whose stops keep it from swinging starts where the file has it.
    stopped = passive.limited & (m.jnt_type == HINGE) & (np.ptp(m.jnt_range, axis=1) < 4)
    stopped[probe.joints[probe.joints >= 0]] = False
    for i in _axial(m):
        leaves = {"armature": passive.armature[i], "stiffness": passive.stiffness[i]}
        leaves = {leaf: value for leaf, value in leaves.items() if value}
        if stopped.any():
            leaves["initial_position"] = m.qpos0[m.jnt_qposadr[i]]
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
    joints = np.flatnonzero(m.jnt_bodyid == body).tolist()
    free = [_name(m, "joint", i) for i in joints if m.jnt_type[i] == FREE]
    joints = [i for i in joints if i in _axial(m)]
    if not joints:
        joint_name, kind = (free[0], "floating") if free else (f"{name}_weld", "fixed")
        _add_joint(robot, joint_name, kind, parent, name, frame)
        frame = pin.SE3.Identity()
    for i in joints:
        child = name if i == joints[-1] else f"{name}_{_name(m, 'joint', i)}"
        anchor = pin.SE3(np.eye(3), m.jnt_pos[i])
        slides = m.jnt_type[i] == SLIDE
        motion = np.append(m.jnt_axis[i] * slides, m.jnt_axis[i] * (not slides))
        shown = m.qpos0[m.jnt_qposadr[i]]  # its `ref`
        origin = frame * anchor * pin.exp6(-shown * motion)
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
    link.extend(_shapes(m, body, frame))
    return frame


def _add_joint(
    robot: ET.Element, name: str, kind: str, parent: str, child: str, origin: Any
) -> ET.Element:
    joint = ET.SubElement(robot, "joint", name=name, type=kind)
    ET.SubElement(joint, "parent", link=parent)
    ET.SubElement(joint, "child", link=child)
    ET.SubElement(joint, "origin", origin_attributes(origin))
    return joint


def _shapes(m: Any, body: int, frame: Any) -> Iterator[ET.Element]:
    """A capsule is drawn as a cylinder, and a mesh as its box, or as a disc if it could be one."""
    for i in np.flatnonzero(m.geom_bodyid == body):
        kind, size = GEOM(m.geom_type[i]), m.geom_size[i]
        if kind in (GEOM.mjGEOM_PLANE, GEOM.mjGEOM_HFIELD):
            continue
        pose = frame * _pose(m.geom_pos[i], m.geom_quat[i])
        shape = ET.Element("box", size=text(2 * size))
        thin, middle, wide = np.sort(size)
        if kind == GEOM.mjGEOM_SPHERE:
            shape = ET.Element("sphere", radius=text(size[0]))
        elif kind in (GEOM.mjGEOM_CAPSULE, GEOM.mjGEOM_CYLINDER):
            shape = ET.Element("cylinder", radius=text(size[0]), length=text(2 * size[1]))
        elif kind != GEOM.mjGEOM_BOX and middle > ROUND * wide:
            shape = ET.Element("cylinder", radius=text(wide), length=text(2 * thin))
            pose = pose * pin.SE3(np.roll(np.eye(3), size.argmin() - 2, axis=0), np.zeros(3))
        visual = ET.Element("visual")
        ET.SubElement(visual, "origin", origin_attributes(pose))
        ET.SubElement(visual, "geometry").append(shape)
        rgba = m.mat_rgba[m.geom_matid[i]] if m.geom_matid[i] >= 0 else m.geom_rgba[i]
        ET.SubElement(ET.SubElement(visual, "material"), "color", rgba=text(rgba))
        yield visual
        if m.geom_contype[i] or m.geom_conaffinity[i]:
            collision = ET.Element("collision")
            collision.extend(visual[:2])
            yield collision


def _pose(position: Array, quaternion: Array) -> Any:
    return pin.SE3(pin.Quaternion(*quaternion).matrix(), position)
