import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, tilt

NODES = ("simulator_node", "mrt_node", "mpc_node")


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """A colcon workspace with the package built, and the environment of its setup.sh."""
    pytest.importorskip("colcon_ros", reason="building the package needs colcon")
    folder = tmp_path_factory.mktemp("workspace")
    ignored = shutil.ignore_patterns(".*", "build", "install", "log", "runs", "*.egg-info")
    shutil.copytree(ROOT, folder / "src/cartpole_mpc", ignore=ignored)
    subprocess.run(
        [sys.executable, "-m", "colcon", "build"], cwd=folder, check=True, capture_output=True
    )
    shutil.rmtree(folder / "src")
    return folder


def sourced(workspace, *command):
    return ["sh", "-c", '. install/setup.sh && exec "$@"', "sh", *map(str, command)], {
        "cwd": workspace
    }


def test_the_executables_that_colcon_installs_balance_the_pole(rig, workspace):
    start = ["-p", "joints.hinge.initial_position:=0.02"]
    for name in NODES:
        command, options = sourced(
            workspace, f"install/cartpole_mpc/lib/cartpole_mpc/{name}", "--ros-args", *start
        )
        rig.spawn(name, command, **options)
    rig.await_health("tracking")
    rig.advance(1.5)
    rig.assert_safe()
    assert (
        workspace / "install/cartpole_mpc/share/cartpole_mpc/launch/cartpole.launch.py"
    ).is_file()


def test_ros2_launch_swings_the_pole_up_and_ends_on_ctrl_c(rig, workspace):
    pytest.importorskip("launch_ros", reason="launch_ros comes only with a ROS 2 installation")
    states = rig.watch("rig/joint_states")
    arguments = ["namespace:=rig", "plant:=dummy", "set:=joints.slider.target_position=0.3"]
    command, options = sourced(
        workspace, "ros2", "launch", "cartpole_mpc", "cartpole.launch.py", *arguments
    )
    launch = rig.spawn("launch", command, process_group=0, **options)
    try:
        rig.await_cart(0.3, states)
        assert tilt(states[0].position[1]) > 2
        nodes = "".join(
            p.read_text() for p in Path(f"/proc/{launch.pid}/task").glob("*/children")
        ).split()
    finally:
        os.killpg(launch.pid, signal.SIGINT)
    assert launch.wait(30) == 0
    assert len(nodes) == 3 and not any(Path(f"/proc/{pid}").exists() for pid in nodes)
    assert "Traceback" not in rig.log("launch")
