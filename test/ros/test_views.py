import ctypes.util
import re

import numpy as np
import pytest
import yaml
from helpers import ROOT

pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")

from geometry_msgs.msg import Vector3Stamped, WrenchStamped
from ros_rig import stamp, target
from sensor_msgs.msg import CameraInfo, Image
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

from cartpole_mpc import load_task
from cartpole_mpc.ros.tools import tools


@pytest.mark.parametrize("name", ["cartpole", "furuta"])
def test_all_that_rviz_and_rqt_are_pointed_at_is_published(rig, name):
    task = load_task(name)
    publisher, rviz, plot = tools(task, "", rviz=True, plot=True, sim_time=True)
    robot, overlay = yaml.safe_load((ROOT / "config/cartpole.rviz").read_text())[
        "Visualization Manager"
    ]["Displays"]
    assert (
        robot["Description Topic"]["Value"] in publisher.parameters
    )  # it publishes that parameter
    markers = rig.watch(overlay["Topic"]["Value"], MarkerArray)
    rig.watch("mpc_observation")
    plans = rig.watch("mpc_plan", JointTrajectory)
    stats = [
        rig.watch(f"stats/{n}", Vector3Stamped)
        for n in ("solve_time", "cost", "violation", "multiplier", "policy_age")
    ]
    rig.start(keys={"task": name})
    rig.wait(lambda: len(markers) > 5 and plans and all(stats) and stamp(stats[0][-1]) > 0)

    assert {marker.ns for marker in markers[-1].markers} == {"plan", "target", "limits", "effort"}
    assert {marker.header.frame_id for marker in markers[-1].markers} == {rviz.arguments[-1]}
    (info,) = rig.node.get_publishers_info_by_topic("/" + overlay["Topic"]["Value"])
    assert info.qos_profile.reliability.name.title() == overlay["Topic"]["Reliability Policy"]
    assert info.qos_profile.durability.name.title() == overlay["Topic"]["Durability Policy"]
    assert len(plans[-1].points) == task.mpc.steps + 1
    assert stats[0][-1].vector.x > 0
    for field in plot.arguments:
        topic, attribute, index = re.fullmatch(r"/(\w+)/(\w+)\[(\d)\]", field).groups()
        assert np.isfinite(getattr(rig.seen[topic][-1], attribute)[int(index)])


@pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="the camera needs libosmesa6")
def test_sensors_carry_the_stamp_of_their_state_and_a_slow_camera_does_not_stall(rig):
    images = rig.watch("camera/image_raw", Image)
    infos = rig.watch("camera/camera_info", CameraInfo)
    every_state = rig.watch("/joint_states", reliable=True)
    rig.start(
        keys={"plant.camera": True, "plant.camera_rate": 60, "plant.wrench_sensors": "[slider]"}
    )
    rig.wait(
        lambda: len({stamp(image) for image in images}) > 3 and infos and len(rig.states) > 200
    )
    # Wrenches are heard only while states are, so each one must find its own. The force must vary,
    # or that of another instant would pass too.
    rig.wait(lambda: every_state)
    heard = rig.watch("wrench/slider", WrenchStamped)
    rig.wait(lambda: heard)
    rig.publish("mpc_target", target((0, 0.5)), listeners=2)  # it may have come to rest by now
    rig.wait(lambda: len({round(wrench.wrench.force.x, 3) for wrench in heard}) > 50)
    wrenches = list(heard)
    rig.advance(0.1)
    end = stamp(rig.states[-1])
    rig.wait(lambda: stamp(every_state[-1]) >= end)
    states = {stamp(state): state for state in every_state}
    frames = [
        np.reshape(image.data, (240, 320, 3)).astype(int) for image in (images[0], images[-1])
    ]
    assert (frames[0][..., 0] - frames[0][..., 2] > 100).sum() > 50  # the orange pole
    assert (frames[0] != frames[1]).any()
    assert stamp(images[-2]) in states and infos[-1].k[0] > 0
    assert len(states) > 3 * len({stamp(image) for image in images})
    for wrench in wrenches:
        assert stamp(wrench) in states
        assert wrench.wrench.force.x == pytest.approx(states[stamp(wrench)].effort[0], abs=1e-9)


def test_a_camera_with_no_opengl_says_what_to_install(rig, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    rig.start("simulator_node", keys={"plant.camera": True})
    assert rig.processes["simulator_node"].wait(60) == 2
    assert "libosmesa6" in rig.log("simulator_node")
