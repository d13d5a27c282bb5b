"""The MRT's latched topic `at_target`, and the MPC's word on each target that bears on it."""

from std_msgs.msg import Bool

from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.ros.inbox import latched
from cartpole_mpc.ros.node import TaskNode


class Arrival:
    def __init__(self, node: TaskNode, mrt: Mrt) -> None:
        self._node = node
        self._mrt = mrt
        self._publisher = node.create_publisher(Bool, "at_target", latched())
        self._published = False
        self._accepted = True  # the last target that was asked for
        self._publisher.publish(Bool(data=False))
        node.inbox.listen(Bool, "target_accepted", lambda word: self.expect(word.data), latched())

    def expect(self, accepted: bool) -> None:
        """A target was asked for. Even if it is the one in force, the rig has yet to arrive."""
        self._accepted = accepted
        if accepted:
            self._mrt.accept_target()
        else:
            self._mrt.refuse_target()
        self.publish()

    def keep_refusal(self) -> None:
        """After new settings, whose target may be older than one that was refused."""
        if not self._accepted:
            self._mrt.refuse_target()
        self.publish()

    def publish(self) -> None:
        """If it has changed."""
        if self._mrt.at_target != self._published:
            self._published = not self._published
            self._publisher.publish(Bool(data=self._published))
            self._node.report()
