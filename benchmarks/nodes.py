"""The three nodes as processes: python benchmarks/nodes.py [latency] [rates] [kills] [soak]

Targets: the median round trip is within 1.5 times a bare relay's. Up to 1,000 Hz the nodes keep 95%
of their rates, and swing up. The pole outlasts each kill, and no stamp is answered twice. No node
grows by 1 MB in the second half of an hour.
"""

import os
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

HERE = Path(__file__).resolve().parent
os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", OPENBLAS_NUM_THREADS="1")
os.environ["ROS_DOMAIN_ID"] = str(90 + os.getpid() % 10)
sys.path.insert(0, str(HERE.parent / "test"))

import numpy as np
from checks import at_least, at_most, expect, finish
from helpers import UPRIGHT, executable, tilt
from rclpy.impl.implementation_singleton import rclpy_implementation
from ros_rig import Rig, joint_state, stamp, target
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from cartpole_mpc import load_task
from cartpole_mpc.ros.inbox import stream
from cartpole_mpc.simulation.simulator import Simulator

MRTS = "mrt_node", "second_mrt_node"
PLAYED = {"plant.backend": "external", "mrt.start_enabled": True, "mrt.measurement_timeout": 100}


def take(subscription):
    """The next message that has arrived, or None."""
    taken = subscription.handle.take_message(subscription.msg_type, False)
    return None if taken is None else taken[0]


class Plant:
    """Plays the plant at 400 Hz, and times each measurement's round trip."""

    def __init__(self, rig, namespace, task):
        self.simulator, self.trips = Simulator(load_task(task)), []
        self._publisher = rig.node.create_publisher(JointState, f"{namespace}/joint_states", 10)
        self._commands = rig.node.create_subscription(
            JointState, f"{namespace}/effort_command", print, stream(10)
        )
        self._waits = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, rig.context.handle)

    def step(self):
        t, q, v = self.simulator.measurement
        message = joint_state(t, position=q, velocity=[] if v is None else v)
        while take(self._commands):
            pass
        began = time.perf_counter()
        self._publisher.publish(message)
        self._waits.clear_entities()
        self._waits.add_subscription(self._commands.handle)
        self._waits.wait(50_000_000)
        command, trip = take(self._commands), time.perf_counter() - began
        if command is not None:
            self.trips.append(trip)
            self.simulator.step(np.array(command.effort))
        time.sleep(max(began + 0.0025 - time.perf_counter(), 0))


def latency():
    with Rig() as rig:
        rig.spawn("relay", [sys.executable, HERE / "relay.py", "--ros-args", "-r", "__ns:=/relay"])
        plants = {"relay": Plant(rig, "relay", "cartpole")}
        for task in ("cartpole", "cartpole_rig"):
            rig.start(
                "mrt_node",
                "mpc_node",
                keys=PLAYED | {"task": task},
                namespace=task,
            )
            plants[task] = Plant(rig, task, task)
        for plant in plants.values():
            while len(plant.trips) < 100:
                plant.step()
            plant.trips.clear()
        for _ in range(25):  # interleaved, so that a slow moment of the machine slows all alike
            for plant in plants.values():
                for _ in range(200):
                    plant.step()
    bare = np.percentile(plants["relay"].trips, [50, 99])
    for name, plant in plants.items():
        trips = np.percentile(plant.trips, [50, 99])
        print(
            f"{name}: median, p99 = {(trips * 1e6).round()} us,"
            f" {(trips / bare).round(2)} x the relay"
        )
        at_most("the median, against the relay's,", trips[0] / bare[0], 1.5)


