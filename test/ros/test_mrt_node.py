"""The MRT's node in this process, where its work can be counted."""

import pytest
from helpers import calls, long_target

pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")

import rclpy
from std_msgs.msg import String

from cartpole_mpc.control.settings import Settings
from cartpole_mpc.protocol.settings import encode
from cartpole_mpc.ros.mrt_node import MrtNode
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
