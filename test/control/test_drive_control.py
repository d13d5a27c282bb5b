"""Planning for real drives, and standing still with them."""

import math

import numpy as np
import pytest
from bench import Bench
from helpers import UPRIGHT, cartpole_step, simulate, tilt, under, write
from numpy.testing import assert_allclose, assert_array_equal

from cartpole_mpc import InputError, Mpc, load_task

# The pole is to stay hanging, so that a plan can be replayed with no feedback.
CRANE = {"joints.hinge.target_position": math.pi, "joints.slider.target_position": 0.8}
HANGING = [0, math.pi, 0, 0]
SLEWING = CRANE | under("joints.slider", max_slew=4, lag=0.1)
PIVOT = """<robot name="pivot"><link name="base"/>
  <joint name="arm" type="continuous">
    <parent link="base"/><child link="arm"/><axis xyz="0 0 1"/></joint>
  <link name="arm"><inertial><mass value="0.06"/>
    <inertia ixx="1.2e-4" iyy="1.2e-4" izz="1.2e-4" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <joint name="hinge" type="continuous">
    <parent link="arm"/><child link="pole"/><origin xyz="0.07 0 0"/><axis xyz="1 0 0"/>
    <dynamics damping="3e-5" friction="5e-5"/></joint>
  <link name="pole"><inertial><origin xyz="0 0 0.05"/><mass value="0.015"/>
    <inertia ixx="1.25e-5" iyy="1.25e-5" izz="1e-7" ixy="0" ixz="0" iyz="0"/></inertial></link>
</robot>"""


def replay(policy, dead_band=0.0, max_slew=math.inf, lag=0.0, nodes=50, pieces=25):
    """The states that the plan's inputs give on the cart-pole's closed form."""
    states = [policy.states[0, :4]]
    applied = force = 0.0
    for k in range(nodes):
        x = states[-1]
        h = (policy.times[k + 1] - policy.times[k]) / pieces
        for _ in range(pieces):
            applied += np.clip(policy.inputs[k, 0] - applied, -max_slew * h, max_slew * h)
            net = math.copysign(max(abs(applied) - dead_band, 0), applied)
            force += (net - force) * h / (h + lag)
            x = cartpole_step(x, force, h).full().ravel()
        states.append(x)
    return np.array(states)


def test_a_plan_keeps_to_the_slew_limit_and_allows_for_it_and_for_lag():
    policy = Mpc(load_task("cartpole", SLEWING)).solve(0, HANGING)
    rates = np.diff(policy.inputs[:-1, 0], prepend=0) / np.diff(policy.times)
    assert abs(rates).max() == pytest.approx(4, rel=0.02)
    states = replay(policy, max_slew=4, lag=0.1, pieces=10)
    assert states[-1, 0] > 0.5
    assert_allclose(states, policy.states[: len(states), :4], atol=0.02)


def test_the_commands_keep_to_the_slew_limit_and_reach_the_target():
    _, steps = simulate("cartpole", SLEWING | {"mrt.rate": 100, "mpc.rate": 20}, 5)
    commands = [step.effort[0] for step in steps]
    assert abs(np.diff(commands, prepend=0)).max() <= 4 / 100 + 1e-12
    assert steps[-1].measurement.position[0] == pytest.approx(0.8, abs=0.03)


def test_solve_takes_the_state_with_or_without_the_drives_own():
    mpc = Mpc(load_task("cartpole", SLEWING))
    short = mpc.solve(0, HANGING)
    mpc.reset()
    assert_array_equal(mpc.solve(0, [*HANGING, 0, 0]).inputs, short.inputs)
    later = mpc.solve(short.times[5], short.states[5, :4])
    assert_allclose(later.states[0], short.states[5], atol=1e-12)
    assert_array_equal(mpc.solve(1, [*HANGING, 1, 0.5]).states[0], [*HANGING, 1, 0.5])
    with pytest.raises(InputError, match="x "):
        mpc.solve(1, [*HANGING, 0])


def test_a_plan_allows_for_the_dead_band():
    policy = Mpc(load_task("cartpole", CRANE | {"joints.slider.dead_band": 3})).solve(0, HANGING)
    assert abs(policy.inputs).max() == pytest.approx(5)
    states = replay(policy, dead_band=3, pieces=2)
    assert_allclose(states, policy.states[: len(states)], atol=1e-3)


def test_a_steppers_plan_keeps_to_its_speed_limit_and_its_rail():
    policy = Mpc("stepper_cart").solve(0, HANGING)
    h = np.diff(policy.times)
    acceleration = policy.inputs[:-1, 0]
    speed = np.cumsum(acceleration * h)
    position = np.cumsum(speed * h - acceleration * h**2 / 2)
    assert abs(acceleration).max() <= 9.5
    assert 0.5 < abs(speed).max() <= 0.6
    assert abs(position).max() <= 0.2
    assert_allclose(position, policy.states[1:, 0], atol=1e-6)
    assert tilt(policy.states[-1, 1]) < 0.05


def test_a_lower_voltage_limit_holds_from_the_next_command():
    bench = Bench("dc_cart")
    controller = bench.controller
    assert 8 < abs(bench.run(0.3).command).max() <= 12
    controller.tune({"joints.slider.max_voltage": 7})
    assert abs(bench.run(0.8).since(0.3).command).max() == 7
    assert abs(controller.policy.inputs).max() <= 7
    with pytest.raises(InputError, match="dead_band must be below max_voltage"):
        controller.tune({"joints.slider.max_voltage": 1})
    with pytest.raises(InputError, match="max_effort cannot change"):
        controller.tune({"joints.slider.max_effort": 1})


def test_stating_the_friction_of_a_pivot_does_no_harm(tmp_path):
    urdf = write(tmp_path / "pivot.urdf", PIVOT)
    keys = {"joints.arm.max_effort": 0.01, "joints.hinge.initial_position": 0.05}
    keys |= {"plant.joints.hinge.friction": 5e-5, "mrt.rate": 200}

    def hunting(stated):
        trace = Bench(urdf, keys | {"joints.hinge.friction": stated}).run(3)
        return abs(trace.since(1.5).position).max(axis=0)

    arm, pole = hunting(5e-5)
    arm_unstated, pole_unstated = hunting(0)
    assert arm <= 1.1 * arm_unstated
    assert pole <= 1.1 * pole_unstated


def test_a_pole_encoder_that_is_zeroed_a_degree_off_leaves_the_cart_at_its_target():
    keys = {"plant.joints.hinge.zero": math.radians(1), "plant.measure_velocity": False}
    trace = Bench("cartpole", UPRIGHT | keys | {"mrt.rate": 100, "mpc.rate": 25}).run(10)
    assert abs(trace.since(9).position[:, 0]).max() < 0.02


def test_a_stated_zero_changes_nothing_but_the_readings():
    def run(keys):
        return Bench("cartpole", UPRIGHT | keys).run(0.5).position

    assert_allclose(run({"joints.slider.zero": 0.3, "joints.hinge.zero": 2.5}), run({}), atol=1e-7)
