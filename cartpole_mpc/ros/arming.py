"""Whether the MRT may move the rig: at its start, after a restart, by `enable`, and on a board."""

import os
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

import numpy as np
from std_msgs.msg import String
from std_srvs.srv import SetBool

from cartpole_mpc.control.modes import Cause, Hold, Mode, Stop
from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.errors import InputError
from cartpole_mpc.protocol import mrt_state
from cartpole_mpc.protocol.board_state import BoardState
from cartpole_mpc.protocol.fields import NEW_SIMULATOR, SIMULATOR
from cartpole_mpc.protocol.wire import checksum
from cartpole_mpc.ros.inbox import latched
from cartpole_mpc.ros.node import TaskNode
from cartpole_mpc.ros.processes import RESTARTED
from cartpole_mpc.ros.running_mark import RunningMark

DISCOVERY_TIME = 0.7  # s in which an MPC or a driver that is running is sure to be found
BACKUP_TIME = 3.0  # s to wait for the backup of an MPC that was found; it may have been killed
OURS = (SIMULATOR, NEW_SIMULATOR)
NOT_HOMED = Hold(Mode.WAITING, "the board is not homed yet")
NEW_RUN = Stop(Cause.STARTS_DISABLED, "the driver's stamps jumped, as when it starts again")
NOT_SIMULATED = Stop(Cause.STARTS_DISABLED, "joint_states are not from the task's simulator")
NOT_RESUMED = Stop(
    Cause.STARTS_DISABLED, "the MRT started again, and the rig may have been stopped"
)


class Arming:
    """`on_change` is called when the MRT has been enabled or disabled, or may begin to command."""

    def __init__(self, node: TaskNode, mrt: Mrt, on_change: Callable[[], None]) -> None:
        task = node.task
        self.ready = False  # it knows what an earlier MRT did
        self._node = node
        self._mrt = mrt
        self._on_change = on_change
        self._robot = checksum(task)
        self._expects_simulator = task.plant.backend != "external"
        place = f"{node.context.get_domain_id()} {node.get_namespace()}"
        self._mark = RunningMark(f"{place} {self._robot} {task.plant.backend}")
        self._unchecked = task.mrt.start_enabled  # it is enabled only on the task's word
        self._is_first_start = not self._expects_simulator and RESTARTED not in os.environ
        self._heard_driver = False
        self._resumes = False
        self._quitting = False
        self._wants_backup = True
        self._listening_since = monotonic()
        self._board_session = ""
        if task.board.port:
            mrt.held = NOT_HOMED
        self._states = node.create_publisher(String, "mrt_state", 10)
        node.inbox.listen(String, "mrt_backup", self._on_backup, latched())
        node.create_service(SetBool, "enable", self._on_enable)
        node.every(0.05, self._stop_waiting)
        node.every(0.25, self.publish)

    def hear(self, frame: str) -> None:
        """Take the frame_id of a measurement."""
        self._heard_driver |= frame not in OURS
        self._is_first_start |= frame == NEW_SIMULATOR and RESTARTED not in os.environ

    def hear_board(self, state: BoardState) -> None:
        """Hold back until it is homed, and stop if that is lost. It homes only while answered."""
        mrt = self._mrt
        session, homed, homing, stop, quitting = state
        if self._board_session not in ("", session):
            mrt.restart()
            mrt.disable(Stop(Cause.BOARD, stop or "the board's node started again"))
        elif stop:
            mrt.disable(Stop(Cause.BOARD, stop))
        elif quitting and not mrt.disabled:
            mrt.disable(Stop(Cause.USER, "the board's node was told to quit"))
        self._board_session = session
        mrt.held = None if homed else Hold(Mode.HOMING, homing) if homing else NOT_HOMED
        self.publish()

    def begin_run(self, frame: str) -> None:
        """The stamps have jumped: a driver is back, or is new. A board says so by itself."""
        if frame not in OURS and not (self._node.task.board.port or self._mrt.disabled):
            self._mrt.disable(NEW_RUN)

    def check(self, takes_over: bool) -> None:
        """Before a command: disable an MRT that nobody has asked to move this plant."""
        if not self._unchecked:
            return
        self._unchecked = False
        if self._mrt.disabled:
            return
        if self._expects_simulator and self._heard_driver:
            self._mrt.disable(NOT_SIMULATED)
        elif not (self._is_first_start or self._resumes or takes_over):
            self._mrt.disable(NOT_RESUMED)

    def quit(self) -> None:
        """A stop that nothing ends."""
        self._quitting = True
        self._stop("told to quit")
        self._changed()

    def leave(self) -> None:
        """It quits with nothing to stop. The next MRT must not take that for a crash."""
        self._mark.remove()

    def publish(self) -> None:
        mrt = self._mrt
        commands = self.ready and not mrt.standing_by
        if commands and not (mrt.disabled or self._unchecked):
            self._mark.renew()
        elif mrt.disabled and (commands or mrt.disabled.cause is not Cause.STARTS_DISABLED):
            self._mark.remove()
        if commands:
            learnt = [] if mrt.learnt is None else mrt.learnt.tolist()
            braking = bool(mrt.disabled) and mrt.mode is Mode.BRAKING
            state = mrt_state.MrtState(mrt.disabled, learnt, braking)
            self._states.publish(String(data=mrt_state.encode(state, self._robot)))

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._wants_backup = self._unchecked = False
        enables = request.data and not self._quitting
        if enables:
            self._mrt.enable()
        else:
            self._stop("by the enable service")
        self._changed()
        response.success = enables == request.data
        response.message = "enabled" if enables else self._mrt.condition.reason
        return response

    def _stop(self, words: str) -> None:
        """An earlier stop keeps its cause."""
        stop = self._mrt.disabled
        if stop.cause in (Cause.NONE, Cause.STARTS_DISABLED):
            stop = Stop(Cause.USER, words)
        self._mrt.disable(stop)

    def _on_backup(self, message: String) -> None:
        if not self._wants_backup:
            return
        self._wants_backup = False
        state = mrt_state.decode(message.data, self._robot)
        if state is None:
            return
        if any(state.learnt):
            with suppress(InputError):  # the MPC has outlived an MRT with other keys
                self._mrt.restore(np.array(state.learnt))
        if state.stop:
            self._mrt.disable(state.stop)
        elif self._may_resume and self._mark.is_fresh:
            self._resumes = True
            self._mrt.enable()
        if state.stop or self._resumes:
            self._changed()

    @property
    def _may_resume(self) -> bool:
        """Not on a board, nor if the user has turned mrt.start_enabled off."""
        task = self._node.task
        by_default = "mrt.start_enabled" in task.derived and not task.board.port
        return task.mrt.start_enabled or by_default

    def _stop_waiting(self) -> None:
        if not self.ready:
            found = self._wants_backup and self._node.count_publishers("mrt_backup")
            if monotonic() - self._listening_since > (BACKUP_TIME if found else DISCOVERY_TIME):
                self._changed()

    def _changed(self) -> None:
        self.ready = True
        self._on_change()
        self.publish()
