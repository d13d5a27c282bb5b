import math
import signal

import numpy as np
import pytest
from helpers import UPRIGHT

pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")

from geometry_msgs.msg import WrenchStamped
from ros_rig import NODES, joint_state, stamp, target
from std_msgs.msg import Float64MultiArray, String

REST = {"position": [0, 0.05], "velocity": [0, 0]}


def test_a_killed_or_frozen_mpc_leaves_the_pole_up_and_rejoins_at_the_target(rig):
    rig.start(keys=UPRIGHT)
    rig.await_health("tracking")
    rig.publish("mpc_target", target((0, 0.4)), listeners=2)
    rig.advance(0.3)
    rig.end("mpc_node")
    assert rig.await_health("balancing: the last policy is too old").level == b"\x01"
    rig.await_cart(0.4)
    rig.states.clear()
    rig.start("mpc_node")
    rig.await_health("tracking")
    rig.advance(1)
    rig.processes["mpc_node"].send_signal(signal.SIGSTOP)
    rig.await_health("balancing")
    rig.processes["mpc_node"].send_signal(signal.SIGCONT)
    rig.await_health("tracking")
    assert max(abs(state.position[0] - 0.4) for state in rig.states) < 0.1
    rig.assert_safe()


def test_an_mpc_killed_in_the_swing_up_leaves_the_cart_at_rest(rig):
    rig.start()
    rig.advance(1.2)
    rig.end("mpc_node")
    rig.await_health("braking")
    rig.wait(lambda: max(abs(state.velocity[0]) for state in rig.states[-400:]) < 0.05)
    assert max(abs(state.position[0]) for state in rig.states) < 1


def test_the_mrt_and_the_simulator_restart_and_the_target_survives(rig):
    rig.start(keys=UPRIGHT)
    rig.publish("mpc_target", target((0, -0.3)), listeners=2)
    rig.wait(lambda: rig.states and rig.states[-1].position[0] < -0.1)
    rig.end("mrt_node")
    rig.await_health("commands stopped", "simulator_node")
    rig.wait(lambda: list(rig.states[-1].effort) == [0, 0])
    rig.start("mrt_node")
    rig.await_health("tracking")
    rig.end("simulator_node")
    rig.await_health("stopped: no new measurement")
    rig.wait(lambda: list(rig.commands[-1].effort) == [0])
    rig.states.clear()
    rig.start("simulator_node", keys=UPRIGHT)
    rig.await_cart(-0.3)
    assert "time jumped" in rig.log("mrt_node")


def test_nonsense_on_every_input_is_named_and_does_no_harm(rig):
    policies = rig.watch("mpc_policy", Float64MultiArray)
    rig.start(keys=UPRIGHT)
    rig.advance(0.5)
    real, huge = rig.wait(lambda: policies)[0], 100_000

    def policy(data):
        return Float64MultiArray(layout=real.layout, data=[float(x) for x in data])

    def wrench(link, x):
        message = WrenchStamped()
        message.header.frame_id, message.wrench.force.x = link, x
        return message

    data, now = np.array(real.data), stamp(rig.states[-1])
    cases = [
        ("mrt_node", "mpc_policy", policy([]), "not a policy"),
        ("mrt_node", "mpc_policy", policy(data[:-3]), "length"),
        ("mrt_node", "mpc_policy", policy([*data[:50], math.nan, *data[51:]]), "NaN"),
        ("mrt_node", "mpc_policy", policy([1, 7, *data[2:]]), "another robot"),
        ("mrt_node", "mpc_policy", real, "from before a reset"),
        ("mrt_node", "joint_states", joint_state(now, position=[0]), "wrong length"),
        (
            "mrt_node",
            "joint_states",
            joint_state(now, ["slider"], position=[0]),
            "'hinge' is missing",
        ),
        (
            "mrt_node",
            "joint_states",
            joint_state(now, position=[0, math.nan]),
            "position or velocity is NaN",
        ),
        (
            "mrt_node",
            "joint_states",
            joint_state(now, ["j"] * 2000, position=[0] * 2000),
            "too large",
        ),
        ("mrt_node", "joint_states", joint_state(0, **REST), "out of order"),
        ("mrt_node", "mpc_target", target((0, math.nan)), "finite"),
        ("mrt_node", "mpc_settings", String(data="{" * huge), "not the JSON"),
        ("mpc_node", "mpc_target", target((0, 1), joint="slidr"), "Did you mean 'slider'"),
        ("mpc_node", "mpc_target", target((2, 1), (1, 0)), "must increase"),
        ("mpc_node", "mpc_target", target(), "0 points"),
        ("mpc_node", "mpc_observation", joint_state(now, position=[0, 0]), "wrong length"),
        (
            "mpc_node",
            "mpc_observation",
            joint_state(now, position=[0, 1e300], velocity=[0, 0]),
            "absurdly",
        ),
        (
            "simulator_node",
            "effort_command",
            joint_state(0, ["slider"], effort=[math.inf]),
            "infinite",
        ),
        (
            "simulator_node",
            "effort_command",
            joint_state(0.1, ["slider"], effort=[5]),
            "out of order",
        ),
        ("simulator_node", "external_wrench", wrench("nowhere", 1.0), "unknown link"),
        ("simulator_node", "external_wrench", wrench("tip", math.nan), "wrench is NaN"),
    ]
    for node, topic, message, cause in cases:
        if topic in ("joint_states", "effort_command"):  # we hear these too, so mark ours
            message.header.frame_id = "nonsense"
        rig.wait(lambda: rig.publish(topic, message) or rig.pause(0.02) or cause in rig.log(node))  # noqa: B023
    for _ in range(200):
        rig.publish("mpc_policy", policy([]))
    rig.await_health("tracking")
    for heard in (rig.states, rig.commands):
        heard[:] = [message for message in heard if message.header.frame_id != "nonsense"]
    rig.assert_safe()
    assert rig.log("mrt_node").count("not a policy") < 10
    assert [rig.processes[name].poll() for name in NODES] == [None] * 3


def test_stamps_that_stay_zero_end_in_zero_effort_and_say_why(rig):
    rig.start("mrt_node", "mpc_node")
    rig.enable(True)
    rig.wait(
        lambda: (
            rig.publish("joint_states", joint_state(0, **REST))
            or "stamp repeats" in rig.log("mrt_node")
        )
    )
    rig.wait(lambda: rig.commands and list(rig.commands[-1].effort) == [0])
    assert all(abs(command.effort[0]) <= 5 for command in rig.commands)


def test_a_blow_up_is_reported_and_waits_for_a_reset(rig):
    rig.start(keys=UPRIGHT | {"mrt.guard": False})  # whose stop would outlast the reset
    rig.advance(0.2)
    push = WrenchStamped()
    push.header.frame_id, push.wrench.torque.y = "pole", 1e6
    rig.publish("external_wrench", push)
    assert rig.await_health("blew up", "simulator_node").level == b"\x02"
    assert sorted(map(stamp, rig.states)) == list(map(stamp, rig.states))
    assert rig.call("simulator_reset").success
    rig.await_health("running", "simulator_node")
    rig.await_health("tracking")
