"""A command's own node, from starting ROS to ending it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import rclpy
from rclpy.exceptions import InvalidNamespaceException
from rclpy.node import Node

from cartpole_mpc.errors import InputError
from cartpole_mpc.ros.node import NO_LOG_FILES, start_ros

Made = TypeVar("Made", bound=Node)


@contextmanager
def joined(make: Callable[[], Made]) -> Iterator[Made]:
    with ExitStack() as stack:
        try:
            start_ros(NO_LOG_FILES)
            stack.callback(rclpy.shutdown)
            node = make()
        except (InvalidNamespaceException, RuntimeError) as error:
            raise InputError(f"ROS did not start: {error}") from None
        stack.callback(node.destroy_node)
        yield node
