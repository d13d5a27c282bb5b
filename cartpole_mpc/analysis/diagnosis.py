"""How the recorded rig differs from its model, from positions and commands alone.

Inverse dynamics gives the effort that the rig seems to have had. That is smoothed, and fitted as
seen(t) = gain * commanded(t - lag), with the positions as they are and with each usual slip undone.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from cartpole_mpc.analysis.playback import Run
from cartpole_mpc.errors import Array
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

SAMPLES = 40  # in the fastest time constant
MAX_SAMPLES = 6000  # from the start of the run, where the rig moves most
MAX_LAG = 0.5  # s
GOOD_FIT = 0.1  # the largest share of the squared effort that a fit may leave unexplained
SMOOTHING = 8  # samples


class Fit(NamedTuple):
    unexplained: float
    lag: float  # s
    gains: Array  # [nu]
    residual: Array  # [n] N or N m, RMS, smoothed again to tell it from sensor noise


def mismatches(run: Run) -> list[str] | None:
    """A line for each clear difference, or None if the run cannot tell."""
    task = run.settings.task
    rig = run.settings.rig
    stamps = np.array(run.states)[:, 0]
    efforts = np.array(run.efforts)
    dt = 1 / (SAMPLES * rig.scales.frequencies[-1])
    t = stamps[0] + dt * np.arange(min((stamps[-1] - stamps[0]) // dt, MAX_SAMPLES))
    if len(t) < 3 * SAMPLES or not len(efforts):
        return None
    q = np.column_stack([np.interp(t, stamps, column) for column in run.positions().T])
    u = np.pad(efforts[:, 1:], [(1, 0), (0, 0)])[efforts[:, 0].searchsorted(t, "right")]

    u = rig.gain * rig.net(u) * np.where(rig.prescribed, rig.scales.inertia[rig.driven], 1.0)

    # An end stop pushes too, and smoothing is blind at both ends of the run.
    room = np.minimum(q - rig.state_limits.lower[: rig.n], rig.state_limits.upper[: rig.n] - q)
    at_a_stop = (room < 0.01 * rig.scales.position).any(axis=1)
    usable = ~maximum_filter1d(at_a_stop, 7 * SMOOTHING, mode="constant", cval=True)
    if usable.sum() < SAMPLES or abs(u[usable]).max() < 1e-3 * rig.scales.effort.max():
        return None

    as_wired = _fit(task, q, u, usable, dt)
    if as_wired.unexplained > GOOD_FIT / 10:
        slips = {slip: _fit(task, mended, u, usable, dt) for slip, mended in _slips(task, q)}
        for slip, fit in sorted(slips.items(), key=lambda item: item[1].unexplained):
            if fit.unexplained < min(GOOD_FIT, as_wired.unexplained / 3) and (fit.gains > 0).all():
                return [slip]
    if as_wired.unexplained < GOOD_FIT:
        return _describe(task, as_wired)
    if _beyond_noise(task, as_wired).any():
        return [
            "The rig does not move as its model says:"
            " check units, masses and friction, or look for pushes."
        ]
    return None


def _beyond_noise(task: Task, fit: Fit) -> np.ndarray:
    """[n] bool: the residual is over 5% of what moves the joint at the rig's natural pace."""
    return fit.residual > 0.05 * Rig.from_task(task).scales.natural_effort


def _slips(task: Task, q: Array) -> Iterator[tuple[str, Array]]:
    """The usual mistakes with an encoder, each with the positions that would undo it."""
    for joint, one, angle in zip(
        task.joints, np.eye(q.shape[1]), Rig.from_task(task).angles, strict=True
    ):
        yield f"'{joint}' seems to be measured in the wrong direction.", q * (1 - 2 * one)
        if angle:
            yield f"The zero of '{joint}' seems to be half a turn from the URDF's.", q + np.pi * one


def _describe(task: Task, fit: Fit) -> list[str]:
    found = []
    if fit.lag != task.mrt.delay:
        found.append(
            f"The rig answers a command after about {fit.lag:.2g} s,"
            f" but mrt.delay is {task.mrt.delay:g} s."
        )
    for joint, gain in zip(task.actuated, fit.gains, strict=True):
        if gain < 0:
            found.append(
                f"The motor of '{joint}' seems to push in the wrong direction,"
                " unless every encoder is reversed."
            )
        elif not 0.75 < gain < 1.33:
            found.append(
                f"'{joint}' moves as if it got {gain:.2g} times the commanded effort:"
                " check units, masses and the motor's constant."
            )
    rough = _beyond_noise(task, fit) & Rig.from_task(task).angles
    for joint, residual, is_rough in zip(task.joints, fit.residual, rough, strict=True):
        if is_rough and joint not in task.actuated:
            found.append(
                f"A torque of about {residual:.2g} N m that the model lacks acts on '{joint}':"
                " check its friction, inertia and zero."
            )
    return found


def _fit(task: Task, q: Array, u: Array, usable: np.ndarray, dt: float) -> Fit:
    """The best lag and gains; the lag is mrt.delay unless another is clearly better."""
    rig = Rig.from_task(task)
    S = rig.selection
    v = np.gradient(q, dt, axis=0)
    a = np.gradient(v, dt, axis=0)
    seen = np.array([rig.model.inverse_dynamics(*point) for point in zip(q, v, a, strict=True)])
    steppers = np.array(rig.driven)[rig.prescribed]
    seen[:, steppers] = a[:, steppers] * rig.scales.inertia[steppers]
    seen = gaussian_filter1d(seen, SMOOTHING, axis=0)[usable]
    weight = 1 / task.model.mass_matrix(q[0]).diagonal()  # so that forces and torques add up

    def at(lag: float) -> Fit:
        behind = lag + rig.parameters.lag[rig.driven].mean()  # a drive's stated lag is no delay
        late = np.pad(u, [(round(behind / dt), 0), (0, 0)])[: len(u)]
        sent = gaussian_filter1d(late, SMOOTHING, axis=0)[usable]
        gains = (seen @ S * sent).sum(axis=0) / ((sent**2).sum(axis=0) + 1e-300)
        error = seen - gains * sent @ S.T
        unexplained = (error**2 @ weight).sum() / ((seen**2 @ weight).sum() + 1e-300)
        slow = gaussian_filter1d(error, 2 * SMOOTHING, axis=0)
        return Fit(unexplained, lag, gains, np.sqrt((slow**2).mean(axis=0)))

    stated = at(task.mrt.delay)
    best = min(map(at, np.arange(0, MAX_LAG, dt)[:500]), key=lambda fit: fit.unexplained)
    differs = abs(best.lag - stated.lag) > 2 * dt + 1 / task.mrt.rate
    return best if differs and best.unexplained < stated.unexplained / 2 else stated
