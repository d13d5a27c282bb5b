"""The real sketch on an emulated Uno."""

import pytest
from bench.boards import framed, unframed
from bench.uno import CLOCK, SKETCH, STEPPER_WITH_AS5600, TOOLS, Uno, compiler
from helpers import needs, write

COASTS = None
# The data sheets' truth tables: the motor's voltage, with any enable pin high. Zero brakes.
CHIPS = {
    "L298N": lambda in1, in2, pwm: in1 - in2,
    "BTS7960": lambda in1, in2, pwm: in1 - in2,
    "DRV8871": lambda in1, in2, pwm: in1 - in2 if in1 or in2 else COASTS,
    "TB6612": lambda in1, in2, pwm: pwm * (in1 - in2) if in1 or in2 else COASTS,
}


def wired(chip, motor):
    if motor == "TWO_PWM":
        return lambda pin: CHIPS[chip](pin[9], pin[10], 1)
    return lambda pin: CHIPS[chip](pin[8], pin[7], pin[9])


@pytest.fixture(autouse=True)
def tools():
    needs(*TOOLS)


def started(**block):
    uno = Uno(**block)
    assert uno.run(0.02) == 0
    assert uno.wires.steps == 0
    return uno


def commanded(uno, value, seconds=0.02):
    """The duty, or the steps a second."""
    uno.send(framed(f"c {value}"))
    uno.run(0.003)
    steps = uno.wires.steps
    duty = uno.run(seconds)
    return duty, (uno.wires.steps - steps) / seconds


def last_line(uno):
    uno.receive()
    uno.run(0.015)
    return [int(word) for word in unframed(uno.receive())[-1][1:]]


@pytest.mark.parametrize(("motor", "chips"), [("BRIDGE", ["TB6612"]), ("TWO_PWM", CHIPS)])
@pytest.mark.parametrize("value", [-10000, -2500, 300, 99999])
def test_a_bridge_gets_the_duty_that_is_commanded_and_brakes_between_pulses(motor, chips, value):
    uno = started(MOTOR=motor)
    commanded(uno, -value)
    commanded(uno, value)
    for chip in chips:
        assert uno.mean(lambda pin, chip=chip: wired(chip, motor)(pin) is COASTS) == 0
        assert uno.mean(wired(chip, motor)) == pytest.approx(min(value / 1e4, 1), abs=0.01)


@pytest.mark.parametrize("motor", ["BRIDGE", "TWO_PWM"])
def test_the_pwm_is_above_15_khz(motor):
    uno = started(MOTOR=motor)
    commanded(uno, -5000)
    uno.wires.longest_gap = 0
    uno.run(0.01)
    assert 0 < uno.wires.longest_gap < CLOCK / 15e3


@pytest.mark.parametrize("motor", ["BRIDGE", "TWO_PWM"])
@pytest.mark.parametrize("how", ["zero", "time-out", "switch"])
def test_off_brakes_on_every_bridge_and_ends_with_all_pins_low_as_at_power_on(motor, how):
    used = (7, 8, 9) if motor == "BRIDGE" else (9, 10)
    uno = started(MOTOR=motor)
    assert uno.mean(lambda pin: any(pin[k] for k in used)) == 0
    commanded(uno, 8000)
    if how == "zero":
        uno.send(framed("c 0"))
    uno.switch(2 * (how == "switch"))
    uno.run(0.035 if how == "time-out" else 0.002)
    uno.run(0.01)
    assert uno.mean(lambda pin: all(wired(chip, motor)(pin) == 0 for chip in CHIPS)) == 1
    uno.run(1.0)
    uno.run(0.01)
    assert uno.mean(lambda pin: any(pin[k] for k in used)) == 0


def test_one_failed_reading_does_not_stop_a_stepper():
    uno = started(**STEPPER_WITH_AS5600)
    commanded(uno, 5000, 0.01)
    uno.wires.angle, uno.wires.longest_gap = -1, 0
    uno.run(0.005)
    uno.wires.angle = 0
    uno.run(0.01)
    assert commanded(uno, 5000)[1] and uno.wires.longest_gap < CLOCK / 4000


def test_a_stuck_bus_stops_the_motor_and_the_board_goes_on_when_it_is_free():
    uno = started(SENSOR_2="AS5600")
    assert commanded(uno, 8000)[0] > 0.79
    before = last_line(uno)[0]
    uno.wires.stuck = True
    uno.run(0.018)
    for _ in range(5):
        assert commanded(uno, 8000)[0] == 0
    uno.wires.stuck = False
    uno.run(0.01)
    assert last_line(uno)[0] > before + 100_000  # its clock has run on
    assert commanded(uno, 8000)[0] > 0.79


