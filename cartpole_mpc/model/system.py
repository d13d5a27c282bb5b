"""Continuous state-space systems, and the stochastic systems made from them."""

import math
from collections.abc import Callable

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array, InputError, as_array, unknown
from cartpole_mpc.model.integrators import INTEGRATORS
from cartpole_mpc.model.linear import LinearSystem
from cartpole_mpc.model.symbolic import Evaluator, Expr, as_column, function, has_nan

Map = Callable[[Expr, Expr], Expr]


class System:
    """x' = f(x, u), y = h(x, u); with no `h`, y = x.

    `f` and `h` are called once, on CasADi symbols, and return an expression or a list of them.
    `smooth` is `f` without its steps, such as dry friction, for `linearize` to use in its place.
    The methods take one state [nx] and input [nu], or batches [B, nx] and [B, nu].
    """

    def __init__(
        self,
        f: Map,
        state_size: int,
        input_size: int,
        h: Map | None = None,
        *,
        smooth: Map | None = None,
    ) -> None:
        self.state_size = state_size
        self.input_size = input_size
        self._x = x = ca.SX.sym("x", state_size)
        self._u = u = ca.SX.sym("u", input_size)
        self._rate = as_column(f(x, u))
        self._smooth_rate = as_column(smooth(x, u)) if smooth else self._rate
        self._y = as_column(h(x, u)) if h else x
        if self._rate.numel() != state_size:
            raise InputError(f"f gives {self._rate.numel()} values for {state_size} states")
        if has_nan(ca.vertcat(self._rate, self._y)):
            raise InputError("f or h gives NaN: use casadi.sin and the like, not those of math")
        self._derivative = Evaluator(function([x, u], self._rate))
        self._output = Evaluator(function([x, u], self._y))
        self._steps: dict[str, Evaluator] = {}

    def derivative(self, x: ArrayLike, u: ArrayLike) -> Array:
        return self._each(self._derivative, x, u)

    def output(self, x: ArrayLike, u: ArrayLike) -> Array:
        return self._each(self._output, x, u)

    def step(self, x: ArrayLike, u: ArrayLike, dt: float, method: str = "rk4") -> Array:
        """The discrete map: one step of "euler", "semi_implicit_euler" (x = [q, v]) or "rk4"."""
        step, h = self._stepper(method), as_array("dt", dt)
        return self._each(lambda x, u: step(x, u, h), x, u)

    def flow(self, x: ArrayLike, u: ArrayLike, duration: float, max_step: float = 1e-3) -> Array:
        """The state after `duration` seconds with `u` held, by RK4 steps of at most `max_step`."""
        if not max_step > 0:
            raise InputError(f"max_step must be positive, not {max_step}")
        step = self._stepper("rk4")
        count = math.ceil(abs(as_array("duration", duration)) / max_step)

        def advance(x: Array, u: Array) -> Array:
            for _ in range(count):
                x = step(x, u, duration / count)
            return x

        return self._each(advance, x, u)

    def linearize(self, x: ArrayLike, u: ArrayLike) -> LinearSystem:
        """The Jacobians (A, B, C, D) of f and h at one point."""
        nx, symbols = self.state_size, [self._x, self._u]
        jacobian = ca.jacobian(ca.vertcat(self._smooth_rate, self._y), ca.vertcat(*symbols))
        J = Evaluator(function(symbols, jacobian), matrix=True)(
            as_array("x", x, nx), as_array("u", u, self.input_size)
        )
        return LinearSystem(J[:nx, :nx], J[:nx, nx:], J[nx:, :nx], J[nx:, nx:])

    def _stepper(self, method: str) -> Evaluator:
        if method not in self._steps:
            if method not in INTEGRATORS:
                raise unknown("integrator", method, INTEGRATORS)
            if method == "semi_implicit_euler" and self.state_size % 2:
                raise InputError("semi_implicit_euler needs a state [q, v] of even size")
            x, u, h = self._x, self._u, ca.SX.sym("h")
            after = INTEGRATORS[method](lambda at: ca.substitute(self._rate, x, at), x, h)
            self._steps[method] = Evaluator(function([x, u, h], after))
        return self._steps[method]

    def _each(self, evaluate: Callable[..., Array], x: ArrayLike, u: ArrayLike) -> Array:
        if np.ndim(x) < 2:
            return evaluate(as_array("x", x, self.state_size), as_array("u", u, self.input_size))
        X, U = as_array("x", x, None, self.state_size), as_array("u", u, None, self.input_size)
        if len(U) not in (1, len(X)):
            raise InputError(f"u has {len(U)} rows for {len(X)} states")
        return np.array([evaluate(X[i], U[i % len(U)]) for i in range(len(X))])


class StochasticSystem:
    """x+ = flow(x, u, dt) + w, with w ~ N(0, noise) and x_0 ~ N(mean, covariance)."""

    def __init__(
        self, system: System, dt: float, noise: ArrayLike, mean: ArrayLike, covariance: ArrayLike
    ) -> None:
        self.system, self.dt = system, dt
        self._mean = as_array("mean", mean, system.state_size)
        self._noise = _square_root("noise", noise, system.state_size)
        self._spread = _square_root("covariance", covariance, system.state_size)

    def initial(self, rng: np.random.Generator, batch: int) -> Array:
        """Initial states [batch, nx]."""
        return self._mean + _normal(rng, batch, len(self._mean)) @ self._spread

    def step(self, rng: np.random.Generator, x: ArrayLike, u: ArrayLike) -> Array:
        after = self.system.flow(x, u, self.dt)
        return after + _normal(rng, *after.shape) @ self._noise

    def sample(self, rng: np.random.Generator, inputs: ArrayLike, batch: int) -> Array:
        """Trajectories [batch, T + 1, nx] under the inputs [T, nu]."""
        states = [self.initial(rng, batch)]
        for u in as_array("inputs", inputs, None, self.system.input_size):
            states.append(self.step(rng, states[-1], u))
        return np.stack(states, axis=1)


def positive_semidefinite(name: str, matrix: ArrayLike, size: int) -> Array:
    M = as_array(name, matrix, size, size)
    slack = 1e-9 * abs(M).max()
    if abs(M - M.T).max() > slack or np.linalg.eigvalsh(M)[0] < -slack:
        raise InputError(f"{name} must be symmetric and positive semidefinite")
    return (M + M.T) / 2


def _square_root(name: str, covariance: ArrayLike, size: int) -> Array:
    values, vectors = np.linalg.eigh(positive_semidefinite(name, covariance, size))
    return (vectors * np.sqrt(values.clip(0))) @ vectors.T


def _normal(rng: np.random.Generator, *shape: int) -> Array:
    if not isinstance(rng, np.random.Generator):
        raise InputError("rng must be a generator, such as numpy.random.default_rng(0)")
    return rng.standard_normal(shape)
