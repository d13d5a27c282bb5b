"""Listening to a running rig, to judge it and to record it."""

import math
from collections import deque
from contextlib import suppress
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TwistStamped, WrenchStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

from cartpole_mpc.analysis.samples import timed_drive
from cartpole_mpc.analysis.verdict import Verdict
from cartpole_mpc.control.modes import Cause
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.protocol.fields import (
    bounded,
    pick,
    read_drive,
    read_encoders,
    read_imu,
    read_wrench,
    seconds,
)
from cartpole_mpc.protocol.health import Health
from cartpole_mpc.protocol.imu_pairing import ImuPairing, Reading
from cartpole_mpc.protocol.settings import Decoder
from cartpole_mpc.ros.inbox import Inbox, stream
from cartpole_mpc.ros.messages import drive_message, drive_time, read_healths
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
        self._has_encoder = [keys.encoder for keys in task.joints.values()]
        self._pairing = ImuPairing(task.mrt.measurement_timeout)
        self._felt: Array | None = None  # the IMU's last readings
        self._drives: deque[tuple[int, TwistStamped]] = deque(maxlen=DEPTH)  # by arrival, in ns
        self._timed: tuple[float, float] | None = None  # the last drive that the task asked
        self._inbox = Inbox(self)  # the nodes report bad messages
        self._beside = Inbox(self)  # what each measurement needs to have come before it
        if task.reads_imu:
            self._beside.listen(Imu, "imu", self._on_imu, stream(DEPTH), raw=True)
        if task.model.tree.axle:
            self._beside.listen(TwistStamped, "cmd_vel", self._on_drive, stream(DEPTH))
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
        if self._task.model.tree.axle:
            self._listen(Odometry, "odom", lambda _: self._begun and not self.finished)

    def poll(self) -> None:
        running = not self.finished
        self._beside.drain()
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
        self._last_stamp = t = seconds(message.header.stamp)
        position = read_encoders(message, "position", self._task)
        bounded("position", list(compress(position, self._has_encoder)))
        velocity = None
        with suppress(InputError):
            velocity = read_encoders(message, "velocity", self._task)
        self._beside.drain()
        if (felt := self._pairing.beside(t, self._inbox.received_at / 1e9)) is not None:
            self._felt = felt
        if self._felt is None and self._task.reads_imu:
            return False
        self._take_drives(t)
        self.verdict.measure(t, position, velocity, self._felt)
        return True

    def _on_imu(self, data: bytes) -> None:
        if self.finished or not self._begun:
            return
        message, received_at = deserialize_message(data, Imu), self._beside.received_at
        stamp = seconds(message.header.stamp)
        self._pairing.add(Reading(stamp, received_at / 1e9, read_imu(message)))
        if self._recorder is not None:
            self._recorder.write("imu", received_at, data)

    def _on_drive(self, message: TwistStamped) -> None:
        if self._begun:
            self._drives.append((self._beside.received_at, message))

    def _take_drives(self, t: float) -> None:
        """Those that the MRT obeys. What the task times is recorded as if it came on cmd_vel."""
        now = self._inbox.received_at
        came = []
        while self._drives and self._drives[0][0] <= now:
            came.append(self._drives.popleft())
        timed = timed_drive(self._task, t)
        if timed and (any(timed) or timed != self._timed):
            came.append((now, drive_message(*timed)))
        self._timed = timed
        for received_at, message in came:
            with suppress(InputError):
                drive_time(message, t)
                self.verdict.drive(read_drive(message))
                if self._recorder is not None:
                    self._recorder.write("cmd_vel", received_at, serialize_message(message))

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
