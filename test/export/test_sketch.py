"""The exported library's sketch."""

import subprocess

import pytest
from bench import DC_CART, nucleo, uno
from bench.boards import PERIOD, Wired
from helpers import needs, tilt, write

from cartpole_mpc import load_task
from cartpole_mpc.export.library import library_files, write_library
from cartpole_mpc.export.onboard import Onboard, sizes
from cartpole_mpc.export.sketch import sketch_files
from cartpole_mpc.export.trial import try_out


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
    flags = ["-DARDUINO_ARCH_RENESAS", "-DARDUINO_UNOR4_MINIMA", *nucleo.includes(tmp_path)]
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


@pytest.fixture(scope="module")
def program(library):
    return nucleo.build(library)


class WithCart(nucleo.Nucleo):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.rig = Wired(DC_CART, -0.35, 0.0, PERIOD)

    def run(self, seconds, button=False, hangs=False):
        """Gives the largest duty."""
        largest = 0
        for _ in range(round(seconds / PERIOD)):
            self.tick(self.rig.counts, button, hangs)
            duty = self.duty(9, 8, 7)
            self.rig.advance(duty)
            largest = max(largest, abs(duty))
        return largest

    def press(self):
        self.run(0.1, button=True)

    def swing_up(self):
        self.run(0.1)
        self.press()
        self.run(25)
        assert tilt(self.rig.plant.q[1]) < 0.05 and abs(self.rig.plant.q[0]) < 0.05


@pytest.fixture
def board(program, task, tmp_path):
    with WithCart(program, task, tmp_path) as board:
        yield board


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
