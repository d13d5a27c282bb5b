"""MuJoCo's own reading of the URDF, with actuators, sensors and options added in code."""

import math
import xml.etree.ElementTree as ET

import mujoco
import numpy as np

from cartpole_mpc.control.clock import longest_step
from cartpole_mpc.errors import InputError
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.sanitize import inertia_matrix, numbers
from cartpole_mpc.model.tree import UNLIMITED, WHEELS
from cartpole_mpc.model.two_wheeler import FOOTPRINT, PITCH
from cartpole_mpc.simulation.scenery import FLOOR, add_scenery
from cartpole_mpc.task.task import Task

MAX_TIMESTEP = 0.0025  # s
FLOOR_TIMESTEP = 0.001  # s, for contacts
GYRO, ACCELEROMETER = "gyro", "accelerometer"
_FLAG = mujoco.mjtDisableBit


def substeps(task: Task) -> int:
    """Integrator steps in one period of the MRT."""
    longest = min(FLOOR_TIMESTEP if task.model.tree.axle else MAX_TIMESTEP, longest_step(task))
    return math.ceil(1 / task.mrt.rate / longest - 1e-9)


def degrees_of_freedom(compiled: mujoco.MjModel, model: Model) -> list[int]:
    """MuJoCo's for each joint. A pitch is a free joint's turn about its own y."""
    free = mujoco.mjtJoint.mjJNT_FREE.value
    joints = map(compiled.joint, model.joint_names)
    return [joint.dofadr.item() + 4 * int(joint.type.item() == free) for joint in joints]


def build(task: Task, model: Model, visible: bool = False) -> tuple[mujoco.MjSpec, mujoco.MjModel]:
    """The specification and the compiled model of `model`, checked against it."""
    robot = ET.fromstring(model.tree.description.xml)
    for link in robot.findall("link"):
        link[:] = link.findall("inertial")
    for element in robot.findall("joint[mimic]"):  # its leader has its losses
        element[:] = [each for each in element if each.tag not in ("mimic", "dynamics")]
    for element in robot.findall("joint[dynamics]"):
        i = model.joint_names.index(element.attrib["name"])
        losses = {"damping": model.parameters.damping, "friction": model.parameters.friction}
        element.findall("dynamics")[0].attrib = {k: repr(v.item(i)) for k, v in losses.items()}
    if model.tree.axle:
        _set_free(robot)
    padding = _pad_inertias(robot, model)
    try:
        spec = mujoco.MjSpec.from_string(ET.tostring(robot, "unicode"))
        _configure(spec, task, model)
        _add_followers(spec, model)
        if model.tree.axle:
            _add_floor(spec, task, model)
        if visible:
            add_scenery(spec, task)
        compiled = spec.compile()
    except ValueError as error:
        raise InputError(" ".join(f"MuJoCo cannot read the URDF: {error}".split())) from None
    for name, (mass, moment) in padding.items():
        compiled.body(name).mass -= mass
        compiled.body(name).inertia -= moment
    mujoco.mj_setConst(compiled, mujoco.MjData(compiled))
    if model.tree.followers:
        _stiffen(compiled, model)
    if not model.tree.axle:
        _compare(compiled, model)
    return spec, compiled


def _set_free(robot: ET.Element) -> None:
    """The pitch becomes a free joint, which MuJoCo takes only on its link `world`."""
    pitch = robot.findall(f"joint[@name='{PITCH}']")[0]
    pitch.set("type", "floating")
    weld = ET.SubElement(robot, "joint", name=f"world to {FOOTPRINT}", type="fixed")
    ET.SubElement(robot, "link", name="world")
    ET.SubElement(weld, "parent", link="world")
    ET.SubElement(weld, "child", link=FOOTPRINT)
    pitch.findall("parent")[0].set("link", "world")


def _pad_inertias(robot: ET.Element, model: Model) -> dict[str, tuple[float, float]]:
    """Add the least mass and inertia that MuJoCo's compiler accepts, to be taken off after it.

    It refuses point masses and moments that break the triangle inequality. Adding a multiple of
    the identity cures both and leaves the principal axes alone, which `balanceinertia` does not.
    """
    padding, moving = {}, [body.link for body in model.tree.bodies]
    for link in robot.findall("link"):
        if link.find("inertial") is None and link.get("name") in moving:
            empty = '<inertial><mass value="0"/><inertia ixx="0" iyy="0" izz="0"/></inertial>'
            link.append(ET.fromstring(empty))
        for mass, inertia in zip(link.iter("mass"), link.iter("inertia"), strict=True):
            matrix, value = inertia_matrix(inertia), float(numbers(mass, "value", 1)[0])
            low, middle, high = np.linalg.eigvalsh(matrix)
            extra = 0.0 if value > 1e-9 else 1e-9
            moment = float(max(high - middle - low, 0) + 1e-9 * high + 1e-12)
            mass.set("value", repr(value + extra))
            for i, name in enumerate(("ixx", "iyy", "izz")):
                inertia.set(name, repr(float(matrix[i, i]) + moment))
            for name in ("ixy", "ixz", "iyz"):
                inertia.attrib.setdefault(name, "0")
            padding[link.attrib["name"]] = extra, moment
    return padding