def rates(seconds=8):
    for mrt, mpc in (400, 100), (1000, 250), (2000, 500), (3000, 750), (4000, 1000):
        with Rig() as rig:
            policies = rig.watch("mpc_policy", Float64MultiArray)
            rig.start(keys={"mrt.rate": mrt, "mpc.rate": mpc})
            rig.advance(0.05)
            began, series = time.monotonic(), (rig.states, rig.commands, policies)
            for messages in series:
                messages.clear()
            for _ in range(seconds):
                time.sleep(1)
                rig.poll()
            elapsed = time.monotonic() - began
            achieved = [round(len(messages) / elapsed) for messages in series]
            upright = tilt(rig.states[-1].position[1]) < 0.05
        print(
            f"asked {mrt}/{mpc} Hz:",
            f"states, commands, policies a second = {achieved}; upright: {upright}",
        )
        if mrt <= 1000:
            at_least("the share of the rates", min(np.divide(achieved, [mrt, mrt, mpc])), 0.95)
            expect(upright, "it swings up")


def kills(count=100):
    """Each of the MPC and the leading MRT, in turn, under `up` with a standby."""
    rng = np.random.default_rng(0)
    survived = Counter()
    lean = gap = 0.0
    doubled = 0
    with Rig() as rig:
        keys = [f"--set={key}={value}" for key, value in (UPRIGHT | {"mrt.standby": True}).items()]
        up = rig.spawn("up", [executable("cartpole-mpc"), "up", *keys])
        for kind in ["MPC", "MRT"] * count:
            leader = whole(rig)
            rig.states.clear()
            rig.commands.clear()
            rig.publish("mpc_target", target((0, rng.uniform(-0.4, 0.4))), listeners=3)
            rig.advance(rng.uniform(0.05, 0.4))  # so that it dies while the cart is moving
            os.kill(child(up, "mpc_node" if kind == "MPC" else leader), signal.SIGKILL)
            rig.advance(0.4)
            whole(rig)
            furthest = max(tilt(state.position[1]) for state in rig.states)
            survived[kind] += furthest < 0.3 and all(abs(s.position[0]) < 1 for s in rig.states)
            lean = max(lean, furthest)
            stamps = [stamp(command) for command in rig.commands]
            gap = max(gap, np.diff(stamps).max())
            doubled += len(stamps) - len(set(stamps))
    print(f"The pole stayed up in {dict(survived)} of {count} kills each, leaning {lean:.3f} rad;")
    print(f"  longest gap in the commands {gap * 1e3:.0f} ms; {doubled} stamps answered twice")
    at_least("the number of kills survived", survived.total(), 2 * count)
    at_most("the number of stamps answered twice", doubled, 0)


def whole(rig):
    """Wait until one MRT tracks and the other stands by. Gives the name of the first."""
    rig.seen["/diagnostics"].clear()

    def leader():
        said = {h.message: h.name[1:] for h in map(rig.health, MRTS) if h}
        return "standing by" in said and said.get("tracking: following the MPC")

    return rig.wait(leader)


def child(up, name):
    pids = Path(f"/proc/{up.pid}/task/{up.pid}/children").read_text().split()
    return next(int(p) for p in pids if f"__node:={name}" in Path(f"/proc/{p}/cmdline").read_text())


def soak(duration=3600):
    command = [executable("cartpole-mpc"), "up", "--lockstep", "--duration", str(duration)]
    up, sizes = subprocess.Popen(command, stderr=subprocess.DEVNULL), {}
    while True:
        try:
            up.wait(20)
            break
        except subprocess.TimeoutExpired:
            for pid in Path(f"/proc/{up.pid}/task/{up.pid}/children").read_text().split():
                name = Path(f"/proc/{pid}/cmdline").read_text().split("\0")[2]
                # Less the libraries' pages, which the kernel may drop at any time.
                resident, shared = map(int, Path(f"/proc/{pid}/statm").read_text().split()[1:3])
                pages = resident - shared
                sizes.setdefault(name, []).append(pages * os.sysconf("SC_PAGESIZE") / 1e6)
    for name, series in sizes.items():
        print(
            f"{name}: {series[0]:.1f} MB at first,"
            f" {series[len(series) // 2]:.1f} midway, {series[-1]:.1f} at last"
        )
        at_most("its growth (MB)", series[-1] - series[len(series) // 2], 1)
    expect(sizes and up.returncode == 0, "it runs to the end")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("latency", "rates", "kills", "soak"):
        {"latency": latency, "rates": rates, "kills": kills, "soak": soak}[name]()
    finish()
