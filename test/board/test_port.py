"""The lines, the counters, and a message for each way in which a port fails."""

import math
import os
import random
import tty

import pytest
import serial
from bench.boards import framed

from cartpole_mpc import InputError, load_task
from cartpole_mpc.board import lines, port
from cartpole_mpc.board.board import Board
from cartpole_mpc.board.counters import BoardClock, Counts
from cartpole_mpc.board.numbers import check_baud, homing_numbers


@pytest.fixture
def cable():
    board, computer = os.openpty()
    tty.setraw(computer)
    yield board, os.ttyname(computer)
    os.close(board)
    os.close(computer)


def test_the_checksum_is_the_catalogues_crc_8():
    assert lines.crc(b"123456789") == 0xF4
    assert lines.encode("c", -2500, 3) == framed("c -2500 3")


def test_damaged_and_unknown_lines_are_passed_over_however_they_are_split(cable):
    board, path = cable
    opened = port.Port(path, 115200, lines.Layout(2))
    good = framed("m 5 0 -1 2")
    stream = good + framed("hello there") + good.replace(b"-1", b"-3") + b"x" * 3000 + b"\n"
    stream += framed("m 6 0 1") + framed("m 7 1 8 9").replace(b"\n", b"\r\n")
    heard = []
    for start in range(0, len(stream), 7):
        os.write(board, stream[start : start + 7])
        heard += opened.measurements()
    while len(heard) < 2:
        heard += opened.measurements()
    assert heard == [[5, 0, -1, 2], [7, 1, 8, 9]]
    assert opened.damaged >= 3


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        (b"", "silent"),
        (random.Random(0).randbytes(500), "baud rate"),
        (b"7" * 3000, "too long"),
        (framed("m 1 0 1 2 3"), "3 counts"),
        (b"angle: 3.14\n", "angle: 3.14"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_board_that_is_not_understood_gets_its_cause(cable, monkeypatch, sent, words):
    board, path = cable
    monkeypatch.setattr(port, "START_TIME", 0.1)
    opened = port.Port(path, 115200, lines.Layout(2))
    os.write(board, sent)
    with pytest.raises(InputError, match=words):
        while True:
            list(opened.measurements())


AT_REST = "AAAAAP//AAAAAAgA"  # a gyro's z of -1, and 2048 counts along z


@pytest.mark.parametrize(
    ("task", "sent", "words"),
    [
        ("balancer", "m 1 0 5 6", "needs an IMU.*MOTORS to 2"),  # as from released firmware
        ("balancer", f"i 1 0 5 {AT_REST}", "1 counts in a line, but the task needs 2"),
        ("balancer", "d 1", "MOTORS 1, but the task drives 2"),
        ("balancer", "e -1", "IMU does not answer"),
        ("balancer", "e 18", "WHO_AM_I is 0x12"),
        ("desktop_rotary", f"i 1 0 5 6 {AT_REST}", "the task reads none"),
        ("desktop_rotary", "e -1", "the task reads none"),
        ("desktop_rotary", "d 2", "MOTORS 2, but the task drives 1"),
    ],
)
def test_a_board_of_another_rig_is_named(cable, monkeypatch, task, sent, words):
    monkeypatch.setattr(port, "START_TIME", 0.2)
    board = Board(load_task(task))
    board.open(cable[1])
    os.write(cable[0], framed(sent))
    with pytest.raises(InputError, match=words):
        while True:
            assert not list(board.measurements())


def test_a_two_wheeler_has_si_readings_at_once_and_is_homed_by_enable_with_no_motion(cable):
    task = load_task("balancer", {"board.port": cable[1], "joints.right.counts": -1320})
    check_baud(task)
    board = Board(task)
    board.open(cable[1])
    for k in range(130):
        board.enabled = k > 120
        count = (330 * k + 2**15) % 2**16 - 2**15
        os.write(cable[0], framed(f"i 1 0 0 0 {AT_REST[1:]}"))
        os.write(cable[0], framed(f"i {5000 * k} 0 {count} {count} {AT_REST}"))
        while k and not (heard := list(board.measurements())):
            pass
        if k:
            assert board.knows_positions and board.homed == board.enabled
            assert not board.homing.command.any()
    _, position, _, imu = heard[0]
    assert position == pytest.approx([math.nan, 129 * math.pi / 2, -129 * math.pi / 2], nan_ok=True)
    assert imu == pytest.approx([0, 0, -math.radians(1 / 16.4), 0, 0, 9.80665])
    assert os.read(cable[0], 4096) == framed("r 200")


def test_old_lines_do_not_shorten_the_wait_for_a_board_that_resets(cable, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(port, "monotonic", lambda: now[0])
    board = Board(load_task("desktop_rotary"))
    board.open(cable[1])
    os.write(cable[0], framed("m 90000000 0 7 7"))
    while not board.port.heard:
        list(board.measurements())
    now[0] = 2.5
    assert not list(board.measurements())
    os.write(cable[0], b"".join(framed(f"m {5000 * k} 0 0 0") for k in range(1, 9)))
    while not list(board.measurements()):
        pass
    now[0] = 4.1
    with pytest.raises(InputError, match="silent"):
        while True:
            list(board.measurements())
            now[0] += 0.1


def test_an_adapter_is_asked_for_low_latency(cable, monkeypatch):
    asked = []
    monkeypatch.setattr(serial.Serial, "set_low_latency_mode", lambda _, on: asked.append(on))
    port.Port(cable[1], 115200, lines.Layout(2)).close()
    assert asked == [True]


def test_a_port_that_cannot_be_opened_gets_its_cause(cable, tmp_path):
    first = port.Port(cable[1], 115200, lines.Layout(2))
    (tmp_path / "file").touch()
    for path, words in (cable[1], "in use"), ("none", "no such port"), ("file", "not a serial"):
        with pytest.raises(InputError, match=words):
            port.Port(str(tmp_path / path), 115200, lines.Layout(2))
    first.close()


@pytest.mark.parametrize(("bits", "lowest"), [(16, 0), (16, -(2**15)), (32, 0), (32, -(2**31))])
def test_counts_are_unwrapped(bits, lowest):
    rng = random.Random(bits)
    true = lowest + 2**bits - 10
    counts = Counts([true])
    error = counts.follow([true])[0] - true
    for _ in range(300):
        true += rng.randint(-9000, 12000)
        assert counts.follow([(true - lowest) % 2**bits + lowest])[0] - true == error


def test_stamps_follow_a_drifting_clock_through_bursts_and_its_wrap():
    clock = BoardClock(2**32 - 10**6, 0.0)
    for k in range(1, 20_000):
        t = k * 0.005
        before = clock.stamp
        clock.advance((round(t * 1.005e6) - 10**6) % 2**32, t + -t % 0.016)
        assert clock.stamp - before == pytest.approx(0.005, rel=0.01)
        assert abs(clock.stamp - t) < 0.05
    assert clock.elapsed(0) is None


def test_a_port_means_hardware_that_waits_to_be_enabled():
    task = load_task("desktop_rotary", {"board.port": "/dev/ttyACM0"})
    assert (task.plant.backend, task.mrt.start_enabled, task.mrt.guard) == ("external", False, True)
    check_baud(task)
    assert task.simulated().mrt.start_enabled
    with pytest.raises(InputError, match=r"lower mrt\.rate"):
        check_baud(task.changed({"mrt.rate": 1000}))
    with pytest.raises(InputError, match=r"joints\.slider\.counts and joints\.hinge\.counts"):
        homing_numbers(load_task("cartpole"))
    tuned = task.tuned({"joints.shoulder.max_voltage": 5})
    assert tuned.joints["shoulder"].full_scale == 10
