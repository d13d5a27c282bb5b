"""The stretches of a log that its commands do not explain, as from a push, a hand or an end stop.

They are found by the guard's own equations, with the fitted model in place of the stated one.
"""

import math
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt.faults import CONTRADICTION, equations_of, residual
from cartpole_mpc.control.mrt.motion import SLIP, Motion, first_motion
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.errors import Array
from cartpole_mpc.identify.windows import noise_of, split, unwrapped
from cartpole_mpc.recording.log import Commands, Log
from cartpole_mpc.solver.vector import column, symbols_like
from cartpole_mpc.task.rig import Rig

FITTED_FACTOR = 1.1  # by which an acceleration may differ from a fitted model's
USUAL = 8.0  # times the median residual: less than this is the model's own error
JOINED = 1.5  # time constants: stretches that are nearer are one
FINE = 16  # steps of the commands' grid, in each sample of the motion


class Stretch(NamedTuple):
    log: int
    start: float  # s
    end: float
    joint: int  # whose equation misses most


def unexplained_stretches(
    logs: list[Log], numbers: Numbers, rig: Rig, zero: Array, delay: float
) -> list[Stretch]:
    """`rig`, `zero` and `delay` are as fitted."""
    score = _scorer(numbers, rig)
    pieces = [(k, piece) for k, log in enumerate(logs) for piece in split(log, rig)]
    sampled = [(k, *_sample(piece, numbers, rig, zero, delay)) for k, piece in pieces]
    scored = [(k, times, abs(score(rows.T).full().T)) for k, times, rows in sampled if len(rows)]
    if not scored:
        return []
    usual = np.median(np.concatenate([scores for _, _, scores in scored]), axis=0)
    limit = np.maximum(USUAL * usual, CONTRADICTION)
    stretches = []
    for k, times, scores in scored:
        odd = np.flatnonzero((scores > limit).any(axis=1))
        apart = np.diff(times[odd + 1]) * rig.scales.frequency > JOINED
        for group in filter(len, np.split(odd, np.flatnonzero(apart) + 1)):
            joint = int((scores[group] / limit).sum(axis=0).argmax())
            stretches.append(Stretch(k, times.item(group[0]), times.item(group[-1] + 2), joint))
    return stretches


def without(logs: list[Log], stretches: list[Stretch]) -> list[Log]:
    """As more logs, each with all its commands."""
    left = []
    for k, log in enumerate(logs):
        own = [stretch for stretch in stretches if stretch.log == k]
        edges = [-math.inf, *(t for stretch in own for t in stretch[1:3]), math.inf]
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            rows = (log.times > start) & (log.times < end)
            if rows.sum() > 1:
                left.append(log.rows(rows))
    return left


def _scorer(numbers: Numbers, rig: Rig) -> ca.Function:
    """A Motion, as a column -> each joint's residual, in its standard deviations."""
    structure = replace(numbers.structure, dynamics=rig.dynamics)
    numbers = numbers._replace(structure=structure, trusted_p=ca.SX(rig.p))
    motion = symbols_like(first_motion(numbers))
    equations = equations_of(numbers, motion, ca.SX(rig.parameters.disturbance))
    scores = residual(equations, FITTED_FACTOR) / equations.deviation
    return ca.Function("scores", [column(motion)], [scores])


def _sample(log: Log, numbers: Numbers, rig: Rig, zero: Array, delay: float) -> tuple[Array, Array]:
    """The times [S + 2] of the samples, and a row [S] for the Motion at each inner one."""
    every = max(round(numbers.spacing / np.median(np.diff(log.times))), 1)
    t = log.times[::every]
    q = unwrapped(log, rig)[::every] - zero
    if len(t) < 3:
        return t, np.empty(0)
    before, after = np.diff(t)[:-1, None], np.diff(t)[1:, None]
    span = (before + after) / 2

    def rates(values: Array) -> tuple[Array, Array]:
        return np.diff(values, axis=0)[:-1] / before, np.diff(values, axis=0)[1:] / after

    v_before, v_after = rates(q)
    none = Commands(t[:1], np.zeros(1))
    commands = (log.commands.get(rig.model.joint_names[joint], none) for joint in rig.driven)
    paths = [_twice_integrated(each, t, rig, i, delay) for i, each in enumerate(commands)]
    y_before, y_after = rates(np.column_stack(paths))
    motion = Motion(
        fresh=np.ones_like(span),
        before=before,
        after=after,
        q=q[1:-1],
        v=(v_before + v_after) / 2,
        a=(v_after - v_before) / span,
        a_noise=math.sqrt(6) * noise_of([log], rig) / span**2,
        sliding=v_before * v_after > (SLIP * rig.scales.velocity) ** 2,
        outputs=(y_after - y_before) / span,
    )
    return t, np.hstack(motion)


def _twice_integrated(commands: Commands, t: Array, rig: Rig, i: int, delay: float) -> Array:
    """A drive's output. Its second difference is the mean under the same triangle as a motion's."""
    grid, h = np.linspace(t[0], t[-1], FINE * len(t), retstep=True)
    values = np.append(0.0, commands.values)[commands.times.searchsorted(grid + h / 2 - delay)]
    net = values - values.clip(-rig.dead_band[i], rig.dead_band[i])
    share = h / (h + rig.parameters.lag[rig.driven[i]])
    lagged = np.fromiter(accumulate(net.tolist(), lambda y, u: y + share * (u - y)), float)
    return np.interp(t, grid, rig.gain[i] * lagged.cumsum().cumsum() * h * h)
