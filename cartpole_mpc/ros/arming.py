"""The MRT's `enable` service, and the backup that carries its state across a restart."""

from collections.abc import Callable
from contextlib import suppress
from time import monotonic

import numpy as np
from std_msgs.msg import String
from std_srvs.srv import SetBool

from cartpole_mpc.control.modes import Cause, Stop
from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.errors import InputError
from cartpole_mpc.protocol import mrt_state
from cartpole_mpc.protocol.wire import checksum
from cartpole_mpc.ros.inbox import latched
from cartpole_mpc.ros.node import TaskNode

DISCOVERY_TIME = 0.7  # s in which an MPC that is running is sure to be found
BACKUP_TIME = 3.0  # s to wait for the backup of one that was found; it may have been killed


class Arming:
    """`on_change` is called when the MRT has been enabled or disabled, or may begin to command."""

    def __init__(self, node: TaskNode, mrt: Mrt, on_change: Callable[[], None]) -> None:
        self.ready = False  # it knows whether an earlier MRT was disabled
        self._node = node
        self._mrt = mrt
        self._on_change = on_change
        self._robot = checksum(node.task)
        self._wants_backup = True
        self._listening_since = monotonic()
        self._states = node.create_publisher(String, "mrt_state", 10)
        node.inbox.listen(String, "mrt_backup", self._on_backup, latched())
        node.create_service(SetBool, "enable", self._on_enable)
        node.every(0.05, self._stop_waiting)
        node.every(0.25, self.publish)

    def publish(self) -> None:
        if self.ready and not self._mrt.standing_by:
            learnt = self._mrt.learnt
            state = mrt_state.MrtState(
                self._mrt.disabled, [] if learnt is None else learnt.tolist()
            )
            self._states.publish(String(data=mrt_state.encode(state, self._robot)))

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._wants_backup = False
        if request.data:
            self._mrt.enable()
        else:
            stop = self._mrt.disabled
            if stop.cause in (Cause.NONE, Cause.STARTS_DISABLED):
                stop = Stop(Cause.USER, "by the enable service")
            self._mrt.disable(stop)
        self._changed()
        response.success = True
        response.message = "enabled" if request.data else self._mrt.condition.reason
        return response

    def _on_backup(self, message: String) -> None:
        if not self._wants_backup:
            return
        self._wants_backup = False
        state = mrt_state.decode(message.data, self._robot)
        if state is not None and state.stop:
            self._mrt.disable(state.stop)  # a backup never enables
        if state is not None and any(state.learnt):
            with suppress(InputError):  # the MPC has outlived an MRT with other keys
                self._mrt.restore(np.array(state.learnt))
        self._changed()

    def _stop_waiting(self) -> None:
        if not self.ready:
            found = self._node.count_publishers("mrt_backup")
            if monotonic() - self._listening_since > (BACKUP_TIME if found else DISCOVERY_TIME):
                self._changed()

    def _changed(self) -> None:
        self.ready = True
        self._on_change()
        self.publish()
