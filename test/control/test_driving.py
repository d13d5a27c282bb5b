"""A two-wheeler stands and drives untuned, on a plant that differs from its model."""

import math

import numpy as np
import pytest
from bench.two_wheelers import Flaws, OnFloor, Robot, random_flaws, random_robot

from cartpole_mpc import Controller, InputError, Mode, load_task, simulate

NAN = math.nan
UPRIGHT = [0, 0, 0, 0, 0, 9.81]


def run(controller, plant, duration):
    """[steps, 3] the distance from the start, the speed and the turn."""
    rows = []
    for _ in range(round(duration / plant.period)):
        plant.step(controller.step(*plant.read()))
        rows.append([math.hypot(*plant.place), plant.speed, plant.turn_rate])
    return np.array(rows)


@pytest.mark.parametrize("seed", [1, 2, 4])
def test_a_random_robot_stands_takes_a_push_and_follows_a_speed_and_a_turn(seed):
    rng = np.random.default_rng(seed)
    robot = random_robot(rng)
    controller, plant = Controller(robot.task()), OnFloor(robot, random_flaws(rng), 0.03)
    assert run(controller, plant, 2)[:, 0].max() < 0.05
    plant.force[0] = 5 * robot.mass
    run(controller, plant, 0.05)
    plant.force[0] = 0
    assert run(controller, plant, 3)[-1, 0] < 0.05
    controller.drive(-0.4, 1.0)
    assert run(controller, plant, 4)[-200:, 1:].mean(axis=0) == pytest.approx([-0.4, 1.0], rel=0.1)


def test_a_dead_band_and_friction_that_nobody_stated_are_learnt_in_time():
    controller = Controller(Robot(friction=0.0, dead_band=0.0).task())
    plant = OnFloor(Robot(friction=0.02, dead_band=0.8), Flaws(noise=1), 0.03)
    assert run(controller, plant, 2)[:, 0].max() < 0.06


def test_a_tall_robot_that_starts_at_rest_knows_its_gyros_bias_at_once():
    rng = np.random.default_rng(46)
    robot = random_robot(rng)
    controller, plant = Controller(robot.task()), OnFloor(robot, random_flaws(rng), 0.03, seed=46)
    assert run(controller, plant, 1.5)[:, 0].max() < 0.05


def test_a_strong_gear_motor_that_is_stated_with_no_rotor_does_not_ring():
    robot = Robot(mass=0.4, wheel_mass=0.02, armature=0.0, stall_torque=0.6, free_speed=25.0)
    controller, plant = Controller(robot.task()), OnFloor(robot, Flaws(noise=1, delay=0.01), 0.03)
    assert abs(run(controller, plant, 2)[-200:, 1]).max() < 0.05
    assert controller.mode is Mode.TRACKING


def test_it_follows_a_turn_though_its_tyres_scrub():
    robot = Robot(free_speed=0.0, armature=1e-5, friction=0.0, stall_torque=0.4)
    controller, plant = Controller(robot.task()), OnFloor(robot, Flaws(width=0.015))
    run(controller, plant, 1)
    controller.drive(0.3, 1.0)
    turns = run(controller, plant, 1.5)[150:, 2]
    assert turns.reshape(3, -1).mean(axis=1) == pytest.approx(1.0, rel=0.1)


def test_it_learns_its_gyros_bias_and_its_centre_of_mass():
    robot = Robot()
    flaws = Flaws(centre=(0.005, 0, 0), gyro_bias=(0.05, -0.08, 0.05), noise=1)
    controller, plant = Controller(robot.task()), OnFloor(robot, flaws)
    assert run(controller, plant, 5)[-200:, 0].max() < 0.015
    assert plant.pitch == pytest.approx(-math.atan(0.005 / robot.height), abs=0.015)
    assert controller.estimate[0] == pytest.approx(plant.pitch, abs=0.005)


def test_its_own_acceleration_is_not_taken_for_a_lean():
    """It comes to 0.1 g, for which the accelerometer alone would be 0.1 rad off."""
    robot = Robot(imu_height=0.2)
    controller, plant = Controller(robot.task()), OnFloor(robot)
    run(controller, plant, 2)
    errors = []
    for step in range(600):
        controller.drive(0.8 if step < 300 else -0.8, 2.0)
        pitch = plant.pitch
        run(controller, plant, plant.period)
        errors.append(controller.estimate[0] - pitch)
    assert np.abs(errors).max() < 0.02


def test_asked_for_too_much_it_keeps_to_the_curve_and_can_still_take_a_push():
    robot = Robot()
    controller, plant = Controller(robot.task()), OnFloor(robot)
    controller.drive(50.0, 25.0)
    _, speed, turn = run(controller, plant, 3)[-100:].mean(axis=0)
    assert 0.5 < speed / (robot.free_speed * robot.radius) < 0.6
    assert speed / turn == pytest.approx(2, rel=0.05)
    plant.force[0] = 4 * robot.mass
    run(controller, plant, 0.05)
    plant.force[0] = 0
    controller.drive(0, 0)
    assert abs(run(controller, plant, 4)[-100:, 1]).max() < 0.05
    assert controller.mode is Mode.TRACKING and controller.at_target


def test_a_wrong_mass_is_not_blamed_on_one_wheels_counts():
    rng = np.random.default_rng(53)
    robot = random_robot(rng)._replace(free_speed=0, armature=0, friction=0, counts=10**6)
    controller, plant = Controller(robot.task()), OnFloor(robot, random_flaws(rng), seed=3)
    for drive, duration in ((0, 0), 1), ((0.4, 0), 2), ((0.3, 1), 3), ((0, 0), 3):
        controller.drive(*drive)
        for _ in range(2 * duration):
            run(controller, plant, 0.5)
            assert "counts" not in controller.reason


def test_it_holds_its_place_whatever_its_encoders_read_at_first():
    controller = Controller("balancer")
    commands = [controller.step(k / 200, [NAN, 100, -7], imu=UPRIGHT) for k in range(4)]
    assert np.abs(commands).max() < 0.01 and controller.mode is Mode.TRACKING


def test_what_cannot_be_obeyed_is_refused_and_a_missing_imu_moves_nothing():
    balancer, cartpole = Controller("balancer"), Controller("cartpole")
    for wrong in (
        lambda: balancer.drive(NAN, 0),
        lambda: balancer.step(0, [NAN, 0, 0], imu=[0, 0, 9.81]),
        lambda: cartpole.drive(1, 0),
        lambda: load_task("balancer", {"joints.pitch.encoder": True}),
        lambda: cartpole.step(0, [0, 0], imu=UPRIGHT),
    ):
        with pytest.raises(InputError):
            wrong()
    assert not balancer.step(0, [NAN, 0, 0]).any() and "IMU" in balancer.reason


def test_a_stick_with_an_imu_and_no_encoder_on_its_pivot_swings_up():
    keys = {"model.imu": "pole", "joints.hinge.encoder": False, "plant.mass_error": 0.1}
    assert simulate(load_task("reaction_wheel", keys), duration=10).verdict["settled"]
