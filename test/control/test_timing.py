"""Time comes from the stamps, however a user's loop makes them."""

import pytest
from bench import DC_CART, SMALL_CART, STEPPER, Bench, faults

from cartpole_mpc import Mode

each_drive = pytest.mark.parametrize("machine", [DC_CART, STEPPER], ids=["dc", "stepper"])


def assert_balances(trace):
    assert trace.stop_time is None, trace.reason
    assert trace.up_since < trace.time[-1] - 1
    assert trace.travel.max() < 1


@each_drive
@pytest.mark.parametrize("rate", [100, 1000])
def test_a_loop_at_another_rate_balances_and_is_remarked_on(machine, rate):
    trace = Bench(machine, rate=rate).run(5)
    assert_balances(trace)
    assert trace.modes[-1] is Mode.TRACKING
    assert "mrt.rate" in trace.reason


@each_drive
@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("size", [2, 4])
def test_bunched_stamps_balance_and_are_remarked_on(machine, size, late):
    trace = Bench(machine, faults=[faults.Bunched(size, late)]).run(6)
    assert_balances(trace)
    assert trace.modes[-1] is Mode.TRACKING
    assert "bunch" in trace.reason


@each_drive
def test_it_balances_though_one_reading_in_twenty_is_lost(machine):
    assert_balances(Bench(machine, faults=[faults.LostReadings(0.05)]).run(6))


@pytest.mark.parametrize("machine", [SMALL_CART, STEPPER], ids=["cart", "stepper"])
def test_a_stamp_that_stops_gets_a_zero_command_and_is_named(machine):
    trace = Bench(machine, faults=[faults.StoppedStamp(at=0.1)]).run(1)
    assert trace.command[trace.time < 0.1].any()
    assert not trace.since(0.4).command.any()
    assert "stamp" in trace.reason


@each_drive
def test_time_in_milliseconds_is_named(machine):
    trace = Bench(machine, faults=[faults.Milliseconds()]).run(0.5)
    assert "seconds" in trace.reason
    assert trace.command[-1] == 0
