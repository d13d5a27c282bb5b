"""What the nodes share: a task, a lean loop, diagnostics, and a quiet exit."""

import gc
import math
import os
import signal
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any, NoReturn

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Vector3Stamped
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription
from rclpy.utilities import remove_ros_args
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

from cartpole_mpc.console import STOP_SIGNALS, start_log
from cartpole_mpc.errors import InputError
from cartpole_mpc.protocol.health import OK, RUNNING, WARN
from cartpole_mpc.ros.inbox import Inbox
from cartpole_mpc.ros.messages import set_stamp
from cartpole_mpc.ros.parameters import declare_task, with_slider
from cartpole_mpc.ros.processes import BRAKING_TIME, FATAL, GATED, LAUNCHER, end_with_parent
from cartpole_mpc.ros.transport import start_ros, widen_receive_buffers

# While a topic of this name has a publisher, the rig is still loading or compiling, and not absent.
STARTING = "_starting"  # ROS's tools hide such a name. Nothing is ever sent on it.
DISPLAY_PERIOD = 0.05  # s
COMPLAINT_PERIOD = 5.0  # s between lines about one kind of fault


@dataclass
class Tick:
    period: float
    callback: Callable[[], None]
    due: float


class Statistic:
    """One number on a stamped topic under stats/, while someone listens."""

    def __init__(self, node: Node, name: str) -> None:
        self._publisher = node.create_publisher(Vector3Stamped, f"stats/{name}", 10)
        self._message = Vector3Stamped()

    def publish(self, t: float, value: float) -> None:
        if self._publisher.get_subscription_count() and math.isfinite(value):
            set_stamp(self._message.header.stamp, t)
            self._message.vector.x = float(value)
            self._publisher.publish(self._message)


