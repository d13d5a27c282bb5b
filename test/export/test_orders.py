"""Starting, stopping and aiming the exported library, on plants written apart."""

import ctypes
import math
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from bench import DC_CART, SMALL_CART, STEPPER, cortex
from bench.boards import PERIOD
from bench.plants import ClosedForm
from helpers import needs, tilt

from cartpole_mpc import Mode, load_task
from cartpole_mpc.control.modes import Cause
from cartpole_mpc.export.library import library_files, write_library
from cartpole_mpc.export.onboard import Onboard, sizes
from cartpole_mpc.export.trial import Exported


@cache
def export(machine, guard=True):
    task = machine.task({"plant.backend": "mujoco", "mrt.guard": guard})
    onboard = Onboard(next(sizes(task, ())), None)
    files = library_files(onboard)
    return files, Exported(files, onboard.task)


class Chip:
    """As at power-on, with its pole hanging."""

    def __init__(self, machine=DC_CART):
        exported = export(machine)[1]
        self._library = exported.library
        self._library.cartpole_mpc_velocity.restype = ctypes.c_float
        self._library.cartpole_mpc_at_target.restype = ctypes.c_bool
        self._library.cartpole_mpc_set_target.restype = ctypes.c_bool
        self._memory = ctypes.create_string_buffer(len(exported.memory))
        self.call("init")
        self.plant = ClosedForm(machine, [0, math.pi, 0, 0], PERIOD)
        self._machine = machine
        self.furthest = self.command = 0.0

    def call(self, name, *arguments):
        return getattr(self._library, f"cartpole_mpc_{name}")(self._memory, *arguments)

    @property
    def cause(self):
        return Cause(self.call("stopped_by"))

    def aim(self, x):
        return self.call("set_target", np.float32([x, 0]).ctypes)

    def step(self, missed=0, error=0.0):
        for _ in range(missed):
            self.plant.advance(self.command, [0, 0])
        self.call("missed", missed)
        command = np.zeros(1, np.float32)
        position = np.float32(self.plant.q) + np.float32([error, 0])
        self.mode = list(Mode)[self.call("step", position.ctypes, command.ctypes)]
        self.call("plan")
        self.command = command.item()
        if self._machine.drive == "stepper":
            self.command = (self.call("velocity", 0) - self.plant.v[0]) / PERIOD
        self.plant.advance(self.command, [0, 0])
        self.furthest = max(self.furthest, abs(self.plant.q[0]))

    def run(self, seconds):
        for _ in range(round(seconds / PERIOD)):
            self.step()
        return self

    def start(self, seconds=5.0):
        self.call("enable", True)
        return self.run(seconds)


def test_it_starts_disabled_whatever_the_task_says_and_swings_up_once_enabled():
    chip = Chip()
    assert chip.cause is Cause.STARTS_DISABLED
    chip.step(missed=1000)
    assert chip.run(2).furthest == 0 and chip.cause is Cause.STARTS_DISABLED
    assert tilt(chip.start().plant.q[1]) < 0.05 and chip.cause is Cause.NONE


def test_a_rare_late_step_keeps_the_pole_up_and_a_long_gap_stops_it():
    chip = Chip().start()
    for missed in 1, 2, 4, 1:
        chip.step(missed)
        assert tilt(chip.run(0.6).plant.q[1]) < 0.1 and chip.cause is Cause.NONE
    chip.step(missed=10)
    assert chip.cause is Cause.MISSED_PERIODS
    assert chip.run(1).command == 0 and chip.mode is Mode.STOPPED
    assert chip.start(0.1).cause is Cause.NONE


def test_a_chip_that_is_steadily_too_slow_is_stopped():
    chip = Chip().start(0.1)
    for k in range(200):
        chip.step(missed=int(k % 10 == 0))
    assert chip.cause is Cause.MISSED_PERIODS


def test_a_nan_has_a_cause_which_stays_if_the_readings_are_gone_for_long():
    chip = Chip().start()
    chip.step(error=math.nan)
    assert (chip.cause, chip.command) == (Cause.BAD_READING, 0)
    assert chip.run(0.5).cause is Cause.NONE and tilt(chip.plant.q[1]) < 0.1
    for _ in range(20):
        chip.step(error=math.nan)
    assert chip.run(1).cause is Cause.BAD_READING and chip.command == 0


