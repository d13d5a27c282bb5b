"""A run on disk: a rosbag2 in MCAP, with the task and the URDF beside it."""

import shutil
import time
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from cartpole_mpc.analysis.samples import Step
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.protocol import mrt_state, wire
from cartpole_mpc.task.file import TASK_FILE, URDF_FILE, task_file_text
from cartpole_mpc.task.schema import ARGUMENTS
from cartpole_mpc.task.task import Task

TOPICS = {
    "joint_states": "sensor_msgs/msg/JointState",
    "effort_command": "sensor_msgs/msg/JointState",
    "mpc_policy": "std_msgs/msg/Float64MultiArray",
    "mpc_target": "trajectory_msgs/msg/JointTrajectory",
    "mpc_settings": "std_msgs/msg/String",
    "mrt_state": "std_msgs/msg/String",
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
}
ERROR = 2  # the level of a DiagnosticStatus
STORE = get_typestore(Stores.ROS2_JAZZY)


class Recorder:
    """A context manager that writes a new folder."""

    def __init__(self, folder: Path, task: Task) -> None:
        self._task = task
        self._format = wire.PolicyFormat(task)
        self._connections: dict[str, Any] = {}
        self._began = time.time_ns()
        values = {k: v for k, v in task.stated().items() if not k.startswith(ARGUMENTS)}
        try:
            if folder.exists():
                folder.rmdir()  # only an empty one
            self._writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
            self._writer.open()
            (folder / URDF_FILE).write_text(task.model.tree.description.xml, "utf-8")
            (folder / TASK_FILE).write_text(
                task_file_text(values | {"model.urdf": URDF_FILE}), "utf-8"
            )
        except OSError as error:
            raise InputError(
                f"{folder}: {error.strerror}. A recording needs a new folder."
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: object, traceback: TracebackType | None) -> None:
        self._writer.close()
        if "joint_states" not in self._connections:  # nothing ran, so leave the name free
            shutil.rmtree(self._writer.path)

    def write(self, topic: str, nanoseconds: int, serialized: bytes | memoryview) -> None:
        if topic not in self._connections:
            name = "/" + topic.removeprefix("/")
            self._connections[topic] = self._writer.add_connection(
                name, TOPICS[topic], typestore=STORE
            )
        self._writer.write(self._connections[topic], nanoseconds, serialized)

    def write_step(self, step: Step) -> None:
        """What the nodes would have published for one step of the one-process loop."""
        task = self._task
        t, position, velocity = step.measurement
        header = _header(t)
        none = np.empty(0)
        v = none if velocity is None else velocity
        self._publish("joint_states", t, header, list(task.joints), position, v, none)
        self._publish("effort_command", t, header, task.actuated, none, none, step.effort)
        if step.learnt is not None:
            self._write_learnt(t, step.learnt)
        if step.policy is not None:
            sizes = [_new("std_msgs/msg/MultiArrayDimension", *d) for d in self._format.dimensions]
            layout = _new("std_msgs/msg/MultiArrayLayout", sizes, wire.HEADER_SIZE)
            self._publish("mpc_policy", t, layout, self._format.encode(step.policy))

    def _write_learnt(self, t: float, learnt: Array) -> None:
        state = mrt_state.MrtState("", learnt.tolist())
        self._publish("mrt_state", t, mrt_state.encode(state, wire.checksum(self._task)))

    def write_error(self, t: float, node: str, message: str) -> None:
        """What a node would have said on /diagnostics."""
        fields = ERROR, f"/{node}", message, "/", list[Any]()
        status = _new("diagnostic_msgs/msg/DiagnosticStatus", *fields)
        self._publish("/diagnostics", t, _header(t), [status])

    def _publish(self, topic: str, t: float, *values: Any) -> None:
        serialized = STORE.serialize_cdr(_new(TOPICS[topic], *values), TOPICS[topic])
        self.write(topic, self._began + round(t * 1e9), serialized)


def _header(t: float) -> Any:
    stamp = _new("builtin_interfaces/msg/Time", *divmod(round(t * 1e9), 10**9))
    return _new("std_msgs/msg/Header", stamp, "")


def _new(kind: str, *values: Any) -> Any:
    return STORE.types[kind](*values)
