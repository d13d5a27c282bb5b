"""Exported rigs that have an IMU. The two-wheeler runs on a plant written apart."""

import ctypes
import math
import shutil
import subprocess

import numpy as np
import pytest
from bench import cortex, nucleo
from bench.two_wheelers import OnFloor, Robot, random_flaws, random_robot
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


def felt(pitch, rate):
    """By an IMU in a hand."""
    return np.array([0, rate, 0, -9.81 * math.sin(pitch), 0, 9.81 * math.cos(pitch)])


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
    upright = np.float32(felt(0, 0)).ctypes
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
        return chip.step(0, np.zeros(3), None, felt(pitch, rate))

    assert not np.any([hold(1.5, 0) for _ in range(400)])
    assert len(chip.updates) >= 50 and max(chip.updates) < 2 * min(chip.updates)
    for pitch in np.arange(1.5, 0, -0.005):
        hold(pitch, -1)
        if chip.mode is not Mode.WAITING:
            break
    assert pitch > 0.1 and not np.any([hold(pitch, 0) for _ in range(20)])
    assert hold(pitch, 0.5).all() and chip.mode is Mode.TRACKING  # it is let go


def test_a_small_quick_robot_does_not_shake_with_a_delay_that_nobody_stated():
    rng = np.random.default_rng(12)
    robot, flaws = random_robot(rng), random_flaws(rng)
    task = next(sizes(robot.task(), ()))
    chip = Exported(library_files(Onboard(task, None)), task)
    chip.operations = 1e5
    plant = OnFloor(robot, flaws, pitch=0.03, seed=12)
    run(chip, plant, 4)
    plant.force[0] = 6.3
    run(chip, plant, 0.05)
    plant.force[0] = 0
    run(chip, plant, 2)
    assert max(abs(run(chip, plant, 0.02)[0]) for _ in range(50)) < 0.05


def test_a_motor_that_turns_the_wrong_way_fails_the_trial():
    task = next(sizes(load_task("balancer", {"plant.joints.left.gain": -1}), ()))
    onboard = Onboard(task, None)
    outcome, _ = try_out(onboard, library_files(onboard))
    assert not outcome.passed and "did not stand" in outcome.lines[1]


@pytest.fixture(scope="module")
def sketch(export, tmp_path_factory):
    """Its user has made it drive off after two seconds."""
    folder = tmp_path_factory.mktemp("sketch")
    shutil.copytree(export[0], folder, dirs_exist_ok=True)
    path = folder / "examples/standalone/standalone.ino"
    path.write_text(path.read_text().replace("(robot, 0, 0)", "(robot, seconds > 2 ? 0.4f : 0, 0)"))
    return nucleo.build(folder)


class WithRobot(nucleo.Nucleo):
    """A hand holds the robot at `held` rad, or with None it is free."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.plant = OnFloor(Robot(), FLAWS)
        self.held = 0.0
        self.registers = (ctypes.c_uint8 * 256).in_dll(self.sketch, "registers")
        self.registers[0x75], self.registers[0x6B] = 0x68, 0x40

    def run(self, seconds, button=False, lifting=0.0):
        """Gives the largest duty."""
        largest = 0
        for _ in range(round(seconds / self.plant.period)):
            _, position, _, imu = self.plant.read()
            if self.held is not None:
                self.held -= lifting * self.plant.period
                imu = felt(self.held, -lifting)
            self._sense(imu)
            self.tick([round(q / math.tau * Robot().counts) for q in position[1:]], button)
            duties = np.array([self.duty(9, 8, 7), self.duty(10, 11, 6)])
            if self.held is None:
                self.plant.step(12 * duties)
            largest = max(largest, *abs(duties))
        return largest

    def _sense(self, imu):
        """As in the MPU-6050's register map."""
        gyro = np.degrees(imu[:3]) * 131 / 2 ** (self.registers[0x1B] >> 3)
        force = imu[3:] / 9.80665 * 16384 / 2 ** (self.registers[0x1C] >> 3)
        counts = np.clip([*force, 0, *gyro], -32768, 32767).round()
        self.registers[0x3B:0x49] = counts.astype(">i2").tobytes()


@pytest.fixture
def board(sketch, tmp_path):
    with WithRobot(sketch, load_task("balancer"), tmp_path) as board:
        yield board


def test_the_sketch_waits_for_a_press_and_a_hand_then_drives_as_its_user_wrote(board):
    assert board.run(1) == 0
    board.held = 1.5
    assert board.run(0.1, button=True) == board.run(2) == board.run(1.2, lifting=1) == 0
    board.run(0.3, lifting=1)
    board.held = None
    board.run(1.5)
    assert np.hypot(*board.plant.place) < 0.1
    board.run(5)
    assert board.plant.speed == pytest.approx(0.4, rel=0.2)
    seen = board.steps[-1].measurement
    assert seen.position[1:] == pytest.approx(board.plant.read()[1][1:], abs=0.3)
    assert seen.imu[5] == pytest.approx(9.81, abs=1)
    board.run(0.1, button=True)
    board.run(0.3)
    assert board.run(1) == 0 and "user" in board.listener.state


def test_the_sketch_stops_when_its_imu_is_lost(board):
    board.run(1)
    board.run(0.1, button=True)
    board.held = None
    assert board.run(1) > 0
    board.number("unplugged").value = True
    assert board.run(0.1) == 0
    board.number("unplugged").value = False
    assert board.run(0.5) == 0 and "bad reading" in board.listener.state


def test_a_stick_with_an_imu_and_no_encoder_on_its_pivot_swings_up_and_has_a_sketch(tmp_path):
    keys = "model.imu=pole joints.hinge.encoder=false"
    keys += " joints.wheel.counts=979.62 joints.wheel.full_scale=0.12"
    words = [word for key in keys.split() for word in ("--set", key)]
    assert cli_json("export", "reaction_wheel", *words, "--out", tmp_path)["settled"]
    sketch = tmp_path / "examples/standalone/standalone.ino"
    flags = [*nucleo.STRICT, "-DARDUINO_NUCLEO_F401RE", *nucleo.includes(tmp_path)]
    subprocess.run(["cc", *flags, "-fsyntax-only", "-xc++", sketch], check=True)
