"""A mark in ROS's graph, by which a rig that is still loading or compiling is told from none."""

from rclpy.node import Node
from rclpy.publisher import Publisher
from std_msgs.msg import Empty

TOPIC = "_starting"  # ROS's tools hide such a name. Nothing is ever sent on it.


class StartingMark:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher: Publisher | None = node.create_publisher(Empty, TOPIC, 1)

    def remove(self) -> None:
        if self._publisher is not None:
            self._node.destroy_publisher(self._publisher)
            self._publisher = None


def is_starting(node: Node) -> bool:
    """Whether any node in this one's namespace has the mark."""
    return node.count_publishers(TOPIC) > 0
