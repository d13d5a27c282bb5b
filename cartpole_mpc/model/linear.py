"""Linear systems, their exact discretisation and LQR."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array, InputError, as_array

MAX_DOUBLINGS = 30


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


def discrete_lqr(A: Array, B: Array, Q: Array, R: Array) -> Lqr:
    """All zeros if none stabilises. Each pass doubles the Riccati horizon.

    The control loop uses this, since importing SciPy's solver takes longer than starting a node.
    """
    transition = A
    G = B @ np.linalg.solve(R, B.T)
    P = Q
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        for _ in range(MAX_DOUBLINGS):
            inverse = np.linalg.inv(np.eye(len(A)) + G @ P)
            P = P + transition.T @ P @ inverse @ transition
            G = G + transition @ inverse @ G @ transition.T
            transition = transition @ inverse @ transition
            if abs(transition).max() < 1e-8:
                return Lqr(np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A).astype(float), P)
    return Lqr(np.zeros_like(B.T), np.zeros_like(A))
