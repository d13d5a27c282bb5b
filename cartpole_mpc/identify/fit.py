"""Fitting simulated motion to measured positions, by nonlinear least squares.

Each window's first state is unknown too. It is eliminated by variable projection (Golub and
Pereyra, 1973), which leaves SciPy's trust-region method a small dense problem in theta.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares, lsq_linear

from cartpole_mpc.errors import Array
from cartpole_mpc.identify.shooting import Shooting
from cartpole_mpc.identify.windows import Windows, noise_of
from cartpole_mpc.recording.log import Log
from cartpole_mpc.task.rig import Rig

FIRST_STEP = 0.5  # prior deviations, in each entry of theta
ALIGNMENTS = 3  # steps on the first states, for one theta
FIRST_ALIGNMENTS = 8  # for the first theta
ALIGNED = 0.1  # a step that promises less than this share of a window's cost is taken on trust
LEAST_INDEPENDENT = 8  # however slowly a window's errors drift, they count as so many
ANCHOR = 4.0  # how many times more firmly than its prior a linearised fit holds a factor
LEAST_NOISE = 1e-5  # of a joint's natural size
CREEP = 3e-3  # the same, for a joint that stands still
OUTLIER = 3.0  # times the typical window's error: there a push or an end stop is likely


class Residuals(NamedTuple):
    """With each window's first state chosen to fit it best."""

    theta: Array
    errors: Array  # [W, L, n] simulated less measured; 0 where nothing was measured
    jacobian: Array  # [W, L, n, unknowns]
    x0: Array  # [W, nx]
    x0_by_theta: Array  # [W, nx, unknowns]


class Misfit(NamedTuple):
    """Shares of a joint's motion, in mean square: the worst of any joint and group of windows."""

    beyond_noise: float  # a joint that barely moves counts for little
    total: float  # with the noise, and however small the motion, so that no change of unit hides it


class Solution(NamedTuple):
    theta: Array
    cost: float


class Linearized(NamedTuple):
    """The fit near `theta`, as |R theta[free] - target|^2 + |theta[free]|^2."""

    theta: Array
    free: np.ndarray
    R: Array
    target: Array

    def solve(self, moving: np.ndarray, lower: Array) -> Solution:
        """The optimum if, of the free entries, all but those `moving` are 0."""
        # To first order, any effect is removed by scaling a body to nothing, so factors stay near.
        anchor = ANCHOR * np.isinf(lower[moving])
        A = np.vstack([self.R[:, moving[self.free]], np.eye(len(anchor)), np.diag(anchor)])
        b = np.concatenate([self.target, 0 * anchor, anchor * self.theta[moving]])
        result = lsq_linear(A, b, (lower[moving], np.inf), method="bvls")
        theta = np.where(self.free, 0.0, self.theta)
        theta[moving] = result.x
        return Solution(theta, 2 * result.cost)

    def covariance(self) -> Array:
        root = np.linalg.pinv(np.vstack([self.R, np.eye(self.R.shape[1])]))
        covariance = np.zeros((len(self.theta), len(self.theta)))
        covariance[np.ix_(self.free, self.free)] = root @ root.T
        return covariance


