"""The MRT's watch for a second driver, and for a second controller."""

from collections.abc import Callable
from time import monotonic

from sensor_msgs.msg import JointState

from cartpole_mpc.control.modes import Cause, Stop
from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.protocol.duplicates import BLIND, DuplicateDetector
from cartpole_mpc.ros.inbox import Inbox, stream
from cartpole_mpc.ros.node import TaskNode


class Conflicts:
    """`on_stop` is called when one has disabled the MRT."""

    def __init__(self, node: TaskNode, mrt: Mrt, on_stop: Callable[[], None]) -> None:
        self._node = node
        self._mrt = mrt
        self._on_stop = on_stop
        self._drivers = DuplicateDetector()
        self._controllers = DuplicateDetector()
        self._echo = Inbox(node)  # effort_command, while the graph lists another publisher of it
        node.every(0.25, self._look_for_controllers)

    @property
    def remarks(self) -> dict[str, str]:
        return {"duplicates": BLIND} if self._drivers.is_blind else {}

    def hear_driver(self, sequence_number: int | None) -> None:
        if self._drivers.heard(sequence_number, monotonic()):
            self._refuse("joint_states", "two drivers publish these joints on joint_states")

    def forget_controllers(self) -> None:
        self._controllers = DuplicateDetector()

    def _look_for_controllers(self) -> None:
        if self._node.count_publishers("effort_command") < 2 or self._mrt.standing_by:
            self._echo.close()
        elif not self._echo.subscriptions:
            self._echo.listen(JointState, "effort_command", self._on_echo, stream(20), raw=True)
        self._echo.drain()

    def _on_echo(self, _: object) -> None:
        if self._controllers.heard(self._echo.sequence_number, monotonic()):
            self._refuse("effort_command", "two MRTs or controllers publish effort_command")

    def _refuse(self, topic: str, cause: str) -> None:
        self._node.complain(topic, f"{cause}; stop one, or give each rig a namespace")
        if self._node.task.mrt.guard and not self._mrt.disabled:
            self._mrt.disable(Stop(Cause.CONFLICT, cause))
            self._on_stop()
