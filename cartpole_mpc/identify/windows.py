"""Logs cut into short windows. An unstable rig can be simulated over each without running away."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.recording.log import Commands, Log
from cartpole_mpc.task.rig import Rig

# In the fastest time constant.
STEP = 0.03
GAP = 2.0
MAX_NODES = 2048  # in a window
PARTS = 4  # short windows in each
LEAST_SAMPLES = 16  # in a window
DRIVEN = 0.05  # of the most that a drive does in any window


@dataclass(frozen=True)
class Windows:
    """Each array has a row for each window, and then one for each of its nodes."""

    log: np.ndarray  # [W] which log it is from
    times: Array  # [W, L] s
    positions: Array  # [W, L, n], unwrapped
    measured: np.ndarray  # [W, L] bool; the other nodes only keep the integrator's steps short
    effort: Array  # [W, nu] how much each drive does in it, as a share of its most in any

    def __len__(self) -> int:
        return len(self.log)

    def __getitem__(self, chosen: np.ndarray) -> "Windows":
        return Windows(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def parts(self) -> "Windows":
        """Each window as several shorter ones."""
        arrays = self.times, self.positions, self.measured
        split = (a.reshape(len(a) * PARTS, -1, *a.shape[2:]) for a in arrays)
        times, positions, measured = split
        effort = self.effort.repeat(PARTS, axis=0)
        return Windows(self.log.repeat(PARTS), times, positions, measured, effort)

    @property
    def driven(self) -> np.ndarray:
        """[W] bool: those that show a motor. After a step of volts they are few among many."""
        return self.effort.max(axis=1, initial=0) > DRIVEN

    def groups(self) -> list[np.ndarray]:
        """Masks [W] of all, and of the driven ones. A model must explain each group by itself."""
        return [mask for mask in (np.ones(len(self), bool), self.driven) if mask.any()]

    def curvature(self) -> Array:
        """[W, n] the mean square by which each joint's path differs from a straight line."""
        return _curvature(self.times, self.positions)


def unwrapped(log: Log, rig: Rig) -> Array:
    moves = np.diff(log.positions, axis=0, prepend=log.positions[:1])
    return log.positions + np.cumsum(wrap(moves, rig.angles) - moves, axis=0)


def on_time(log: Log, rig: Rig, late: Array) -> Log:
    """As it would be if the joints were not read so many seconds [n] late."""
    paths = zip(late, unwrapped(log, rig).T, strict=True)
    moved = [np.interp(log.times + seconds, log.times, q) for seconds, q in paths]
    return log._replace(positions=np.column_stack(moved))


def unbroken(log: Log, rig: Rig) -> list[np.ndarray]:
    """The rows from each gap that no window may span to the next, as a logger's bursts."""
    gaps = np.flatnonzero(np.diff(log.times) * rig.scales.frequencies[-1] > GAP) + 1
    return [rows for rows in np.split(np.arange(len(log.times)), gaps) if len(rows) > 1]


def split(log: Log, rig: Rig) -> list[Log]:
    return [log.rows(rows) for rows in unbroken(log, rig)]


def noise_of(logs: list[Log], rig: Rig) -> Array:
    """[n] RMS."""
    return white_noise(unwrapped(piece, rig) for log in logs for piece in split(log, rig))


def white_noise(paths: Iterable[Array]) -> Array:
    """Of each column, from high differences, in which even a slow logger's motion all but vanishes.

    A reading that rests on one count says nothing, and a push too much.
    """
    sixths = abs(np.concatenate([np.diff(q, 6, axis=0) for q in paths])) / math.sqrt(924)
    moving = [each[each > 1e-12] for each in sixths.T]
    return np.array([np.quantile(each, 0.68) if len(each) else 0.0 for each in moving])


def cut(logs: list[Log], rig: Rig, time_constants: float) -> Windows:
    """Windows of about that length."""
    step = STEP / rig.scales.frequencies[-1]
    pieces = [(k, piece) for k, log in enumerate(logs) for piece in split(log, rig)]
    pieces = pieces or [(0, logs[0])]
    nodes = [_nodes(piece, step, rig) for _, piece in pieces]
    spacing = np.median(np.concatenate([np.diff(times) for times, _, _ in nodes]))
    share = np.concatenate([measured for _, _, measured in nodes]).mean()
    seconds = time_constants / rig.scales.frequencies[-1]
    length = max(seconds / spacing, LEAST_SAMPLES / max(share, 0.1))
    length = min(PARTS * math.ceil(length / PARTS), MAX_NODES)

    counts = [len(times) // length for times, _, _ in nodes]
    arrays = [
        np.concatenate([a[: count * length] for a, count in zip(each, counts, strict=True)])
        for each in zip(*nodes, strict=True)
    ]
    times, positions, measured = (a.reshape(sum(counts), length, *a.shape[1:]) for a in arrays)
    sources = np.repeat([k for k, _ in pieces], counts)
    windows = Windows(sources, times, positions, measured, _efforts(logs, rig, sources, times))
    unbroken = np.diff(windows.times).max(axis=1, initial=0) < 3 * max(spacing, step)
    parts = windows.measured.reshape(len(windows), PARTS, length // PARTS)
    return windows[unbroken & (parts.sum(axis=2).min(axis=1) >= 3)]


def _curvature(times: Array, paths: Array) -> Array:
    t = times - times.mean(axis=1, keepdims=True)
    q = paths - paths.mean(axis=1, keepdims=True)
    slope = np.einsum("wl,wln->wn", t, q) / (t**2).sum(axis=1, keepdims=True)
    return ((q - t[..., None] * slope[:, None]) ** 2).mean(axis=1)


def _efforts(logs: list[Log], rig: Rig, sources: np.ndarray, times: Array) -> Array:
    """[W, nu] how far each drive would bend the path of a free mass. Chatter does little.

    It is a share of the most in any span as long, whether or not the positions there are kept.
    """
    efforts = np.zeros((len(times), rig.nu))
    if not len(times):
        return efforts
    span = times[0] - times[0, 0]
    for i, joint in enumerate(rig.driven):
        most = 1e-300
        for k, log in enumerate(logs):
            if commands := log.commands.get(rig.model.joint_names[joint]):
                efforts[sources == k, i] = _bend(commands, times[sources == k])
                starts = commands.times[np.unique(commands.times // span[-1], True)[1]]
                most = max(most, _bend(commands, starts[:, None] + span).max())
        efforts[:, i] /= most
    return efforts


def _bend(commands: Commands, times: Array) -> Array:
    ends = np.append(commands.times, times.max(initial=commands.times[-1]) + 1)  # the last is held
    impulse = np.interp(times, ends, np.append(0, np.cumsum(commands.values * np.diff(ends))))
    path = np.cumsum(impulse[:, 1:] * np.diff(times), axis=1)
    return np.sqrt(_curvature(times[:, 1:], path[..., None])[:, 0])


def _nodes(log: Log, step: float, rig: Rig) -> tuple[Array, Array, np.ndarray]:
    """Samples about `step` apart, with nodes between them if the log's are further."""
    _, kept = np.unique((log.times - log.times[0]) // step, return_index=True)
    gaps = np.diff(log.times[kept])
    pieces = np.ceil(gaps / (2.5 * step)).astype(int)
    pieces[gaps * rig.scales.frequencies[-1] > GAP] = 1
    sample = np.append(0, np.cumsum(pieces))
    node = np.arange(sample[-1] + 1)
    times = np.interp(node, sample, log.times[kept])
    positions = np.column_stack([np.interp(node, sample, q) for q in unwrapped(log, rig)[kept].T])
    return times, positions, np.isin(node, sample)