class Fit:
    """Minimises the weighted squares of the errors, and those of theta, which are its prior."""

    def __init__(self, shooting: Shooting, rig: Rig, logs: list[Log], windows: Windows) -> None:
        self.windows = windows
        self._shooting = shooting
        self._logs = logs
        self._rig = rig
        self._size = np.concatenate([rig.scales.position, rig.scales.velocity, rig.command_scale])
        # Until errors are known: a tenth of how far each joint's path bends.
        bend = np.sqrt(windows.curvature().mean(axis=0))
        self._noise = np.maximum(bend / 10, 100 * LEAST_NOISE * rig.scales.position)  # [n]
        self._trust = np.ones(len(windows))  # [W]
        self._weight = np.ones(len(windows))  # [W] the same, but less where errors are larger
        still = windows.curvature() <= 2 * noise_of(logs, rig) ** 2 + 1e-18
        # [W, n] The integrator lets a stuck joint creep, which must not be fitted away.
        self._creep = CREEP * rig.scales.position * still
        self._best: Residuals | None = None

    def solve(self, theta: Array, free: np.ndarray, lower: Array, evaluations: int) -> Array:
        """The best theta near this one, of which only the `free` entries move."""
        start = theta.copy()
        start[free] = np.maximum(theta[free], lower[free] + 1e-3)
        self._best = latest = self.residuals(start)
        # SciPy's first trust region is as large as its first point, so that is moved off zero.
        shift = FIRST_STEP - start[free]

        def at(point: Array) -> Residuals:
            nonlocal latest
            trial = start.copy()
            trial[free] = point - shift
            if not np.allclose(trial, latest.theta, rtol=0, atol=1e-12):
                latest = self.residuals(trial)
            return latest

        def errors(point: Array) -> Array:
            return np.append(self._weighted(at(point).errors), point - shift)

        def jacobian(point: Array) -> Array:
            self._best = at(point)  # SciPy asks for it only where it has accepted a step
            return np.vstack([self._weighted(self._best.jacobian)[:, free], np.eye(len(point))])

        bounds = (lower[free] + shift, np.inf)
        options = {"max_nfev": evaluations, "ftol": 1e-3, "xtol": 1e-5}
        least_squares(errors, start[free] + shift, jacobian, bounds, **options)
        return np.maximum(self._best.theta, lower)

    def residuals(self, theta: Array) -> Residuals:
        """Aligns each window by Gauss-Newton steps on its first state, halved if they do harm."""
        if self._best is not None and np.array_equal(theta, self._best.theta):
            return self._best
        if self._best is None:
            x0 = self._shooting.first_states(self._logs, self.windows, theta)
        else:
            moved = self._best.x0_by_theta @ (theta - self._best.theta)
            x0 = self._best.x0 + moved.clip(-self._size / 4, self._size / 4)
        cost, projected, step = self._project(self.windows, theta, x0)
        length = np.ones(len(x0))
        for _ in range(FIRST_ALIGNMENTS if self._best is None else ALIGNMENTS):
            gain = cost - ((projected[..., 0] / self._noise) ** 2).sum(axis=(1, 2))
            promising = length * gain > ALIGNED * np.maximum(cost, cost.mean() / 10)
            unaligned = np.flatnonzero(promising)
            if not len(unaligned):
                break
            move = (length[unaligned, None] * step[unaligned, :, 0]).clip(-self._size, self._size)
            trial = self._project(self.windows[unaligned], theta, x0[unaligned] + move)
            better = trial[0] < cost[unaligned]
            x0[unaligned[better]] += move[better]
            for kept, tried in zip((cost, projected, step), trial, strict=True):
                kept[unaligned[better]] = tried[better]
            length[unaligned] = np.where(better, 1.0, length[unaligned] / 3)
        x0 += (length[:, None] * step[..., 0]).clip(-self._size / 10, self._size / 10)
        return Residuals(theta.copy(), projected[..., 0], projected[..., 1:], x0, step[..., 1:])

    def _project(self, windows: Windows, theta: Array, x0: Array) -> tuple[Array, Array, Array]:
        """Each window's cost; its [errors, derivatives by theta] once a step of its first state has
        taken up all that it can of them; and that step [W, nx, 1 + unknowns]."""
        rollout = self._shooting.simulate(self._logs, windows, theta, x0)
        errors = rollout.readings - windows.positions
        stacked = np.concatenate([errors[..., None], rollout.by_theta], axis=-1)
        weight = (windows.measured[..., None] / self._noise)[..., None]
        A = (rollout.by_state * weight).reshape(len(windows), -1, len(self._size))
        b = (stacked * weight).reshape(*A.shape[:2], -1)
        normal = A.transpose(0, 2, 1) @ A
        # A weak spring keeps a first state in place if the readings say little of it.
        spring = np.diag(self._size**-2.0) + 1e-12 * normal * np.eye(len(self._size))
        step = -np.linalg.solve(normal + spring, A.transpose(0, 2, 1) @ b)
        projected = (b + A @ step).reshape(stacked.shape) * self._noise[:, None]
        return (b[..., 0] ** 2).sum(axis=1), projected, step

    def cost(self, theta: Array) -> float:
        return float((self._weighted(self.residuals(theta).errors) ** 2).sum() + theta @ theta)

    def linearized(self, theta: Array, free: np.ndarray) -> Linearized:
        self._best = residuals = self.residuals(theta)
        J = self._weighted(residuals.jacobian)[:, free]
        target = J @ theta[free] - self._weighted(residuals.errors)
        R: Any = np.linalg.qr(np.column_stack([J, target]), mode="r")
        return Linearized(theta, free, R[:, :-1], R[:, -1])

    def reweigh(self, theta: Array) -> None:
        """Take the noise from the errors at `theta`, and distrust windows that fit far worse.

        Errors that drift slowly are fewer than they seem, so they count for less. A driven window
        is compared with its like, as a free swing is always easier to fit.
        """
        self._best = self.residuals(theta)
        errors = self._best.errors
        measured = self.windows.measured
        by_window = ((errors / self._noise) ** 2).sum(axis=(1, 2)) / measured.sum(axis=1)
        typical = np.full(len(by_window), 1e-300)
        for group in self.windows.groups():
            typical[group] = np.maximum(typical[group], np.quantile(by_window[group], 0.7))
        self._trust = 1 / np.sqrt(1 + (by_window / (OUTLIER**2 * typical)) ** 2)
        samples = (errors * self._trust[:, None, None])[measured]
        variance = (samples**2).mean(axis=0) + (LEAST_NOISE * self._rig.scales.position) ** 2
        correlation = ((samples[1:] * samples[:-1]).mean(axis=0) / variance).clip(0, 0.999)
        alike = np.minimum(
            (1 + correlation) / (1 - correlation), measured.sum(axis=1).mean() / LEAST_INDEPENDENT
        )
        self._noise = np.sqrt(variance * np.maximum(alike, 1))
        level = self._trust**2 * (errors**2 / variance).sum(axis=1).T / measured.sum(axis=1)
        self._weight = self._trust.copy()
        for group in self.windows.groups():
            self._weight[group] /= np.sqrt(max(level[:, group].mean() / (level.mean() + 1e-300), 1))

    def mean_square(self, theta: Array) -> Array:
        """[W, n] of the errors."""
        errors = self.residuals(theta).errors
        return (errors**2).sum(axis=1) / self.windows.measured.sum(axis=1, keepdims=True)

    def misfit(self, theta: Array, noise: Array) -> Misfit:
        """`noise` [n] is the sensors', RMS. Motion is what differs from straight lines."""
        squares, curvature = self.mean_square(theta), self.windows.curvature()
        weights = np.array(self.windows.groups()) * self._trust**2
        weights /= weights.sum(axis=1, keepdims=True)
        error, motion = weights @ squares, weights @ curvature
        size = self._rig.scales.position
        moves = motion > 4 * noise**2 + (LEAST_NOISE * size) ** 2
        beyond = (error - noise**2).clip(0) / (motion + (1e-3 * size) ** 2)
        return Misfit(float(beyond.max()), float((error[moves] / motion[moves]).max(initial=0)))

    def _weighted(self, values: Array) -> Array:
        """Errors [W, L, n] as a vector, or their derivatives as a matrix."""
        weight = (self._weight[:, None] / np.maximum(self._noise, self._creep))[:, None]
        if values.ndim == 3:
            return (values * weight).ravel()
        return (values * weight[..., None]).reshape(-1, values.shape[-1])
