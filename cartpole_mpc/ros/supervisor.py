"""Starting the nodes as processes with no ROS installed, and ending them all."""

import os
import socket
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import yaml
from std_msgs.msg import Empty

from cartpole_mpc.console import log
from cartpole_mpc.errors import InputError, RunError
from cartpole_mpc.ros.commands import LastCommand
from cartpole_mpc.ros.monitor import Monitor
from cartpole_mpc.ros.node import STARTING
from cartpole_mpc.ros.processes import (
    BRAKING_TIME,
    ENVIRONMENT,
    FATAL,
    GATED,
    Process,
    Restarts,
    discovery,
    launcher_environment,
)
from cartpole_mpc.ros.transport import NO_LOG_FILES, joined
from cartpole_mpc.task.task import Task

PLANTS = ("simulator_node", "board_node")
TIMEOUT = 1.5  # s for a node to end; all that time, a hung MRT's last command stands
TAKEN = "another controller is running here; use --namespace or another ROS_DOMAIN_ID"


class Child:
    """One node's process. Its output is passed on to the log."""

    def __init__(self, process: Process, arguments: list[str]) -> None:
        self.process = process
        self.last_words = ""
        self.restarts = Restarts()
        module = f"cartpole_mpc.ros.{process.executable}"
        self._command = [sys.executable, "-m", module, *process.arguments, *arguments]
        self._command += ["-r", f"__node:={process.name}"]
        self.start(restarted=False)

    def start(self, restarted: bool) -> None:
        self.popen = subprocess.Popen(
            self._command,
            env={
                "RCUTILS_CONSOLE_OUTPUT_FORMAT": "{message}",
                **ENVIRONMENT,
                **os.environ,
                **launcher_environment(restarted),
                GATED: "1",
            },
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,  # Ctrl-C reaches only the supervisor, which ends them in order
        )
        assert self.popen.stdout is not None
        self._output = self.popen.stdout
        os.set_blocking(self._output.fileno(), False)

    def open_gates(self, count: int) -> None:
        assert self.popen.stdin is not None
        with suppress(BrokenPipeError):  # it has died, which the next poll tells
            os.write(self.popen.stdin.fileno(), b"." * count)

    def relay(self) -> None:
        for line in (self._output.read() or b"").decode(errors="replace").splitlines():
            self.last_words = line.removeprefix(FATAL) or self.last_words
            if not line.startswith(FATAL):  # that one goes into the supervisor's own error
                log.info("[%s] %s", self.process.name, line)

    def wait(self, timeout: float) -> None:
        try:
            self.popen.wait(timeout)
        except subprocess.TimeoutExpired:
            log.warning("%s does not end, so it is killed", self.process.name)
            self.popen.kill()
            self.popen.wait()


class Supervisor:
    def __init__(self, task: Task, monitor: Monitor, children: list[Child]) -> None:
        self.monitor = monitor
        self._children = children
        self._starting = monitor.create_publisher(Empty, STARTING, 1)  # until the nodes have loaded
        # What sets the rig moving begins last, so that all else is ready and nothing is missed.
        has_law = any("--law" in child.process.arguments for child in children)
        plans = not task.mrt.excite and (task.mrt.assist or not has_law)
        waits_for_a_policy = task.plant.backend != "external" and plans
        last = "mpc_node" if waits_for_a_policy else "mrt_node"
        self._held = [child for child in children if child.process.executable == last]
        for child in children:
            child.open_gates(1 if child in self._held else 2)

    def poll(self) -> None:
        """Begin what is due, and take in what has happened. Raises if a node failed to start."""
        self.monitor.poll()
        others = (child for child in self._children if child not in self._held)
        if self._held and all(child.process.name in self.monitor.health for child in others):
            self.monitor.destroy_publisher(self._starting)
            while self._held:
                self._held.pop().open_gates(1)
        for child in list(self._children):
            status, name = child.popen.poll(), child.process.name
            child.relay()
            if status is None:
                continue
            how = f"signal {-status}" if status < 0 else f"status {status}"
            if name not in self.monitor.health:
                error = InputError if status == 2 else RunError
                raise error(f"{name} failed to start ({how}): {child.last_words or 'no message'}")
            if not child.process.respawn:
                self.monitor.verdict.fault = f"{name} ended with {how}."
            elif child.restarts.allows(status):
                log.warning("%s ended with %s; starting it again", name, how)
                self.monitor.health[name] = "restarting"
                child.start(restarted=True)
                child.open_gates(2)
            else:
                self._give_up(child)

    def _give_up(self, child: Child) -> None:
        """The run goes on for as long as an MRT can hold the pole up."""
        self._children.remove(child)
        text = f"{child.process.name} keeps failing: {child.last_words or 'no message'}"
        if any(other.process.executable == "mrt_node" for other in self._children):
            log.warning("%s; it is not started again", text)
        else:
            self.monitor.verdict.fault = text


@contextmanager
def supervise(
    task: Task,
    wanted: list[Process],
    parameters: Mapping[str, str],
    namespace: str,
    duration: float,
    network: bool,
) -> Iterator[Supervisor]:
    os.environ.update(discovery(network))
    with ExitStack() as stack:
        stack.enter_context(_claim(namespace))
        file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "parameters.yaml")
        content = {"/**": {"ros__parameters": dict(parameters)}}
        file.write_text(yaml.safe_dump(content, default_style='"'))
        arguments = [*NO_LOG_FILES, "--params-file", str(file)]
        arguments += ["-r", f"__ns:=/{namespace.removeprefix('/')}"]
        children: list[Child] = []
        stack.callback(_stop, children)
        children += (Child(process, arguments) for process in wanted)

        monitor = stack.enter_context(joined(lambda: Monitor(task, namespace, duration)))
        time.sleep(0.4)  # for discovery
        if monitor.count_publishers("effort_command"):
            raise RunError(TAKEN)
        # Before the monitor goes, or the MRT would wait for it.
        stack.callback(_stop_at_zero, children, LastCommand(monitor, task))
        yield Supervisor(task, monitor, children)


@contextmanager
def _claim(namespace: str) -> Iterator[None]:
    """Two `up`s that start together cannot see each other in ROS's graph yet.

    The kernel gives the name of an abstract socket to one process, for as long as that lives.
    """
    place = f"{os.environ.get('ROS_DOMAIN_ID') or 0}/{namespace.strip('/')}"
    with socket.socket(socket.AF_UNIX) as claim:
        try:
            claim.bind(f"\0cartpole-mpc/{zlib.crc32(place.encode())}")
        except OSError:
            raise RunError(TAKEN) from None
        yield


def _stop_at_zero(children: list[Child], last_command: LastCommand) -> None:
    """The plant outlives the MRT, so that it is braked and the zero reaches it."""
    controllers = [child for child in children if child.process.name not in PLANTS]
    for child in controllers:
        child.popen.terminate()
    began = commanded_at = time.monotonic()
    while any(child.popen.poll() is None for child in controllers):
        if last_command.has_changed():  # it brakes, and has not hung
            commanded_at = min(time.monotonic(), began + BRAKING_TIME)
        if time.monotonic() > commanded_at + TIMEOUT:
            break
        time.sleep(0.01)
    for child in controllers:
        child.wait(0)
    last_command.withdraw()
    _stop(children)


def _stop(children: list[Child]) -> None:
    for child in children:
        child.popen.terminate()
    for child in children:
        child.wait(TIMEOUT)
