"""Nothing moves unasked: at the start, or after a restart of any node or of the driver."""

import os
import signal
import sys
import time
from pathlib import Path

import pytest
from helpers import ROOT, executable

pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")

from ros_rig import node_of
from std_msgs.msg import String

from cartpole_mpc.ros.running_mark import LIFETIME, RunningMark

SLOW = {"mrt.rate": 200, "mpc.rate": 20, "mrt.guard": False}  # a busy machine stalls the driver
EXTERNAL = SLOW | {"plant.backend": "external"}


def start_driver(rig):
    rig.spawn("driver", [sys.executable, ROOT / "examples/hardware_driver.py"])


def assert_stays_still(rig, why):
    rig.await_health(f"stopped: disabled: {why}")
    count = len(rig.commands)
    rig.wait(lambda: len(rig.commands) > count + 50)
    assert not any(command.effort[0] for command in rig.commands)


def await_moving(rig):
    rig.await_health("tracking")
    rig.wait(lambda: rig.commands and rig.commands[-1].effort[0])


def forget_commands(rig):
    rig.pause(0.2)
    rig.commands.clear()


def test_hardware_goes_on_after_a_crash_only_if_it_was_running(rig):
    kept = rig.watch("mrt_backup", String, reliable=True)
    start_driver(rig)
    rig.start("mpc_node", "mrt_node", keys=EXTERNAL)
    assert_stays_still(rig, "it starts disabled")
    rig.enable(True)
    await_moving(rig)
    rig.wait(lambda: kept and '"none"' in kept[-1].data)
    running = kept[-1]
    rig.end("mrt_node")
    forget_commands(rig)
    rig.start("mrt_node", keys=EXTERNAL)
    await_moving(rig)

    rig.enable(False)
    rig.end("mrt_node")
    rig.publish("mrt_state", running)  # as if the stop had never reached the MPC
    rig.wait(lambda: kept[-1] == running)
    forget_commands(rig)
    rig.start("mrt_node", keys=EXTERNAL)
    assert_stays_still(rig, "it starts disabled")

    rig.enable(True)
    await_moving(rig)
    rig.end("driver")
    rig.await_health("no new measurement")
    rig.pause(1.0)
    rig.commands.clear()
    start_driver(rig)
    assert_stays_still(rig, "the driver's stamps jumped")


def test_the_mark_of_a_running_rig_grows_old():
    mark = RunningMark(f"test {os.getpid()}")
    mark.renew()
    assert mark.is_fresh
    os.utime(mark.path, (0, time.time() - LIFETIME - 1))
    assert not mark.is_fresh
    mark.remove()
    assert not mark.is_fresh


@pytest.mark.parametrize("plant", ["dummy", "external"])
def test_up_does_not_restart_a_stopped_rig_whose_mrt_and_mpc_both_die(rig, plant):
    if plant == "external":
        start_driver(rig)
    up = rig.up("--plant", plant, keys=SLOW | {"mrt.start_enabled": True})
    await_moving(rig)
    rig.enable(False)
    for pid in [node_of(up, name) for name in ("mrt_node", "mpc_node")]:
        os.kill(pid, signal.SIGKILL)
    forget_commands(rig)
    assert_stays_still(rig, "the MRT started again")


@pytest.mark.parametrize("others", [[], ["simulator_node"]], ids=["alone", "with the simulator"])
def test_a_driver_is_not_moved_by_a_task_for_the_simulator(rig, others):
    start_driver(rig)
    rig.wait(lambda: rig.states)
    rig.start("mrt_node", "mpc_node", *others, keys=SLOW)
    assert_stays_still(rig, "")


def test_a_parameter_file_does_not_start_hardware(rig, tmp_path):
    file = tmp_path / "task.yaml"
    keys = "{plant: {backend: external}, mrt: {start_enabled: true}}"
    file.write_text(f"/**:\n  ros__parameters: {keys}\n")
    start_driver(rig)
    rig.spawn("mrt_node", [executable("mrt_node"), "--ros-args", "--params-file", file])
    assert_stays_still(rig, "it starts disabled")


def test_up_keeps_its_nodes_to_loopback_whatever_the_shell_says(rig):
    """Not SUBNET, as nothing may leave this machine even if the test fails."""
    shell = os.environ | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "unheard of"}
    up = rig.up("--plant", "external", env=shell)
    rig.await_health("")
    environment = Path(f"/proc/{node_of(up, 'mrt_node')}/environ").read_text().split("\0")
    assert "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST" in environment
