import math
import signal
import sys

import numpy as np
import pytest
from helpers import ROOT, UPRIGHT, cartpole_step, executable, simulate, tilt

pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")

from geometry_msgs.msg import WrenchStamped
from rcl_interfaces.msg import ParameterEvent
from rcl_interfaces.srv import DescribeParameters
from ros_rig import NODES, joint_state, stamp, target
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64MultiArray

LOCKSTEP = {"plant.lockstep": True}


@pytest.mark.parametrize("task", ["cartpole", "cartpole_rig"])
def test_lock_step_is_the_one_process_loop_exactly_even_after_a_reset(rig, task):
    _, steps = simulate(task, {}, 3)
    expected = {round(s.measurement.time, 6): s.measurement.position.tolist() for s in steps}
    rig.start(keys=LOCKSTEP | {"task": task})
    for _ in range(2):
        rig.wait(lambda: rig.states and stamp(rig.states[-1]) > 3)
        seen = {round(stamp(s), 6): list(s.position) for s in rig.states if stamp(s) <= 3}
        assert len(seen) > 100
        assert seen == {t: expected[t] for t in seen}
        assert rig.call("simulator_reset").success
        rig.wait(lambda: stamp(rig.states[-1]) < 3 and not rig.states.clear())


def test_real_time_from_hanging_to_a_target_a_push_and_a_quiet_exit(rig):
    clock = rig.watch("/clock", Clock)
    rig.start("simulator_node", "mrt_node")
    rig.await_health("no policy yet")
    rig.wait(lambda: len(rig.states) > 10)
    assert {stamp(state) for state in rig.states} == {0}  # time waits for the first command
    rig.start("mpc_node")
    rig.await_cart(0)
    rig.publish("mpc_target", target((0, 0.5)), listeners=2)
    assert rig.call("mpc_reset").success
    rig.await_cart(0.5)
    push = WrenchStamped()
    push.header.frame_id, push.wrench.force.x = "tip", 0.3
    before = len(rig.states)
    rig.publish("external_wrench", push)
    rig.wait(lambda: any(state.velocity[1] > 0.2 for state in rig.states[before:]))
    assert clock[-1].clock.sec > 5
    assert all(abs(command.effort[0]) <= 5 for command in rig.commands)
    for name in NODES:
        assert rig.end(name, signal.SIGINT) == 0
        assert "Traceback" not in rig.log(name)


def test_the_test_plays_the_plant_with_epoch_stamps_other_joints_and_wrapped_angles(rig):
    forwarded = rig.watch("cart/commands", Float64MultiArray)
    rig.start(
        "mrt_node",
        "mpc_node",
        keys=LOCKSTEP
        | {"plant.backend": "external", "mrt.controller": "cart", "mrt.measurement_timeout": 100},
    )
    rig.enable(True)
    x = np.array([0, 3.14, 0, 0])
    for k in range(750):
        t = 1.8e9 + k / 100
        state = joint_state(
            t,
            ("hinge", "gripper", "slider"),
            position=[math.remainder(x[1], math.tau), math.nan, x[0]],
            velocity=[x[3], 0, x[2]],
        )

        def answered(state=state):
            rig.publish("joint_states", state)
            return rig.commands and rig.commands[-1].header.stamp == state.header.stamp

        rig.wait(answered, nap=0.002)
        assert rig.commands[-1].name == ["slider"]
        x = cartpole_step(x, rig.commands[-1].effort[0], 0.01).full().ravel()
        assert abs(x[0]) < 1
    assert tilt(x[1]) < 0.05
    rig.wait(lambda: forwarded[-1].data[:-1] == rig.commands[-1].effort)


def test_the_mpc_skips_a_backlog(rig):
    policies = rig.watch("mpc_policy", Float64MultiArray)
    rig.start("mpc_node")

    def observe(t):
        rig.publish("mpc_observation", joint_state(t, position=[0, 3], velocity=[0, 0]))

    rig.wait(lambda: observe(0) or policies)
    for k in range(1, 301):
        observe(k * 10)  # each needs a cold solve, of several milliseconds
    rig.wait(lambda: observe(3000) or policies[-1].data[policies[-1].layout.data_offset] == 3000)
    assert len({policy.data[policy.layout.data_offset] for policy in policies}) < 150


def test_waypoints_on_the_topic_are_met_on_time(rig):
    rig.start(keys=UPRIGHT)
    rig.advance(0.1)
    rig.publish("mpc_target", target((0, 0)), listeners=2)
    rig.poll()
    message = target((2, -0.5), (4, 0.5))
    message.header.stamp = rig.states[-1].header.stamp
    rig.publish("mpc_target", message)
    rig.advance(4.1)
    times, cart = np.array([(stamp(s) - stamp(message), s.position[0]) for s in rig.states]).T
    assert np.interp([2, 4], times, cart) == pytest.approx([-0.5, 0.5], abs=0.12)


