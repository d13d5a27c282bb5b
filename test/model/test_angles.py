import math

import casadi as ca
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cartpole_mpc.model.angles import nearest_turn, wrap

WRAPS = (True, False, True)


def on_symbols(row):
    x = ca.SX.sym("x", 3)
    return ca.Function("f", [x], [wrap(x, WRAPS)])(row).full().ravel()


@pytest.mark.parametrize(
    "wrapped",
    [lambda row: wrap(row.tolist(), WRAPS), lambda row: wrap(row, WRAPS), on_symbols],
    ids=["list", "array", "symbols"],
)
def test_only_the_marked_entries_lose_their_turns(wrapped):
    for row in np.random.default_rng(0).uniform(-100, 100, (20, 3)):
        expected = [math.remainder(row[0], math.tau), row[1], math.remainder(row[2], math.tau)]
        assert_allclose(wrapped(row), expected, 0, 1e-12)
    assert_array_equal(wrapped(np.array([1e-20, 7, -3])), [1e-20, 7, -3])
    assert_array_equal(
        wrapped(np.array([math.pi, math.pi, -math.pi])), [-math.pi, math.pi, -math.pi]
    )


def test_a_batch_is_wrapped_along_its_last_axis_and_is_not_changed():
    batch = np.random.default_rng(0).uniform(-100, 100, (3, 3))
    before = batch.copy()
    assert_array_equal(wrap(batch, WRAPS), [wrap(row, WRAPS) for row in before])
    assert_array_equal(batch, before)


def test_the_nearest_turn_is_the_one_that_numpy_unwraps_to():
    for near, row in np.random.default_rng(0).uniform(-100, 100, (20, 2, 3)):
        expected = np.where(WRAPS, np.unwrap([near, row], axis=0)[1], row)
        assert_allclose(nearest_turn(row.tolist(), near.tolist(), WRAPS), expected, 0, 1e-12)


def test_the_derivative_is_one():
    x = ca.SX.sym("x", 3)
    jacobian = ca.Function("J", [x], [ca.jacobian(wrap(x, WRAPS), x)])
    assert_array_equal(jacobian([10, 10, -0.1]).full(), np.eye(3))
