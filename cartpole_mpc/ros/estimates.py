"""What only the MRT knows of a rig with an IMU or wheels: `joint_estimates` and `odom`."""

import math
from collections import deque

import numpy as np
from nav_msgs.msg import Odometry as OdometryMessage
from sensor_msgs.msg import JointState

from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.errors import Array
from cartpole_mpc.model.odometry import FloorPose, Odometry
from cartpole_mpc.protocol.estimates import FLOOR_JOINTS, TOPIC, Estimate, read_estimate
from cartpole_mpc.ros import messages
from cartpole_mpc.ros.inbox import Inbox, stream
from cartpole_mpc.ros.node import TaskNode

RATE = 50  # Hz of the plant's time
WINDOW = 0.1  # s over which the speeds on the floor are taken, as each count shakes the estimate


class Estimates:
    def __init__(self, node: TaskNode, mrt: Mrt) -> None:
        self._mrt = mrt
        self._axle = axle = node.task.model.tree.axle
        self._time = 0.0  # of the last
        self._message = JointState(name=[*node.task.joints, *(FLOOR_JOINTS if axle else ())])
        self._joints = node.create_publisher(JointState, TOPIC, 10)
        self._leader = Inbox(node)
        self._recent: deque[tuple[float, Array]] = deque(maxlen=round(WINDOW * RATE) + 1)  # t, q
        self._theirs: Estimate | None = None  # the last from the MRT that commands
        if axle:
            self._odometry = Odometry(axle)
            self._odom = node.create_publisher(OdometryMessage, "odom", 10)
            if node.task.mrt.standby:
                self._leader.listen(JointState, TOPIC, self._on_leader, stream(1))

    def restart(self, is_at_start: bool) -> None:
        """The readings may jump, though the rig has not moved unless it `is_at_start` again."""
        self._recent.clear()
        if self._axle:
            pose = FloorPose() if is_at_start else self._odometry.pose
            self._odometry = Odometry(self._axle)
            self._odometry.pose = pose

    def publish(self) -> None:
        """After each measurement. A pair of MRTs takes the same ones."""
        t = self._mrt.time
        commands = not self._mrt.standing_by
        if not commands:
            self._leader.drain()
            if self._theirs and self._theirs.time == self._time:  # or odom would jump at a takeover
                self._odometry.pose = self._theirs.pose
        if _tick(t) == _tick(self._time) or (x := self._mrt.estimate) is None:
            return
        self._time = t
        q, v = x.reshape(2, -1)
        if self._axle:
            pose = self._odometry.take(q)
            speed, turn_rate = (self._axle.rolling @ self._mean_velocity(t, q, v)).tolist()
            if commands and self._odom.get_subscription_count():
                self._odom.publish(messages.odometry_message(t, pose, speed, turn_rate))
            ahead = speed * math.cos(pose.heading), speed * math.sin(pose.heading)
            q, v = np.append(q, pose), np.append(v, [*ahead, turn_rate])
        if commands and self._joints.get_subscription_count():
            self._joints.publish(messages.write_state(self._message, t, q, v, None))

    def _mean_velocity(self, t: float, q: Array, v: Array) -> Array:
        self._recent.append((t, q.copy()))
        then, there = self._recent[0]
        return (q - there) / (t - then) if t > then else v

    def _on_leader(self, message: JointState) -> None:
        self._theirs = read_estimate(message, self._mrt.settings.task)


def _tick(t: float) -> int:
    return math.floor(t * RATE + 1e-6)
