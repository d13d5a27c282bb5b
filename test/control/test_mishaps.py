"""A two-wheeler that lies, falls, is carried or is miswired, on a plant that is not ours."""

import numpy as np
import pytest
from bench import mishaps
from bench.two_wheelers import Flaws, Grip, Robot, random_flaws

from cartpole_mpc.control.modes import Cause

CASE = mishaps.Case(Robot(), random_flaws(np.random.default_rng(0)))
LIGHT_WHEELS = mishaps.random_case(6)  # on motors that take a torque, and have no top speed
TALL = mishaps.random_case(13)


def holds_its_place(ride, within=0.15):
    """It must first get under its centre of mass, as no hand finds its balance exactly."""
    let_go, found = ride.plant.place, ride.run(2).plant.place
    moves = np.linalg.norm([found - let_go, ride.run(2).plant.place - found], axis=1)
    return ride.stands and (moves < [within, 0.02]).all()


def test_it_waits_while_it_lies_and_stands_once_a_hand_lets_go():
    ride = CASE.ride(pitch=1.4).run(0.5)
    assert "lies down" in ride.controller.reason
    assert not any(sample.commanded for sample in ride.samples)
    ride.turn_by_hand(-0.08, 1)
    ride.run(1.5).plant.grip = None
    assert holds_its_place(ride)


@pytest.mark.parametrize("lay", [True, False], ids=["stood up", "enabled"])
def test_its_wheels_do_not_run_away_under_a_hand_that_holds_only_its_lean(lay):
    ride = TALL.ride(pitch=1.4 if lay else -0.08)
    ride.controller.enable(lay)
    ride.plant.grip = None if lay else Grip(pitch=-0.08)
    ride.run(0.5)
    if lay:
        ride.turn_by_hand(-0.08, 1)
    ride.plant.grip = Grip(pitch=-0.08)
    ride.controller.enable(True)
    assert "let go" in ride.run(1.5).controller.reason
    assert not any(sample.commanded for sample in ride.samples)
    ride.plant.grip = None
    assert holds_its_place(ride, within=0.3)


def test_one_that_falls_at_speed_has_its_motors_off_in_time():
    ride = LIGHT_WHEELS.ride().run(1)
    ride.push(2.5)
    down = next(sample.time for sample in ride.run(1).samples if abs(sample.pitch) > 0.8)
    assert "it fell" in ride.controller.reason and ride.powered_after(down) <= 0.3


@pytest.mark.parametrize("skid", [0.0, 0.6])
def test_after_a_fall_its_wheels_stop_until_it_is_stood_up(skid):
    ride, start = mishaps.knocked_over(CASE, skid)
    later = [sample for sample in ride.samples if sample.time >= start + 0.3]
    assert later[0].rim_speed < 0.1 and not any(sample.commanded for sample in later)
    assert "it fell" in ride.controller.reason
    assert holds_its_place(mishaps.stood_up(CASE, ride))


@pytest.mark.parametrize(("case", "speed"), [(CASE, 0.35), (LIGHT_WHEELS, 0.0)])
def test_picked_up_its_wheels_stop_until_it_is_enabled(case, speed):
    ride, start = mishaps.picked_up(case, speed, sway=0.2)
    assert ride.turning_after(start) <= 0.3
    assert ride.controller.condition.stop.cause is Cause.PICKED_UP


def test_picked_up_is_felt_though_friction_holds_its_wheels_still():
    stiff = Robot(friction=0.0, dead_band=0.0, counts=10**6)
    ride = mishaps.Case(stiff, Flaws()).ride(pitch=0.0)
    ride.plant.model.dof_frictionloss[6:] = 0.01
    ride.run(1).pick_up(0.1, 0.3)
    assert ride.controller.condition.stop.cause is Cause.PICKED_UP


def test_picked_up_is_felt_though_its_file_draws_it_far_from_its_balance():
    ride = mishaps.Case(Robot(ahead=0.035), Flaws()).ride(pitch=-0.46).run(1)
    ride.pick_up(0.1, 0.4)
    assert ride.controller.condition.stop.cause is Cause.PICKED_UP


def test_disabled_while_it_drives_its_wheels_come_to_rest():
    ride, start = mishaps.disabled(LIGHT_WHEELS)
    assert ride.turning_after(start) < 1


@pytest.mark.parametrize(
    "mishap", [mishaps.slipped, mishaps.bumped, mishaps.in_lift, mishaps.askew]
)
def test_what_is_harmless_does_not_stop_it(mishap):
    assert mishap(CASE).run(1).stands


@pytest.mark.parametrize(
    "fault",
    ["deg/s", "frozen", "quarter turn about z", "half turn about z", *mishaps.WIRING_FAULTS],
)
def test_a_wrong_imu_or_wiring_is_named(fault):
    ride, words = mishaps.with_fault(CASE, fault)
    assert words in ride.controller.reason
    if fault.startswith(("reversed", "swapped")):  # a brake might then speed a wheel up
        assert not ride.samples[-1].commanded and ride.samples[-2].mode != "braking"


@pytest.mark.parametrize("fault", ["g", "counts", "zeros"])
def test_it_never_drives_by_an_accelerometer_that_cannot_be_reading_gravity(fault):
    ride, _ = mishaps.with_fault(CASE, fault)
    assert ride.controller.condition.stop.cause is Cause.IMU_GRAVITY
    assert not any(sample.commanded for sample in ride.samples)


def test_it_does_not_drive_on_for_ever_if_its_imu_takes_lying_for_standing():
    ride = CASE.ride(pitch=1.45)
    ride.misread = mishaps.by_imu(mishaps.turned([0, -1.45, 0]))
    assert "IMU" in ride.run(5).controller.condition.stop.words


def test_a_centre_of_mass_that_is_off_is_given_in_millimetres():
    flaws = CASE.flaws._replace(centre=(0.005, 0, 0), accelerometer_bias=(0, 0, 0))
    remarks = CASE._replace(flaws=flaws).ride().run(6).controller.condition.remarks
    size, words = remarks["balance"].removeprefix("its centre of mass is ").split(" ", 1)
    assert float(size) == pytest.approx(5, abs=1) and words.startswith("mm too far forward")
    assert not any("pitch" in each for each in remarks.values())


@pytest.mark.parametrize("fault", ["reversed gyro", "half turn about z"])
def test_a_stick_names_its_imu_and_no_encoder(fault):
    words = mishaps.stick_with_fault(fault)[0].condition.stop.words
    assert "IMU" in words and "encoder" not in words
