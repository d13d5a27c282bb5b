"""What the launch file is built from. It needs no ROS."""

import signal
from pathlib import Path

import mujoco
import numpy as np
import pinocchio as pin
import pytest
from helpers import ROOT

from cartpole_mpc import load_task
from cartpole_mpc.ros.processes import Restarts, discovery
from cartpole_mpc.ros.tools import tools
from cartpole_mpc.simulation.mujoco_model import build
from cartpole_mpc.task.load import with_shorthand


def test_a_node_that_keeps_failing_is_given_up_but_one_that_is_killed_is_not():
    failing = Restarts()
    assert [failing.allows(status) for status in (1, -signal.SIGSEGV, 2)] == [True, True, False]
    assert not failing.has_run
    killed = Restarts()
    assert all(killed.allows(status) for status in [-signal.SIGKILL, 1] * 50)


@pytest.mark.parametrize(
    ("before", "network", "after"),
    [
        ("SUBNET", False, "LOCALHOST"),
        ("SYSTEM_DEFAULT", False, "LOCALHOST"),
        ("OFF", False, "OFF"),
        ("LOCALHOST", True, "SUBNET"),
    ],
)
def test_only_network_opens_discovery(monkeypatch, before, network, after):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", before)
    assert discovery(network) == {"ROS_AUTOMATIC_DISCOVERY_RANGE": after}


def test_a_named_plant_takes_the_place_of_the_board_unless_a_port_is_named_too():
    keys = ["board.port=/dev/ttyACM0", "plant.lockstep=true"]
    task = load_task("cartpole", with_shorthand(keys, "dummy", "", "false"))
    assert (task.plant.backend, task.board.port, task.plant.lockstep) == ("dummy", "", False)
    task = load_task("cartpole", with_shorthand(keys, "dummy", "rehearsal", ""))
    assert (task.board.port, task.plant.lockstep) == ("rehearsal", True)


def test_beside_hardware_the_robot_description_is_left_to_the_rig():
    task = load_task("cartpole", {"plant.backend": "external"})
    for tool in tools(task, "", rviz=True, plot=False, sim_time=True):
        assert dict(tool.remappings)["robot_description"] == "view/robot_description"
        assert tool.parameters["use_sim_time"] is True


def test_the_cameras_frame_is_where_mujoco_has_it_with_z_ahead_and_y_down():
    task = load_task("furuta", {"plant.camera": True})
    (tool,) = tools(task, "", rviz=False, plot=False, sim_time=True)
    x, y, z, *quaternion = map(float, tool.arguments[1:14:2])
    _, model = build(task, task.model, visible=True)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    assert [x, y, z] == pytest.approx(data.cam_xpos[0])
    rotation = pin.Quaternion(np.array(quaternion)).matrix()
    assert rotation == pytest.approx(data.cam_xmat[0].reshape(3, 3) * [1, -1, -1], abs=1e-6)


def test_rviz_draws_raw_readings_where_the_links_are():
    zeros = np.array([0.2, 2.5])
    task = load_task("cartpole", {"joints.slider.zero": zeros[0], "joints.hinge.zero": zeros[1]})
    publisher, _ = tools(task, "", rviz=True, plot=False, sim_time=True)

    def tip(xml, q):
        model = pin.buildModelFromXML(xml)
        data = model.createData()
        pin.framesForwardKinematics(model, data, pin.integrate(model, pin.neutral(model), q))
        return data.oMf[model.getFrameId("tip")].homogeneous

    q = np.array([-0.3, 0.7])
    drawn = tip(publisher.parameters["robot_description"], q + zeros)
    assert drawn == pytest.approx(tip(task.model.tree.description.xml, q))


def test_a_two_wheeler_is_drawn_on_the_floor_where_the_mrt_has_it():
    task = load_task("balancer")
    publisher, rviz = tools(task, "", rviz=True, plot=False, sim_time=True)
    assert tools(task, "", rviz=False, plot=False, sim_time=True) == [publisher]
    assert dict(publisher.remappings)["joint_states"] == "joint_estimates"
    assert Path(rviz.arguments[1]).read_text().count("Fixed Frame: odom") == 1

    model = pin.buildModelFromXML(publisher.parameters["robot_description"])
    assert model.existFrame(rviz.arguments[-1])
    positions = {"odom/x": 3.0, "odom/y": -2.0, "odom/heading": 7.0, "pitch": 0.3}
    q = pin.integrate(
        model, pin.neutral(model), np.array([positions.get(n, 0.0) for n in model.names[1:]])
    )
    data = model.createData()
    pin.framesForwardKinematics(model, data, q)
    axle = data.oMf[model.getFrameId("axle")]
    assert axle.translation == pytest.approx([3, -2, task.model.tree.axle.radius])
    assert axle.rotation == pytest.approx(pin.rpy.rpyToMatrix(0, 0.3, 7.0))


def test_rviz_is_given_shapes_for_a_file_that_has_none():
    motors = {"joints.left.max_effort": 0.2, "joints.right.max_effort": 0.2}
    task = load_task(ROOT / "test/data/robots/two_wheeler.urdf", motors)
    xml = tools(task, "", rviz=True, plot=False, sim_time=True)[0].parameters["robot_description"]
    model = pin.buildModelFromXML(xml)
    drawn = pin.buildGeomFromUrdfString(model, xml, pin.VISUAL).geometryObjects
    assert {model.names[each.parentJoint] for each in drawn} == {"pitch", "left", "right"}
    tyre = next(each for each in drawn if model.names[each.parentJoint] == "left")
    assert (tyre.geometry.radius, abs(tyre.placement.rotation[1, 2])) == pytest.approx((0.04, 1))
