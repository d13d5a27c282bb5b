"""ROS's own tools that the launch file can start, set up for a task. This imports no ROS."""

import xml.etree.ElementTree as ET
from typing import Any, NamedTuple

import numpy as np
import pinocchio as pin

from cartpole_mpc.model.odometry import ODOM
from cartpole_mpc.model.sanitize import numbers, origin_attributes, read_origin
from cartpole_mpc.model.shapes import drawn_urdf
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.paths import share
from cartpole_mpc.protocol import estimates
from cartpole_mpc.protocol.fields import topic_prefix
from cartpole_mpc.task.stage import CAMERA, camera_pose
from cartpole_mpc.task.task import Task

TF = [("/tf", "tf"), ("/tf_static", "tf_static")]


class Tool(NamedTuple):
    package: str
    executable: str
    arguments: list[str]
    parameters: dict[str, Any]
    remappings: list[tuple[str, str]] = TF
    delay: float = 0.0  # s


def tools(task: Task, namespace: str, rviz: bool, plot: bool, sim_time: bool) -> list[Tool]:
    clock = {"use_sim_time": sim_time}
    wanted = []
    if rviz or task.model.tree.axle:  # whose odom needs its transform
        wanted.append(_state_publisher(task, clock))
    if rviz:
        wanted.append(_rviz(task, clock))
    if plot:
        # The driver may list its joints in any order, but the MRT keeps to the URDF's.
        fields = [f"mpc_observation/position[{i}]" for i in range(len(task.joints))]
        fields += [f"effort_command/effort[{i}]" for i in range(len(task.actuated))]
        topics = [topic_prefix(namespace) + field for field in fields]
        # rqt_plot drops any topic that does not exist when it starts.
        wanted.append(Tool("rqt_plot", "rqt_plot", topics, clock, delay=6.0))
    if task.plant.camera and task.plant.backend == "mujoco" and CAMERA not in task.model.link_names:
        wanted.append(Tool("tf2_ros", "static_transform_publisher", _camera_frame(task), clock))
    return wanted


def _state_publisher(task: Task, clock: dict[str, bool]) -> Tool:
    remappings = _view_topics(task)
    if task.plant.backend == "external":
        remappings.append(("__node", "view_state_publisher"))
    robot = drawn_urdf(task.model)
    if task.model.tree.axle:
        _put_on_the_floor(robot, task)
    if estimates.is_estimated(task):
        remappings.append(("joint_states", estimates.TOPIC))
    else:
        _undo_zeros(robot, task)
    own = {"robot_description": ET.tostring(robot, "unicode"), "publish_frequency": 60.0}
    return Tool("robot_state_publisher", "robot_state_publisher", [], clock | own, remappings)


def _rviz(task: Task, clock: dict[str, bool]) -> Tool:
    name, frame = (
        ("two_wheeler", ODOM) if task.model.tree.axle else ("cartpole", task.model.link_names[0])
    )
    view = ["-d", str(share() / f"config/{name}.rviz"), "-f", frame]
    return Tool("rviz2", "rviz2", view, clock, _view_topics(task))


def _view_topics(task: Task) -> list[tuple[str, str]]:
    """Beside hardware, controller_manager reads the rig's own description."""
    apart = task.plant.backend == "external"
    return TF + [("robot_description", "view/robot_description")] * apart


def _put_on_the_floor(robot: ET.Element, task: Task) -> None:
    """Under the frame odom, by two slides and a turn. rclpy's wheels have no tf2."""
    parents = ODOM, f"{ODOM}_x", f"{ODOM}_y"
    children = *parents[1:], task.model.link_names[0]
    kinds = "prismatic", "prismatic", "continuous"
    for i, name in enumerate(estimates.FLOOR_JOINTS):
        ET.SubElement(robot, "link", name=parents[i])
        joint = ET.SubElement(robot, "joint", name=name, type=kinds[i])
        ET.SubElement(joint, "parent", link=parents[i])
        ET.SubElement(joint, "child", link=children[i])
        ET.SubElement(joint, "axis", xyz=" ".join(str(int(i == k)) for k in range(3)))
        bounds = {"lower": str(-UNLIMITED), "upper": str(UNLIMITED)}
        ET.SubElement(joint, "limit", bounds, effort="0", velocity="0")


def _undo_zeros(robot: ET.Element, task: Task) -> None:
    """Move each joint back by its `zero`, since joint_states has raw readings."""
    for joint in robot.findall("joint"):
        name = joint.attrib["name"]
        mimic = joint.find("mimic")
        if mimic is not None:  # it is given its leader's reading
            shift = float(mimic.attrib["multiplier"]) * task.joints[mimic.attrib["joint"]].zero
            mimic.set("offset", repr(float(mimic.attrib["offset"]) - shift))
        if name not in task.joints or not task.joints[name].zero:
            continue
        axis = numbers(joint.find("axis"), "xyz", 3)
        slides = joint.attrib["type"] == "prismatic"
        back = pin.exp6(-task.joints[name].zero * np.append(axis * slides, axis * (not slides)))
        joint.findall("origin")[0].attrib = origin_attributes(read_origin(joint) * back)


def _camera_frame(task: Task) -> list[str]:
    """An image's frame has x to the right, y down and z ahead. MuJoCo's camera looks along -z."""
    pose = camera_pose(task)
    rotation = pin.Quaternion(pose[:3, :3] @ np.diag([1.0, -1.0, -1.0])).coeffs()
    names = "x", "y", "z", "qx", "qy", "qz", "qw"
    options = {
        name: f"{value:.9f}" for name, value in zip(names, [*pose[:3, 3], *rotation], strict=True)
    }
    options |= {"frame-id": task.model.link_names[0], "child-frame-id": CAMERA}
    return [word for name, value in options.items() for word in (f"--{name}", value)]