@pytest.mark.parametrize("block", [{}, {"MOTOR": "TWO_PWM"}, STEPPER_WITH_AS5600], ids=str)
def test_a_hang_stops_the_motor_and_restarts_the_sketch_with_no_bootloader(block):
    uno = started(**block)
    assert commanded(uno, 8000)[0]
    uno.hang()
    uno.run(0.035)
    assert uno.run(0.01) == 0
    assert last_line(uno)[0] < 35_000  # by its clock, the computer knows of the restart
    assert not uno.wires.reset
    assert commanded(uno, 8000)[0]


def test_the_watchdog_is_set_to_reset_a_chip_that_cannot_take_its_interrupt():
    """simavr lacks that second time-out, so this reads the register: WDIE, WDE and 32 ms."""
    assert started().wires.watchdog == 0b0100_1001


def test_the_released_top_block_still_compiles(tmp_path):
    block = "BAUD 115200,MOTOR BRIDGE,MOTOR_PIN 9,FORWARD_PIN 8,BACKWARD_PIN 7,LOW_SWITCH_PIN 10"
    block += ",HIGH_SWITCH_PIN 11,SENSOR_1 QUADRATURE,SENSOR_1_A 2,SENSOR_1_B 3"
    block += ",SENSOR_2 QUADRATURE,SENSOR_2_A 4,SENSOR_2_B 5"
    text = "".join(f"#define {line}\n" for line in block.split(",")) + '#include "serve.h"\n'
    built = compiler(
        "-std=gnu++11", "-fsyntax-only", f"-I{SKETCH}", write(tmp_path / "a.cpp", text)
    )
    assert not built.returncode, built.stderr


@pytest.mark.parametrize("rate", [-48000, -500, 12345])
def test_a_stepper_gets_even_steps_and_counts_them(rate):
    uno = started(**STEPPER_WITH_AS5600)
    assert uno.mean(lambda pin: pin[7]) > 0.95  # its ENABLE
    assert commanded(uno, rate)[1] == pytest.approx(rate, rel=0.02, abs=50)
    assert uno.mean(lambda pin: pin[7]) == 0
    uno.wires.longest_gap, uno.wires.shortest_gap = 0, CLOCK
    uno.run(0.02)
    assert (uno.wires.longest_gap - uno.wires.shortest_gap) / CLOCK < 30e-6
    uno.run(0.02)
    assert last_line(uno)[2] == uno.wires.steps


@pytest.mark.parametrize("block", [{}, STEPPER_WITH_AS5600], ids=["bridge", "stepper"])
def test_the_time_out_stops_the_motor_and_damaged_lines_do_not_feed_it(block):
    uno = started(**block)
    assert all(commanded(uno, 5000, 0.04))
    for damaged in (b"c 5000*00\n", b"c 5000\n", b"c " + b"5" * 40 + b"\n", framed("x 5000")):
        uno.send(damaged)
        uno.run(0.003)
    steps = uno.wires.steps
    assert uno.run(0.02) == 0
    assert uno.wires.steps == steps


@pytest.mark.parametrize("block", [{}, STEPPER_WITH_AS5600], ids=["bridge", "stepper"])
@pytest.mark.parametrize(("closed", "into"), [(1, -5000), (2, 5000)])
def test_it_never_drives_into_a_closed_switch_but_may_leave_it(block, closed, into):
    uno = started(**block)
    assert all(commanded(uno, into, 0.01))
    uno.switch(closed)
    uno.run(0.002)
    assert uno.run(0.005) == 0
    assert last_line(uno)[1] == closed
    assert not any(commanded(uno, into))
    assert all(commanded(uno, -into))


def test_it_counts_both_encoders_past_16_bits_and_takes_a_rate():
    uno = started()
    uno.send(framed("r 100"))
    for k in range(1, 1001):
        uno.run(0.001, (35 * k, -10 * k))
    lines = unframed(uno.receive())
    assert int(lines[-1][1]) - int(lines[-11][1]) == pytest.approx(100_000, abs=1000)
    uno.run(0.01)
    assert last_line(uno)[2:] == [35_000, -10_000]


def test_it_unwraps_an_as5600_and_is_silent_without_one():
    uno = started(**STEPPER_WITH_AS5600)
    for angle in range(0, -10_001, -1000):
        uno.wires.angle = angle % 4096
        uno.run(0.006)
    assert last_line(uno)[3] == -10_000
    uno.wires.angle = -1
    uno.run(0.01)
    uno.receive()
    uno.run(0.02)
    assert not uno.receive()
