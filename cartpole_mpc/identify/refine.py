"""The steps from a rough fit to the last one."""

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.identify.fit import Fit
from cartpole_mpc.identify.fitter import Fitter
from cartpole_mpc.identify.grade import CLEAR
from cartpole_mpc.identify.selection import moving_windows
from cartpole_mpc.identify.windows import Windows
from cartpole_mpc.recording.log import Log

LONGER = 3.0  # the factor by which windows grow, for as long as the rig stays predictable
MEASURABLE = 2.0  # times CLEAR, for the distance between two joints, which a ruler gives
SLIGHT = 0.02  # prior deviations: an optional value must differ by at least this, too


def try_breakaways(fitter: Fitter, fit: Fit, theta: Array) -> Array:
    for quantity in filter(lambda quantity: quantity.entries, fitter.breakaways):
        (entry,) = quantity.entries
        friction = fitter.unknowns.values(theta)[quantity.name.replace("breakaway", "friction")]
        spread = fitter.unknowns.deviations(theta, np.eye(len(theta)))
        spread = spread[fitter.unknowns.quantities.index(quantity)]
        best = fit.cost(theta) - CLEAR**2
        base = theta
        for share in (0.2, 0.4, 0.6, 0.8, 1.0, 1.5) if friction > 10 * SLIGHT * spread else ():
            trial = base.copy()
            trial[entry] = fitter.lower[entry] + share * friction / spread
            if (cost := fit.cost(trial)) < best:
                best = cost
                theta = trial
        if theta is not base:
            theta = fitter.solve(fit, theta, 10)
            fit.reweigh(theta)
    return theta


def lengthen(fitter: Fitter, logs: list[Log], windows: Windows, theta: Array) -> tuple[Fit, Array]:
    """A slow decay shows only over many swings. An unstable rig allows no such windows."""
    fit = fitter.fit(logs, windows)
    fit.reweigh(theta)
    theta = fitter.solve(fit, theta, 8)
    error = fit.mean_square(theta).mean(axis=0) + (1e-5 * fitter.rig.scales.position) ** 2
    while not any(log.commands for log in logs):
        span = np.ptp(fit.windows.times[0]) * fitter.rig.scales.frequencies[-1]
        longer = moving_windows(logs, fitter.rig, LONGER * span)
        kept = longer.measured.sum() / fit.windows.measured.sum()
        if kept < 0.6 or longer.times.shape[1] <= fit.windows.times.shape[1]:
            break
        trial = fitter.fit(logs, longer)
        tried = fitter.solve(trial, theta, 6)
        if (trial.mean_square(tried).mean(axis=0) > LONGER * error).any():
            break
        fit = trial
        fit.reweigh(tried)
        theta = fitter.solve(fit, tried, 6)
    return fit, theta


def simplify(fitter: Fitter, fit: Fit, theta: Array) -> tuple[Array, np.ndarray]:
    """Put back the stated value of each optional quantity that the data does not insist on.

    They go one at a time, since two that can stand in for each other both seem needless.
    Every joint has some damping and friction, so those go last.
    """
    free = fitter.smooth.copy()
    local = fit.linearized(theta, fitter.smooth)
    optional = [k for q in fitter.unknowns.quantities if q.optional for k in q.entries if free[k]]
    offsets = (q for q in fitter.unknowns.quantities if q.name.endswith(".offset"))
    measurable = [k for quantity in offsets for k in quantity.entries]
    # A pole's losses are slight, but they add up over many swings.
    poles = np.compress(fitter.rig.scales.swinging, fitter.rig.model.joint_names)
    names = {f"{pole}.{leaf}" for pole in poles for leaf in ("damping", "friction")}
    decays = [k for q in fitter.unknowns.quantities if q.name in names for k in q.entries]
    losses = (q for q in fitter.unknowns.quantities if q.name.endswith((".damping", ".friction")))
    usual = [k for quantity in losses for k in quantity.entries]
    theta, cost = local.solve(free, fitter.lower)
    while optional:
        trials = [local.solve(free & (np.arange(len(free)) != k), fitter.lower) for k in optional]
        loss = np.array([trial.cost - cost for trial in trials])
        loss[np.isin(optional, measurable)] /= MEASURABLE**2
        loss[(abs(theta[optional]) < SLIGHT) & ~np.isin(optional, decays)] = 0.0
        if loss.min() >= CLEAR**2:
            break
        needless = np.lexsort((loss, np.isin(optional, usual), loss >= CLEAR**2))[0]
        free[optional.pop(needless)] = False
        theta, cost = trials[needless]
    return fit.solve(theta, free, fitter.lower, evaluations=15), free
