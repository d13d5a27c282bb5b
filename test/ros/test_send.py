"""`send`, and the other routes to a rig that runs a law."""

import re

import pytest
from helpers import UPRIGHT, write

pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")

from ros_rig import target

from cartpole_mpc.errors import InputError, RunError
from cartpole_mpc.recording.waypoints import read_waypoints
from cartpole_mpc.ros import remote
from cartpole_mpc.ros.node import STARTING

# In the MRT, it takes as long to load as the test likes, as a compiler may.
SLOW_LAW = """
import pathlib, sys, time

def law(task):
    while "--ros-args" in sys.argv and not pathlib.Path({!r}).exists():
        time.sleep(0.05)
    return lambda t, x: [0.0]
"""
WAYWARD_LAW = """
import numpy as np

def law(task):
    K = task.linearize().lqr(np.diag([100, 100, 1, 1]), [[0.1]]).gain
    return lambda t, x, target: [12.0] if 2 < t < 2.3 else K @ (target - x)
"""


def marked(node):
    return [publisher.node_name for publisher in node.get_publishers_info_by_topic(STARTING)]


def test_it_fails_with_no_rig(monkeypatch):
    monkeypatch.setattr(remote, "TIMEOUT", 0.3)
    with remote.remote("") as sender, pytest.raises(RunError, match="no rig answers"):
        sender.enable(True)


def test_it_awaits_a_rig_that_starts_slowly_and_is_refused_what_its_law_ignores(
    rig, tmp_path, monkeypatch
):
    loaded = tmp_path / "loaded"
    law = write(tmp_path / "mine.py", SLOW_LAW.format(str(loaded)))
    hanging = {"joints.hinge.target_position": 3.14159265, "mrt.rate": 50, "mrt.guard": False}
    rig.up("--law", law, keys=hanging | {"mrt.measurement_timeout": 3})
    rig.wait(lambda: rig.health("mpc_node"))
    with remote.remote("") as sender:
        rig.wait(lambda: "mrt_node" in marked(sender))
        monkeypatch.setattr(remote, "TIMEOUT", 0.0)

        def on_waiting(words):
            """By now it has outlasted its time-out."""
            monkeypatch.setattr(remote, "TIMEOUT", 60.0)
            loaded.touch()

        monkeypatch.setattr(remote.log, "info", on_waiting)
        with pytest.raises(InputError, match=r"would do nothing, as the law 'mine\.py'"):
            sender.tune({"mpc.urgency": "1"})
        assert sender.tune({"joints.slider.max_effort": "3"})
        assert "would do nothing" in rig.set("joints.slider.position_weight", 2.0).reason
        assert "cannot see a new target" in rig.set("joints.slider.target_position", 0.5).reason
        rig.publish("mpc_target", target((0, 0.5)), listeners=2)
        rig.await_log("up", "[mrt_node] mpc_target: ignored: the law 'mine.py' cannot see")
        rig.await_log("up", "[mpc_node] mpc_target: ignored: the law 'mine.py' cannot see")
        sender.tune({"joints.slider.target_position": "0"})
        assert sender.await_target() == "at the target"

        assert "stopped" not in sender.reset()
        sender.enable(False)
        assert "stays stopped" in sender.reset()


def test_under_assist_a_law_is_rescued_and_follows_what_is_sent(rig, tmp_path):
    law = write(tmp_path / "mine.py", WAYWARD_LAW)
    rig.up("dc_cart", "--lockstep", "--law", law, keys=UPRIGHT | {"mrt.assist": True})
    turns = ["tracking: following the law 'mine.py'", "assisting: the MPC steadies"]
    rig.wait(lambda: re.search(".*".join([*turns, turns[0]]), rig.log("up"), re.DOTALL))
    with remote.remote("") as sender:
        sender.tune({"joints.slider.target_position": "0.1", "mpc.urgency": "0.6"})
        assert sender.await_target() == "at the target"
        assert rig.log("up").rindex(turns[0]) > rig.log("up").rindex(turns[1])
        rig.wait(lambda: abs(rig.states[-1].position[0] - 0.1) < 0.03)

        ramp = read_waypoints(write(tmp_path / "ramp.csv", "time,slider.position\n1,0\n2,-0.1\n"))
        with pytest.raises(InputError, match="refused"):
            sender.follow(ramp._replace(positions=10 * ramp.positions))
        sender.follow(ramp)
        assert sender.await_target() == "at the target"
    rig.wait(lambda: abs(rig.states[-1].position[0] + 0.1) < 0.03)
    assert max(abs(state.position[1]) for state in rig.states) < 0.5
