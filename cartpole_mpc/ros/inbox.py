"""Taking in messages without rclpy's executor, which takes longer than a whole control step."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from cartpole_mpc.errors import InputError


def stream(depth: int) -> QoSProfile:
    """For data that is soon replaced: it matches any publisher, and never waits for a resend."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def latched() -> QoSProfile:
    """For a value that a late subscriber must get too."""
    return QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Inbox:
    """A node's subscriptions. A callback refuses a message by raising InputError."""

    def __init__(self, node: Node, on_refusal: Callable[[str, str], None] | None = None) -> None:
        self.subscriptions: dict[str, Subscription] = {}  # by topic
        self.sequence_number: int | None = None  # its publisher's, of the message being delivered
        self.received_at = 0  # ns, likewise; by our own clock, as another host's need not agree
        self._node = node
        self._on_refusal = on_refusal

    def listen(
        self,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        qos: QoSProfile | int,
        raw: bool = False,
    ) -> None:
        self.subscriptions[topic] = self._node.create_subscription(
            kind, topic, callback, qos, raw=raw
        )

    def deliver(self, topic: str) -> bool:
        """Hand the next message of a topic to its callback. False if none has arrived."""
        subscription = self.subscriptions[topic]
        taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
        if taken is None:
            return False
        message, info = taken
        self.sequence_number = info.get("publication_sequence_number")
        self.received_at = info["received_timestamp"] or time.time_ns()
        try:
            subscription.callback(message)
        except InputError as error:
            if self._on_refusal is not None:
                self._on_refusal(topic, f"ignored: {error}")
        return True

    def drain(self) -> None:
        """Deliver what has arrived, but no more than each queue holds, so that it always ends."""
        for topic, subscription in self.subscriptions.items():
            for _ in range(subscription.qos_profile.depth):
                if not self.deliver(topic):
                    break

    def close(self) -> None:
        while self.subscriptions:
            self._node.destroy_subscription(self.subscriptions.popitem()[1])
