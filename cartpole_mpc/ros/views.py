"""What the MPC shows to tools: at a display's rate, and only while someone listens."""

from contextlib import suppress

import numpy as np
from geometry_msgs.msg import Point
from rclpy.node import Node
from rclpy.subscription import Subscription
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import Marker, MarkerArray

from cartpole_mpc.control.fields import bounded, pick
from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.ros import messages
from cartpole_mpc.ros.node import Statistic, stream, take
from cartpole_mpc.task.task import Task
from cartpole_mpc.view.overlay import COLORS, Overlay


class Views:
    def __init__(self, node: Node, task: Task) -> None:
        self._node, self._overlay, self._root = node, Overlay(task), task.model.link_names[0]
        self._plans = node.create_publisher(JointTrajectory, "mpc_plan", 1)
        self._markers = node.create_publisher(MarkerArray, "mpc_markers", 1)
        self._stats = [
            Statistic(node, name) for name in ("solve_time", "cost", "violation", "multiplier")
        ]
        self._commands: Subscription | None = None
        self._effort = np.zeros(len(task.actuated))

    def publish(self, policy: Policy, settings: Settings) -> None:
        values = policy.solve_time, policy.cost, policy.violation, abs(policy.multipliers).max()
        for statistic, value in zip(self._stats, values, strict=True):
            statistic.publish(policy.times[0], value)
        if self._plans.get_subscription_count():
            self._plans.publish(messages.plan_message(settings.task, policy))
        if self._markers.get_subscription_count():
            self._markers.publish(MarkerArray(markers=self._draw(policy, settings)))
        elif self._commands is not None:
            self._node.destroy_subscription(self._commands)
            self._commands = None

    def _draw(self, policy: Policy, settings: Settings) -> list[Marker]:
        task, overlay, n = settings.task, self._overlay, len(settings.task.joints)
        position, goal = policy.states[0, :n], settings.target.state_at(policy.times[0])[:n]
        arrows = overlay.effort(task, position, self._applied(task))
        return [
            self._marker("plan", 0, Marker.LINE_LIST, overlay.plan(policy), 0.004),
            self._marker("target", 0, Marker.LINE_LIST, overlay.target(goal), 0.006),
            self._marker("limits", 0, Marker.LINE_LIST, overlay.limits(task, position), 0.008),
            *(
                self._marker("effort", i, Marker.ARROW, arrow, 0.012)
                for i, arrow in enumerate(arrows)
            ),
        ]

    def _applied(self, task: Task) -> Array:
        """The MRT's latest command. It is polled, so that the MPC isn't woken for each one."""
        if self._commands is None:
            self._commands = self._node.create_subscription(
                JointState, "effort_command", lambda _: None, stream(1)
            )
        if (message := take(self._commands)) is not None:
            with suppress(InputError):  # the plant reports a bad one
                self._effort = bounded("effort", pick(message, "effort", task.actuated))
        return self._effort

    def _marker(self, name: str, index: int, kind: int, segments: Array, width: float) -> Marker:
        points = [Point(x=x, y=y, z=z) for x, y, z in segments.reshape(-1, 3).tolist()]
        marker = Marker(ns=name, id=index, type=kind, points=points)
        marker.action = Marker.ADD if points else Marker.DELETE
        marker.header.frame_id, marker.lifetime.sec = self._root, 1  # a zero stamp means "latest"
        marker.scale.x = width * self._overlay.size
        marker.scale.y = 2 * marker.scale.x if kind == Marker.ARROW else 0.0
        marker.color.r, marker.color.g, marker.color.b, marker.color.a = *COLORS[name], 1.0
        return marker
