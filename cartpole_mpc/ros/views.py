"""What the MPC shows to tools: at a display's rate, and only while someone listens."""

import numpy as np
from geometry_msgs.msg import Point
from rclpy.node import Node
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import Marker, MarkerArray

from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array
from cartpole_mpc.model.shapes import stick_figure
from cartpole_mpc.protocol import estimates
from cartpole_mpc.protocol.fields import bounded, pick
from cartpole_mpc.ros import messages
from cartpole_mpc.ros.inbox import Inbox, stream
from cartpole_mpc.ros.node import Statistic
from cartpole_mpc.task.task import Task
from cartpole_mpc.view.overlay import COLORS, Overlay


class Views:
    def __init__(self, node: Node, task: Task) -> None:
        self._task = task
        self._overlay = Overlay(task)
        self._root = task.model.link_names[0]
        self._plans = node.create_publisher(JointTrajectory, "mpc_plan", 1)
        self._markers = node.create_publisher(MarkerArray, "mpc_markers", 1)
        self._stats = [
            Statistic(node, name) for name in ("solve_time", "cost", "violation", "multiplier")
        ]
        self._polled = Inbox(node)  # so that the MPC isn't woken for each message
        self._effort = np.zeros(len(task.actuated))
        self._estimate: estimates.Estimate | None = None  # a two-wheeler's

    def publish(self, policy: Policy, settings: Settings) -> None:
        values = policy.solve_time, policy.cost, policy.violation, abs(policy.multipliers).max()
        for statistic, value in zip(self._stats, values, strict=True):
            statistic.publish(policy.times[0], value)
        if self._plans.get_subscription_count():
            self._plans.publish(messages.plan_message(settings.rig, policy))
        if self._markers.get_subscription_count():
            self._markers.publish(MarkerArray(markers=self._draw(policy, settings)))
        else:
            self._polled.close()

    def _draw(self, policy: Policy, settings: Settings) -> list[Marker]:
        task, overlay, n = settings.task, self._overlay, len(settings.task.joints)
        position, goal = policy.states[0, :n], settings.target.state_at(policy.times[0])[:n]
        self._poll()
        arrows = overlay.effort(task, position, self._effort)
        if axle := task.model.tree.axle:
            driven = self._estimate.driven(axle, policy) if self._estimate else (0.0, 0.0)
            plan = overlay.way_ahead(policy, policy.times[0], driven)
            target = overlay.place(policy, policy.times[0], goal)
        else:
            plan, target = overlay.plan(policy), stick_figure(task.model, goal)
        return [
            self._marker("plan", 0, Marker.LINE_LIST, plan, 0.004),
            self._marker("target", 0, Marker.LINE_LIST, target, 0.006),
            self._marker("limits", 0, Marker.LINE_LIST, overlay.limits(task, position), 0.008),
            *(
                self._marker("effort", i, Marker.ARROW, arrow, 0.012)
                for i, arrow in enumerate(arrows)
            ),
        ]

    def _poll(self) -> None:
        if not self._polled.subscriptions:
            self._polled.listen(JointState, "effort_command", self._on_command, stream(1))
            if self._task.model.tree.axle:
                self._polled.listen(JointState, estimates.TOPIC, self._on_estimate, stream(1))
        self._polled.drain()

    def _on_estimate(self, message: JointState) -> None:
        self._estimate = estimates.read_estimate(message, self._task)

    def _on_command(self, message: JointState) -> None:
        self._effort = bounded("effort", pick(message, "effort", self._task.actuated))

    def _marker(self, name: str, index: int, kind: int, segments: Array, width: float) -> Marker:
        points = [Point(x=x, y=y, z=z) for x, y, z in segments.reshape(-1, 3).tolist()]
        marker = Marker(ns=name, id=index, type=kind, points=points)
        marker.action = Marker.ADD if points else Marker.DELETE
        marker.header.frame_id, marker.lifetime.sec = self._root, 1  # a zero stamp means "latest"
        marker.frame_locked = True  # a two-wheeler's root moves
        marker.scale.x = width * self._overlay.size
        marker.scale.y = 2 * marker.scale.x if kind == Marker.ARROW else 0.0
        marker.color.r, marker.color.g, marker.color.b, marker.color.a = *COLORS[name], 1.0
        return marker
