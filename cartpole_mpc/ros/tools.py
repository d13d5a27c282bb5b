"""ROS's own tools that the launch file can start, set up for a task. This imports no ROS."""

import xml.etree.ElementTree as ET
from typing import Any, NamedTuple

import numpy as np
import pinocchio as pin

from cartpole_mpc.model.sanitize import numbers, origin_attributes, read_origin
from cartpole_mpc.paths import share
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
    if rviz:
        wanted += _viewers(task, clock)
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


def _viewers(task: Task, clock: dict[str, bool]) -> list[Tool]:
    robot = {"robot_description": _as_the_encoders_see_it(task), "publish_frequency": 60.0}
    view = ["-d", str(share() / "config/cartpole.rviz"), "-f", task.model.link_names[0]]
    apart = []
    renamed = []
    if task.plant.backend == "external":  # controller_manager reads the rig's own description
        apart = [("robot_description", "view/robot_description")]
        renamed = [("__node", "view_state_publisher")]
    publisher = "robot_state_publisher"
    return [
        Tool(publisher, publisher, [], clock | robot, TF + apart + renamed),
        Tool("rviz2", "rviz2", view, clock, TF + apart),
    ]


def _as_the_encoders_see_it(task: Task) -> str:
    """The URDF with each joint moved back by its `zero`, since joint_states has raw readings."""
    robot = ET.fromstring(task.model.tree.description.xml)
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
    return ET.tostring(robot, "unicode")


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
