"""The MRT's side of homing: it holds back until the board is homed, and stops if that is lost."""

from collections.abc import Callable

from std_msgs.msg import String

from cartpole_mpc.control.modes import Cause, Hold, Mode, Stop
from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.protocol import board_state
from cartpole_mpc.ros.inbox import stream
from cartpole_mpc.ros.node import TaskNode

NOT_HOMED = Hold(Mode.WAITING, "the board is not homed yet")


class BoardWatch:
    """`answer` tells the board whether it may move. It stops when the answers do."""

    def __init__(self, node: TaskNode, mrt: Mrt, answer: Callable[[], None]) -> None:
        self._mrt = mrt
        self._answer = answer
        self._session = ""
        mrt.held = NOT_HOMED
        node.inbox.listen(String, "board_state", self._on_state, stream(1))

    def _on_state(self, message: String) -> None:
        mrt = self._mrt
        session, homed, homing, stop, quitting = board_state.decode(message.data)
        if self._session not in ("", session):
            mrt.restart()
            mrt.disable(Stop(Cause.BOARD, stop or "the board's node started again"))
        elif stop:
            mrt.disable(Stop(Cause.BOARD, stop))
        elif quitting and not mrt.disabled:
            mrt.disable(Stop(Cause.USER, "the board's node was told to quit"))
        self._session = session
        mrt.held = None if homed else Hold(Mode.HOMING, homing) if homing else NOT_HOMED
        self._answer()
