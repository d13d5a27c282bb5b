"""With mrt.standby: an MRT's part in a pair, of which one commands and the other keeps up."""

import secrets
from collections import deque
from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from cartpole_mpc.control.mrt.mrt import Mrt
from cartpole_mpc.control.mrt.stepper import Setpoint
from cartpole_mpc.errors import Array
from cartpole_mpc.protocol import mrt_state
from cartpole_mpc.protocol.election import Election, Heartbeat
from cartpole_mpc.protocol.fields import bounded, pick, seconds
from cartpole_mpc.protocol.wire import checksum
from cartpole_mpc.ros.inbox import Inbox, stream
from cartpole_mpc.ros.node import TaskNode


class _Command(NamedTuple):
    stamp: float
    effort: Array
    setpoint: Setpoint | None


class Standby:
    """`on_change` is called when the leader changes, or the other enables or disables."""

    def __init__(self, node: TaskNode, mrt: Mrt, on_change: Callable[[], None]) -> None:
        self.has_followed = False  # the other has been heard to command
        self._node = node
        self._mrt = mrt
        self._on_change = on_change
        self._robot = checksum(node.task)
        self._election: Election | None = None
        self._at_first = mrt.disabled  # the task's word, which yields to any change by either
        self._commands: deque[_Command] = deque(maxlen=100)  # the other's, not yet followed
        self._heartbeats = node.create_publisher(String, "mrt_lead", 10)
        # Only `beat` takes these in, as it passes on at once what they change.
        self._heard = Inbox(node, on_refusal=node.complain)
        self._heard.listen(String, "mrt_lead", self._on_heartbeat, stream(20))
        self._polled = Inbox(node, on_refusal=node.complain)
        self._polled.listen(JointState, "effort_command", self._on_command, stream(20))
        self._polled.listen(String, "mrt_state", self._on_state, stream(1))
        mrt.standing_by = True

    def begin(self) -> None:
        """Once it is known whether an earlier MRT was disabled."""
        if self._election is None:
            self._election = Election(secrets.randbits(48), monotonic(), self._at_first)

    @property
    def is_leader(self) -> bool:
        return self._election is not None and self._election.is_leader(monotonic())

    def beat(self) -> None:
        """Call it every HEARTBEAT_PERIOD, and when this MRT has been enabled or disabled."""
        election = self._election
        mrt = self._mrt
        if election is None:
            return
        before = mrt.standing_by, mrt.disabled
        election.change(mrt.disabled, monotonic())
        self._heard.drain()
        beat = election.beat(monotonic())
        self._heartbeats.publish(String(data=beat.encode()))
        if not election.disabled:
            mrt.enable()
        elif election.disabled != mrt.disabled:
            mrt.disable(election.disabled)
        mrt.standing_by = not beat.leading
        if not beat.leading and not before[0]:  # what came before is our own
            self._polled.drain()
            self._commands.clear()
        if (mrt.standing_by, mrt.disabled) != before:
            self._on_change()

    def follow(self, t: float) -> None:
        """Before the measurement at `t`, give the MRT the other's answer to the last one."""
        self._polled.drain()
        mrt = self._mrt
        if t < mrt.time:  # a new run
            return self._commands.clear()
        latest = _Command(mrt.time, mrt.effort, None)
        while self._commands and self._commands[0].stamp <= mrt.time:
            latest = self._commands.popleft()
        mrt.shadow(latest.effort, latest.setpoint)

    def _on_heartbeat(self, message: String) -> None:
        if self._election is not None:
            self._election.hear(Heartbeat.decode(message.data), monotonic())

    def _on_command(self, message: JointState) -> None:
        if not self._mrt.standing_by:
            return
        names = self._node.task.actuated
        setpoint = None
        if message.position:
            setpoint = Setpoint(*(np.array(pick(message, f, names)) for f in Setpoint._fields))
        effort = bounded("effort", pick(message, "effort", names))
        self.has_followed = True
        self._commands.append(_Command(seconds(message.header.stamp), effort, setpoint))

    def _on_state(self, message: String) -> None:
        mrt = self._mrt
        state = mrt_state.decode(message.data, self._robot)
        ours = [] if mrt.learnt is None else mrt.learnt.tolist()
        if mrt.standing_by and state and state.learnt != ours:
            mrt.restore(np.array(state.learnt))
