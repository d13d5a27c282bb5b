"""A run on disk: a rosbag2 in MCAP, with the task and the URDF beside it."""

import math
import os
import shutil
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

import numpy as np
import yaml
from mcap.writer import Writer

from cartpole_mpc.analysis.own_limits import Breaches, as_health
from cartpole_mpc.analysis.samples import Step
from cartpole_mpc.console import log
from cartpole_mpc.control.modes import Stop
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.odometry import ODOM, FloorPose
from cartpole_mpc.model.two_wheeler import FOOTPRINT
from cartpole_mpc.paths import replace_text
from cartpole_mpc.protocol import mrt_state, wire
from cartpole_mpc.protocol.health import Health
from cartpole_mpc.protocol.settings import encode
from cartpole_mpc.recording.bag import STORE, TOPICS
from cartpole_mpc.recording.run import PLAN_PERIOD
from cartpole_mpc.task.file import TASK_FILE, URDF_FILE, task_file_text
from cartpole_mpc.task.schema import ARGUMENTS
from cartpole_mpc.task.task import Task

SAVE_PERIOD = 0.5  # s of messages that a crash can lose
BRIEF = 2  # the nodes that are kept of the others
QOS = {"offered_qos_profiles": ""}  # so a player uses its defaults


class Recorder:
    """A context manager that writes a new folder. If the disk fails, it stops and says so."""

    def __init__(self, folder: Path, task: Task) -> None:
        self.failure = ""
        self._folder = folder
        self._task = task
        self._format = wire.PolicyFormat(task)
        self._listed = task.column("encoder") > 0
        self._names = [name for name, keys in task.joints.items() if keys.encoder]
        self._channels: dict[str, int] = {}
        self._counts: Counter[str] = Counter()
        self._pending: list[tuple[int, str, bytes]] = []
        self._began = time.time_ns()
        self._saved_from = self._saved_to = 0  # ns
        self._planned_at = -math.inf
        self._breaches: Breaches = {}
        values = {k: v for k, v in task.stated().items() if not k.startswith(ARGUMENTS)}
        try:
            if folder.exists():
                folder.rmdir()  # only an empty one
            folder.mkdir(parents=True)
            self._file = (folder / f"{folder.name}.mcap").open("xb")
        except OSError as error:
            message = f"{folder}: {error.strerror}. A recording needs a new folder."
            raise InputError(message) from None
        self._writer = Writer(self._file)
        self._writer.start(profile="ros2")
        replace_text(folder / URDF_FILE, task.model.tree.description.xml)
        replace_text(folder / TASK_FILE, task_file_text(values | {"model.urdf": URDF_FILE}))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._save(last=True)
        with suppress(OSError):  # which `_save` has told of
            self._file.close()
        if not self._counts["joint_states"]:  # nothing ran, so leave the name free
            shutil.rmtree(self._folder)

    def write(self, topic: str, nanoseconds: int, serialized: bytes) -> None:
        self._pending.append((nanoseconds, topic, serialized))

    def save_if_due(self) -> None:
        """Call it whenever every topic has been written up to the same time."""
        if self._pending and abs(self._pending[-1][0] - self._pending[0][0]) > SAVE_PERIOD * 1e9:
            self._save()

    def write_policy(self, nanoseconds: int, data: Array) -> None:
        """Each update's header and first step are kept, but only a few whole plans."""
        t = data[wire.HEADER_SIZE] if len(data) > wire.HEADER_SIZE else math.nan
        if self._planned_at <= t < self._planned_at + PLAN_PERIOD - 1e-6:
            data = self._format.first_nodes(data, BRIEF)
        else:
            self._planned_at = t
        dimensions = self._format.dimensions(data)
        sizes = [_new("std_msgs/msg/MultiArrayDimension", *d) for d in dimensions]
        layout = _new("std_msgs/msg/MultiArrayLayout", sizes, wire.HEADER_SIZE)
        self._publish("mpc_policy", nanoseconds, layout, data)

    def write_step(self, step: Step) -> None:
        """What the nodes would have published for one step of the one-process loop."""
        task = self._task
        t, position, velocity = step.measurement[:3]
        now = self._clock(t)
        header = _header(t)
        none = np.empty(0)
        listed = self._listed
        v = none if velocity is None else velocity[listed]
        if step.settings is not None:  # first, as this step is judged by them
            self._publish("mpc_settings", now, encode(step.settings))
        if step.drive is not None:
            self._publish("cmd_vel", now, _header(t, FOOTPRINT), _twist(step.drive))
        if task.imu and step.measurement.imu is not None:
            self._publish("imu", now, _header(t, task.imu.link), *_imu(step.measurement.imu))
        self._publish("joint_states", now, header, self._names, position[listed], v, none)
        self._publish("effort_command", now, header, task.actuated, none, none, step.effort)
        if step.learnt is not None:
            state = mrt_state.MrtState(Stop(), step.learnt.tolist())
            self._publish("mrt_state", now, mrt_state.encode(state, wire.checksum(task)))
        if step.health is not None:
            self.write_health(t, step.health)
        if step.policy is not None:
            self.write_policy(now, self._format.encode(step.policy))
        self.save_if_due()

    def write_odometry(self, t: float, pose: FloorPose, speeds: Array) -> None:
        point = _new("geometry_msgs/msg/Point", pose.x, pose.y, 0.0)
        place = _new("geometry_msgs/msg/Pose", point, _turned(pose.heading))
        unknown = np.zeros(36)
        where = _new("geometry_msgs/msg/PoseWithCovariance", place, unknown)
        motion = _new("geometry_msgs/msg/TwistWithCovariance", _twist(speeds), unknown)
        self._publish("odom", self._clock(t), _header(t, ODOM), FOOTPRINT, where, motion)

    def write_breaches(self, t: float, breaches: Breaches, nanoseconds: int = 0) -> None:
        """If they have changed. They are kept, as a report does not run the user's terms."""
        if breaches != self._breaches:
            self._breaches = breaches
            self.write_health(t, as_health(breaches), nanoseconds)

    def write_health(self, t: float, health: Health, nanoseconds: int = 0) -> None:
        """What a node would have said on /diagnostics."""
        values = [_new("diagnostic_msgs/msg/KeyValue", *pair) for pair in health.values.items()]
        fields = health.level, f"/{health.node}", health.message, "/", values
        status = _new("diagnostic_msgs/msg/DiagnosticStatus", *fields)
        self._publish("/diagnostics", nanoseconds or self._clock(t), _header(t), [status])

    def _clock(self, t: float) -> int:
        return self._began + round(t * 1e9)

    def _publish(self, topic: str, nanoseconds: int, *values: Any) -> None:
        serialized = STORE.serialize_cdr(_new(TOPICS[topic], *values), TOPICS[topic])
        self.write(topic, nanoseconds, bytes(serialized))

    def _save(self, last: bool = False) -> None:
        """Put what is pending on the disk itself, as one chunk."""
        pending = sorted(self._pending, key=itemgetter(0))
        self._pending = []
        if self.failure:
            return
        try:
            for nanoseconds, topic, serialized in pending:
                # A file that is never closed has no index, and readers then need it in order.
                self._saved_to = max(self._saved_to, nanoseconds)
                self._saved_from = self._saved_from or self._saved_to
                now = self._saved_to
                self._writer.add_message(self._channel(topic), now, serialized, now)
                self._counts[topic] += 1
            self._writer.flush()
            if last:
                self._writer.finish()
                self._file.flush()
                (self._folder / "metadata.yaml").write_text(yaml.safe_dump(self._metadata()))
            os.fsync(self._file.fileno())
        except OSError as error:
            self.failure = f"{self._file.name}: {error.strerror}, so the recording ended early."
            log.warning(self.failure)

    def _channel(self, topic: str) -> int:
        if topic not in self._channels:
            definition, _ = STORE.generate_msgdef(TOPICS[topic], ros_version=2)
            schema = self._writer.register_schema(TOPICS[topic], "ros2msg", definition.encode())
            self._channels[topic] = self._writer.register_channel(_name(topic), "cdr", schema, QOS)
        return self._channels[topic]

    def _metadata(self) -> dict[str, Any]:
        """What ROS's tools need to take the folder for a bag."""
        file = Path(self._file.name).name
        extent = {
            "starting_time": {"nanoseconds_since_epoch": self._saved_from},
            "duration": {"nanoseconds": self._saved_to - self._saved_from},
            "message_count": self._counts.total(),
        }
        common = {"serialization_format": "cdr", **QOS}
        topics = [
            {"topic_metadata": {"name": _name(t), "type": TOPICS[t], **common}, "message_count": n}
            for t, n in self._counts.items()
        ]
        bag = {"version": 5, "storage_identifier": "mcap", **extent}
        bag |= {"compression_format": "", "compression_mode": ""}  # MCAP compresses by itself
        bag |= {"relative_file_paths": [file], "files": [{"path": file, **extent}]}
        return {"rosbag2_bagfile_information": bag | {"topics_with_message_count": topics}}


