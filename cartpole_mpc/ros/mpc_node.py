"""The MPC as a node.

Subscribes to mpc_observation, mpc_target, mpc_settings, mrt_state and mrt_scope. Serves mpc_reset.
Publishes mpc_policy, mpc_settings, target_accepted, mrt_backup, /diagnostics and the views in
views.py.
Its weights, limits, urgency and targets are parameters that can change while it runs.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from time import monotonic
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

from cartpole_mpc.control.laws.scope import Scope
from cartpole_mpc.control.mpc.mpc import Mpc
from cartpole_mpc.control.mpc.terms import load_terms
from cartpole_mpc.control.policy import Policy, Status
from cartpole_mpc.control.settings import Settings, moves_target
from cartpole_mpc.errors import InputError
from cartpole_mpc.protocol import mrt_state, wire
from cartpole_mpc.protocol.fields import from_json
from cartpole_mpc.protocol.health import ERROR, OK, WARN
from cartpole_mpc.protocol.settings import Decoder, encode
from cartpole_mpc.ros import messages
from cartpole_mpc.ros.inbox import latched, stream
from cartpole_mpc.ros.node import DISPLAY_PERIOD, TaskNode, run
from cartpole_mpc.ros.parameters import declare_keys
from cartpole_mpc.ros.views import Views
from cartpole_mpc.task.schema import TERMS

NUMBERS = ("joints.", "mpc.urgency", TERMS)  # how the names of the live numbers begin
LEVELS = {
    Status.CONVERGED: OK,
    Status.IMPROVING: OK,
    Status.LIMITS_VIOLATED: WARN,
    Status.TARGET_UNREACHABLE: WARN,
}


class MpcNode(TaskNode):
    def __init__(self, terms: str | None = None) -> None:
        super().__init__("mpc_node", tunable=True)
        self._mpc = Mpc(self.task, load_terms(Path(terms) if terms else None))
        self.task = task = self._mpc.task  # with the parameters of the terms
        declare_keys(self, task, tunable=True)
        self._observed = messages.ObservationNames.of(self._mpc.settings)
        self._format = wire.PolicyFormat(task)
        self._decode_settings = Decoder()
        self._names = list(task.joints)
        self._views = Views(self, task)
        self._message = messages.empty_policy(self._format)
        self._policy: Policy | None = None
        self._shown: Policy | None = None
        self._answered: object = None
        self._time = self._solved_at = 0.0
        self._mirroring = False
        self._refused: set[str] = set()  # rqt shows a refused value until it hears the true one
        self._policies = self.create_publisher(Float64MultiArray, "mpc_policy", 1)
        self._shared = self.create_publisher(String, "mpc_settings", 10)
        self._accepted = self.create_publisher(Bool, "target_accepted", latched())
        self._scope = Scope()  # the MPC's, until an MRT says otherwise
        self.inbox.listen(String, "mrt_scope", self._on_scope, latched())
        self.inbox.listen(String, "mpc_settings", self._on_settings, 10)
        self.inbox.listen(JointTrajectory, "mpc_target", self._on_target, 10)
        self.inbox.listen(JointState, "mpc_observation", self._on_observation, stream(1))
        backup = self.create_publisher(String, "mrt_backup", latched())
        backup.publish(String(data=mrt_state.NOTHING))
        self.inbox.listen(String, "mrt_state", backup.publish, 10)
        self.serve("mpc_reset", self._reset)
        self.add_pre_set_parameters_callback(_as_doubles)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.every(DISPLAY_PERIOD, self._show)
        self.every(0.5, self._mirror)

    def health(self) -> tuple[int, str, dict[str, Any]]:
        policy = self._policy
        if policy is None or monotonic() - self._solved_at > max(1.0, self.task.mrt.policy_timeout):
            return WARN, "waiting for observations", {}
        names = "solve_time", "iterations", "cost", "violation"
        values = {name: getattr(policy, name) for name in names}
        return LEVELS.get(policy.status, ERROR), policy.message, values

    def _on_observation(self, message: JointState) -> None:
        t, x, disturbance, learnt = messages.read_observation(message, self._observed)
        # An observation sent twice gets the same answer, which keeps lock step exact.
        if (observation := (t, x.tolist(), self._mpc.settings.revision)) != self._answered:
            self._mpc.believe(learnt)
            self.interruptible = True  # a large rig's first solve is long
            self._policy = policy = self._mpc.solve(t, x, disturbance)
            self.interruptible = False
            data = self._format.encode(policy, self._mpc.settings.revision)
            self._message.data = messages.doubles(data)
            self._answered = observation
            self._time = t
            self._solved_at = monotonic()
        self._policies.publish(self._message)

    def _on_target(self, message: JointTrajectory) -> None:
        settings = self._mpc.settings
        with self._judging_target():
            target = messages.read_target(message, self._names, settings.target, self._time)
            self._apply(self._scope.aimed(settings, target))

    @contextmanager
    def _judging_target(self) -> Iterator[None]:
        """Say whether it was taken, as the MRT does not hear of those that come as parameters."""
        accepted = False
        try:
            yield
            accepted = True
        finally:
            self._accepted.publish(Bool(data=accepted))

    def _on_scope(self, message: String) -> None:
        self._scope = from_json(message.data, Scope)

    def _on_settings(self, message: String) -> None:
        theirs = self._decode_settings(self._mpc.settings, message.data)
        if theirs.revision > self._mpc.settings.revision:
            self._apply(theirs)

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {p.name: p.value for p in parameters if p.name in self.task.values}
        try:
            if changes and not self._mirroring:
                with self._judging_target() if moves_target(changes) else nullcontext():
                    self._apply(self._scope.tuned(self._mpc.settings, changes))
        except InputError as error:
            self._refused.update(changes)
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply(self, settings: Settings) -> None:
        self._mpc.configure(settings)
        self._shared.publish(String(data=encode(settings)))

    def _reset(self) -> str:
        self._mpc.reset()
        self._answered = None
        if not self._scope.plans:
            return f"there is no plan to drop, as the law '{self._scope.law}' is in the MPC's place"
        return "the MPC has dropped its plan, and keeps its target"

    def _show(self) -> None:
        if self._policy is not None and self._policy is not self._shown:
            self._shown = self._policy
            self._views.publish(self._policy, self._mpc.settings)

    def _mirror(self) -> None:
        """Repeat the settings for late joiners, and make the parameters show what is in force."""
        settings = self._mpc.settings
        self._shared.publish(String(data=encode(settings)))
        goal = zip(self._names, settings.target.states[-1].tolist(), strict=False)
        values = {k: v for k, v in settings.task.values.items() if k.startswith(NUMBERS)}
        values |= {f"joints.{joint}.target_position": position for joint, position in goal}
        values["mpc.equilibrium"] = settings.equilibrium
        stale = {k for k, value in values.items() if self.get_parameter(k).value != value}
        self._mirroring = True
        self.set_parameters(
            [Parameter(k, value=v) for k, v in values.items() if k in stale or k in self._refused]
        )
        self._refused.clear()
        self._mirroring = False


def _as_doubles(parameters: list[Parameter]) -> list[Parameter]:
    """ROS would refuse 10 where it expects 10.0, and `ros2 param set` sends 1e1 as text."""

    def converted(parameter: Parameter) -> Parameter:
        try:
            return Parameter(parameter.name, value=float(str(parameter.value)))
        except ValueError:
            return parameter

    return [converted(p) if p.name.startswith(NUMBERS) else p for p in parameters]


def main() -> None:
    run(MpcNode, terms="a Python file with costs and limits")


if __name__ == "__main__":
    main()
