"""The messages of a bag, ours or one made by `ros2 bag record`, even if it was never closed."""

import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import zstandard
from mcap.reader import NonSeekingReader, SeekingReader
from mcap.writer import MCAP0_MAGIC
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore

from cartpole_mpc.errors import InputError
from cartpole_mpc.protocol.fields import topic_prefix
from cartpole_mpc.recording.log import MAX_SAMPLES

TOPICS = {
    "joint_states": "sensor_msgs/msg/JointState",
    "effort_command": "sensor_msgs/msg/JointState",
    "imu": "sensor_msgs/msg/Imu",
    "cmd_vel": "geometry_msgs/msg/TwistStamped",
    "odom": "nav_msgs/msg/Odometry",
    "mpc_policy": "std_msgs/msg/Float64MultiArray",
    "mpc_target": "trajectory_msgs/msg/JointTrajectory",
    "mpc_settings": "std_msgs/msg/String",
    "mrt_state": "std_msgs/msg/String",
    "external_wrench": "geometry_msgs/msg/WrenchStamped",
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
}
STORE = get_typestore(Stores.ROS2_JAZZY)
FILES = (".mcap", ".db3", ".zstd")  # of a rosbag2


class _Stored(NamedTuple):
    topic: str
    kind: str
    data: bytes

    @property
    def rig(self) -> str:
        """The prefix of a rig's topics, if this is its joint_states."""
        is_state = self.topic.endswith("/joint_states")
        return self.topic.removesuffix("joint_states") if is_state else ""


def messages(path: Path, namespace: str | None, topics: list[str]) -> Iterator[tuple[str, Any]]:
    """Each topic and its message. Other topics are not parsed, and a bad message is left out."""
    parse = STORE.deserialize_cdr
    if path.suffix == ".bag" and path.is_file():
        parse = get_typestore(Stores.ROS1_NOETIC).deserialize_ros1
    counts: Counter[str] = Counter()
    try:
        prefix = next(_rigs(path), "/") if namespace is None else topic_prefix(namespace)
        names = {topic if topic[0] == "/" else prefix + topic: topic for topic in topics}
        for stored in _stored(path):
            if namespace is None and stored.rig not in ("", prefix):
                rigs = ", ".join(sorted(set(_rigs(path))))
                raise InputError(f"it holds several rigs; give --namespace, one of {rigs}")
            if TOPICS.get(topic := names.get(stored.topic, "")) != stored.kind:
                continue
            counts[topic] += 1
            if counts[topic] > MAX_SAMPLES:
                raise InputError(f"a topic has more than the limit of {MAX_SAMPLES:,} messages")
            try:
                # rosbag2 can compress each message by itself.
                packed = stored.data.startswith(zstandard.FRAME_HEADER)
                data = zstandard.decompress(stored.data) if packed else stored.data
                message: Any = parse(data, stored.kind)
            except Exception:  # each kind of damage has its own
                continue
            if topic == "/diagnostics":  # which all rigs share
                message.status = [s for s in message.status if s.name.startswith(prefix)]
            yield topic, message
    except Exception as error:  # a damaged bag fails in each of the layers that read it
        cause = getattr(error, "strerror", None) or str(error) or "it ends too soon"
        raise InputError(f"{path}: cannot read the recording: {cause}") from None


def is_cut_short(path: Path) -> bool:
    """Whether a bag, which is a folder or a file, was never closed."""
    if path.is_dir():
        return any(map(is_cut_short, path.glob("*.mcap")))
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(MCAP0_MAGIC), 1))
        return path.suffix == ".mcap" and file.read() != MCAP0_MAGIC


def _rigs(path: Path) -> Iterator[str]:
    return (stored.rig for stored in _stored(path) if stored.rig)


def _stored(path: Path) -> Iterator[_Stored]:
    """rosbags' own reader needs a closed bag, and refuses it for one schema that it cannot read."""
    if path.is_dir() and (files := [file for file in path.iterdir() if file.suffix in FILES]):
        for file in sorted(files, key=lambda file: (len(file.name), file.name)):  # _9 before _10
            yield from _stored(file)
    elif not path.stat().st_size or path.is_dir() or path.suffix not in (*FILES, ".bag"):
        raise InputError("it has no data in a .mcap, .db3 or .bag file")
    elif path.suffix == ".mcap":
        yield from _in_mcap(path)
    elif path.suffix == ".db3":
        query = "SELECT name, type, data FROM messages JOIN topics ON topic_id = topics.id"
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as bag:
            yield from map(_Stored._make, bag.execute(f"{query} ORDER BY timestamp"))
    elif path.suffix == ".bag":
        with rosbag1.Reader(path) as reader:
            yield from (_Stored(c.topic, c.msgtype, data) for c, _, data in reader.messages())
    else:
        with path.open("rb") as packed, tempfile.NamedTemporaryFile(suffix=path.stem) as plain:
            zstandard.ZstdDecompressor().copy_stream(packed, plain)
            plain.flush()
            yield from _stored(Path(plain.name))


def _in_mcap(path: Path) -> Iterator[_Stored]:
    with path.open("rb") as file:
        found = SeekingReader(file).iter_messages()
        if is_cut_short(path):
            file.seek(0)
            found = _up_to_the_cut(file)
        for schema, channel, message in found:
            yield _Stored(channel.topic, schema.name if schema else "", message.data)


def _up_to_the_cut(file: BinaryIO) -> Iterator[Any]:
    """A power cut can leave zeros in the last message, so one counts only if another follows."""
    with suppress(Exception):  # the cut may be in a record of any kind
        for found, _ in pairwise(NonSeekingReader(file).iter_messages(log_time_order=False)):
            yield found
