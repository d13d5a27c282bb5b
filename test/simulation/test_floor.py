"""The simulator of a two-wheeler, and its IMU."""

import math

import numpy as np
import pytest
from helpers import ROOT, under, write

from cartpole_mpc import InputError, Plant, load_task, simulate
from cartpole_mpc.model.odometry import FloorPose
from cartpole_mpc.simulation.as_built import as_built
from cartpole_mpc.simulation.camera import Camera
from cartpole_mpc.simulation.floor import free_joint

URDF = ROOT / "urdf/balancer.urdf"
RADIUS = 0.04
IDEAL_IMU = under("plant", gyro_bias=0, gyro_noise=0, accelerometer_bias=0, accelerometer_noise=0)


def after(task, command, duration):
    plant = Plant(task)
    while plant.step(command).time < duration:
        pass
    return plant


@pytest.mark.parametrize(("friction", "slips"), [(1.0, False), (0.05, True)])
def test_it_rolls_as_far_as_its_wheels_unless_they_slip(friction, slips):
    plant = after(load_task("balancer", {"plant.floor_friction": friction}), [4, 4], 0.15)
    pitch, left = plant.state[:2]
    gone, rolled = plant.simulator.plant.pose.x, RADIUS * (pitch + left)
    if slips:
        assert 0 < gone < rolled / 2
    else:
        assert gone == pytest.approx(rolled, rel=0.03)


@pytest.mark.parametrize("pitch", [0.1, 1.57, -2.5])
def test_it_falls_or_begins_on_the_floor_and_comes_to_rest_there(pitch):
    plant = after(load_task("balancer", {"joints.pitch.initial_position": pitch}), [0, 0], 1.5)
    assert plant.state[0] == pytest.approx(math.copysign(1.6, pitch), abs=0.15)
    assert abs(plant.state[3:]).max() < 0.05
    assert abs(plant.simulator.plant.pose.x) < 0.1


def test_a_push_acts_on_its_body_alike_in_both_plants():
    keys = {"plant.push_times": [0], "plant.push_force": [3, 0, 0]}
    floor, dummy = (
        after(load_task("balancer", keys | {"plant.backend": backend}), [0, 0], 0.1).state
        for backend in ("mujoco", "dummy")
    )
    assert floor[1] == pytest.approx(floor[2], abs=1e-4)
    assert floor[0] > 0.05
    assert floor == pytest.approx(dummy, rel=0.05, abs=0.01)


def test_steppers_turn_its_wheels_as_they_are_told():
    keys = {f"joints.{wheel}.max_acceleration": 100 for wheel in ("left", "right")}
    plant = after(load_task(URDF, keys), [20, -10], 0.1)
    assert plant.state[4:] == pytest.approx([2, -1], rel=0.01)


def test_its_masses_and_its_centre_of_mass_can_be_off():
    task = load_task("balancer", {"plant.mass_error": 0.2})
    masses = Plant(task).simulator.plant.model.body("body").mass
    assert abs(masses.item() / 0.9 - 1) == pytest.approx(0.2)
    p = as_built(task.changed({"plant.joints.pitch.centre_shift": [0.007, 0, 0]})).model.parameters
    assert p.first_moment[0] / p.mass[0] == pytest.approx([0.007, 0, 0.07])
    with pytest.raises(InputError, match="three numbers"):
        task.changed({"plant.joints.pitch.centre_shift": [0.007]})


def test_a_turned_imu_reads_in_mujoco_what_the_closed_form_gives(tmp_path):
    mount = '<origin xyz="0.02 0.03 0.1" rpy="0.4 -1.1 2.0"/>'
    text = URDF.read_text().replace('<origin xyz="0 0 0.1"/>', mount)
    assert mount in text
    keys = IDEAL_IMU | {"model.urdf": str(write(tmp_path / "turned.urdf", text))}
    floor, dummy = (
        after(load_task("balancer", keys | {"plant.backend": backend}), [0.5, 3], 0.2)
        for backend in ("mujoco", "dummy")
    )
    felt, expected = (plant.simulator.measurement.imu for plant in (floor, dummy))
    assert abs(expected).min() > 0.3
    assert felt[:3] == pytest.approx(expected[:3], abs=0.1)
    assert felt[3:] == pytest.approx(expected[3:], abs=0.25)


def test_the_camera_goes_along_with_it():
    camera = Camera(Plant(load_task("balancer", {"plant.camera": True})).simulator.plant.model)
    here, there = (
        camera.render(np.append(free_joint(pose, RADIUS, 0.0), [0, 0])).astype(int)
        for pose in (FloorPose(), FloorPose(7.0, -3.0, 2.0))
    )
    camera.close()
    body = here[..., 2] - here[..., 0] > 80  # blue
    assert body.mean() > 0.01
    assert abs(here - there)[body].mean() < 5
    assert abs(here - there)[~body].mean() > 5  # the floor's tiles have moved


class Limp:
    def step(self, t, position, velocity, imu):
        assert math.isnan(position[0])
        assert imu.shape == (6,)
        return [0, 0]


def test_a_users_controller_gets_the_imu_and_the_run_has_the_pitch():
    run = simulate(load_task("balancer", {"joints.pitch.initial_position": 0.1}), 1, Limp())
    assert run.positions[[0, -1], 0] == pytest.approx([0.1, 1.69], abs=0.05)
    assert len(run.verdict["floor"]["interruptions"]) == 1


def test_what_cannot_be_driven_is_refused():
    class Blind:
        def step(self, t, position, velocity):
            return [0, 0]

    timed = under("plant", drive_times=[1], drive_speeds=[0.3])
    with pytest.raises(InputError, match="position, velocity, imu"):
        simulate("balancer", 1, Blind())
    with pytest.raises(InputError, match="a method drive"):
        simulate(load_task("balancer", timed), 1, Limp())
    with pytest.raises(InputError, match="only a two-wheeler"):
        load_task("cartpole", timed)
    with pytest.raises(InputError, match="one number for each"):
        load_task("balancer", timed | {"plant.drive_turn_rates": [1, 0]})
