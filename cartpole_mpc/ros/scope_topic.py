"""The latched topic `mrt_scope`, on which the MRT tells the other nodes which changes act."""

import json

from std_msgs.msg import String

from cartpole_mpc.control.laws.scope import Scope
from cartpole_mpc.errors import InputError
from cartpole_mpc.ros.inbox import latched
from cartpole_mpc.ros.node import TaskNode

TOPIC = "mrt_scope"


def announce_scope(node: TaskNode, scope: Scope) -> None:
    node.create_publisher(String, TOPIC, latched()).publish(String(data=json.dumps(scope)))


class ScopeListener:
    def __init__(self, node: TaskNode) -> None:
        self.scope = Scope()  # the MPC's, until an MRT says otherwise
        node.inbox.listen(String, TOPIC, self._on_scope, latched())

    def _on_scope(self, message: String) -> None:
        try:
            law, follows_target = json.loads(message.data)
        except (ValueError, TypeError, RecursionError):
            raise InputError("it is not the JSON that the MRT sends") from None
        self.scope = Scope(str(law), bool(follows_target))
