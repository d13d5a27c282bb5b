"""Starting ROS in a process, with Fast DDS set up beneath it."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar

import rclpy
from rclpy.exceptions import InvalidNamespaceException
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from cartpole_mpc.errors import InputError
from cartpole_mpc.paths import share
from cartpole_mpc.ros.processes import DISCOVERY_RANGE

RECEIVE_BUFFER = 4 * 2**20  # bytes, as in the profile
NO_LOG_FILES = ["--ros-args", "--disable-external-lib-logs"]  # home may be read-only
Made = TypeVar("Made", bound=Node)


def start_ros(arguments: list[str] | None = None) -> None:
    os.environ.update(dds_profile())
    os.environ.setdefault(DISCOVERY_RANGE, "LOCALHOST")
    # With rclpy's own signal handling, the MRT could not send its last zero.
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)


@contextmanager
def joined(make: Callable[[], Made]) -> Iterator[Made]:
    """A command's own node, from starting ROS to ending it."""
    with ExitStack() as stack:
        try:
            start_ros(NO_LOG_FILES)
            stack.callback(rclpy.shutdown)
            node = make()
        except (InvalidNamespaceException, RuntimeError) as error:
            raise InputError(f"ROS did not start: {error}") from None
        stack.callback(node.destroy_node)
        yield node


def dds_profile() -> dict[str, str]:
    """The environment that gives Fast DDS our profile, unless the user has one."""
    names = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"  # Jazzy's; Kilted's
    if any(name in os.environ for name in names):
        return {}
    kilted = hasattr(rclpy, "InitContextManager")  # it warns about the old name
    return {names[kilted]: str(share() / "config/fastdds.xml")}


def widen_receive_buffers() -> None:
    """Call it once a node exists, so that a large policy is not lost to a short stall.

    Under LOCALHOST, rmw makes a UDP transport of its own, which ignores the profile's size.
    A second one in the profile would have that size, but every packet would be sent twice.
    """
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with suppress(OSError):  # it is no socket
            found = socket.socket(fileno=descriptor)
            try:
                size = found.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)
                if found.type == socket.SOCK_DGRAM and size < RECEIVE_BUFFER:
                    found.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)
            finally:
                found.detach()
