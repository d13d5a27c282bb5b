import signal

import pytest
from helpers import UPRIGHT, executable

pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")

from ros_rig import stamp

KEYS = UPRIGHT | {"mrt.standby": True}
PAIR = "mrt_node", "second_mrt_node"


def start(rig, name):
    keys = [part for key, value in KEYS.items() for part in ("-p", f"{key}:={value}")]
    rig.spawn(name, [executable("mrt_node"), "--ros-args", "-r", f"__node:={name}", *keys])


def leader(rig):
    """Once the other is heard to stand by."""
    rig.seen["/diagnostics"].clear()

    def found():
        if all(map(rig.health, PAIR)):
            leading = [name for name in PAIR if rig.health(name).message != "standing by"]
            return len(leading) == 1 and leading[0]

    return rig.wait(found)


def test_the_second_mrt_takes_over_and_a_stop_holds_for_both(rig):
    """There is no MPC to keep a backup, so the two must agree by themselves."""
    rig.start("simulator_node", keys=KEYS)
    for name in PAIR:
        start(rig, name)
    leader(rig)
    rig.pause(0.5)
    assert not rig.commands  # the plant waits for a first policy
    rig.start("mpc_node", keys=KEYS)
    rig.advance(0.5)
    rig.end("mpc_node")

    frozen = rig.processes[leader(rig)]
    frozen.send_signal(signal.SIGSTOP)
    try:
        rig.advance(0.5)
        assert stamp(rig.states[-1]) - stamp(rig.commands[-1]) < 0.3
    finally:
        frozen.send_signal(signal.SIGCONT)
    killed = leader(rig)
    rig.end(killed)
    rig.advance(1.0)
    rig.assert_safe()
    stamps = [stamp(command) for command in rig.commands if stamp(command) > 0.1]
    assert len(stamps) - len(set(stamps)) < len(stamps) / 50  # a handover repeats one

    rig.enable(False)
    start(rig, killed)
    rig.await_health("standing by", killed)
    rig.pause(1.0)
    rig.end(leader(rig))
    rig.commands.clear()
    rig.wait(lambda: len(rig.commands) > 100)
    assert not any(command.effort[0] for command in rig.commands)
