"""Commands on their way to the motors: on effort_command, and to ros2_control."""

import math
from time import monotonic, sleep

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from cartpole_mpc.console import log
from cartpole_mpc.errors import Array
from cartpole_mpc.ros.inbox import Inbox, stream
from cartpole_mpc.ros.messages import doubles
from cartpole_mpc.task.task import Task

TIMEOUT = Duration(seconds=0.3)
CONFIRMING = Duration(seconds=3.5)  # Fast DDS asks its listeners to confirm only every 3 s
REPEATS = 25  # a driver hears a new publisher only once it has discovered it
REPEAT_PERIOD = 0.02  # s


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

    def flush(self, timeout: Duration = TIMEOUT) -> bool:
        """Wait for the listeners that confirm what they get. False if one did not."""
        publishers = filter(None, (self._publisher, self._controller))
        confirmed = [publisher.wait_for_all_acked(timeout) for publisher in publishers]
        return all(confirmed)


class LastCommand:
    """For the zero that `up` sends when an MRT has ended without its own."""

    def __init__(self, node: Node, task: Task) -> None:
        self._node = node
        self._task = task
        self._last = JointState()
        self._inbox = Inbox(node)
        self._inbox.listen(JointState, "effort_command", self._keep, stream(1))

    def has_changed(self) -> bool:
        """Whether a command has come since the last call."""
        before = self._last
        self._inbox.drain()
        return self._last is not before

    def withdraw(self) -> None:
        """Replace it by zero if it still drives a motor. Call this once no MRT runs."""
        self._inbox.drain()
        last = self._last
        if not np.nan_to_num([*last.effort, *last.velocity]).any():
            return
        commands = Commands(self._node, self._task)
        at_rest = (np.array(last.position), 0 * np.array(last.velocity)) if last.velocity else None
        for _ in range(REPEATS):
            commands.send(np.zeros(len(self._task.actuated)), at_rest)
            sleep(REPEAT_PERIOD)
        if commands.flush(CONFIRMING):
            log.warning("the MRT ended without a zero command, so one was sent in its place")
        else:
            log.warning("a zero command could not be delivered: switch the motor off")

    def _keep(self, message: JointState) -> None:
        self._last = message
