import numpy as np
import pytest
from numpy.testing import assert_allclose

from cartpole_mpc.model.linear import LinearSystem
from cartpole_mpc.solver.riccati import discrete_lqr


@pytest.mark.parametrize(("nx", "nu"), [(1, 1), (4, 1), (5, 2), (9, 3), (24, 8)])
def test_the_doubled_riccati_recursion_matches_scipy(nx, nu):
    rng = np.random.default_rng(nx)
    A = np.eye(nx) + 0.1 * rng.normal(size=(nx, nx))
    B = rng.normal(size=(nu, nx)).T
    Q, R = (np.eye(n) + np.cov(rng.normal(size=(n, 9))) for n in (nx, nu))
    expected = LinearSystem(A, B, np.eye(nx), 0 * B, 0.1).lqr(Q, R)
    found = discrete_lqr(A, B, Q, R)
    assert_allclose(found.gain, expected.gain, rtol=1e-6)
    assert_allclose(found.cost, expected.cost, rtol=1e-6)


@pytest.mark.parametrize("pole", [1.0, 2.0, np.nan])
def test_it_is_zero_where_no_feedback_stabilises(pole):
    found = discrete_lqr(pole * np.eye(4), np.zeros((4, 1)), np.eye(4), np.eye(1))
    assert not found.gain.any() and not found.cost.any()
