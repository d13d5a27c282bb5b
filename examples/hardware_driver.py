"""A minimal driver. Replace Board with your own encoder and motor calls.

cartpole-mpc up --plant external --set mrt.rate=200
python examples/hardware_driver.py   # in a second terminal
cartpole-mpc send enable             # in a third; nothing moves until then

`effort` is in the drive's own unit: here N, and V for a DC motor. A stepper's driver takes
`velocity` or `position` from the same message, and on a time-out sets a velocity of zero.
"""

import math
import os
import signal
import time

import rclpy
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState

from cartpole_mpc import load_task

RATE = 200.0  # Hz
TIMEOUT = 0.1  # s
MAX_FORCE = 5.0  # N


class Board:
    """Stands in for the hardware, by integrating the model on the wall clock."""

    def __init__(self):
        task = load_task("cartpole")
        self._system = task.model.system(["slider"])
        self._state = task.initial_state
        self._force = 0.0
        self._time = time.monotonic()

    def read_encoders(self):
        """The cart in m, and the pole in rad from upright."""
        before = self._time
        self._time = time.monotonic()
        self._state = self._system.flow(self._state, [self._force], self._time - before, 0.005)
        return self._state[:2].tolist()

    def set_force(self, force):
        self._force = force


class Driver(Node):
    def __init__(self, board):
        super().__init__("driver")
        self._board = board
        self._commanded_at = -math.inf
        self._states = self.create_publisher(JointState, "joint_states", 10)
        self.create_subscription(
            JointState, "effort_command", self._command, qos_profile_sensor_data
        )
        self.create_timer(1 / RATE, self._measure)

    def _measure(self):
        message = JointState(name=["slider", "hinge"])
        message.header.stamp = self.get_clock().now().to_msg()  # when the encoders are read
        message.position = self._board.read_encoders()
        self._states.publish(message)
        if time.monotonic() - self._commanded_at > TIMEOUT:  # the controller has gone
            self._board.set_force(0.0)

    def _command(self, message):
        force = dict(zip(message.name, message.effort, strict=False)).get("slider", math.nan)
        if math.isfinite(force):
            self._board.set_force(max(-MAX_FORCE, min(force, MAX_FORCE)))
            self._commanded_at = time.monotonic()


if __name__ == "__main__":
    stop = []
    board = Board()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.append(True))
    # A sourced ROS would let anyone on the subnet find this node, and command the motor.
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    driver = Driver(board)
    executor = rclpy.get_global_executor()
    executor.add_node(driver)
    try:
        while not stop:
            executor.spin_once()
    finally:
        board.set_force(0.0)
        rclpy.shutdown()
