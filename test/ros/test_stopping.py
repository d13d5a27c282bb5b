"""Whatever moves can be stopped: it is braked to rest, and the last command is zero."""

import os
import signal
import time

import numpy as np
import pytest
from helpers import UPRIGHT, cli

pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")

from ros_rig import NODES, node_of, target
from std_msgs.msg import Bool

from cartpole_mpc import InputError, load_task
from cartpole_mpc.ros.law_process import isolated_law

# The pole hangs, and the cart is sent the length of its rail, so it is soon fast.
DASH = {"joints.hinge.target_position": 3.14159, "mrt.rate": 100, "mpc.rate": 20}
DASH |= {"joints.slider.initial_position": -0.8, "joints.slider.target_position": 0.8}
DASH |= {"mrt.measurement_timeout": 3, "plant.command_timeout": 3}  # the machine may be busy
LAW = """
import re, time

def law(task):
    calls = []

    def command(t, x):
        calls.append(t)
        {}
        return [2.0]

    return command
"""
STUCK_IN_C = "re.match('(a+)+b', 'a' * 99)"  # it holds the interpreter's lock


def await_speed(rig):
    rig.wait(lambda: rig.states and rig.states[-1].velocity[0] > 0.4, nap=0.001)


def assert_came_to_rest(rig):
    """The swinging pole rocks the cart, so this takes their common velocity."""
    rig.wait(lambda: rig.commands[-1].effort[0] == 0, timeout=5)
    state = rig.states[-1]
    masses = load_task("cartpole").model.mass_matrix(np.array(state.position))[0]
    assert abs(masses @ state.velocity / masses[0]) < 0.05
    assert all(abs(state.position[0]) < 1 for state in rig.states)


def law_file(folder, line):
    path = folder / "mine.py"
    path.write_text(LAW.format(line))
    return str(path)


@pytest.mark.parametrize(
    ("told", "how"),
    [(["mrt_node"], signal.SIGTERM), (NODES, signal.SIGINT)],
    ids=["the MRT", "all at once, as under ros2 launch"],
)
def test_nodes_that_are_told_to_quit_brake_first(rig, told, how):
    rig.start(keys=DASH)
    await_speed(rig)
    for name in told:
        rig.processes[name].send_signal(how)
    assert [rig.processes[name].wait(20) for name in told] == [0] * len(told)
    assert_came_to_rest(rig)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL, "duration"])
def test_up_brakes_however_it_ends(rig, how):
    up = rig.up(*["--duration", 0.4] * (how == "duration"), keys=DASH)
    await_speed(rig)
    if how != "duration":
        up.send_signal(how)
    up.wait(20)
    rig.wait(lambda: rig.health("mrt_node").message == "stopped: disabled: told to quit")
    assert_came_to_rest(rig)
    assert "killed" not in rig.log("up")


def test_a_board_that_is_told_to_quit_has_the_mrt_stop_first(rig):
    up = rig.up("dc_cart", "--rehearse", keys={"joints.slider.home": "rest"})
    rig.enable(True)
    rig.await_health("homing: moving")
    os.kill(node_of(up, "board_node"), signal.SIGTERM)
    rig.await_log("up", "stopped: disabled: the board's node was told to quit")


def test_a_law_that_hangs_is_named_and_its_rig_is_braked(rig, tmp_path):
    rig.up("--law", law_file(tmp_path, f"x[2] > 0.3 and {STUCK_IN_C}"), keys=DASH)
    rig.await_health("stopped: disabled: the law 'mine.py' failed: it hangs")
    assert_came_to_rest(rig)
    assert "mine.py" in cli("send", "stop").stdout
    assert rig.end("up", signal.SIGINT) == 1


def test_what_a_law_writes_is_kept(tmp_path):
    path = tmp_path / "logs.py"
    path.write_text(
        f"def law(task):\n    log = open({str(tmp_path / 'log')!r}, 'a')\n"
        "    return lambda t, x: print(t, file=log) or [0.0]\n"
    )
    cli("up", "--law", path, "--lockstep", "--duration", 0.05)
    assert (tmp_path / "log").read_text().startswith("0.0\n")


def called(law, until):
    """The commands that it gives, as the MRT would ask for them."""
    commands = []
    while not commands or commands[-1] != until:
        commands.append(law.command(0.0, np.zeros(4), np.zeros(4), 1)[0])
        time.sleep(0.002)
    return commands


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("time.sleep(999)", "hangs"),
        ("list(filter(None, iter(int, 1)))", "hangs"),
        ("__import__('os')._exit(1)", "process ended"),
        ("1 / 0", "mine.py, line 9: ZeroDivisionError"),
    ],
)
def test_a_law_may_fail_in_any_way_and_be_tried_again(tmp_path, line, cause):
    law = isolated_law(law_file(tmp_path, f"len(calls) == 3 and {line}"), load_task("cartpole"))
    with pytest.raises(InputError, match=cause):
        called(law, until=None)
    assert called(law, until=2)


def test_a_slow_first_call_is_awaited_at_zero(tmp_path):
    law = isolated_law(law_file(tmp_path, "time.sleep(len(calls) == 1)"), load_task("cartpole"))
    *before, _ = called(law, until=2)
    assert len(before) > 5 and not any(before)


def test_a_rig_is_not_at_a_target_that_was_refused(rig):
    arrived = rig.watch("at_target", Bool, reliable=True)
    rig.start(keys=UPRIGHT | {"plant.lockstep": True, "mrt.rate": 100})
    asks = (
        lambda: rig.publish("mpc_target", target((0, 1.5)), listeners=2),
        lambda: cli("send", "joints.slider.target_position=1.5", "--wait", status=2),
    )
    for ask in asks:
        cli("send", "joints.slider.target_position=0", "--wait")  # the one that is in force
        rig.wait(lambda: arrived and arrived[-1].data)
        ask()
        rig.wait(lambda: not arrived[-1].data)
        assert rig.set("joints.slider.position_weight", 30.0).successful
        assert "was refused" in cli("send", "--wait", status=1).stderr
        rig.advance(2)
        assert not arrived[-1].data and abs(rig.states[-1].position[0]) < 0.05
    assert "out of reach" in rig.log("mrt_node")
