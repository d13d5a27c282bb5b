import math

import casadi as ca
import numpy as np
import pytest
from helpers import CARTPOLE, ROOT
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import solve_ivp

from cartpole_mpc import (
    InputError,
    LinearSystem,
    Model,
    PendulumDynamics,
    StochasticSystem,
    System,
    load_task,
)

X, U = np.array([0.1, 1.0, -0.3, 0.5]), [1.5]


@pytest.fixture(scope="module")
def system():
    return Model.from_urdf(CARTPOLE).system(["slider"])


def test_flow_is_the_identity_at_zero_and_composes(system):
    assert_array_equal(system.flow(X, U, 0), X)
    assert_allclose(
        system.flow(system.flow(X, U, 0.1234), U, 0.3), system.flow(X, U, 0.4234), atol=1e-9
    )


@pytest.mark.parametrize(
    ("method", "order"), [("euler", 1), ("semi_implicit_euler", 1), ("rk4", 4)]
)
def test_integrators_have_their_order(system, method, order):
    exact = solve_ivp(
        lambda _, x: system.derivative(x, U), (0, 0.4), X, "DOP853", rtol=1e-13, atol=1e-13
    ).y[:, -1]
    errors = []
    for steps in (64, 128):
        x = X
        for _ in range(steps):
            x = system.step(x, U, 0.4 / steps, method)
        errors.append(np.linalg.norm(x - exact))
    assert np.log2(errors[0] / errors[1]) == pytest.approx(order, abs=0.15)


def test_linearisation_matches_finite_differences():
    system = System(lambda x, u: [x[1], ca.sin(x[0]) * u[0]], 2, 1, h=lambda x, u: x[0] ** 2 * u)
    z = np.array([0.4, -0.2, 1.3])

    def both(z):
        return np.append(system.derivative(z[:2], z[2:]), system.output(z[:2], z[2:]))

    expected = np.array([(both(z + d) - both(z - d)) / 2e-6 for d in 1e-6 * np.eye(3)]).T
    linear = system.linearize(z[:2], z[2:])
    assert_allclose(np.block([[linear.A, linear.B], [linear.C, linear.D]]), expected, atol=1e-8)


def test_double_integrator_has_the_textbook_discretisation_and_lqr():
    linear = System(lambda x, u: [x[1], u[0]], 2, 1).linearize([0, 0], [0])
    discrete = linear.discretize(0.1)
    assert_allclose(np.hstack([discrete.A, discrete.B]), [[1, 0.1, 0.005], [0, 1, 0.1]], atol=1e-15)
    assert_allclose(linear.lqr(np.eye(2), [[1]]).gain, [[1, 3**0.5]])
    assert_allclose(linear.discretize(1e-4).lqr(np.eye(2), [[1]]).gain, [[1, 3**0.5]], rtol=1e-3)
    assert linear.controllable
    assert not System(lambda x, u: [x[0], u[0]], 2, 1).linearize([0, 0], [0]).controllable


def test_sample_covariance_matches_the_linear_prediction(system):
    hanging, W, P = np.array([0, np.pi, 0, 0]), np.diag([0, 0, 1e-5, 4e-5]), 1e-5 * np.eye(4)
    noisy = StochasticSystem(system, 0.01, W, hanging, P)
    paths = noisy.sample(np.random.default_rng(0), np.zeros((5, 1)), 3000)
    A = system.linearize(hanging, [0]).discretize(0.01).A
    for _ in range(5):
        P = A @ P @ A.T + W
    scale = np.sqrt(np.outer(P.diagonal(), P.diagonal()))
    assert_allclose(np.cov(paths[:, -1].T) / scale, P / scale, atol=0.08)
    assert_array_equal(*(noisy.sample(np.random.default_rng(1), [[0]], 3) for _ in range(2)))
    with pytest.raises(InputError, match="semidefinite"):
        StochasticSystem(system, 0.01, -W, hanging, P)


def test_pendulum_dynamics_match_the_urdf():
    theta, thetad, tau = np.random.default_rng(0).normal(size=(3, 7, 1))
    system = Model.from_urdf(ROOT / "urdf/pendulum.urdf", 10).system()
    x = np.hstack([theta, thetad])
    assert_allclose(PendulumDynamics().derivative(theta, thetad, tau), system.derivative(x, tau))
    assert_allclose(PendulumDynamics().step(theta, thetad, tau), system.step(x, tau, 0.05, "euler"))
    with pytest.raises(InputError, match="tau"):
        PendulumDynamics().step(theta, thetad, tau[:2])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda model: System(lambda x, u: [math.sin(x[0])], 1, 1), "casadi.sin"),
        (lambda model: model.system("slider"), "list of distinct names"),
        (lambda model: model.system(["slider", "slider"]), "list of distinct names"),
        (lambda model: model.jacobian([0, 0], 1), "unknown link"),
        (lambda model: model.forward_dynamics([0, 0], [0, 0], [0, 0], [0] * 6), "must be a dict"),
        (lambda model: Model.from_urdf(CARTPOLE, gravity=-9.81), "along -z"),
        (lambda model: LinearSystem([[0, 1]], [[1]], [[1]], [[0]]), "A must have shape"),
        (lambda model: load_task("cartpole", ["mpc.steps=5"]), "must be a dict"),
    ],
)
def test_a_usual_mistake_is_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake(Model.from_urdf(CARTPOLE))


def test_a_linearisation_at_rest_leaves_dry_friction_out():
    def poles(friction):
        keys = {"joints.slider.friction": friction, "joints.hinge.friction": friction / 100}
        system = load_task("cartpole", keys).model.system(["slider"])
        assert (system.derivative([0, 0, 1, 0], [0])[2] < 0) == (friction > 0)
        return system.linearize(np.zeros(4), [0]).poles

    assert poles(1.5) == pytest.approx(poles(0.0))
