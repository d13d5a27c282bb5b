"""What differs between the boards, built for this computer on a stand-in for Arduino's core."""

import subprocess

import pytest
from bench.boards import framed
from bench.uno import BALANCER, SKETCH, TWO_STEPPERS, configured
from helpers import ROOT, write

UNO, NUCLEO, TEENSY = "__AVR_ATmega328P__", "ARDUINO_NUCLEO_F401RE", "ARDUINO_TEENSY40"
R4 = "ARDUINO_ARCH_RENESAS ARDUINO_UNOR4_MINIMA"
R4_WIFI = "ARDUINO_ARCH_RENESAS ARDUINO_UNOR4_WIFI"
BOARDS = (UNO, R4, R4_WIFI, NUCLEO, "ARDUINO_NUCLEO_F411RE", TEENSY, "ARDUINO_TEENSY41")
STEPPER = {"MOTOR": "STEPPER", "SENSOR_1": "STEPS"}


def compiled(folder, board, block, header, main=""):
    """The top block, and then one of the headers. It gives the compiler's complaints."""
    text = configured(SKETCH / "cartpole_board.ino", block).replace("serve.h", header)
    source = write(folder / "a.cpp", f"{text}#include <stdio.h>\nint main() {{ {main} }}\n")
    flags = [f"-I{SKETCH}", f"-I{ROOT}/test/export/arduino", *(f"-D{w}" for w in board.split())]
    command = ["c++", "-std=gnu++11", *flags, source]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stderr


@pytest.mark.parametrize("board", BOARDS)
def test_each_board_takes_the_default_pins_for_each_motor(tmp_path, board):
    for block in {}, {"MOTOR": "TWO_PWM", "SENSOR_2": "AS5600"}, STEPPER, BALANCER:
        assert not compiled(tmp_path, board, block, "pins.h")


@pytest.mark.parametrize(
    ("board", "block", "words"),
    [
        (UNO, {"MOTOR_PIN": 6}, "must be 9"),
        (UNO, {"SENSOR_2_A": 12}, "Use 2 to 7"),
        (UNO, {"SENSOR_2_A": 1}, "not free"),
        (UNO, {"MOTOR": "TWO_PWM", "LOW_SWITCH_PIN": 10}, "two jobs"),
        (UNO, {"MOTOR": "TWO_PWM", "SECOND_PWM_PIN": 6}, "10 for SECOND_PWM_PIN"),
        (UNO, {"SENSOR_2": "AS5600", "FORWARD_PIN": "A5"}, "SDA and SCL"),
        (UNO, {"SENSOR_1": "STEPS"}, "Set MOTOR to STEPPER"),
        (UNO, {"SENSOR_2": "QUADRATUR"}, "must be QUADRATURE"),
        (UNO, {"MOTORS": 3}, "1 or 2"),
        (UNO, {"IMU": "MPU9999"}, "must be MPU6050"),
        (UNO, {"IMU": "MPU6050", "FORWARD_PIN": "A5"}, "SDA and SCL"),
        (UNO, {"SENSOR_3": "QUADRATURE"}, "not set"),
        (UNO, {"SENSOR_4": "AS5600"}, "must come after"),
        (UNO, {"MOTORS": 2, "LOW_SWITCH_PIN": 10}, "two jobs"),
        (UNO, {"MOTORS": 2, "MOTOR_2_PIN": 12}, "MOTOR_2_PIN cannot give fast PWM"),
        (UNO, TWO_STEPPERS, "Set MOTORS to 2"),
        (UNO, TWO_STEPPERS | {"MOTORS": 2, "MOTOR_2_PIN": 12}, "must be 10"),
        (R4, {"SENSOR_2_A": 4, "SENSOR_2_B": 5}, "no interrupt of its own. Use 2, 3, 8"),
        (NUCLEO, {"SENSOR_2_A": 6}, "no interrupt of its own"),  # PB10, beside PA10
        (NUCLEO, {"MOTOR_PIN": "A0"}, "cannot give fast PWM"),
        (TEENSY, {"MOTOR_PIN": 16}, "cannot give fast PWM"),
        (TEENSY, {"FORWARD_PIN": 41}, "not free"),
        ("ARDUINO_ARCH_ESP32", {}, "#define OTHER_BOARD"),
    ],
)
def test_an_impossible_pin_is_a_compile_error_that_says_what_to_do(tmp_path, board, block, words):
    errors = [x for x in compiled(tmp_path, board, block, "pins.h").splitlines() if "error: " in x]
    assert words in errors[0]


def test_another_board_compiles_once_it_is_asked_for(tmp_path):
    assert not compiled(tmp_path, "OTHER_BOARD", {}, "serve.h")


def test_the_r4_wifi_sends_though_its_port_reports_no_room(tmp_path):
    main = "room = 0; Line line; line_begin(&line, 'm'); line_add(&line, -1020);"
    main += "line_add(&line, 0); line_add_unsigned(&line, 4294967295u); send(&line);"
    main += "for (int i = 0; i < 40; i++) send_more(); fputs(text, stdout);"
    assert not compiled(tmp_path, R4_WIFI, {}, "outbox.h", main)
    assert subprocess.check_output([tmp_path / "a.out"]) == framed("m -1020 0 4294967295")


def test_a_32_bit_boards_stepper_keeps_its_rate_and_ticks_slowly_at_rest(tmp_path):
    rates = [50_000, -12_345, 3999, -700, 3, 0]
    main = f"const int rates[] = {{{str(rates)[1:-1]}}};"
    main += """motor_begin(); levels[10] = levels[11] = HIGH;
        for (int32_t rate : rates) {
          drive(&rate);
          rises[9] = 0;
          for (int i = 0; i < tick_rate; i++) on_tick();
          printf("%d ", levels[8] ? rises[9] : -rises[9]);
        }
        printf("%d", tick_rate);"""
    assert not compiled(tmp_path, NUCLEO, STEPPER, "motor.h", main)
    *made, idle = map(int, subprocess.check_output([tmp_path / "a.out"]).split())
    assert made == pytest.approx(rates, abs=1)
    assert idle < 5000


def test_a_32_bit_boards_two_steppers_keep_their_own_rates(tmp_path):
    main = """motor_begin();
        const int32_t rates[] = {-31000, 777};
        drive(rates);
        for (int i = 0; i < tick_rate; i++) on_tick();
        printf("%d %d %d %d", rises[9], levels[8], rises[10], levels[11]);"""
    assert not compiled(tmp_path, NUCLEO, TWO_STEPPERS | {"MOTORS": 2}, "motor.h", main)
    first, forward, second, second_forward = subprocess.check_output([tmp_path / "a.out"]).split()
    assert [int(first), int(second)] == pytest.approx([31_000, 777], abs=1)
    assert (forward, second_forward) == (b"0", b"1")
