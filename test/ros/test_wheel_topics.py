"""A two-wheeler through its topics. Where the test plays the plant, MuJoCo has the truth."""

import itertools
import json
import math
import re
import time

import numpy as np
import pytest
import yaml
from helpers import ROOT, cli, cli_json, simulate

pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from ros_rig import joint_state, stamp
from sensor_msgs.msg import Imu
from visualization_msgs.msg import MarkerArray
from websockets.sync.client import connect

from cartpole_mpc import load_task
from cartpole_mpc.simulation.simulator import Simulator

WHEELS = ("left", "right")
EPOCH = 1.8e9  # s


def stamped(message, t):
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(round(t * 1e9), 10**9)
    return message


def twist(speed, turn_rate, t=0.0):
    message = stamped(TwistStamped(), t)
    message.twist.linear.x, message.twist.angular.z = speed, turn_rate
    return message


def pose_of(odom):
    position, turn = odom.pose.pose.position, odom.pose.pose.orientation
    return position.x, position.y, 2 * math.atan2(turn.z, turn.w)


class Robot:
    """Its drivers list only the wheels, and give the IMU as best effort."""

    def __init__(self, rig):
        self.rig = rig
        self.simulator = Simulator(load_task("balancer"))
        self.imu = rig.node.create_publisher(Imu, "imu", qos_profile_sensor_data)

    @property
    def pose(self):
        return self.simulator.plant.pose

    def feel(self, t):
        message = stamped(Imu(), t)
        gyro, force = message.angular_velocity, message.linear_acceleration
        readings = self.simulator.measurement.imu.tolist()
        gyro.x, gyro.y, gyro.z, force.x, force.y, force.z = readings
        self.imu.publish(message)

    def state(self, epoch=0.0):
        t, position, velocity, _ = self.simulator.measurement
        fields = {"position": position[1:]} | (
            {} if velocity is None else {"velocity": velocity[1:]}
        )
        return joint_state(epoch + t, WHEELS, **fields)

    def step(self, epoch=0.0, imu_stamps=None):
        """It repeats itself until it is answered."""
        state, commands = self.state(epoch), self.rig.commands
        sent_at = -math.inf

        def answered():
            nonlocal sent_at
            if commands and commands[-1].header.stamp == state.header.stamp:
                return True
            if time.monotonic() > sent_at + 0.05:
                sent_at = time.monotonic()
                for t in [self.simulator.time] if imu_stamps is None else imu_stamps:
                    self.feel(t)
                self.rig.publish("joint_states", state)
            return False

        self.rig.wait(answered, nap=0.0005)
        self.simulator.step(np.array(commands[-1].effort))

    def drive(self, seconds, message=None):
        for k in range(round(seconds * 200)):
            if message is not None and k % 20 == 0:
                self.rig.publish("cmd_vel", message)
            self.step()


def test_lock_step_is_the_one_process_loop_and_its_recording_tells_the_same(rig, tmp_path):
    keys = {"plant.drive_times": [0.5, 1.0], "plant.drive_speeds": [0.3, 0.0]}
    verdict, steps = simulate("balancer", keys, 2)
    readings = rig.watch("imu", Imu)
    up = rig.up("balancer", "--lockstep", "--duration=2", "--out", tmp_path / "run", keys=keys)
    rig.wait(lambda: up.poll() is not None)

    expected = {round(step.measurement.time, 6): step for step in steps}
    commands = [command for command in rig.commands if stamp(command) < 2]
    assert len(commands) > 300
    for command in commands:
        assert list(command.effort) == expected[round(stamp(command), 6)].effort.tolist()
    assert rig.states[-1].name == list(WHEELS)
    assert readings[-1].header.frame_id == verdict.task.imu.link
    assert readings[-1].orientation_covariance[0] == -1

    told, figures = cli_json("report", tmp_path / "run"), verdict.figures()
    assert told["final_error"] == pytest.approx(figures["final_error"])
    assert told["findings"] == figures["findings"]


