"""The MRT's node in this process, where its work can be counted."""

import math
import time

import pytest
from helpers import calls, long_target

pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")

import rclpy
from nav_msgs.msg import Odometry
from std_msgs.msg import String

from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.protocol.settings import encode
from cartpole_mpc.ros.estimates import Estimates
from cartpole_mpc.ros.mrt_node import MrtNode
from cartpole_mpc.ros.node import TaskNode
from cartpole_mpc.ros.transport import start_ros


@pytest.fixture
def node():
    start_ros([])
    try:
        node = MrtNode()
        yield node
        node.destroy_node()
    finally:
        rclpy.shutdown()


def test_settings_that_the_mpc_repeats_cost_next_to_nothing(node):
    message = String(data=encode(Settings.initial(node.task).aimed(long_target())))
    receive = node.inbox.subscriptions["mpc_settings"].callback
    first = calls(lambda: receive(message))
    again = calls(lambda: receive(message))
    assert first["from_json"] == 1
    assert not again["from_json"] and not again["dumps"]
    assert again.total() < 20


def test_a_standby_that_began_later_takes_up_the_leaders_odometry():
    start_ros(["--ros-args", "-p", "task:=balancer", "-p", "mrt.standby:=true"])
    try:
        node, odoms = TaskNode("pair"), []
        node.inbox.listen(Odometry, "odom", odoms.append, 1000)
        leader, second = mrts = [Mrt(node.task) for _ in range(2)]
        estimates = [Estimates(node, mrt) for mrt in mrts]
        for k in range(300):
            second.standing_by = k < 200
            leader.standing_by = not second.standing_by
            for mrt, publisher in list(zip(mrts, estimates, strict=True))[: 1 + (k > 100)]:
                mrt.observe(k / 200, [math.nan, k / 40, k / 40], None, [0, 0, 0, 0, 0, 9.81])
                publisher.publish()
            time.sleep(0.001)
        node.inbox.drain()
        way = 300 / 40 * node.task.model.tree.axle.radius
        assert odoms[-1].header.stamp.sec == 1
        assert odoms[-1].pose.pose.position.x == pytest.approx(way, rel=0.1)
        node.destroy_node()
    finally:
        rclpy.shutdown()
