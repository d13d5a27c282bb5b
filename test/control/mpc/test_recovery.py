"""mpc.recovery_urgency: gentle on the first swing, and quick after a fall."""

import math
import pickle

import numpy as np
import pytest
from bench import ROTARY, Bench
from numpy.testing import assert_array_equal

from cartpole_mpc import InputError, Mpc, Status, load_task

GENTLE = {"mpc.urgency": 0}
RECOVERS = GENTLE | {"mpc.recovery_urgency": 1}
UP, DOWN = [math.pi, 0, 0, 0], [0.5, 0, 0, 0]


def horizons(mpc, *states):
    return [round(np.ptp(mpc.solve(0, x).times), 6) for x in states]


def test_only_the_swing_up_after_a_fall_is_quicker():
    given = {"mrt.rate": 200, "mrt.guard": False, "plant.measure_velocity": True}
    traces = []
    for keys in GENTLE, RECOVERS:
        bench = Bench(ROTARY, keys | given)
        first = bench.run(3)
        bench.plant.q[1] += 3.0
        traces.append((first, bench.run(7).since(3)))
    (first, gentle), (same, quick) = traces
    assert first.up_since < 3 and gentle.up_since < 7
    assert_array_equal(first.command, same.command)
    assert quick.up_since - 3 < 0.7 * (gentle.up_since - 3)


def test_the_hurry_lasts_from_a_fall_until_the_poles_stand_again():
    mpc = Mpc(load_task("pendubot", RECOVERS))
    slow, quick = (load_task("pendubot", {"mpc.urgency": u}).mpc.horizon for u in (0, 1))
    passing = [math.pi, 0, 5, 0]
    assert horizons(mpc, DOWN, DOWN, passing) == [slow] * 3
    assert horizons(mpc, DOWN, passing, UP, DOWN) == [quick, quick, slow, quick]
    assert mpc.solve(0, [math.inf, 0, math.nan, 0]).status is Status.BAD_STATE
    mpc.tune({"joints.shoulder.max_effort": 2})
    assert horizons(mpc, DOWN) < [slow] and abs(mpc.solve(0, DOWN).inputs).max() <= 2
    assert mpc.task.mpc.urgency == 0


@pytest.mark.parametrize("anew", [Mpc.reset, lambda m: m.tune({"mpc.equilibrium": "down-up"})])
def test_a_reset_or_another_pose_is_a_first_swing(anew):
    mpc = Mpc(load_task("pendubot", RECOVERS | {"mpc.horizon": 2, "mpc.recovery_horizon": 0.5}))
    assert horizons(mpc, UP, DOWN) == [2, 0.5]
    anew(mpc)
    assert horizons(mpc, DOWN) == [2]


def test_a_copy_goes_on_identically_in_the_middle_of_a_recovery():
    first = Mpc(load_task("pendubot", RECOVERS | {"mrt.adapt": True}))
    horizons(first, UP, DOWN)
    first.believe(np.full(len(first.settings.learnt), 0.3))
    second = pickle.loads(pickle.dumps(first))
    for k, x in enumerate([DOWN, DOWN, UP, UP, DOWN]):
        assert_array_equal(first.solve(k / 100, x).nodes, second.solve(k / 100, x).nodes)


def test_a_horizon_that_is_of_no_use_is_said():
    assert "does nothing" in load_task("pendubot", {"mpc.recovery_horizon": 1}).notes[0]
    with pytest.raises(InputError, match="recovery_horizon must outlast"):
        load_task("pendubot", RECOVERS | {"mpc.recovery_horizon": 0.002})
