"""The real sketch on an emulated Uno, with two motors, more sensors and an emulated MPU-6050."""

import math
import struct
from base64 import b64decode

import pytest
from bench.boards import PERIOD, framed, unframed
from bench.uno import BALANCER, TOOLS, TWO_STEPPERS, Uno
from helpers import needs

SWITCHES = {"LOW_SWITCH_PIN": "A0", "HIGH_SWITCH_PIN": "A1"}
SWITCHES |= {"LOW_SWITCH_2_PIN": "A2", "HIGH_SWITCH_2_PIN": "A3"}
KINDS = {"BRIDGE": {}, "TWO_PWM": {"MOTOR": "TWO_PWM"}, "STEPPER": TWO_STEPPERS}
FELT = [0.5, -30.0, 2.0, -1.0, 100.0, 9.81]

each_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture(autouse=True)
def tools():
    needs(*TOOLS)


def started(kind="BRIDGE"):
    uno = Uno(**BALANCER, **SWITCHES, **KINDS[kind])
    uno.wires.imu[:] = FELT
    uno.is_stepper = kind == "STEPPER"
    assert outputs(uno, seconds=0.07) == [0, 0]
    return uno


def outputs(uno, command="", seconds=0.02):
    """Each motor's, in a command's units."""
    if command:
        uno.send(framed(f"c {command}"))
        uno.run(0.006)
    wires = uno.wires
    before = wires.steps, wires.second_steps
    uno.run(seconds)
    if uno.is_stepper:
        return [(wires.steps - before[0]) / seconds, (wires.second_steps - before[1]) / seconds]
    return [1e4 * uno.duty(motor) for motor in (0, 1)]


def heard(uno, seconds=0.015):
    uno.receive()
    uno.run(seconds)
    return unframed(uno.receive())


def assert_feels(words):
    """In the units that docs/board.md gives."""
    assert words[0] == "i"
    counts = struct.unpack(">6h", b64decode(words[-1]))
    felt = [math.radians(c / 16.4) for c in counts[:3]] + [c * 9.80665 / 2048 for c in counts[3:]]
    assert felt == pytest.approx(FELT, abs=0.003)


@each_kind
def test_each_motor_gets_its_own_command(kind):
    uno = started(kind)
    for first, second in (2500, -7000), (-9000, 400), (0, 9900):
        assert outputs(uno, f"{first} {second}") == pytest.approx([first, second], abs=120)


def test_two_steppers_count_their_own_steps_at_their_highest_rate_and_miss_no_line():
    uno = started("STEPPER")
    uno.receive()
    for _ in range(4):
        assert outputs(uno, "99999 -17000") == pytest.approx([20_000, -17_000], rel=0.01)
    assert len(unframed(uno.receive())) >= 4 * 0.026 / PERIOD - 2
    uno.run(0.04)
    assert heard(uno)[-1][3:5] == [str(uno.wires.steps), str(uno.wires.second_steps)]


@each_kind
@pytest.mark.parametrize("how", ["time-out", "hang", "no IMU", "stuck bus"])
def test_both_motors_stop(kind, how):
    uno = started(kind)
    assert all(outputs(uno, "5000 -5000"))
    if how == "hang":
        uno.hang()
    uno.wires.imu_address *= how != "no IMU"
    uno.wires.stuck = how == "stuck bus"
    uno.run(0.036 if how in ("time-out", "hang") else 0.02)
    assert outputs(uno, "" if how == "time-out" else "5000 -5000", 0.01) == [0, 0]
    if how == "hang":
        assert not uno.wires.reset


@pytest.mark.parametrize(
    ("kind", "pins"), [("BRIDGE", [(7, 8, 9), (6, 10, 11)]), ("TWO_PWM", [(9, 10), (3, 11)])]
)
def test_each_bridge_brakes_and_then_rests_by_itself(kind, pins):
    uno = started(kind)
    assert uno.mean(lambda pin: any(pin[k] for k in pins[0] + pins[1])) == 0
    outputs(uno, "5000 5000")
    outputs(uno, "5000 0")
    assert uno.mean(lambda pin: pin[pins[1][0]] and pin[11]) == 1
    for _ in range(25):
        assert outputs(uno, "5000 0", 0.035)[0]
    assert uno.mean(lambda pin: any(pin[k] for k in pins[1])) == 0