class TaskNode(Node):
    def __init__(self, name: str, tunable: bool = False) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        self._starting = self.create_publisher(Empty, STARTING, 1)
        widen_receive_buffers()
        self.task = declare_task(self, tunable)
        self.running = True
        self.interruptible = False  # it is in a long job, which a signal may end at once
        self.inbox = Inbox(self, on_refusal=self.complain)
        self._ticks: list[Tick] = []
        self._complained: dict[tuple[str, str], float] = {}
        self._complaint = ("", -math.inf)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._listeners = 0
        self.every(DISPLAY_PERIOD, self._follow_clock)
        self.every(0.5, self.report)
        self.every(DISPLAY_PERIOD, self._report_to_new_listeners)

    def health(self) -> tuple[int, str, dict[str, Any]]:
        """The level, message and values for /diagnostics."""
        return OK, RUNNING, {}

    def describe_parameter(self, name: str) -> ParameterDescriptor:
        """With a range for sliders. rclpy would enforce a declared one, and this is only advice."""
        return with_slider(self, self.task, super().describe_parameter(name))

    def wind_down(self) -> None:
        """It has been told to quit. It may first go on, in `spin_while_braking`."""

    def spin_while_braking(self, is_needed: Callable[[], bool]) -> None:
        """Go on working while the rig is braked, but not for long."""
        deadline = monotonic() + BRAKING_TIME
        self.spin(lambda: is_needed() and monotonic() < deadline)

    def close(self) -> None:
        """The last thing that the node does; it can still publish."""

    def every(self, period: float, callback: Callable[[], None]) -> None:
        self._ticks.append(Tick(period, callback, monotonic()))

    def serve(self, name: str, action: Callable[[], str]) -> None:
        def respond(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            response.success, response.message = True, action()
            return response

        self.create_service(Trigger, name, respond)

    def complain(self, topic: str, cause: str) -> None:
        """Warn, but not often. Causes that differ only in numbers or names are of one kind."""
        now = monotonic()
        kind = (topic, "".join(filter(str.isalpha, cause.split("'")[0]))[:30])
        self._complaint = (f"{topic}: {cause:.300}", now)
        if now >= self._complained.get(kind, -math.inf):
            self._complained[kind] = now + COMPLAINT_PERIOD
            self.get_logger().warning(self._complaint[0])

    def report(self) -> None:
        level, message, values = self.health()
        complaint, when = self._complaint
        if monotonic() < when + COMPLAINT_PERIOD:
            values["own_level"] = level
            level = max(level, WARN)
            values["bad_input"] = complaint
        status = DiagnosticStatus(
            level=bytes([level]),
            name=self.get_fully_qualified_name(),
            message=message,
            hardware_id=self.get_namespace(),
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)

    def _follow_clock(self) -> None:
        """With use_sim_time, rclpy subscribes to /clock, and leaves the rest to its executor."""
        for subscription in self.subscriptions:
            if subscription.msg_type is Clock:
                while taken := subscription.handle.take_message(Clock, False):
                    subscription.callback(taken[0])

    def _report_to_new_listeners(self) -> None:
        """A new listener need not wait for the next report."""
        listeners = self._diagnostics.get_subscription_count()
        if listeners > self._listeners:
            self.report()
        self._listeners = listeners

    def spin(self, goes_on: Callable[[], bool]) -> None:
        """Wait on the subscriptions directly, as rclpy.wait_for_message does.

        rclpy's executor rebuilds its lists and makes a task for every message, which takes longer
        than the whole control step. It is kept for services, parameters included.
        """
        self.destroy_publisher(self._starting)
        inputs = {topic: sub.handle for topic, sub in self.inbox.subscriptions.items()}
        waits = rclpy_implementation.WaitSet(
            len(inputs), 0, 0, 0, len(list(self.services)), 0, self.context.handle
        )
        services = [service.handle for service in self.services]
        executor = _ServiceExecutor()
        executor.add_node(self)
        gc.freeze()  # or a full collection would pause the loop to walk every imported module
        tick = min(self._ticks, key=lambda tick: tick.due)
        while goes_on():
            waits.clear_entities()
            for handle in inputs.values():
                waits.add_subscription(handle)
            for service in services:
                waits.add_service(service)
            waits.wait(max(int((tick.due - monotonic()) * 1e9), 0))
            ready = waits.get_ready_entities("subscription")
            for topic, handle in inputs.items():
                if handle.pointer in ready:
                    self.inbox.deliver(topic)
            if waits.get_ready_entities("service"):
                executor.spin_once(0)
            while (now := monotonic()) >= tick.due:
                # Deadlines are absolute, but after a long stall the lost ticks are not made up.
                tick.due = max(tick.due, now - min(4 * tick.period, 0.01)) + tick.period
                tick.callback()
                last, tick = tick, min(self._ticks, key=lambda tick: tick.due)
                if tick is last:
                    break
        executor.remove_node(self)


class _ServiceExecutor(SingleThreadedExecutor):
    def can_execute(self, entity: Any) -> bool:
        return not isinstance(entity, Subscription) and super().can_execute(entity)


def _follow_launcher() -> None:
    """On SIGTERM, `ros2 launch` ends and leaves its nodes running."""
    if launcher := os.environ.get(LAUNCHER):
        end_with_parent(signal.SIGTERM)
        if not Path("/proc", launcher).exists():  # it ended while this node was loading
            sys.exit(0)


def _pass_gate() -> None:
    if GATED in os.environ:
        os.read(sys.stdin.fileno(), 1)


def _options(make: Callable[..., TaskNode], options: Mapping[str, str]) -> dict[str, str | None]:
    """A file of code is an argument and not a parameter, as a task file can set any parameter."""
    parser = ArgumentParser(
        description=sys.modules[make.__module__].__doc__,
        epilog="Give it the task as ROS parameters: --ros-args -p task:=furuta -p KEY:=VALUE",
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    for name, text in options.items():
        parser.add_argument(f"--{name}", help=text)
    return vars(parser.parse_known_args(remove_ros_args()[1:])[0])


def run(make: Callable[..., TaskNode], **options: str) -> NoReturn:
    """A node's main function. Bad input ends it with status 2 and one message.

    `options` are those of its command line, each with its help.
    """
    node: TaskNode | None = None

    def stop(*_: object) -> None:
        if node is None or node.interruptible:
            sys.exit(0)
        node.running = False

    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    _follow_launcher()
    start_log()
    try:
        given = _options(make, options)
        _pass_gate()
        start_ros()
        made = make(**given)
        _pass_gate()
        node = made
    except (
        InputError,
        rclpy_implementation.RCLError,
        rclpy_implementation.UnknownROSArgsError,
    ) as error:
        print(f"{FATAL}{error}", file=sys.stderr)
        sys.exit(2)
    try:
        node.spin(lambda: made.running)
        node.wind_down()
    finally:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        node.close()
        node.destroy_node()
        rclpy.shutdown()
    sys.exit(0)
