"""Each kind of drive through the three nodes."""

import numpy as np
import pytest
from helpers import UPRIGHT, simulate, tilt

pytest.importorskip("rclpy", reason="the nodes need ROS 2, or the [ros] extra")

from diagnostic_msgs.msg import DiagnosticStatus
from ros_rig import joint_state, stamp
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64MultiArray

from cartpole_mpc import load_task
from cartpole_mpc.simulation.simulator import Simulator

STEPPER = UPRIGHT | {"task": "stepper_cart", "mrt.controller": "cart"}


@pytest.mark.parametrize("task", ["dc_cart", "stepper_cart", "desktop_rotary"])
def test_each_drive_balances_in_lock_step_exactly_as_in_one_process(rig, task):
    keys = {"joints.hinge.initial_position": 0.05, "mrt.guard": True}
    _, steps = simulate(task, keys, 1)
    rig.start("simulator_node", "mpc_node", keys=keys | {"task": task, "plant.lockstep": True})
    rig.wait(lambda: rig.states)  # or the run could be half over before it is heard
    rig.start("mrt_node", keys=keys | {"task": task, "plant.lockstep": True})
    rig.wait(lambda: rig.states and stamp(rig.states[-1]) > 1)
    positions = {s.measurement.time: s.measurement.position.tolist() for s in steps}
    commands = {s.measurement.time: s.effort.tolist() for s in steps}
    seen = {stamp(s): list(s.position) for s in rig.states if stamp(s) <= 1}
    sent = {stamp(c): list(c.effort) for c in rig.commands if stamp(c) <= 1}
    assert len(seen) > 100 and len(sent) > 100
    assert seen == {t: positions[t] for t in seen}
    assert sent == {t: commands[t] for t in sent}
    assert tilt(positions[1][1]) < 0.04
    assert bool(rig.commands[-1].velocity) == (task == "stepper_cart")


@pytest.mark.parametrize("interface", ["velocity", "position"])
def test_a_stepper_is_told_where_to_be_and_on_a_stop_to_stay_there(rig, interface):
    forwarded = rig.watch("cart/commands", Float64MultiArray)
    keys = {"joints.slider.command_interface": interface, "joints.slider.max_velocity": 0.02}
    # With so far a target and so low a speed limit, it is moving whenever it is stopped.
    keys |= {"joints.slider.initial_position": -0.17, "joints.slider.target_position": 0.17}
    keys |= {"joints.hinge.initial_position": 3.14159, "joints.hinge.target_position": 3.14159}
    rig.start(keys=STEPPER | keys | {"plant.lockstep": True})
    rig.advance(0.5)
    rig.enable(False)
    rig.await_health("disabled")
    rig.advance(0.5)

    cart = {stamp(state): state.position[0] for state in rig.states}
    applied = {stamp(c): c for c in reversed(rig.commands)}  # the plant takes the first answer
    moving = [applied[t] for t in sorted(applied) if applied[t].velocity[0]]
    reached = [(c.position[0], cart.get(round(stamp(c) + 0.005, 6))) for c in moving]
    errors = [abs(wanted - found) for wanted, found in reached if found is not None]
    assert len(errors) > 50 and max(errors) < 5e-5  # half of what it moves in a period
    assert 0.01 < max(c.velocity[0] for c in moving) <= 0.02

    stopped = [c for c in rig.commands if stamp(c) > stamp(moving[-1])]
    assert len(stopped) > 50
    assert {(c.effort[0], c.velocity[0]) for c in stopped} == {(0, 0)}
    (held,) = {c.position[0] for c in stopped}
    assert np.ptp([q for t, q in cart.items() if t > stamp(stopped[1])]) == 0
    assert rig.states[-1].position[0] == pytest.approx(held, abs=2e-4)

    wanted = {getattr(c, interface)[0] for c in rig.commands}
    assert len(wanted & {message.data[0] for message in forwarded}) > 20
    assert forwarded[-1].data[:-1] == getattr(stopped[-1], interface)


def test_a_stepper_whose_mrt_is_killed_comes_to_rest(rig):
    rig.start(keys={"task": "stepper_cart"})
    rig.wait(lambda: rig.commands and abs(rig.commands[-1].velocity[0]) > 0.1)
    rig.end("mrt_node")
    rig.await_health("commands stopped", "simulator_node")
    rig.advance(0.3)
    assert len({state.position[0] for state in rig.states[-20:]}) == 1


@pytest.mark.parametrize("unmeasured", [[1], [0, 1]])
def test_velocities_that_are_nan_are_estimated_and_the_clock_follows_the_plant(rig, unmeasured):
    simulator = Simulator(load_task("cartpole", UPRIGHT | {"mrt.rate": 100}))
    keys = {"plant.lockstep": True, "mrt.rate": 100, "use_sim_time": True}
    rig.start("mpc_node", "mrt_node", keys=keys)
    rig.enable(True)
    while simulator.time < 1.5:
        t, q, v = simulator.measurement
        v[unmeasured] = np.nan
        simulator.step(np.array(rig.answer(joint_state(t, position=q, velocity=v)).effort))
    assert abs(simulator.plant.state[1]) < 0.01
    assert rig.await_health("tracking").level == DiagnosticStatus.OK
    tick = Clock(clock=joint_state(7.0).header.stamp)
    rig.wait(lambda: rig.publish("/clock", tick) or stamp(rig.seen["/diagnostics"][-1]) == 7)
