"""A two-wheeler's topic `cmd_vel`, and the drives that its task times."""

import math

from geometry_msgs.msg import TwistStamped

from cartpole_mpc.analysis.journey import DRIVE_TIMEOUT
from cartpole_mpc.analysis.samples import timed_drive
from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.protocol.fields import read_drive
from cartpole_mpc.ros.inbox import stream
from cartpole_mpc.ros.messages import drive_time
from cartpole_mpc.ros.node import TaskNode

KIND = "geometry_msgs/msg/TwistStamped"


class DriveInput:
    def __init__(self, node: TaskNode, mrt: Mrt) -> None:
        self._node = node
        self._mrt = mrt
        self._asked_at: float | None = None  # plant time, of a command that has yet to lapse
        self._timed: tuple[float, float] | None = None  # the last that the task asked
        node.inbox.listen(TwistStamped, "cmd_vel", self._on_command, stream(1))
        node.every(1.0, self._look_for_other_types)

    def advance(self, t: float) -> None:
        """Before the measurement at `t`."""
        if self._asked_at is not None and not 0 <= t - self._asked_at <= DRIVE_TIMEOUT:
            self._asked_at = None
            self._mrt.drive(0.0, 0.0)
        timed = timed_drive(self._node.task, t)
        if timed != self._timed:
            self._timed = timed
            self._mrt.drive(*timed or (0.0, 0.0))

    def _on_command(self, message: TwistStamped) -> None:
        self._asked_at = -math.inf  # which stands if it is refused, and so ends the last one
        asked_at = drive_time(message, self._mrt.time)
        self._mrt.drive(*read_drive(message))
        self._asked_at = asked_at

    def _look_for_other_types(self) -> None:
        """Their messages never arrive, and ROS does not say why."""
        for publisher in self._node.get_publishers_info_by_topic("cmd_vel"):
            if publisher.topic_type != KIND:
                self._node.complain(
                    "cmd_vel",
                    f"ignored: '{publisher.node_name}' publishes {publisher.topic_type}, and not"
                    " TwistStamped; give teleop_twist_keyboard `--ros-args -p stamped:=true`",
                )
