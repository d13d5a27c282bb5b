"""The browser dashboard as a node. It uses only what any other program could.

While a browser is open, it polls joint_states, effort_command, mpc_policy, mpc_settings,
external_wrench and /diagnostics. With an IMU, joint_estimates takes the place of joint_states. It
always hears mrt_scope. It publishes external_wrench and cmd_vel, and calls enable, the resets and
mpc_node's set_parameters.
"""

import math
from collections import deque
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TwistStamped, WrenchStamped
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import SetBool, Trigger

from cartpole_mpc.analysis.samples import Push
from cartpole_mpc.control.laws.scope import Scope
from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.protocol import estimates
from cartpole_mpc.protocol.fields import bounded, from_json, pick, read_wrench, seconds
from cartpole_mpc.protocol.health import ERROR, WARN, Health
from cartpole_mpc.protocol.settings import Decoder
from cartpole_mpc.protocol.wire import PolicyFormat
from cartpole_mpc.ros import messages
from cartpole_mpc.ros.calls import Caller
from cartpole_mpc.ros.inbox import Inbox, latched, stream
from cartpole_mpc.ros.node import COMPLAINT_PERIOD, DISPLAY_PERIOD, TaskNode, run
from cartpole_mpc.view.controls import read_entry, read_speeds
from cartpole_mpc.view.dashboard import Dashboard, Request
from cartpole_mpc.view.scene import Frame

SILENCE = 2.0  # s after which what a node said is no longer shown
SILENT = Health("mrt_node", ERROR, "no word from the MRT", {})


