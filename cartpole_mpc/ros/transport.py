"""Setting up Fast DDS beneath the nodes."""

import os
import socket
from contextlib import suppress

import rclpy

from cartpole_mpc.paths import share

RECEIVE_BUFFER = 4 * 2**20  # bytes, as in the profile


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
