"""Starts the real executables, and watches them only through topics and services."""

import os
import signal
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from helpers import executable, tilt
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from cartpole_mpc.ros.transport import dds_profile

NODES = ("simulator_node", "mrt_node", "mpc_node")


def stamp(message):
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def joint_state(t, name=("slider", "hinge"), **fields):
    message = JointState(name=list(name), **{k: [float(x) for x in v] for k, v in fields.items()})
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(round(t * 1e9), 10**9)
    return message


def target(*points, joint="slider"):
    """Each point is (seconds from now, position)."""
    message = JointTrajectory(joint_names=[joint])
    for seconds, position in points:
        message.points.append(JointTrajectoryPoint(positions=[float(position)]))
        message.points[-1].time_from_start.sec = seconds
    return message


def node_of(supervisor, name):
    """The process id of a node that `up` runs."""
    for child in Path(f"/proc/{supervisor.pid}/task/{supervisor.pid}/children").read_text().split():
        if f"__node:={name}".encode() in Path(f"/proc/{child}/cmdline").read_bytes():
            return int(child)
    raise AssertionError(name)


class Rig:
    def __enter__(self):
        os.environ.update(dds_profile())
        self.context, self._folder = rclpy.Context(), tempfile.TemporaryDirectory()
        rclpy.init(context=self.context)
        self.node = rclpy.create_node("probe", context=self.context)
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self.node)
        self.processes, self.seen, self._publishers, self._watched = {}, defaultdict(list), {}, []
        self.watch("/diagnostics", DiagnosticArray)
        self.states = self.watch("joint_states")
        self.commands = self.watch("effort_command", reliable=True)  # or the last may be lost
        return self

    def __exit__(self, error, *_):
        for process in self.processes.values():
            process.terminate()  # a killed node would leave its shared memory behind
        for process in self.processes.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()
            process.wait()
        if error or "PYTEST_CURRENT_TEST" in os.environ:  # pytest shows it only on failure
            print(*(f"--- {name}\n{self.log(name)}" for name in self.processes), sep="\n")
        self.node.destroy_node()
        rclpy.shutdown(context=self.context)
        self._folder.cleanup()

    def spawn(self, name, command, **options):
        with Path(self._folder.name, name.replace("/", "_")).open("a") as log:
            self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log, **options)
        return self.processes[name]

    def start(self, *names, keys=None, namespace=""):
        arguments = ["--ros-args", "-r", f"__ns:=/{namespace}"]
        arguments += [
            part for key, value in (keys or {}).items() for part in ("-p", f"{key}:={value}")
        ]
        for name in names or NODES:
            self.spawn(f"{namespace}/{name}".lstrip("/"), [executable(name), *arguments])

    def up(self, *arguments, keys=None, **options):
        command = [executable("cartpole-mpc"), "up", *map(str, arguments)]
        command += [f"--set={key}={value}" for key, value in (keys or {}).items()]
        return self.spawn("up", command, **options)

    def end(self, name, how=signal.SIGKILL):
        self.processes[name].send_signal(how)
        return self.processes[name].wait(20)

    def log(self, name):
        return Path(self._folder.name, name.replace("/", "_")).read_text()

    def watch(self, topic, kind=JointState, reliable=False):
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=20000, reliability=reliability)
        seen = self.seen[topic]  # the executor fills it too, during a call
        self._watched.append((self.node.create_subscription(kind, topic, seen.append, qos), seen))
        return seen

    def publish(self, topic, message, listeners=1):
        if topic not in self._publishers:
            self._publishers[topic] = publisher = self.node.create_publisher(
                type(message), topic, 100
            )
            others = listeners + (topic in self.seen)
            self.wait(lambda: publisher.get_subscription_count() >= others)
            self.pause(0.5)  # for them to find us, too
        self._publishers[topic].publish(message)

    def poll(self):
        """Drain the subscriptions in bulk: an executor would fall behind on a busy machine."""
        for subscription, seen in self._watched:
            while taken := subscription.handle.take_message(subscription.msg_type, False):
                seen.append(taken[0])

    def wait(self, condition, timeout=60, nap=0.01):
        deadline = time.monotonic() + timeout
        while self.poll() or not (result := condition()):
            assert time.monotonic() < deadline, "timed out"
            time.sleep(nap)
        return result

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end)

    def advance(self, seconds):
        """Wait for so much plant time."""
        end = stamp(self.wait(lambda: self.states)[-1]) + seconds
        self.wait(lambda: stamp(self.states[-1]) >= end)

    def call(self, name, kind=Trigger, **fields):
        client = self.node.create_client(kind, name)
        assert client.wait_for_service(60)
        self.pause(0.3)  # for the server to find us, too
        future = client.call_async(kind.Request(**fields))
        self._executor.spin_until_future_complete(future, 30)
        self.node.destroy_client(client)
        return future.result()

    def enable(self, enabled):
        assert self.call("enable", SetBool, data=enabled).success

    def answer(self, state):
        """Play the plant: repeat a measurement until the command with its stamp comes."""

        def answered():
            self.publish("joint_states", state)
            return self.commands and self.commands[-1].header.stamp == state.header.stamp

        self.wait(answered)
        return self.commands[-1]

    def set(self, key, value, node="mpc_node"):
        parameters = [Parameter(key, value=value).to_parameter_msg()]
        return self.call(f"{node}/set_parameters", SetParameters, parameters=parameters).results[0]

    def get(self, key):
        return (
            self.call("mpc_node/get_parameters", GetParameters, names=[key]).values[0].double_value
        )

    def health(self, node):
        statuses = (
            s for m in reversed(self.seen["/diagnostics"]) for s in m.status if s.name == f"/{node}"
        )
        return next(statuses, None)

    def await_health(self, text, node="mrt_node", timeout=60):
        self.seen["/diagnostics"].clear()
        return self.wait(
            lambda: (status := self.health(node)) and text in status.message and status, timeout
        )

    def await_log(self, node, text):
        self.wait(lambda: text in self.log(node))

    def await_cart(self, position, states=None):
        states = self.states if states is None else states

        def there():
            return (
                states
                and abs(states[-1].position[0] - position) < 0.02
                and tilt(states[-1].position[1]) < 0.02
                and abs(states[-1].velocity[0]) < 0.1
            )

        self.wait(there)

    def assert_safe(self):
        """The pole never fell, the cart kept to the rail, and each effort was within its limit."""
        assert self.states and self.commands
        # With all() a NaN fails, where max() could pass over it.
        assert all(tilt(state.position[1]) < 0.4 for state in self.states)
        assert all(abs(state.position[0]) < 1 for state in self.states)
        assert all(abs(command.effort[0]) <= 5 for command in self.commands)