@each_kind
def test_a_switch_stops_only_its_own_motor_and_only_one_way(kind):
    uno = started(kind)
    for closed, moves in (1, [0, 1]), (2, [1, 1]), (4, [1, 1]), (8, [1, 0]):
        uno.switch(closed)
        assert list(map(bool, outputs(uno, "-5000 5000", 0.005))) == moves
        assert heard(uno)[-1][2] == str(closed)


def test_a_command_for_another_number_of_motors_moves_nothing_and_the_board_tells_its_own():
    one = Uno()
    one.is_stepper = False
    one.run(0.01)
    for uno, command, motors in (one, "5000 5000", "1"), (started(), "5000", "2"):
        assert outputs(uno, command)[0] == 0
        uno.send(framed("r 200"))
        assert ["d", motors] in heard(uno, 0.02)


def test_the_imu_is_set_up_and_its_first_reading_is_sound():
    lines = unframed(started().receive())
    assert_feels(next(words for words in lines if words[0] != "e"))


@pytest.mark.parametrize(("who", "power"), [(0x68, 0x40), (0x70, 1), (0x72, 0x40), (0x98, 0x40)])
def test_an_imu_that_resets_gives_no_false_reading_and_is_set_up_again(who, power):
    uno = started()
    uno.reset_imu(who, power)
    lines = heard(uno, 0.09)
    assert "e" in {words[0] for words in lines} and lines[-1][0] == "i"
    for words in lines:
        if words[0] != "e":
            assert_feels(words)
    assert uno.wires.registers[26] == 2 and uno.wires.registers[29] == 2 * (who != 0x68)


@pytest.mark.parametrize(("address", "who", "told"), [(0, 0x68, "-1"), (0x68, 0x12, "18")])
def test_an_absent_or_unknown_imu_is_told_of_and_one_at_the_other_address_is_found(
    address, who, told
):
    uno = Uno(**BALANCER, **SWITCHES)
    uno.wires.imu[:] = FELT
    uno.wires.imu_address = address
    uno.reset_imu(who)
    assert heard(uno, 0.03)[-2:] == [["e", told]] * 2
    uno.wires.imu_address = 0x69
    uno.reset_imu()
    assert_feels(heard(uno, 0.09)[-1])


def test_a_chip_that_holds_the_bus_is_clocked_free():
    uno = started()
    uno.wires.held = 7
    assert_feels(heard(uno, 0.025)[-1])


def test_a_stick_has_one_motor_one_encoder_and_an_imu():
    uno = Uno(IMU="MPU6050", SENSOR_2="NO_SENSOR")
    uno.wires.imu[:], uno.is_stepper = FELT, False
    uno.run(0.01)
    uno.run(0.06, [-300])
    assert outputs(uno, "2500")[0] == pytest.approx(2500, abs=50)
    words = heard(uno)[-1]
    assert words[3:-1] == ["-300"]
    assert_feels(words)


def test_it_reads_four_sensors():
    third = {"SENSOR_3": "QUADRATURE", "SENSOR_3_A": 6, "SENSOR_3_B": 7, "BACKWARD_PIN": 12}
    uno = Uno(**third, SENSOR_4="AS5600")
    uno.wires.angle = 1234
    uno.run(0.01)
    uno.run(0.05, (500, -400, 300))
    uno.run(0.005)
    assert heard(uno)[-1][3:] == ["500", "-400", "300", "1234"]


def test_it_keeps_200_hz_while_both_wheels_turn_fast():
    uno = started()
    for k in range(1, 91):
        uno.send(framed("c -10000 -10000"))
        uno.run(PERIOD, (-k * 120, -k * 120))
        if k == 60:
            uno.receive()
    lines = unframed(uno.receive())
    assert len(lines) >= 29
    assert heard(uno)[-1][3:5] == ["-10800", "-10800"]