def test_disabling_keeps_the_guards_cause():
    chip = Chip().start(0.5)
    for _ in range(10):
        chip.step(error=0.1)
    chip.call("enable", False)
    assert chip.run(0.1).cause is Cause.JUMPED_COUNT


def test_orders_between_two_steps_are_obeyed_in_turn():
    chip = Chip().start()
    for enabled in False, True:
        chip.call("enable", enabled)
    assert chip.run(PERIOD).cause is Cause.USER
    assert chip.run(PERIOD).cause is Cause.NONE
    assert tilt(chip.run(1).plant.q[1]) < 0.1
    for enabled in False, True, False:
        chip.call("enable", enabled)
    assert {chip.run(PERIOD).cause for _ in range(5)} == {Cause.USER}


@pytest.mark.parametrize("machine", [SMALL_CART, STEPPER], ids=["force", "stepper"])
def test_disabling_in_mid_swing_brakes_inside_the_limits_and_then_commands_zero(machine):
    for seconds in 0.15, 0.35, 0.6, 0.8, 1.05:
        chip = Chip(machine).start(seconds)
        chip.call("enable", False)
        for _ in range(round(3 / PERIOD)):
            chip.step()
            assert abs(chip.command) < 1.5 * machine.max_command  # or a stepper loses steps
        assert chip.mode is Mode.STOPPED and chip.cause is Cause.USER
        assert chip.command == pytest.approx(0, abs=1e-6)
        assert chip.furthest < machine.travel


def test_a_target_out_of_reach_is_refused_and_never_said_to_be_reached():
    chip = Chip(STEPPER).start(6)
    assert chip.call("at_target")
    for x in 0.19, -5, math.nan:
        assert not chip.aim(x) and not chip.call("at_target")
    assert not chip.run(2).call("at_target") and abs(chip.plant.q[0]) < 0.02
    assert chip.aim(0.1) and not chip.call("at_target")
    assert not chip.run(PERIOD).call("at_target")
    assert chip.run(3).call("at_target") and chip.plant.q[0] == pytest.approx(0.1, abs=0.02)


def test_the_getters_can_be_polled_under_link_time_optimisation(tmp_path):
    write_library(tmp_path, export(STEPPER, guard=False)[0])
    sources = [Path(__file__).with_name("polling.c"), *tmp_path.glob("src/*.c")]
    flags = ["-O2", "-flto", "-DCARTPOLE_MPC_AS_BUILT", f"-I{tmp_path}/src"]
    subprocess.run(["cc", *flags, *sources, "-lm"], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], check=True, timeout=120)


@pytest.mark.parametrize("chip", ["-mcpu=cortex-m0plus", "-mcpu=cortex-m4 -mfloat-abi=soft"])
def test_a_chip_with_no_fpu_is_told_what_to_do(tmp_path, chip):
    needs(cortex.TOOLS[0])
    write_library(tmp_path, export(DC_CART)[0])
    command = [cortex.TOOLS[0], *chip.split(), "-fsyntax-only", tmp_path / "src/cartpole_mpc.c"]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert refused.returncode and "FPU" in refused.stderr and "--port" in refused.stderr


@pytest.mark.parametrize("keys", [{}, {"mrt.rate": 500, "mrt.delay": 0.002}])
def test_it_runs_at_the_rate_of_a_rehearsal_with_any_stated_delay(keys):
    rehearsed = load_task("double_cartpole", keys | {"board.port": "rehearsal"})
    for task in load_task("double_cartpole", keys), rehearsed.simulated():
        sized = next(sizes(task, ()))
        assert sized.mrt.rate == rehearsed.mrt.rate == keys.get("mrt.rate", 200)
        assert sized.mrt.delay == sized.plant.delay == keys.get("mrt.delay", 0)
        assert sized.mpc.limit_margin == rehearsed.mpc.limit_margin
