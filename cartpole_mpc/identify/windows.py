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
LENGTHS = (3.0, 7.5)  # longer windows show more, but a short recording must give enough of them
ENOUGH = 12  # windows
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


def cut(logs: list[Log], rig: Rig) -> Windows:
    step = STEP / rig.scales.frequencies[-1]
    nodes = [_nodes(log, step, rig) for log in logs]
    spacing = np.median(np.concatenate([np.diff(times) for times, _, _ in nodes]))
    share = np.concatenate([measured for _, _, measured in nodes]).mean()
    seconds = sum(times[-1] - times[0] for times, _, _ in nodes) / ENOUGH
    seconds = np.clip(seconds, *np.divide(LENGTHS, rig.scales.frequencies[-1]))
    length = max(seconds / spacing, LEAST_SAMPLES / max(share, 0.1))
    length = PARTS * math.ceil(length / PARTS)

    counts = [len(times) // length for times, _, _ in nodes]
    arrays = [
        np.concatenate([a[: count * length] for a, count in zip(each, counts, strict=True)])
        for each in zip(*nodes, strict=True)
    ]
    shaped = (a.reshape(sum(counts), length, *a.shape[1:]) for a in arrays)
    windows = Windows(np.repeat(np.arange(len(logs)), counts), *shaped)
    unbroken = np.diff(windows.times).max(axis=1, initial=0) < 3 * max(spacing, step)
    parts = windows.measured.reshape(len(windows), PARTS, length // PARTS)
    return windows[unbroken & (parts.sum(axis=2).min(axis=1) >= 3)]


def _nodes(log: Log, step: float, rig: Rig) -> tuple[Array, Array, np.ndarray]:
    """Samples about `step` apart, with nodes between them if the log's are further."""
    moves = np.diff(log.positions, axis=0, prepend=log.positions[:1])
    unwrapped = log.positions + np.cumsum(wrap(moves, rig.angles) - moves, axis=0)
    _, kept = np.unique((log.times - log.times[0]) // step, return_index=True)
    gaps = np.diff(log.times[kept])
    pieces = np.ceil(gaps / (2.5 * step)).astype(int)
    pieces[gaps * rig.scales.frequencies[-1] > 2] = 1  # a break, which no window may span
    sample = np.append(0, np.cumsum(pieces))
    node = np.arange(sample[-1] + 1)
    times = np.interp(node, sample, log.times[kept])
    positions = np.column_stack([np.interp(node, sample, q) for q in unwrapped[kept].T])
    return times, positions, np.isin(node, sample)