def test_urgency_and_the_equilibrium_are_live(rig):
    untuned = {"task": "package://cartpole_mpc/urdf/cartpole.urdf", "joints.slider.max_effort": 5}
    rig.start(keys=untuned | UPRIGHT | LOCKSTEP | {"mrt.rate": 100})
    rig.await_health("tracking")
    weight = rig.get("joints.slider.effort_weight")
    assert rig.set("mpc.urgency", 0).successful
    rig.wait(lambda: rig.get("joints.slider.effort_weight") > weight)
    assert "down" in rig.set("mpc.equilibrium", "dwon").reason
    assert rig.set("mpc.equilibrium", "down").successful
    rig.wait(lambda: tilt(rig.states[-1].position[1]) > 3)
    rig.wait(lambda: tilt(rig.get("joints.hinge.target_position")) > 3)


def test_live_tuning_is_described_checked_and_reaches_the_clamp(rig):
    # Left with 1 N in mid-swing, the cart may pass its limit, for which the guard would stop it.
    rig.start(keys={"joints.slider.max_effort": "5", "mpc.steps": "1e2", "mrt.guard": False})
    rig.await_health("tracking")
    names = ["joints.hinge.position_weight", "mpc.steps"]
    weight, steps = rig.call(
        "mpc_node/describe_parameters", DescribeParameters, names=names
    ).descriptors
    assert weight.description and not weight.read_only and steps.read_only
    assert 10 < weight.floating_point_range[0].to_value <= 100  # a slider has 100 notches
    (span,) = weight.floating_point_range
    assert span.step == pytest.approx((span.to_value - span.from_value) / 100)
    events = rig.watch("/parameter_events", ParameterEvent)
    assert not rig.set("mpc.urgency", 7.0).successful  # and rqt is told what is in force
    told = rig.wait(lambda: [p for e in events for p in e.changed_parameters])
    assert (told[0].name, told[0].value.double_value) == ("mpc.urgency", 0.5)
    assert rig.set(names[0], 1000.0).successful and rig.set(names[0], 10.0).successful
    assert "max_position" in rig.set("joints.slider.min_position", 2.0).reason
    for key, value in ("mpc.steps", 50), (names[0], -1.0), (names[0], math.nan), (names[0], "lots"):
        assert not rig.set(key, value).successful
    assert rig.set("joints.slider.max_effort", 8).successful
    assert rig.call("simulator_reset").success
    rig.wait(lambda: any(abs(command.effort[0]) == 8 for command in rig.commands))
    assert rig.set("joints.slider.max_effort", "1e0").successful
    rig.end("mpc_node")
    rig.start("mpc_node")  # what was tuned outlives it
    rig.wait(
        lambda: (
            rig.health("mrt_node").message.startswith("braking")
            or rig.health("mrt_node").message.startswith("balancing")
        )
    )
    rig.commands.clear()
    rig.await_health("tracking")
    rig.wait(lambda: rig.get("joints.slider.min_effort") == -1)
    assert max(abs(command.effort[0]) for command in rig.commands) <= 1


@pytest.mark.parametrize("name", NODES)
def test_a_node_refuses_a_bad_parameter(rig, name):
    rig.start(name, keys={"mpc.horizn": 1})
    assert rig.processes[name].wait(60) == 2
    assert rig.log(name).count("\n") == 1
    assert "Did you mean 'mpc.horizon'" in rig.log(name)


def test_a_task_file_is_a_parameter_file(rig):
    rig.spawn(
        "simulator",
        [executable("simulator_node"), "--ros-args", "--params-file", ROOT / "config/furuta.yaml"],
    )
    assert rig.wait(lambda: rig.states)[0].name == ["shoulder", "hinge"]


def test_two_rigs_keep_apart(rig):
    states = {name: rig.watch(f"{name}/joint_states") for name in ("left", "right")}
    clock = rig.watch("/clock", Clock)
    for name in states:
        rig.start(keys=UPRIGHT | {"mrt.rate": 100, "mpc.rate": 50}, namespace=name)
    rig.publish("left/mpc_target", target((0, -0.4)), listeners=2)
    rig.await_cart(-0.4, states["left"])
    rig.await_cart(0, states["right"])
    times = [(tick.clock.sec, tick.clock.nanosec) for tick in clock[-100:]]
    assert times == sorted(set(times))


def test_the_example_driver_is_swung_up(rig):
    rig.start("mrt_node", "mpc_node", keys={"plant.backend": "external", "mrt.rate": 200})
    rig.await_health("waiting", "mpc_node")
    rig.enable(True)
    rig.spawn("driver", [sys.executable, ROOT / "examples/hardware_driver.py"])
    rig.wait(
        lambda: len(rig.states) > 400 and max(tilt(s.position[1]) for s in rig.states[-400:]) < 0.1
    )
    assert not rig.states[-1].velocity
    assert rig.end("driver", signal.SIGINT) == 0
