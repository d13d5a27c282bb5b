"""The browser dashboard as a node. It uses only what any other program could.

While a browser is open, it polls joint_states, effort_command, mpc_policy, mpc_settings and
/diagnostics. It publishes mpc_target and external_wrench, and calls the resets and mpc_node's
set_parameters.
"""

from time import monotonic
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.protocol.fields import bounded, pick, seconds
from cartpole_mpc.protocol.settings import Decoder
from cartpole_mpc.protocol.wire import PolicyFormat
from cartpole_mpc.ros import messages
from cartpole_mpc.ros.inbox import Inbox, stream
from cartpole_mpc.ros.node import DISPLAY_PERIOD, TaskNode, run
from cartpole_mpc.view.dashboard import Dashboard

PUSH = 0.1  # the speed that the button gives the last joint, in the rig's own scale


class DashboardNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("dashboard_node")
        self._page = Dashboard(self.task)
        self._settings = Settings.initial(self.task)
        self._decode_settings = Decoder()
        self._policy_format = PolicyFormat(self.task)
        self._policy: Policy | None = None
        self._position = self.task.column("initial_position")
        self._effort = np.zeros(len(self.task.actuated))
        self._polled = Inbox(self)  # the other nodes report bad messages
        self._mrt_heard_at = self._asked_at = 0.0
        self._targets = self.create_publisher(JointTrajectory, "mpc_target", 10)
        self._pushes = self.create_publisher(WrenchStamped, "external_wrench", 10)
        self._tuner = self.create_client(SetParameters, "mpc_node/set_parameters")
        self._resets = [
            self.create_client(Trigger, name) for name in ("simulator_reset", "mpc_reset")
        ]
        self.every(DISPLAY_PERIOD, self._serve_page)
        self.get_logger().info(f"the dashboard is at {self._page.address}")

    def close(self) -> None:
        self._page.close()

    def _serve_page(self) -> None:
        actions: dict[str, Any] = {
            "target": self._aim,
            "tune": self._tune,
            "push": self._push,
            "reset": self._reset,
        }
        requests = (self._page.requests.get() for _ in range(self._page.requests.qsize()))
        latest = {request[:2]: request for request in requests}  # a dragged slider sends many
        for kind, *arguments in latest.values():
            self._asked_at = monotonic()
            actions[kind](*arguments)
        if not self._page.watched:
            return self._polled.close()
        if not self._polled.subscriptions:
            self._polled.listen(String, "mpc_settings", self._on_settings, stream(1))
            self._polled.listen(DiagnosticArray, "/diagnostics", self._on_diagnostics, stream(20))
            self._polled.listen(Float64MultiArray, "mpc_policy", self._on_policy, stream(1))
            self._polled.listen(JointState, "effort_command", self._on_command, stream(1))
            self._polled.listen(JointState, "joint_states", self._on_state, stream(1))
        self._polled.drain()
        if monotonic() - self._mrt_heard_at > 2:
            self._page.show_mode(2, "no word from the MRT")

    def _on_settings(self, message: String) -> None:
        self._settings = self._decode_settings(self._settings, message.data)
        if monotonic() - self._asked_at > 1:  # or a slider would jump back under the user's hand
            self._page.show_settings(self._settings)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.hardware_id == self.get_namespace() and status.name.endswith("mrt_node"):
                self._mrt_heard_at = monotonic()
                self._page.show_mode(ord(status.level), status.message)

    def _on_policy(self, message: Float64MultiArray) -> None:
        self._policy = messages.read_policy(message, self._policy_format).policy

    def _on_command(self, message: JointState) -> None:
        self._effort = bounded("effort", pick(message, "effort", self.task.actuated))

    def _on_state(self, message: JointState) -> None:
        t, policy = seconds(message.header.stamp), self._policy
        readings = bounded("position", pick(message, "position", list(self.task.joints)))
        self._position = q = readings - self._settings.rig.zero
        if policy and abs(t - policy.times[0]) > self.task.mrt.policy_timeout + self.task.mrt.delay:
            policy = None
        self._page.show(t, q, self._effort, self._settings.target.state_at(t)[: len(q)], policy)

    def _aim(self, joint: str, position: float) -> None:
        point = JointTrajectoryPoint(positions=[float(position)])
        self._targets.publish(JointTrajectory(joint_names=[joint], points=[point]))

    def _tune(self, key: str, value: float) -> None:
        parameter = Parameter(key, value=value).to_parameter_msg()
        self._call(self._tuner, SetParameters.Request(parameters=[parameter]))

    def _reset(self) -> None:
        for client in self._resets:
            self._call(client, Trigger.Request())

    def _call(self, client: Any, request: Any) -> None:
        """Ask, and don't wait: the page shows the outcome through the topics."""
        if client.service_is_ready():
            client.remove_pending_request(client.call_async(request))

    def _push(self) -> None:
        task, q = self.task, self._position
        link = task.model.tree.joints[-1].link
        speed = PUSH * self._settings.rig.scales.velocity[-1]
        impulse = speed / np.linalg.inv(task.model.mass_matrix(q))[-1, -1]
        wrench = task.model.jacobian(q, link)[:, -1] * impulse / task.plant.push_duration
        self._pushes.publish(messages.wrench_message(link, 0.0, wrench))


def main() -> None:
    run(DashboardNode)


if __name__ == "__main__":
    main()
