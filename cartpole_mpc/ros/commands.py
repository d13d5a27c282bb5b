"""Commands on their way to the motors: on effort_command, and to ros2_control."""

import math
from time import monotonic

from builtin_interfaces.msg import Time
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from cartpole_mpc.errors import Array
from cartpole_mpc.ros.messages import doubles
from cartpole_mpc.task.task import Task

PATIENCE = Duration(seconds=0.3)


class Commands:
    def __init__(self, node: Node, task: Task) -> None:
        self._message = JointState(name=task.actuated)
        self._interfaces = [task.joints[name].command_interface for name in task.actuated]
        self._has_heartbeat = task.mrt.heartbeat
        self._publisher = node.create_publisher(JointState, "effort_command", 10)
        self._controller = None
        if task.mrt.controller:
            topic = f"{task.mrt.controller}/commands"
            self._controller = node.create_publisher(Float64MultiArray, topic, 10)

    def answer(self, stamp: Time) -> None:
        """The commands from now on answer the measurement with this stamp."""
        self._message.header.stamp = stamp

    def send(self, effort: Array, setpoint: tuple[Array, Array] | None = None) -> None:
        """A rig with a stepper has a `setpoint`: its positions and its velocities."""
        message = self._message
        message.effort = doubles(effort)
        if setpoint is not None:
            message.position, message.velocity = map(doubles, setpoint)
        self._publisher.publish(message)
        if self._controller is not None:
            data = [getattr(message, field)[i] for i, field in enumerate(self._interfaces)]
            if self._has_heartbeat:
                data.append(monotonic())
            if all(map(math.isfinite, data)):  # no position is known before the first measurement
                self._controller.publish(Float64MultiArray(data=data))

    def flush(self) -> bool:
        """Wait a little for the listeners that confirm what they get. False if one did not."""
        publishers = filter(None, (self._publisher, self._controller))
        confirmed = [publisher.wait_for_all_acked(PATIENCE) for publisher in publishers]
        return all(confirmed)