class DashboardNode(TaskNode):
    def __init__(self) -> None:
        super().__init__("dashboard_node")
        self._settings = Settings.initial(self.task)
        self._page = Dashboard(self._settings)
        self._decode_settings = Decoder()
        self._policy_format = PolicyFormat(self.task)
        self._policy: Policy | None = None
        self._time = 0.0
        self._position = self.task.column("initial_position")
        self._estimate: estimates.Estimate | None = None
        self._effort = np.zeros(len(self.task.actuated))
        self._pushes: deque[Push] = deque(maxlen=4)
        self._measured = False  # since the page was last drawn
        self._knows_settings = False
        self._reset_at = -math.inf
        self._order: Request | None = None  # the last Stop or Enable
        self._lost_stop: Request | None = None  # that, if it is a Stop that no MRT has answered
        self._healths: dict[str, tuple[float, Health]] = {}  # by node, with when it was heard
        self._mrt = SILENT
        self._scope = Scope()
        self.inbox.listen(String, "mrt_scope", self._on_scope, latched())
        self._polled = Inbox(self)  # the other nodes report bad messages
        self._wrenches = self.create_publisher(WrenchStamped, "external_wrench", 10)
        self._tuner = Caller(self, SetParameters, "mpc_node/set_parameters")
        self._enabler = Caller(self, SetBool, "enable")
        self._resets = [Caller(self, Trigger, name) for name in ("mpc_reset", "simulator_reset")]
        self._actions: dict[str, Callable[[Request], None]] = {
            "set": self._set,
            "enable": partial(self._enable, True),
            "stop": partial(self._enable, False),
            "reset": self._reset,
            "push_left": partial(self._push, -1),
            "push_right": partial(self._push, 1),
        }
        if self.task.model.tree.axle:
            self._drives = self.create_publisher(TwistStamped, "cmd_vel", 10)
            self._actions["drive"] = self._drive
        self.every(DISPLAY_PERIOD / 5, self._handle_requests)
        self.every(DISPLAY_PERIOD, self._show)
        self.every(DISPLAY_PERIOD, self._repeat_stop)
        self.get_logger().info(f"the dashboard is at {self._page.address}")

    def close(self) -> None:
        self._page.close()

    def _handle_requests(self) -> None:
        for _ in range(self._page.requests.qsize()):
            request = self._page.requests.get()
            try:
                if request.action in self._actions:
                    self._actions[request.action](request)
            except InputError as error:
                self._page.answer(request, f"Refused: {error}", ERROR)
        for caller in self._tuner, self._enabler, *self._resets:
            caller.poll()

    def _show(self) -> None:
        if not self._page.watched:
            self._knows_settings = False
            return self._polled.close()
        if not self._polled.subscriptions:
            self._polled.listen(String, "mpc_settings", self._on_settings, stream(1))
            self._polled.listen(DiagnosticArray, "/diagnostics", self._on_diagnostics, stream(20))
            self._polled.listen(Float64MultiArray, "mpc_policy", self._on_policy, stream(1))
            self._polled.listen(JointState, "effort_command", self._on_command, stream(1))
            if estimates.is_estimated(self.task):
                self._polled.listen(JointState, estimates.TOPIC, self._on_estimate, stream(1))
            else:
                self._polled.listen(JointState, "joint_states", self._on_state, stream(1))
            self._polled.listen(WrenchStamped, "external_wrench", self._on_wrench, stream(4))
        self._measured = False
        self._polled.drain()
        healths = [
            health for when, health in self._healths.values() if monotonic() < when + SILENCE
        ]
        self._mrt = mrt = next((health for health in healths if health.from_mrt), SILENT)
        scope = self._scope
        relevant = [h for h in healths if scope.plans or h.node != "mpc_node"]  # which is idle
        warnings = [f"{h.node}: {h.text}." for h in relevant if h.level and h is not mrt]
        if not any(health.node == "mpc_node" for health in healths):
            warnings.append("No word from the MPC.")
        settings = self._settings if self._knows_settings else None
        axle, estimate = self.task.model.tree.axle, self._estimate
        speeds = (axle.rolling @ estimate.velocity).tolist() if axle and estimate else []
        self._page.show(mrt, warnings, scope, settings, self._frame(), speeds)

    def _frame(self) -> Frame | None:
        if not self._measured:
            return None
        policy = self._policy
        keys = self.task.mrt
        if policy and abs(self._time - policy.times[0]) > keys.policy_timeout + keys.delay:
            policy = None
        frame = Frame(
            self._time, self._position, self._effort, self._settings, policy, self._pushes
        )
        if (axle := self.task.model.tree.axle) and self._estimate:
            driven = self._estimate.driven(axle, policy) if policy else frame.driven
            return frame._replace(pose=self._estimate.pose, driven=driven)
        return frame

    def _on_scope(self, message: String) -> None:
        self._scope = from_json(message.data, Scope)

    def _on_settings(self, message: String) -> None:
        self._settings = self._decode_settings(self._settings, message.data)
        self._knows_settings = True

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for health in messages.read_healths(message, self.get_namespace()):
            if monotonic() < self._reset_at + COMPLAINT_PERIOD + SILENCE:
                health = health.without_complaint()  # of the messages from before the reset
            self._healths[health.node] = monotonic(), health

    def _on_policy(self, message: Float64MultiArray) -> None:
        self._policy = messages.read_policy(message, self._policy_format).policy

    def _on_command(self, message: JointState) -> None:
        self._effort = bounded("effort", pick(message, "effort", self.task.actuated))

    def _on_state(self, message: JointState) -> None:
        readings = bounded("position", pick(message, "position", list(self.task.joints)))
        self._move(seconds(message.header.stamp), readings - self._settings.rig.zero)

    def _on_estimate(self, message: JointState) -> None:
        self._estimate = estimates.read_estimate(message, self.task)
        self._move(self._estimate.time, self._estimate.position)

    def _move(self, t: float, position: Array) -> None:
        if t < self._time:
            self._pushes.clear()
        self._time = t
        self._position = position
        self._measured = True

    def _on_wrench(self, message: WrenchStamped) -> None:
        if message.header.frame_id in self.task.model.link_names:
            self._pushes.append(Push(self._time, message.header.frame_id, read_wrench(message)))

    def _set(self, request: Request) -> None:
        value = read_entry(self._settings, request.key, request.text)

        def on_answer(response: SetParameters.Response | None) -> None:
            if response is None:
                self._page.answer(request, "The MPC did not answer.", ERROR)
            elif not response.results[0].successful:
                self._page.answer(request, f"Refused: {response.results[0].reason}", ERROR)

        parameter = Parameter(request.key, value=value).to_parameter_msg()
        self._tuner.call(SetParameters.Request(parameters=[parameter]), on_answer)

    def _enable(self, enabled: bool, request: Request) -> None:
        self._order = request
        self._lost_stop = None

        def on_answer(response: SetBool.Response | None) -> None:
            if response is not None:
                return self._page.answer(request, "")
            self._confirm(request, "MRT", response)
            if not enabled and request is self._order:
                self._lost_stop = request

        self._enabler.call(SetBool.Request(data=enabled), on_answer)

    def _repeat_stop(self) -> None:
        """An MRT that is restarting would otherwise go on with the rig."""
        if self._lost_stop is not None:
            self._enable(False, self._lost_stop)

    def _reset(self, request: Request) -> None:
        mpc, simulator = self._resets
        self._reset_at = monotonic()
        if self.task.plant.backend == "external":
            return mpc.call(Trigger.Request(), partial(self._on_reset, request, "MPC"))
        simulator.call(Trigger.Request(), partial(self._on_reset, request, "simulator"))
        mpc.call(Trigger.Request(), partial(self._confirm, request, "MPC"))

    def _on_reset(self, request: Request, node: str, response: Trigger.Response | None) -> None:
        if response is None:
            return self._confirm(request, node, response)
        done = f"{response.message[:1].upper()}{response.message[1:]}."
        if self._mrt.stop:
            self._page.answer(request, f"{done} The rig stays stopped until Enable.", WARN)
        else:
            self._page.answer(request, done)

    def _confirm(self, request: Request, node: str, response: Any) -> None:
        if response is None:
            self._page.answer(request, f"The {node} did not answer.", ERROR)

    def _drive(self, request: Request) -> None:
        """Only the page repeats it, so it lapses if the page hangs or is cut off."""
        self._drives.publish(messages.drive_message(*read_speeds(request.text)))

    def _push(self, side: int, request: Request) -> None:
        push = self._page.pusher.push(self._time, self._position, request.text, side)
        self._wrenches.publish(messages.wrench_message(push.link, 0.0, push.wrench))
        force = np.linalg.norm(push.wrench[:3])
        self._page.answer(
            request, f"Pushed with {force:.3g} N for {self.task.plant.push_duration:g} s."
        )


def main() -> None:
    run(DashboardNode)


if __name__ == "__main__":
    main()
