"""The MRT's topic `imu`, which it polls at each measurement so as not to be woken for it."""

import math
from time import monotonic

from sensor_msgs.msg import Imu

from cartpole_mpc.errors import Array
from cartpole_mpc.protocol.fields import read_imu, seconds
from cartpole_mpc.protocol.imu_pairing import ImuPairing, Reading
from cartpole_mpc.ros.inbox import Inbox, stream
from cartpole_mpc.ros.node import TaskNode

DEPTH = 50
DISCOVERY_TIME = 1.0  # s in which a driver's second topic is sure to be found


class ImuInput:
    def __init__(self, node: TaskNode) -> None:
        self._node = node
        self._pairing = ImuPairing(node.task.mrt.measurement_timeout)
        self._lacking_since = math.inf
        self._inbox = Inbox(node, on_refusal=node.complain)
        self._inbox.listen(Imu, "imu", self._on_reading, stream(DEPTH))

    @property
    def complaint(self) -> str:
        if monotonic() < self._lacking_since + DISCOVERY_TIME:
            return ""
        stamped = ", with the stamp of joint_states" * self._node.task.plant.lockstep
        return f"the IMU is missing: no reading comes on imu{stamped}"

    def beside(self, stamp: float) -> Array | None:
        """[6] for the joint_states that is being delivered. In lock step, no other will do."""
        node = self._node
        self._inbox.drain()
        readings = self._pairing.beside(stamp, node.inbox.received_at / 1e9)
        if readings is not None and (self._pairing.is_exact or not node.task.plant.lockstep):
            self._lacking_since = math.inf
            return readings
        self._lacking_since = min(self._lacking_since, monotonic())
        if self.complaint:
            node.complain("imu", self.complaint)
        return None

    def _on_reading(self, message: Imu) -> None:
        arrival = self._inbox.received_at / 1e9
        self._pairing.add(Reading(seconds(message.header.stamp), arrival, read_imu(message)))
