"""Talking to a rig that runs, for `cartpole-mpc send`."""

import json
import math
import os
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_msgs.msg import Bool, String
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory

from cartpole_mpc.console import log
from cartpole_mpc.control.target import Waypoints
from cartpole_mpc.errors import InputError, RunError
from cartpole_mpc.protocol.fields import seconds
from cartpole_mpc.protocol.health import Health
from cartpole_mpc.ros.calls import Caller
from cartpole_mpc.ros.inbox import Inbox, latched, stream
from cartpole_mpc.ros.messages import drive_message, read_healths, waypoints_message
from cartpole_mpc.ros.node import STARTING
from cartpole_mpc.ros.transport import joined

TIMEOUT = 10.0  # s for a rig to be found, or to answer once it has started


class Remote(Node):
    def __init__(self, namespace: str) -> None:
        super().__init__(f"send_{os.getpid()}", namespace=namespace)
        self._inbox = Inbox(self)
        self._mrt: Health | None = None
        self._revision: int | None = None  # of the MPC's settings
        self._accepted: bool | None = None  # the last target
        self._said_starting = False

    def enable(self, enabled: bool) -> str:
        answer = self._call(SetBool, "enable", SetBool.Request(data=enabled), urgent=not enabled)
        if not answer.success:
            raise RunError(f"the rig stays {answer.message}")
        return answer.message

    def reset(self) -> str:
        answer = self._call(Trigger, "mpc_reset", Trigger.Request()).message
        if self._is_served("simulator_reset"):
            answer = self._call(Trigger, "simulator_reset", Trigger.Request()).message
        if self._is_served("enable") and self._next_status().stop:
            return f"{answer}; the rig stays stopped until it is enabled"
        return answer

    def tune(self, changes: Mapping[str, str]) -> str:
        """All of them are taken, or none."""
        for key in changes:
            asked = GetParameters.Request(names=[key])
            values = self._call(GetParameters, "mpc_node/get_parameters", asked).values
            if not (values and values[0].type):
                raise InputError(f"the rig has no key '{key}'; `cartpole-mpc inspect` lists them")
        parameters = [Parameter(k, value=text).to_parameter_msg() for k, text in changes.items()]
        request = SetParametersAtomically.Request(parameters=parameters)
        name = "mpc_node/set_parameters_atomically"
        result = self._call(SetParametersAtomically, name, request).result
        if not result.successful:
            raise InputError(f"refused: {result.reason}")
        return ", ".join(f"{key} is {text}" for key, text in changes.items())

    def follow(self, waypoints: Waypoints) -> str:
        targets = self.create_publisher(JointTrajectory, "mpc_target", 10)
        self._wait(lambda: targets.get_subscription_count() >= 2)
        self._next_status()
        self._hear_mpc()
        self._accepted = None
        targets.publish(waypoints_message(waypoints))
        self._wait(lambda: self._accepted is not None)
        if not self._accepted:
            raise InputError(
                "the waypoints were refused, and the rig's log says why. They must name its"
                " joints and keep within its limits, and a law must take a `target`"
            )
        return f"it follows the waypoints for {waypoints.times[-1]:g} s"

    def drive(self, speed: float, turn_rate: float, duration: float) -> str:
        """For so much of the plant's time, or until Ctrl-C."""
        if "drive" not in self._next_status().values:
            raise InputError("only a two-wheeler can be driven; give any other rig a target")
        stamps: list[float] = []
        self._inbox.listen(
            Odometry, "odom", lambda m: stamps.append(seconds(m.header.stamp)), stream(1)
        )
        commands = self.create_publisher(TwistStamped, "cmd_vel", 10)
        self._wait(lambda: commands.get_subscription_count() > 0)
        driven = 0.0  # s
        try:
            with suppress(KeyboardInterrupt):
                while driven < duration:
                    self._wait(lambda: len(stamps) > 1 or bool(self._mrt and self._mrt.stop))
                    if self._mrt and self._mrt.stop:
                        raise RunError(f"the rig is disabled: {self._mrt.stop.words}")
                    driven += max(stamps[-1] - stamps[0], 0.0)
                    del stamps[:-1]
                    commands.publish(drive_message(speed, turn_rate))
        finally:
            commands.publish(drive_message(0.0, 0.0))
            commands.wait_for_all_acked(Duration(seconds=0.3))
        return f"asked it to drive for {driven:.1f} s"

    def await_target(self) -> str:
        """The MRT must have heard of every change, and say so twice: one may predate a reset."""
        arrived_at = math.inf  # plant time
        self._hear_mpc()
        assert self._revision is not None
        while True:
            mrt = self._next_status()
            if mrt.stop:
                raise RunError(f"the rig is disabled: {mrt.stop.words}")
            current = mrt.number("revision") >= self._revision
            if current and self._accepted is False:
                raise RunError("the last target was refused, so the rig is not there; send another")
            if not (current and mrt.values.get("at_target") == "True"):
                arrived_at = math.inf
            elif mrt.number("time") > arrived_at:
                return "at the target"
            else:
                arrived_at = mrt.number("time")

    def _hear_mpc(self) -> None:
        """Until its next settings. Its word on the last target is latched, so it has come too."""
        if "mpc_settings" not in self._inbox.subscriptions:
            self._inbox.listen(Bool, "target_accepted", self._on_accepted, latched())
            self._inbox.listen(String, "mpc_settings", self._on_settings, stream(1))
        self._inbox.drain()
        self._revision = None
        self._wait(lambda: self._revision is not None)

    def _next_status(self) -> Health:
        """The MRT's, from now on."""
        if "/diagnostics" not in self._inbox.subscriptions:
            self._inbox.listen(DiagnosticArray, "/diagnostics", self._on_diagnostics, stream(20))
        self._inbox.drain()
        self._mrt = None
        self._wait(lambda: self._mrt is not None)
        assert self._mrt is not None
        return self._mrt

    def _is_served(self, service: str) -> bool:
        return bool(self.count_services(self.resolve_service_name(service)))

    def _on_accepted(self, message: Bool) -> None:
        self._accepted = message.data

    def _on_settings(self, message: String) -> None:
        self._revision = json.loads(message.data)["revision"]

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for health in read_healths(message, self.get_namespace()):
            if health.from_mrt:
                self._mrt = health

    def _call(self, kind: Any, name: str, request: Any, urgent: bool = False) -> Any:
        """An answer is lost if the server has not found us yet, so it asks again.

        Only what is `urgent` goes to a rig that is still starting.
        """
        caller = Caller(self, kind, name, timeout=0.5)
        answers: list[Any] = [None]

        def answered() -> bool:
            caller.poll()
            if answers == [None] and (urgent or not self.count_publishers(STARTING)):
                answers.clear()
                caller.call(request, answers.append)
            return any(answers)

        self._wait(answered)
        return answers[0]

    def _wait(self, condition: Callable[[], bool]) -> None:
        began = time.monotonic()
        deadline = began + TIMEOUT
        while not condition():
            if self.count_publishers(STARTING):
                if time.monotonic() > began + TIMEOUT / 2 and not self._said_starting:
                    self._said_starting = True
                    log.info("waiting for the rig, which is still starting")
                deadline = time.monotonic() + TIMEOUT
            elif time.monotonic() > deadline:
                raise RunError(
                    f"no rig answers in the namespace {self.get_namespace()}. Start one with"
                    " `cartpole-mpc up`, and give both the same --namespace and ROS_DOMAIN_ID"
                )
            time.sleep(0.01)
            self._inbox.drain()


def remote(namespace: str) -> AbstractContextManager[Remote]:
    return joined(lambda: Remote(namespace))