def set_aside(folder: Path) -> None:
    """If a recording of ours has this name, give it a number, so that the name is free again."""
    if not ((folder / f"{folder.name}.mcap").is_file() and (folder / TASK_FILE).is_file()):
        return
    numbered = (folder.with_name(f"{folder.name}.{k}") for k in count(1))
    try:
        aside = folder.rename(next(path for path in numbered if not os.path.lexists(path)))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. A recording needs a new folder.") from None
    log.warning(f"The earlier recording in {folder} is now in {aside}.")


def _name(topic: str) -> str:
    return "/" + topic.removeprefix("/")


def _imu(readings: Array) -> list[Any]:
    """Its fields after the header. A first covariance of -1 says that it has no orientation."""
    gyro, force = (_vector(*part) for part in readings.reshape(2, 3).tolist())
    return [_turned(0.0), -np.eye(9)[0], gyro, np.zeros(9), force, np.zeros(9)]


def _twist(speeds: Array) -> Any:
    speed, turn = speeds.tolist()
    return _new("geometry_msgs/msg/Twist", _vector(speed, 0.0, 0.0), _vector(0.0, 0.0, turn))


def _turned(heading: float) -> Any:
    half = heading / 2
    return _new("geometry_msgs/msg/Quaternion", 0.0, 0.0, math.sin(half), math.cos(half))


def _vector(x: float, y: float, z: float) -> Any:
    return _new("geometry_msgs/msg/Vector3", x, y, z)


def _header(t: float, frame: str = "") -> Any:
    stamp = _new("builtin_interfaces/msg/Time", *divmod(round(t * 1e9), 10**9))
    return _new("std_msgs/msg/Header", stamp, frame)


def _new(kind: str, *values: Any) -> Any:
    return STORE.types[kind](*values)
