"""Drives and joints in both plants, against closed forms. The rig is a block of 2 kg on a rail."""

import math

import numpy as np
import pytest
from helpers import block, under
from numpy.testing import assert_allclose

from cartpole_mpc import load_task
from cartpole_mpc.simulation.simulator import Simulator

MASS = 2.0
PERIOD = 0.0025
MOTOR = {"max_voltage": 12, "torque_constant": 0.04, "resistance": 8, "gear_ratio": 200}
FORCE_PER_VOLT = 1.0  # 0.04 * 200 / 8
VOLTS_PER_SPEED = 8.0  # 0.04 * 200


def respond(task, command, duration):
    """The times and the true states under `command`, which is a function of time."""
    simulator = Simulator(task)
    rows = []
    while simulator.time < duration:
        simulator.step(np.array([float(command(simulator.time))]))
        rows.append([simulator.time, *simulator.plant.state])
    return np.transpose(rows)


@pytest.fixture(params=["mujoco", "dummy"])
def backend(request):
    return request.param


@pytest.fixture
def push(backend, tmp_path):
    """Hold one command on the block. Gives its times, positions and velocities."""

    def run(command, duration=1.0, plant=None, **keys):
        if not keys.keys() & {"max_voltage", "max_acceleration"}:
            keys["max_effort"] = 20
        overrides = under("joints.slider", **{"initial_position": 0} | keys)
        overrides |= under("plant.joints.slider", **plant or {}) | {"plant.backend": backend}
        return respond(load_task(block(tmp_path), overrides), lambda t: command, duration)

    return run


def test_a_dc_motor_rises_to_its_free_speed_with_its_time_constant(push):
    t, _, v = push(6, 3, **MOTOR)
    time_constant = MASS / (FORCE_PER_VOLT * VOLTS_PER_SPEED)
    assert_allclose(v, 6 / VOLTS_PER_SPEED * (1 - np.exp(-t / time_constant)), atol=1e-3)
    assert v[-1] == pytest.approx(6 / VOLTS_PER_SPEED, rel=1e-4)


def test_a_dc_motor_stalls_against_its_stall_force(push):
    _, q, _ = push(6, plant={"steady_effort": -6 * FORCE_PER_VOLT}, **MOTOR)
    assert abs(q).max() < 1e-9


@pytest.mark.parametrize(
    ("command", "keys", "acceleration"),
    [
        (3, {"gain": 0.5}, 0.75),
        (3, {"gain": -1}, -1.5),
        (3, {"dead_band": 1}, 1),
        (-3, {"dead_band": 1}, -1),
        (0.99, {"dead_band": 1}, 0),
        (3, {"dead_band": 1, "gain": 2}, 2),
        (3, {"armature": 1}, 1),
        (3, {"gain": 2, "dead_band": 2, "plant": {"gain": 3, "dead_band": 1, "armature": 2}}, 1.5),
        (3, {"friction": 1, "plant": {"friction": 0}}, 1.5),
        (3, {"max_acceleration": 5, "gain": 0.5, "dead_band": 1}, 1),
        (3, {"max_acceleration": 5, "friction": 9, "plant": {"steady_effort": 50}}, 3),
    ],
)
def test_a_steady_command_gives_a_steady_acceleration(push, command, keys, acceleration):
    t, q, v = push(command, 0.5, **keys)
    assert_allclose(v, acceleration * t, atol=1e-5)
    assert_allclose(q, acceleration * t**2 / 2, atol=1e-3)


@pytest.mark.parametrize("keys", [{"lag": 0.1}, {"lag": 0.5, "plant": {"lag": 0.1}}])
def test_lag_is_of_first_order(push, keys):
    t, _, v = push(4, **keys)
    assert_allclose(v, 4 / MASS * (t - 0.1 * (1 - np.exp(-t / 0.1))), atol=1e-5)


def test_slew_ramps_the_command(push):
    t, _, v = push(4, max_slew=10)
    force = np.minimum(10 * t, 4)  # held through the period that ends at t
    assert_allclose(np.diff(v, prepend=0) / PERIOD, force / MASS, atol=1e-6)


def test_a_spring_rings_at_its_frequency(push):
    t, q, _ = push(0, 2, stiffness=27, armature=1, initial_position=0.1)
    assert_allclose(q, 0.1 * np.cos(3 * t), atol=5e-4)


@pytest.mark.parametrize("command", [1.0, 2.9, -2.9])
def test_static_friction_holds_with_no_creep(push, command):
    _, q, _ = push(command, 5, friction=2, static_friction=3)
    assert abs(q).max() < 5e-6  # MuJoCo's soft constraints yield by less than 1 um a second


def test_a_joint_that_breaks_loose_feels_only_sliding_friction(push):
    t, _, v = push(3.1, friction=2, static_friction=3)
    assert_allclose(v, (3.1 - 2) / MASS * t, atol=0.015)
    assert (v[-1] - v[-101]) / (100 * PERIOD) == pytest.approx((3.1 - 2) / MASS, rel=1e-3)


def test_a_sliding_joint_stops_where_friction_has_taken_its_energy(push):
    _, q, _ = push(0, 2, friction=2, static_friction=3, initial_velocity=1)
    assert q[-1] == pytest.approx(MASS / 2 / 2, abs=2e-3)
    assert np.ptp(q[-300:]) < 1e-6


def test_a_pole_on_a_stepper_swings_as_if_gravity_were_tilted(backend):
    """At a steady acceleration a, it swings from hanging to twice atan(a / g) and no further."""
    keys = under("joints.hinge", damping=0, initial_position=math.pi) | {"plant.backend": backend}
    t, cart, angle, _, _ = respond(load_task("stepper_cart", keys), lambda t: 2, 0.8)
    assert_allclose(cart - cart[0], t**2 - t[0] ** 2, atol=2e-3)
    assert angle.max() - math.pi == pytest.approx(2 * math.atan(2 / 9.81), rel=2e-3)


@pytest.mark.parametrize(
    ("name", "size", "keys"),
    [
        ("dc_cart", 8, under("joints.slider", max_slew=30, armature=0.2, stiffness=3, gain=0.9)),
        ("stepper_cart", 2, under("joints.slider", lag=0.03, dead_band=0.2)),
        ("desktop_rotary", 1, {}),
    ],
)
def test_the_two_plants_agree(name, size, keys):
    def run(backend):
        task = load_task(name, keys | {"plant.backend": backend})
        return respond(task, lambda t: size * math.cos(5 * t), 1.5)[1:3]

    ours = run("dummy")
    error = abs(run("mujoco") - ours).max(axis=1)
    assert (error < 0.02 * np.ptp(ours, axis=1)).all()


def test_an_encoder_reads_its_zero():
    keys = {"joints.slider.zero": 0.1, "joints.hinge.zero": 1, "plant.joints.hinge.zero": 2}
    simulator = Simulator(load_task("cartpole", keys))
    assert_allclose(simulator.measurement.position - simulator.plant.state[:2], [0.1, 2])
