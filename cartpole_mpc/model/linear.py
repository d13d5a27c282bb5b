"""Linear systems, their exact discretisation and LQR."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array, InputError, as_array


class Lqr(NamedTuple):
    gain: Array  # [nu, nx] K of the control law u = -K x
    cost: Array  # [nx, nx] P of the cost to go x' P x / 2


@dataclass(frozen=True)
class LinearSystem:
    """x' = A x + B u, y = C x + D u. With a `dt` in seconds, x' is the next state instead."""

    A: Array
    B: Array
    C: Array
    D: Array
    dt: float | None = None

    def __post_init__(self) -> None:
        nx, nu = as_array("B", self.B, None, None).shape
        ny = len(as_array("C", self.C, None, nx))
        for name, shape in {"A": (nx, nx), "B": (nx, nu), "C": (ny, nx), "D": (ny, nu)}.items():
            object.__setattr__(self, name, as_array(name, getattr(self, name), *shape))

    @property
    def poles(self) -> np.ndarray:
        return np.sort_complex(np.linalg.eigvals(self.A))

    @property
    def controllable(self) -> bool:
        """Whether the input reaches every mode, by the Popov-Belevitch-Hautus test."""
        A, B = (M / (np.linalg.norm(M) or 1.0) for M in (self.A, self.B))
        return all(
            np.linalg.matrix_rank(np.hstack([A - pole * np.eye(len(A)), B]), tol=1e-9) == len(A)
            for pole in np.linalg.eigvals(A)
        )

    def discretize(self, dt: float) -> "LinearSystem":
        """The exact map over `dt` with the input held: exp([[A, B], [0, 0]] dt)."""
        from scipy.linalg import expm

        if self.dt is not None or not 0 < dt < np.inf:
            raise InputError("discretize needs a continuous system and a positive dt")
        nx, nu = self.B.shape
        step = expm(np.block([[self.A, self.B], [np.zeros((nu, nx + nu))]]) * dt)
        return LinearSystem(step[:nx, :nx], step[:nx, nx:], self.C, self.D, dt)

    def lqr(self, Q: ArrayLike, R: ArrayLike) -> Lqr:
        """The feedback that minimises the integral, or the sum, of (x' Q x + u' R u) / 2."""
        from scipy.linalg import solve_continuous_are, solve_discrete_are

        A, B = self.A, self.B
        Q, R = as_array("Q", Q, *A.shape), as_array("R", R, B.shape[1], B.shape[1])
        try:
            if self.dt is None:
                P = solve_continuous_are(A, B, Q, R)
                return Lqr(np.linalg.solve(R, B.T @ P), P)
            P = solve_discrete_are(A, B, Q, R)
            return Lqr(np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A), P)
        except ValueError as error:
            raise InputError(f"no stabilising LQR exists: {error}") from None


def lagged(system: LinearSystem, lags: Array) -> LinearSystem:
    """A continuous system behind first-order `lags` [nu] in s. Each that is not 0 adds a state w.

    w' = (u - w) / lag
    """
    slow = lags > 0
    rates = np.diag(1 / lags[slow])
    A = np.block([[system.A, system.B[:, slow]], [np.zeros((len(rates), len(system.A))), -rates]])
    B = np.vstack([system.B * ~slow, rates @ np.eye(len(lags))[slow]])
    return LinearSystem(A, B, np.hstack([system.C, system.D[:, slow]]), system.D * ~slow)


def delayed(system: LinearSystem, dt: float, delay: float) -> LinearSystem:
    """The exact map over `dt` of a continuous system, with no D, whose input acts `delay` late.

    The inputs in flight follow its own states, the newest first. With delay = (m - early) dt, the
    input after the oldest takes over for the last share `early` of each period:

        x[k + 1] = A x[k] + (B - B_early) u[k - m] + B_early u[k - m + 1]
    """
    periods = round(delay / dt, 6)  # or 0.035 / 0.005 would be more than 7
    m = math.ceil(periods)
    whole = system.discretize(dt)
    if not m:
        return whole
    nx, nu = system.B.shape
    B_early = system.discretize((m - periods) * dt).B if m > periods else 0 * whole.B
    # The next x and inputs in flight, from [x, u[k], u[k - 1], ..., u[k - m]].
    step = np.eye(nx + m * nu, nx + (m + 1) * nu)
    step[:nx, :nx] = whole.A
    step[:nx, -2 * nu :] = np.hstack([B_early, whole.B - B_early])
    by_x, by_u, by_earlier = np.hsplit(step, [nx, nx + nu])
    C = np.pad(system.C, [(0, 0), (0, m * nu)])
    return LinearSystem(np.hstack([by_x, by_earlier]), by_u, C, system.D, dt)
