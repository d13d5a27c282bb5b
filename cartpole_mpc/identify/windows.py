"""Logs cut into short windows. An unstable rig can be simulated over each without running away."""

import math
from dataclasses import dataclass, fields

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.recording.log import Log
from cartpole_mpc.task.rig import Rig

# In the fastest time constant.
STEP = 0.03
GAP = 2.0
MAX_NODES = 2048  # in a window
PARTS = 4  # short windows in each
LEAST_SAMPLES = 16  # in a window


@dataclass(frozen=True)
class Windows:
    """Each array has a row for each window, and then one for each of its nodes."""

    log: np.ndarray  # [W] which log it is from
    times: Array  # [W, L] s
    positions: Array  # [W, L, n], unwrapped
    measured: np.ndarray  # [W, L] bool; the other nodes only keep the integrator's steps short

    def __len__(self) -> int:
        return len(self.log)

    def __getitem__(self, chosen: np.ndarray) -> "Windows":
        return Windows(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def parts(self) -> "Windows":
        """Each window as several shorter ones."""
        arrays = self.times, self.positions, self.measured
        split = (a.reshape(len(a) * PARTS, -1, *a.shape[2:]) for a in arrays)
        return Windows(np.repeat(self.log, PARTS), *split)

    def curvature(self) -> Array:
        """[W, n] the mean square by which each joint's path differs from a straight line."""
        t = self.times - self.times.mean(axis=1, keepdims=True)
        q = self.positions - self.positions.mean(axis=1, keepdims=True)
        slope = np.einsum("wl,wln->wn", t, q) / (t**2).sum(axis=1, keepdims=True)
        return ((q - t[..., None] * slope[:, None]) ** 2).mean(axis=1)


def unwrapped(log: Log, rig: Rig) -> Array:
    moves = np.diff(log.positions, axis=0, prepend=log.positions[:1])
    return log.positions + np.cumsum(wrap(moves, rig.angles) - moves, axis=0)


def split(log: Log, rig: Rig) -> list[Log]:
    """At each gap that no window may span, as between the bursts of a logger."""
    gaps = np.flatnonzero(np.diff(log.times) * rig.scales.frequencies[-1] > GAP) + 1
    pieces = zip(np.split(log.times, gaps), np.split(log.positions, gaps), strict=True)
    return [log._replace(times=t, positions=q) for t, q in pieces if len(t) > 1]


def noise_of(logs: list[Log], rig: Rig) -> Array:
    """[n] RMS, from high differences, in which even a slow logger's motion all but vanishes.

    A reading that rests on one count says nothing, and a push too much.
    """
    paths = (unwrapped(piece, rig) for log in logs for piece in split(log, rig))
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
    shaped = (a.reshape(sum(counts), length, *a.shape[1:]) for a in arrays)
    windows = Windows(np.repeat([k for k, _ in pieces], counts), *shaped)
    unbroken = np.diff(windows.times).max(axis=1, initial=0) < 3 * max(spacing, step)
    parts = windows.measured.reshape(len(windows), PARTS, length // PARTS)
    return windows[unbroken & (parts.sum(axis=2).min(axis=1) >= 3)]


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
