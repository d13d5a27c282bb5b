"""An exported two-wheeler, on a plant written apart."""

import ctypes
import math

import numpy as np
import pytest
from bench import cortex
from bench.two_wheelers import OnFloor, Robot, random_flaws
from helpers import cli_json, needs

from cartpole_mpc import Mode, load_task
from cartpole_mpc.control.modes import Cause
from cartpole_mpc.export.library import library_files
from cartpole_mpc.export.onboard import Onboard, sizes
from cartpole_mpc.export.trial import Exported, try_out

FLAWS = random_flaws(np.random.default_rng(1))


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """The folder, and what the command said."""
    folder = tmp_path_factory.mktemp("balancer")
    return folder, cli_json("export", "balancer", "--out", folder)


@pytest.fixture(scope="module")
def files(export):
    return {f"src/{path.name}": path.read_text() for path in sorted(export[0].glob("src/*"))}


@pytest.fixture
def chip(files):
    chip = Exported(files, load_task("balancer"))
    chip.operations = 1e5
    return chip


def run(controller, plant, seconds):
    """The mean speed and turn."""
    motions = []
    for _ in range(round(seconds / plant.period)):
        t, position, _, imu = plant.read()
        plant.step(controller.step(t, np.mod(position, math.tau), None, imu))
        motions.append([plant.speed, plant.turn_rate])
    return np.mean(motions, axis=0)


def test_it_stands_takes_a_push_and_drives_on_an_emulated_cortex_as_export_said(export):
    needs(*cortex.TOOLS)
    folder, said = export
    program, flash = cortex.build(folder)
    plant = OnFloor(Robot(), FLAWS, pitch=0.03)
    with cortex.Cortex(program) as chip:
        run(chip, plant, 2)
        assert np.hypot(*plant.place) < 0.05
        plant.force[0] = 5
        run(chip, plant, 0.05)
        plant.force[0] = 0
        run(chip, plant, 2)
        assert np.hypot(*plant.place) < 0.05
        chip.drive(0.5, 1)
        run(chip, plant, 2)
        assert run(chip, plant, 1.5) == pytest.approx([0.5, 1], rel=0.1)
    assert chip.mode is Mode.TRACKING and said["settled"]
    measured = flash, max(chip.steps), np.median(chip.plans)
    estimates = "library_flash", "step_instructions", "plan_instructions"
    assert [said[name] for name in estimates] == pytest.approx(measured, rel=0.2)
    assert chip.stack < said["stack"]
    # Half of a Nucleo-F401RE, and a pass leaves the sketch time for its step.
    assert said["flash"] < 256e3 and said["ram"] < 48e3
    assert (sum(chip.steps) + sum(chip.plans)) / plant.time < 84e6 / 1.5 / 2
    assert chip.longest_pass < 140e3


def test_a_step_with_no_new_imu_reading_has_a_bad_one_whatever_pitch_it_is_told(chip):
    plant = OnFloor(Robot(), FLAWS)
    run(chip, plant, 1)
    t, position, _, _ = plant.read()
    assert not chip.step(t, np.nan_to_num(position)).any() and chip.cause is Cause.BAD_READING
    run(chip, plant, 0.5)
    assert chip.cause is Cause.NONE
    for _ in range(10):
        chip.step(t, np.array(plant.read()[1]))
    run(chip, plant, 0.1)
    assert chip.cause is Cause.BAD_READING


def test_a_drive_that_is_not_finite_is_refused_and_a_huge_one_is_limited(chip):
    plant = OnFloor(Robot(), FLAWS)
    assert chip.drive(0.2, 0)
    assert not (chip.drive(math.nan, 0) or chip.drive(0, math.nan) or chip.drive(math.inf, 0))
    run(chip, plant, 2)
    assert run(chip, plant, 1)[0] == pytest.approx(0.2, rel=0.1)
    assert chip.drive(3e38, 0)
    run(chip, plant, 3)
    assert 0.5 < run(chip, plant, 1)[0] < 1.2 and chip.cause is Cause.NONE


def test_it_can_still_creep_after_ten_kilometres(chip):
    library, command = chip.library, np.zeros(2, np.float32).ctypes
    library.cartpole_mpc_enable(chip.memory, False)
    upright = np.float32([0, 0, 0, 0, 0, 9.81]).ctypes
    angles = np.cumsum(3 * np.minimum(np.bartlett(100_000) * 5, 1))
    assert angles[-1] * Robot().radius > 10e3
    angles = np.append(angles * (angles[-1] // math.tau * math.tau / angles[-1]), np.zeros(1000))
    position = (ctypes.c_float * 3)()
    for angle in (angles % math.tau).tolist():
        position[1] = position[2] = angle
        library.cartpole_mpc_imu(chip.memory, upright)
        library.cartpole_mpc_step(chip.memory, position, command)
    library.cartpole_mpc_enable(chip.memory, True)
    plant = OnFloor(Robot(), FLAWS)
    run(chip, plant, 1)
    chip.drive(0.05, 0)
    run(chip, plant, 2)
    assert run(chip, plant, 10)[0] == pytest.approx(0.05, rel=0.1)


def test_while_it_lies_down_no_swing_is_searched_for_and_the_catch_is_ready(chip):
    def hold(pitch, rate):
        imu = np.array([0, rate, 0, -9.81 * math.sin(pitch), 0, 9.81 * math.cos(pitch)])
        return chip.step(0, np.zeros(3), None, imu)

    assert not np.any([hold(1.5, 0) for _ in range(400)])
    assert len(chip.updates) >= 100 and max(chip.updates) < 2 * min(chip.updates)
    for pitch in np.arange(1.5, 0, -0.005):
        hold(pitch, -1)
        if chip.mode is not Mode.WAITING:
            break
    assert chip.mode is Mode.TRACKING and pitch > 0.1


def test_a_motor_that_turns_the_wrong_way_fails_the_trial():
    task = next(sizes(load_task("balancer", {"plant.joints.left.gain": -1}), ()))
    onboard = Onboard(task, None)
    outcome, _ = try_out(onboard, library_files(onboard))
    assert not outcome.passed and "did not stand" in outcome.lines[1]