def test_cmd_vel_drives_it_round_a_square_and_lapses(rig):
    robot, odoms = Robot(rig), rig.watch("odom", Odometry)
    keys = {"plant.lockstep": True, "plant.backend": "external", "mrt.measurement_timeout": 100}
    rig.start("mrt_node", "mpc_node", keys=keys | {"task": "balancer"})
    rig.enable(True)

    # A reading that is lost is waited for, and no other takes its place.
    for k, step in enumerate(simulate("balancer", {}, 0.3)[1]):
        if k % 20 == 10:
            rig.publish("joint_states", robot.state())
            rig.pause(0.1)
        robot.step()
        assert list(rig.commands[-1].effort) == step.effort.tolist()

    # Each is last sent after 0.5 s, and so acts for 1 s. Their stamps are zero, and the wall's.
    for corner in (0.4, 0), (0.4, 0.4), (0, 0.4), (0, 0):
        robot.drive(0.6, twist(0.4, 0.0))
        robot.drive(1.4)
        assert robot.pose[:2] == pytest.approx(corner, abs=0.06)
        robot.drive(0.6, twist(0.0, math.pi / 2, time.time()))
        robot.drive(1.0)
        *place, heading = pose_of(odoms[-1])
        assert place == pytest.approx(robot.pose[:2], abs=0.02)
        assert math.remainder(heading - robot.pose.heading, math.tau) == pytest.approx(0, abs=0.06)
    assert (odoms[-1].header.frame_id, odoms[-1].child_frame_id) == ("odom", "base_footprint")
    assert np.diff([stamp(odom) for odom in odoms]).min() == pytest.approx(0.02)

    # The twist is in its own frame, so it adds up to the way ahead whichever way it faced.
    twists = [odom.twist.twist for odom in odoms]
    assert sum(each.linear.x for each in twists) * 0.02 == pytest.approx(1.6, rel=0.1)
    assert sum(each.angular.z for each in twists) * 0.02 == pytest.approx(math.tau, rel=0.1)
    assert not any(each.linear.y for each in twists)

    place = robot.pose[:2]
    robot.drive(0.5, twist(0.4, 0.0, robot.simulator.time - 2))
    robot.drive(0.5, twist(math.nan, 0.0))
    assert robot.pose[:2] == pytest.approx(place, abs=0.03)
    assert "s old; set the clocks alike" in rig.log("mrt_node")
    assert "cmd_vel: ignored: the velocity is NaN" in rig.log("mrt_node")

    robot.drive(1.6, twist(0.2, 0.5))  # the encoders' counts do not show in its twist
    assert [odom.twist.twist.angular.z for odom in odoms[-20:]] == pytest.approx([0.5] * 20, 0.1)


def test_an_imu_with_its_own_clock_serves_and_one_that_is_missing_or_silent_is_named(rig):
    robot = Robot(rig)
    rig.node.create_publisher(Twist, "cmd_vel", 1)
    keys = {"task": "balancer", "plant.backend": "external", "mrt.measurement_timeout": 2}
    rig.start("mrt_node", keys=keys)
    rig.enable(True)
    later = itertools.count()

    def says(words, epoch):
        rig.publish("joint_states", robot.state(epoch + next(later) / 200))
        return words in rig.health("mrt_node").message

    rig.wait(lambda: rig.health("mrt_node"))
    rig.wait(lambda: says("the IMU is missing", EPOCH - 100))
    assert not rig.commands
    rig.await_log("mrt_node", "publishes geometry_msgs/msg/Twist, and not TwistStamped")

    rig.start("mpc_node", keys=keys)
    rig.await_health("", node="mpc_node")
    rig.pause(0.5)  # for the two to find each other
    for k in range(300):  # two readings for every other measurement
        robot.step(EPOCH, [k, k + 0.5] if k % 2 == 0 else [])
        assert abs(robot.simulator.state[0]) < 0.15
    assert any(any(command.effort) for command in rig.commands[-20:])

    later = itertools.count()
    rig.wait(lambda: says("the IMU fell silent", EPOCH), nap=0.1)
    rig.wait(lambda: not any(rig.commands[-1].effort))
    robot.step(EPOCH + 0.5, [1000])
    assert not any(rig.commands[-1].effort)  # until it is enabled


def test_send_and_the_dashboard_drive_it_and_the_viewers_follow(rig, dashboard_port):
    displays = yaml.safe_load((ROOT / "config/two_wheeler.rviz").read_text())[
        "Visualization Manager"
    ]
    topics = {each["Class"].split("/")[1]: each.get("Topic") for each in displays["Displays"]}
    markers = rig.watch(topics["MarkerArray"]["Value"], MarkerArray)
    odoms = rig.watch(topics["Odometry"]["Value"], Odometry)
    estimates, drives = rig.watch("joint_estimates"), rig.watch("cmd_vel", TwistStamped)
    keys = {"dashboard.port": dashboard_port}
    rig.up("balancer", "--lockstep", "--dashboard", keys=keys)
    rig.wait(lambda: odoms and markers)

    cli("send", "--drive", -0.3, 0, "--duration", 1.5)
    rig.wait(lambda: drives and not drives[-1].twist.linear.x)
    rig.advance(2)
    assert pose_of(odoms[-1])[0] < -0.3
    assert odoms[-1].header.frame_id == displays["Global Options"]["Fixed Frame"]
    assert estimates[-1].name == ["pitch", *WHEELS, "odom/x", "odom/y", "odom/heading"]
    assert estimates[-1].position[3] == pytest.approx(pose_of(odoms[-1])[0], abs=0.02)
    for marker in markers[-1].markers:  # about the robot, wherever that has gone
        assert marker.header.frame_id == "base_footprint" and marker.frame_locked
        assert all(abs(point.x) < 0.2 for point in marker.points)

    address = rig.wait(lambda: re.search(r"http://127.0.0.1:\d+", rig.log("up")))[0]
    with connect(f"{address.replace('http', 'ws')}/panel", origin=address) as panel:

        def is_seen_to_turn():
            panel.send(json.dumps({"action": "drive", "text": "0 1.5"}))
            sample = json.loads(panel.recv(60)).get("sample")
            return sample and sample["values"][-1] > 1

        rig.wait(is_seen_to_turn)
    rig.wait(lambda: not drives[-1].twist.angular.z)  # at once, as the page is gone
