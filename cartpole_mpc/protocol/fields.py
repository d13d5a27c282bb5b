"""Reading ROS names and messages, whether they come from rclpy or from a bag."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec
import numpy as np

from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.task import Task

MAX_NAMES = 1000
# The frame_id of our simulator's measurements: until its first command, and after it.
NEW_SIMULATOR = "new_simulator"
SIMULATOR = "simulator"

T = TypeVar("T")


def topic_prefix(namespace: str) -> str:
    return f"/{namespace.strip('/')}/".replace("//", "/")


def from_json(text: str, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError):
        raise InputError("it is not the JSON that the nodes send") from None


def seconds(stamp: Any) -> float:
    return (stamp.sec * 10**9 + stamp.nanosec) / 10**9


def pick(message: Any, field: str, names: list[str]) -> list[float]:
    """One field of a JointState, for the joints `names`."""
    listed, values = message.name, getattr(message, field)
    if len(values) != len(listed):
        raise InputError(f"wrong length: {len(values)} values of {field} for {len(listed)} names")
    if listed == names:
        return values.tolist()
    if len(listed) > MAX_NAMES:
        raise InputError(f"too large: {len(listed)} joints, and the limit is {MAX_NAMES}")
    for name in names:
        if (count := listed.count(name)) != 1:
            fault = "listed twice" if count else f"missing from {list(listed)!r:.100}"
            raise InputError(f"joint '{name}' is {fault}")
    return [values[listed.index(name)] for name in names]


def read_encoders(message: Any, field: str, task: Task) -> list[float]:
    """The same for every joint. One with no encoder need not be listed, and reads NaN."""
    names = [name for name, keys in task.joints.items() if keys.encoder]
    values = pick(message, field, names)
    if len(names) == len(task.joints):
        return values
    by_name = dict(zip(names, values, strict=True))
    return [by_name.get(name, math.nan) for name in task.joints]


def bounded(name: str, values: Sequence[float]) -> Array:
    if not all(abs(value) <= UNLIMITED for value in values):
        raise InputError(f"the {name} is NaN, infinite or absurdly large")
    return np.array(values)


def read_wrench(message: Any) -> Array:
    return bounded("wrench", _components(message.wrench.force, message.wrench.torque))


def read_imu(message: Any) -> Array:
    """[gx, gy, gz, ax, ay, az] of a sensor_msgs/Imu. Its orientation is not used."""
    if -1 in (message.angular_velocity_covariance[0], message.linear_acceleration_covariance[0]):
        raise InputError("it has no angular velocity or no linear acceleration, and needs both")
    return bounded("reading", _components(message.angular_velocity, message.linear_acceleration))


def read_drive(message: Any) -> Array:
    """[m/s ahead, rad/s to the left] of a geometry_msgs/TwistStamped."""
    return bounded("velocity", [message.twist.linear.x, message.twist.angular.z])


def _components(*vectors: Any) -> list[float]:
    return [getattr(vector, axis) for vector in vectors for axis in "xyz"]
