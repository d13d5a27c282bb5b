"""The messages of a bag, ours or one made by `ros2 bag record`, even if it was never closed."""

import re
import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.rosbag2 import storage_mcap
from rosbags.typesys import Stores, get_typestore

from cartpole_mpc.errors import InputError
from cartpole_mpc.protocol.fields import topic_prefix
from cartpole_mpc.recording.log import MAX_SAMPLES

TOPICS = {
    "joint_states": "sensor_msgs/msg/JointState",
    "effort_command": "sensor_msgs/msg/JointState",
    "mpc_policy": "std_msgs/msg/Float64MultiArray",
    "mpc_target": "trajectory_msgs/msg/JointTrajectory",
    "mpc_settings": "std_msgs/msg/String",
    "mrt_state": "std_msgs/msg/String",
    "external_wrench": "geometry_msgs/msg/WrenchStamped",
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
}
STORE = get_typestore(Stores.ROS2_JAZZY)
_COMPRESSED = re.compile(rb"compression_format:\W*zstd")

# An MCAP file is its magic, records of an opcode, a length and a content, and the magic again.
_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")
_FOOTER = 0x02
_DATA_END = 0x0F


def messages(path: Path, namespace: str | None, topics: list[str]) -> Iterator[tuple[str, Any]]:
    """Each topic and its message. Other topics are not parsed, and a bad message is left out."""
    try:
        with ExitStack() as stack:
            with _ignoring_schemas():
                readers = [stack.enter_context(reader) for reader in _readers(path, stack)]
            prefix = _prefix({c.topic for reader in readers for c in reader.connections}, namespace)
            names = {topic if topic[0] == "/" else prefix + topic: topic for topic in topics}
            for reader in readers:
                for topic, message in _parsed(reader, names):
                    if topic == "/diagnostics":  # which all rigs share
                        message.status = [s for s in message.status if s.name.startswith(prefix)]
                    yield topic, message
    except Exception as error:  # a damaged bag fails in each of the layers that read it
        raise InputError(f"{path}: cannot read the recording: {error}") from None


@contextmanager
def _ignoring_schemas() -> Iterator[None]:
    """rosbags refuses a whole MCAP file for one schema that it does not know, and we need none."""
    original = storage_mcap.get_msgdef
    storage_mcap.get_msgdef = lambda schema: original(None)
    try:
        yield
    finally:
        storage_mcap.get_msgdef = original


def _readers(path: Path, stack: ExitStack) -> list[Any]:
    if path.suffix == ".bag" and path.is_file():
        return [rosbag1.Reader(path)]
    files = [path]
    if path.is_dir():
        found = [*path.glob("*.mcap"), *path.glob("*.db3")]
        files = sorted(found, key=lambda file: (len(file.name), file.name))  # _9 before _10
        # The metadata may be missing, and rosbags drops a topic whose QoS differs there.
        # So it is used only where rosbag2 has compressed the files or the messages.
        metadata = path / "metadata.yaml"
        if not files or (metadata.is_file() and _COMPRESSED.search(metadata.read_bytes())):
            files = [path]
    return [rosbag2.Reader(_readable(file, stack)) for file in files]


def _readable(path: Path, stack: ExitStack) -> Path:
    if path.suffix == ".db3" and path.is_file():
        return _without_schemas(path, stack) if _has_unknown_schema(path) else path
    return path if _is_whole(path) else _repaired(path, stack)


def _has_unknown_schema(path: Path) -> bool:
    query = "SELECT 1 FROM message_definitions WHERE encoding NOT IN ('ros2msg', 'ros2idl')"
    address = f"{path.absolute().as_uri()}?immutable=1"
    # Before Iron there is no such table.
    with closing(sqlite3.connect(address, uri=True)) as database, suppress(sqlite3.Error):
        return bool(database.execute(query).fetchone())
    return False


def _without_schemas(path: Path, stack: ExitStack) -> Path:
    copy = _copied(path, stack)
    with closing(sqlite3.connect(copy)) as database, database:
        database.execute("DELETE FROM message_definitions")
    return copy


def _copied(path: Path, stack: ExitStack) -> Path:
    return shutil.copyfile(
        path, Path(stack.enter_context(tempfile.TemporaryDirectory()), path.name)
    )


def _prefix(topics: set[str], namespace: str | None) -> str:
    if namespace is not None:
        return topic_prefix(namespace)
    rigs = sorted(t.removesuffix("joint_states") for t in topics if t.endswith("/joint_states"))
    if len(rigs) > 1:
        raise InputError(f"it holds several rigs; give --namespace, one of {', '.join(rigs)}")
    return next(iter(rigs), "/")


def _parsed(reader: Any, names: dict[str, str]) -> Iterator[tuple[str, Any]]:
    wanted = [c for c in reader.connections if TOPICS.get(names.get(c.topic, "")) == c.msgtype]
    if any(connection.msgcount > MAX_SAMPLES for connection in wanted):
        raise InputError(f"a topic has more than the limit of {MAX_SAMPLES:,} messages")
    parse = STORE.deserialize_cdr
    if isinstance(reader, rosbag1.Reader):
        parse = get_typestore(Stores.ROS1_NOETIC).deserialize_ros1
    for connection, _, raw in _stored(reader, wanted) if wanted else ():
        message = None
        with suppress(Exception):  # each kind of damage has its own
            message = parse(raw, connection.msgtype)
        if message is not None:
            yield names[connection.topic], message


def _stored(reader: Any, connections: list[Any]) -> Any:
    """An MCAP file with no index is read as it lies, since rosbags refuses it if not in order."""
    storage = getattr(reader, "storage", None)
    if isinstance(storage, storage_mcap.McapReader) and not storage.chunks:
        return storage.messages_scan(connections)
    return reader.messages(connections)


def is_cut_short(path: Path) -> bool:
    """Whether a bag, which is a folder or a file, was never closed."""
    return not all(map(_is_whole, path.glob("*.mcap") if path.is_dir() else [path]))


def _is_whole(path: Path) -> bool:
    if path.suffix != ".mcap" or path.is_dir():
        return True
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(_MAGIC), 1))
        return file.read() == _MAGIC


def _repaired(path: Path, stack: ExitStack) -> Path:
    """A copy of an MCAP file that was cut off, with what is sound of it and a proper end."""
    copy = _copied(path, stack)
    size = copy.stat().st_size
    with copy.open("r+b") as file:
        # A power cut can leave zeros in the last record, so one counts only if another follows.
        sound = position = len(_MAGIC)
        while position + _RECORD.size <= size:
            file.seek(position)
            opcode, length = _RECORD.unpack(file.read(_RECORD.size))
            if not opcode:
                break
            sound = position
            position += _RECORD.size + length
            if opcode == _DATA_END:
                break
        file.seek(sound)
        file.write(_RECORD.pack(_DATA_END, 4) + bytes(4))
        file.write(_RECORD.pack(_FOOTER, 20) + bytes(20) + _MAGIC)
        file.truncate()
    return copy
