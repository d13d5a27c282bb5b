"""Listening to a running rig, to judge it and to record it."""

import math
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

from cartpole_mpc.analysis.verdict import Verdict
from cartpole_mpc.control.modes import Cause
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import InputError
from cartpole_mpc.protocol.fields import bounded, pick, read_wrench, seconds
from cartpole_mpc.protocol.health import Health
from cartpole_mpc.protocol.settings import Decoder
from cartpole_mpc.ros.inbox import Inbox, stream
from cartpole_mpc.ros.messages import read_healths
from cartpole_mpc.ros.transport import widen_receive_buffers
from cartpole_mpc.task.task import Task

if TYPE_CHECKING:  # only --out needs rosbags
    from cartpole_mpc.recording.recorder import Recorder

DEPTH = 5000  # it is polled now and then, to keep off the cores that the loop needs


class Monitor(Node):
    def __init__(self, task: Task, namespace: str, duration: float) -> None:
        super().__init__("monitor", namespace=namespace)
        widen_receive_buffers()
        self.verdict = Verdict(task)
        self.health: dict[str, str] = {}  # each node's message, by its name
        self.mrt: Health | None = None  # of the one that commands
        self._unheard: list[Health] = []  # what that one has said since the last poll
        self._task = task
        self._duration = duration
        self._settings = Settings.initial(task)
        self._decode_settings = Decoder()
        self._last_stamp = 0.0
        self._end = math.inf  # the stamp at which an excitation ended
        # Hardware does not wait for the nodes, so its run begins with the first command.
        self._begun = task.plant.backend != "external"
        self._recorder: Recorder | None = None
        self._inbox = Inbox(self)  # the nodes report bad messages
        # First, as the MRT may say that the run has ended, and when.
        self._listen(DiagnosticArray, "/diagnostics", self._on_diagnostics)
        self._listen(JointState, "joint_states", self._on_measurement)
        self._listen(JointState, "effort_command", self._on_command)
        self._listen(String, "mpc_settings", self._on_settings)
        self._listen(WrenchStamped, "external_wrench", self._on_push)

    @property
    def finished(self) -> bool:
        return self.verdict.duration >= self._duration or self.verdict.over

    def record(self, recorder: "Recorder") -> None:
        self._recorder = recorder
        self._inbox.listen(Float64MultiArray, "mpc_policy", self._on_policy, stream(DEPTH))
        self._listen(JointTrajectory, "mpc_target", None)
        self._listen(String, "mrt_state", None)

    def poll(self) -> None:
        running = not self.finished
        self._inbox.drain()
        if self._recorder is not None:
            breaches = self.verdict.breaches
            self._recorder.write_breaches(self._last_stamp, breaches, self._inbox.received_at)
            self._recorder.save_if_due()
        for health in self._unheard if running else ():
            self.verdict.hear(health)
        self._unheard.clear()

    def _listen(self, kind: type, topic: str, handle: Any) -> None:
        """A message is recorded unless `handle` returns False."""

        def callback(data: bytes) -> None:
            wanted = handle is None or handle(deserialize_message(data, kind)) is not False
            if wanted and self._recorder is not None:
                self._recorder.write(topic, self._inbox.received_at, data)

        self._inbox.listen(kind, topic, callback, stream(DEPTH), raw=True)

    def _on_measurement(self, message: JointState) -> bool:
        if self.finished or not self._begun or seconds(message.header.stamp) > self._end:
            return False
        self._last_stamp = seconds(message.header.stamp)
        position = pick(message, "position", list(self._task.joints))
        velocity = None
        with suppress(InputError):
            velocity = pick(message, "velocity", list(self._task.joints))
        self.verdict.measure(self._last_stamp, bounded("position", position).tolist(), velocity)
        return True

    def _on_command(self, message: JointState) -> bool:
        if self.finished and seconds(message.header.stamp) > self._last_stamp:
            return False
        effort = pick(message, "effort", self._task.actuated)
        self.verdict.command(bounded("effort", effort).tolist(), seconds(message.header.stamp))
        self._begun = True
        return True

    def _on_diagnostics(self, message: DiagnosticArray) -> bool:
        ours = read_healths(message, self.get_namespace())
        for health in ours:
            self.health[health.node] = health.message
            if not health.from_mrt:
                self.verdict.hear(health)
                continue
            self.mrt = health
            self._unheard.append(health)
            if health.stop.cause is Cause.EXCITED:
                self._end = min(self._end, health.number("time"))
        return bool(ours)

    def _on_policy(self, message: Float64MultiArray) -> None:
        if self._recorder is not None:
            self._recorder.write_policy(self._inbox.received_at, np.array(message.data))

    def _on_push(self, message: WrenchStamped) -> None:
        self.verdict.push(message.header.frame_id, read_wrench(message))

    def _on_settings(self, message: String) -> None:
        self._settings = self._decode_settings(self._settings, message.data)
        self.verdict.follow(self._settings)
