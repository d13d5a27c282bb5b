"""The manual's set-up for ros2_control, against a stand-in with upstream's behaviour."""

import time

import pytest
from helpers import UPRIGHT

pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")

from std_msgs.msg import Float64MultiArray

TIMEOUT = 0.05  # s


class ForwardController:
    """It writes its last command again in every cycle, and leaves it there when deactivated."""

    def __init__(self, received):
        self.active = True
        self.interfaces = [0.0, 0.0]  # slider/effort and heartbeat/effort
        self._received = received

    def update(self):
        if self.active and self._received:
            assert len(self._received[-1].data) == len(self.interfaces)
            self.interfaces = list(self._received[-1].data)


class Hardware:
    def __init__(self):
        self.motor = 0.0
        self._beat = 0.0
        self._beat_at = 0.0

    def write(self, effort, beat):
        if beat != self._beat:
            self._beat, self._beat_at = beat, time.monotonic()
        self.motor = effort if time.monotonic() - self._beat_at < TIMEOUT else 0.0


def test_the_heartbeat_stops_the_motor_of_an_inactive_controller_and_of_a_dead_mrt(rig):
    controller = ForwardController(rig.watch("cart/commands", Float64MultiArray))
    hardware = Hardware()

    def motor():
        controller.update()
        hardware.write(*controller.interfaces)
        return hardware.motor

    rig.start(keys=UPRIGHT | {"mrt.controller": "cart"})
    rig.wait(motor)
    controller.active = False
    rig.wait(lambda: not motor(), timeout=2)
    controller.active = True
    rig.wait(motor)
    rig.end("mrt_node")
    rig.pause(0.2)
    rig.wait(lambda: not motor(), timeout=2)
    assert controller.interfaces[0] != 0  # what a time-out on the command alone would leave on
