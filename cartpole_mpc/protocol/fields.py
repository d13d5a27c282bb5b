"""Reading ROS names and messages, whether they come from rclpy or from a bag."""

from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec
import numpy as np

from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.tree import UNLIMITED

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


def bounded(name: str, values: Sequence[float]) -> Array:
    if not all(abs(value) <= UNLIMITED for value in values):
        raise InputError(f"the {name} is NaN, infinite or absurdly large")
    return np.array(values)


def read_wrench(message: Any) -> Array:
    parts = message.wrench.force, message.wrench.torque
    return bounded("wrench", [getattr(part, axis) for part in parts for axis in "xyz"])
