"""The zero that `up` sends when an MRT has ended without its own."""

import time

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState

from cartpole_mpc.console import log
from cartpole_mpc.ros.commands import Commands
from cartpole_mpc.ros.inbox import Inbox, stream
from cartpole_mpc.task.task import Task

REPEATS = 25  # a driver hears a new publisher only once it has discovered it
PERIOD = 0.02  # s


class LastCommand:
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
            time.sleep(PERIOD)
        if commands.flush():
            log.warning("the MRT ended without a zero command, so one was sent in its place")
        else:
            log.warning("a zero command could not be delivered: switch the motor off")

    def _keep(self, message: JointState) -> None:
        self._last = message
