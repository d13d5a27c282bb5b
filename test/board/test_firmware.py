"""The real sketch on an emulated Uno."""

import pytest
from bench.boards import framed, unframed
from bench.uno import CLOCK, STEPPER_WITH_AS5600, TOOLS, Uno
from helpers import needs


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


@pytest.mark.parametrize("value", [-10000, -2500, 0, 300, 99999])
def test_a_bridge_gets_the_duty_that_is_commanded(value):
    assert commanded(started(), value)[0] == pytest.approx(min(value / 1e4, 1), abs=0.01)


@pytest.mark.parametrize("rate", [-48000, -500, 12345])
def test_a_stepper_gets_even_steps_and_counts_them(rate):
    uno = started(**STEPPER_WITH_AS5600)
    assert uno.wires.released
    assert commanded(uno, rate)[1] == pytest.approx(rate, rel=0.02, abs=50)
    assert not uno.wires.released
    uno.wires.longest_gap, uno.wires.shortest_gap = 0, CLOCK
    uno.run(0.02)
    assert (uno.wires.longest_gap - uno.wires.shortest_gap) / CLOCK < 30e-6
    uno.run(0.02)
    assert last_line(uno)[2] == uno.wires.steps


@pytest.mark.parametrize("block", [{}, STEPPER_WITH_AS5600], ids=["bridge", "stepper"])
def test_the_watchdog_stops_the_motor_and_damaged_lines_do_not_feed_it(block):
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