def _configure(spec: mujoco.MjSpec, task: Task, model: Model) -> None:
    spec.compiler.fusestatic = spec.compiler.discardvisual = False
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    spec.option.gravity = [0, 0, -task.model.gravity]
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_RK4
    spec.option.timestep = 1 / task.mrt.rate / substeps(task)
    # With no warm start, reading a sensor leaves no trace in the next step.
    spec.option.disableflags = (
        _FLAG.mjDSBL_CONTACT | _FLAG.mjDSBL_AUTORESET | _FLAG.mjDSBL_WARMSTART
    )
    for i, (name, keys) in enumerate(task.joints.items()):
        joint = spec.joint(name)
        if joint.type == mujoco.mjtJoint.mjJNT_FREE:
            continue
        joint.armature = model.parameters.armature[i]
        # From MuJoCo 3.7 on it is a polynomial, whose first coefficient is the linear one.
        joint.stiffness = model.parameters.stiffness[i] * (np.arange(np.size(joint.stiffness)) == 0)
        joint.actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE
        joint.range = [keys.min_position, keys.max_position]
        joint.limited = int(task.plant.end_stops and np.ptp(joint.range) < 2 * UNLIMITED)
        joint.solref_limit = joint.solref_friction = [2 * MAX_TIMESTEP, 1]
        joint.solimp_friction[:2] = mujoco.mjMAXIMP  # or a stuck joint would creep
    for name in task.actuated:
        spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    for name in dict.fromkeys(task.plant.wrench_sensors):
        spec.joint(name).parent.add_site(name=name, rgba=[0, 0, 0, 0])
        for kind in (mujoco.mjtSensor.mjSENS_FORCE, mujoco.mjtSensor.mjSENS_TORQUE):
            spec.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=name)
    if task.imu:
        site = spec.body(task.imu.link).add_site(name=f"{GYRO} and {ACCELEROMETER}", rgba=[0] * 4)
        kinds = mujoco.mjtSensor.mjSENS_GYRO, mujoco.mjtSensor.mjSENS_ACCELEROMETER
        for name, kind in zip((GYRO, ACCELEROMETER), kinds, strict=True):
            spec.add_sensor(
                name=name, type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=site.name
            )


def _add_followers(spec: mujoco.MjSpec, model: Model) -> None:
    n = len(model.joint_names)
    offsets = model.tree.body_positions(np.zeros(n))[n:]
    for (name, follower), offset in zip(model.tree.followers.items(), offsets, strict=True):
        joint = spec.joint(name)
        joint.limited = joint.actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE
        # Either may have no inertia of its own, but each of MuJoCo's joints must.
        trace = 1e-7 / model.mobility[follower.leader, follower.leader]
        joint.armature = trace / follower.ratio**2
        spec.joint(model.joint_names[follower.leader]).armature += trace
        equality = spec.add_equality(
            type=mujoco.mjtEq.mjEQ_JOINT, name1=name, name2=model.joint_names[follower.leader]
        )
        equality.data[:5] = offset, follower.ratio, 0, 0, 0
        equality.solref = [2 * MAX_TIMESTEP, 1]
        equality.solimp[:2] = mujoco.mjMAXIMP


def _stiffen(compiled: mujoco.MjModel, model: Model) -> None:
    """MuJoCo's constraints yield as easily as their joints move. Tell it that of the geared rig."""
    mobility = model.mobility.diagonal()
    first = bool(model.tree.axle)  # a free joint has no constraint
    compiled.dof_invweight0[degrees_of_freedom(compiled, model)[first:]] = mobility[first:]
    for name, (leader, ratio, _) in model.tree.followers.items():
        compiled.dof_invweight0[compiled.joint(name).dofadr] = ratio**2 * mobility[leader]


def _add_floor(spec: mujoco.MjSpec, task: Task, model: Model) -> None:
    """Only the wheels and the top of the body touch it, each as a ball."""
    assert model.tree.axle
    radius, p = model.tree.axle.radius, model.parameters
    spec.option.disableflags &= ~_FLAG.mjDSBL_CONTACT.value
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10  # or it creeps
    contact = {"friction": [task.plant.floor_friction, 0, 0], "solref": [5 * FLOOR_TIMESTEP, 1]}
    plane = mujoco.mjtGeom.mjGEOM_PLANE
    spec.worldbody.add_geom(
        name=FLOOR, type=plane, size=[0, 0, 1], contype=0, conaffinity=1, **contact
    )
    centre = p.first_moment[0] / p.mass[0]
    top = 2 * centre + [0, 0, radius / 2]
    balls = [(0, top, radius / 2), *((i, np.zeros(3), radius) for i in WHEELS)]
    for i, position, size in balls:
        spec.body(model.tree.joints[i].link).add_geom(
            size=[size, 0, 0], pos=position, rgba=[0] * 4, contype=1, conaffinity=0, **contact
        )


def _compare(compiled: mujoco.MjModel, model: Model) -> None:
    """Refuse a file that the two libraries read differently."""
    data, rng = mujoco.MjData(compiled), np.random.default_rng(0)
    n, positions = len(model.joint_names), model.tree.body_positions
    dofs = [compiled.joint(body.name).dofadr[0] for body in model.tree.bodies]
    G = np.column_stack([positions(unit) - positions(0 * unit) for unit in np.eye(n)])
    for _ in range(5):
        q, v, a = rng.uniform(0.5, 2, (3, n))
        data.qpos[dofs], data.qvel[dofs] = positions(q), G @ v
        mujoco.mj_forward(compiled, data)
        data.qacc[dofs], inertial = G @ a, np.zeros(len(dofs))
        mujoco.mj_mulM(compiled, data, inertial, data.qacc)
        efforts = inertial + data.qfrc_bias - data.qfrc_passive + compiled.dof_frictionloss
        theirs = G.T @ efforts[dofs]
        ours = model.inverse_dynamics(q, v, a)
        if (gap := abs(theirs - ours)).max() > 1e-5 * abs(ours).max():
            raise InputError(
                f"MuJoCo and Pinocchio read the URDF differently: at joint"
                f" '{model.joint_names[gap.argmax()]}', the effort differs by {gap.max():.3g}"
            )
