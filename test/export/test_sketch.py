"""The exported library's sketch."""

import ctypes
import os
import shutil
import subprocess
import tty
from pathlib import Path

import pytest
from bench import DC_CART, uno
from bench.boards import PERIOD, Wired
from helpers import needs, tilt, write

from cartpole_mpc import load_task
from cartpole_mpc.board.listener import Listener
from cartpole_mpc.export.library import library_files, write_library
from cartpole_mpc.export.onboard import Onboard, sizes
from cartpole_mpc.export.sketch import sketch_files
from cartpole_mpc.export.trial import try_out

HERE = Path(__file__).parent
STRICT = ["-Wall", "-Wextra", "-Wdouble-promotion", "-Werror"]


@pytest.fixture(scope="module")
def task():
    return next(sizes(load_task("dc_cart"), ()))


@pytest.fixture(scope="module")
def library(task, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    write_library(folder, library_files(Onboard(task, None)) | sketch_files(task))
    return folder


def test_the_sketch_tells_an_uno_to_use_the_port(library):
    needs(*uno.TOOLS)
    sketch = library / "examples/standalone/standalone.ino"
    refused = uno.compiler("-xc++", "-fsyntax-only", f"-I{library}/src", sketch).stderr
    assert all("#error" in line for line in refused.splitlines() if "error:" in line)
    assert "too small" in refused and "--port" in refused


@pytest.mark.parametrize("steps", [36, 100])
def test_the_usual_controller_fits_an_uno_r4_and_a_larger_one_is_told_so(task, steps, tmp_path):
    """The R4's drivers are left out, as only its own core has their headers."""
    task = task.changed({"mpc.steps": steps})
    write_library(tmp_path, library_files(Onboard(task, None)) | sketch_files(task))
    example = tmp_path / "examples/standalone"
    write(example / "chip_uno_r4.h", (example / "chip_other.h").read_text())
    flags = ["-DARDUINO_ARCH_RENESAS", "-DARDUINO_UNOR4_MINIMA", *includes(tmp_path)]
    command = ["cc", *flags, "-fsyntax-only", "-xc++", example / "standalone.ino"]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    errors = [line for line in said.splitlines() if "error: " in line]
    assert len(errors) == (steps > 36)
    assert all("too little RAM" in error and "--port" in error for error in errors)


def test_the_sizes_that_export_gives_hold_with_a_core(task):
    """On STM32duino 2.12, with an AS5600, the sketch took 39 kB more flash and 3 kB more RAM."""
    onboard = Onboard(task, None)
    _, said = try_out(onboard, library_files(onboard))
    assert said.flash > said.library_flash + 39e3
    assert said.ram > said.library_ram + 3e3 + 2e3  # and the deepest stack


def includes(library):
    return [f"-I{HERE}/arduino", f"-I{library}/src"]


@pytest.fixture(scope="module")
def program(library):
    """The sketch, built for this computer on a stand-in for a Nucleo's pins and clock."""
    flags = ["-shared", "-fPIC", *STRICT, "-DCARTPOLE_MPC_AS_BUILT", "-DARDUINO_NUCLEO_F401RE"]
    example = library / "examples/standalone"
    sources = ["-xc", *library.glob("src/*.c"), example / "homing.c"]
    sources += ["-xc++", example / "standalone.ino"]
    path = library / "sketch.so"
    subprocess.run(["cc", *flags, *includes(library), *sources, "-o", path], check=True)
    return path


class Nucleo:
    """It runs the sketch, wired to a cart, and is watched through a port."""

    def __init__(self, path, task):
        self.sketch = ctypes.CDLL(str(path))
        self.levels = (ctypes.c_int * 16).in_dll(self.sketch, "levels")
        self.duties = (ctypes.c_int * 16).in_dll(self.sketch, "duties")
        self.levels[10:13] = 1, 1, 1
        self.ends = os.openpty()
        tty.setraw(self.ends[1])
        self.listener = Listener(task.changed({"board.port": os.ttyname(self.ends[1])}))
        self.rig = Wired(DC_CART, -0.35, 0.0, PERIOD)
        self.steps = []
        self._counts = [0, 0]
        self.sketch.setup()

    def number(self, name):
        return ctypes.c_int.in_dll(self.sketch, name)

    def run(self, seconds, button=False, hangs=False):
        """Gives the largest duty."""
        self.levels[12] = not button
        largest = 0
        for _ in range(round(seconds / PERIOD)):
            for joint, count in enumerate(self.rig.counts):
                while self._counts[joint] != count:
                    self._counts[joint] += 1 if count > self._counts[joint] else -1
                    self.sketch.turn(2 + 2 * joint, self._counts[joint])
            self.number("now").value += 5000
            for _ in range(0 if hangs else 30):
                self.sketch.loop()
            duty = self.duties[9] / (2 ** self.number("pwm_bits").value - 1)
            self.rig.advance(duty * (self.levels[8] - self.levels[7]))
            largest = max(largest, duty)
            self._watch()
        return largest

    def press(self):
        self.run(0.1, button=True)

    def swing_up(self):
        self.run(0.1)
        self.press()
        self.run(25)
        assert tilt(self.rig.plant.q[1]) < 0.05 and abs(self.rig.plant.q[0]) < 0.05

    def _watch(self):
        printed = self.number("printed")
        os.write(self.ends[0], (ctypes.c_char * printed.value).in_dll(self.sketch, "text").raw)
        printed.value = 0
        self.steps += self.listener.steps()


@pytest.fixture
def board(program, task, tmp_path):
    board = Nucleo(shutil.copy(program, tmp_path), task)  # a copy has its own memory
    yield board
    board.listener.close()
    for end in board.ends:
        os.close(end)


def test_only_a_press_starts_it_and_not_a_button_held_at_power_on_or_a_noisy_pin(board):
    assert board.run(2, button=True) == 0
    for _ in range(50):
        assert board.run(0.01) == board.run(0.01, button=True) == 0
    assert board.run(3) == 0
    board.press()
    assert board.run(2) > 0
    board.press()
    assert board.run(3) == 0


def test_it_has_fast_pwm_and_feeds_a_quick_watchdog(board):
    board.run(0.1)
    assert board.number("pwm_rate").value > 15e3 and board.number("pwm_bits").value >= 10
    assert 0 < board.number("watchdog_time").value <= 50_000
    assert board.number("watchdog_fed_at").value == board.number("now").value


def test_it_homes_swings_up_and_can_be_watched(board):
    board.swing_up()
    assert board.rig.impact < 0.16
    assert tilt(board.steps[-1].measurement.position[1]) < 0.05
    assert max(abs(step.effort.item()) for step in board.steps) == pytest.approx(12)


def test_the_button_lets_the_controller_brake_a_moving_cart(board):
    board.run(0.1)
    board.press()
    while abs(board.rig.plant.v[0]) < 0.5:
        board.run(PERIOD)
        assert board.rig.time < 30
    board.run(0.04, button=True)
    assert board.run(0.05) > 0
    board.run(2)
    assert board.run(2) == 0 and "user" in board.listener.state


def test_missed_periods_stop_it_and_a_press_just_after_a_stop_does_not_start_it(board):
    board.swing_up()
    board.run(0.035, hangs=True)
    board.run(0.2)
    board.press()
    board.run(2)
    assert board.run(2) == 0 and "missed periods" in board.listener.state
    board.press()
    assert board.run(1) > 0


def test_a_pole_that_is_held_aside_ends_its_homing_with_what_to_do(board):
    board.run(0.1)
    board.press()
    plant = board.rig.plant
    while board.rig.time < 3:
        plant.q[1], plant.v[1] = 3.7, 0.0
        board.run(PERIOD)
    board.run(20)
    assert board.run(2) == 0 and not board.steps
    assert "'hinge'" in board.listener.state and "let it hang freely" in board.listener.state
