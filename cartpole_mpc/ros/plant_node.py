"""What the simulator's node and the board's share: they outlive the braking of their rig."""

from time import monotonic

from std_msgs.msg import String

from cartpole_mpc.protocol import mrt_state
from cartpole_mpc.ros.inbox import stream
from cartpole_mpc.ros.node import TaskNode

NOTICE = 1.0  # s in which an MRT that was told to quit at the same moment says so


class PlantNode(TaskNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._mrt: mrt_state.MrtState | None = None
        self.inbox.listen(String, "mrt_state", self._on_mrt_state, stream(1))

    def take_mrt_state(self, state: mrt_state.MrtState) -> None:
        """Take what the MRT says of itself."""
        self._mrt = state

    def wind_down(self) -> None:
        notice_ends = monotonic() + NOTICE

        def is_needed() -> bool:
            if self._mrt is not None and self._mrt.stop:
                return self._mrt.braking
            return self._mrt is not None and monotonic() < notice_ends

        self.spin_while_braking(is_needed)

    def _on_mrt_state(self, message: String) -> None:
        if (state := mrt_state.decode(message.data, None)) is not None:
            self.take_mrt_state(state)
