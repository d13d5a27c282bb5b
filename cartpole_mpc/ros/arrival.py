"""The MRT's latched topic `at_target`."""

from std_msgs.msg import Bool

from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.ros.inbox import latched
from cartpole_mpc.ros.node import TaskNode


class Arrival:
    def __init__(self, node: TaskNode, mrt: Mrt) -> None:
        self._node = node
        self._mrt = mrt
        self._publisher = node.create_publisher(Bool, "at_target", latched())
        self._said = False
        self._publisher.publish(Bool(data=False))

    def publish(self) -> None:
        """If it has changed."""
        if self._mrt.at_target != self._said:
            self._said = not self._said
            self._publisher.publish(Bool(data=self._said))
            self._node.report()
