"""Which windows of the logs to fit, and how long they should be."""

import numpy as np

from cartpole_mpc.errors import RunError
from cartpole_mpc.identify.grade import what_to_record
from cartpole_mpc.identify.windows import Windows, cut, noise_of, split
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.model.equilibrium import extreme_pose
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.recording.log import Log
from cartpole_mpc.task.rig import Rig

# In the fastest time constant. Longer windows show more, but a short recording must give enough.
LENGTHS = (3.0, 7.5)
TOPPLING = 4.0  # the longest for a two-wheeler, which is unstable throughout
ENOUGH = 12  # windows
MAX_WINDOWS = 300  # of a longer recording, those in which the rig moves most are used
LEAST_WINDOWS = 3
HELD_OUT = 5  # one window in so many is kept from the fit, to check it
UPRIGHT = 0.35  # rad
LEANING = 0.05  # rad within a window
LEAST_MOTION = 0.003  # of a joint's natural size: a path that bends less than this shows nothing


class PoorRecordingError(RunError):
    """The logs show too little to fit."""


def choose(logs: list[Log], rig: Rig) -> Windows:
    shortest = LENGTHS[0] / rig.scales.frequencies[-1]  # s
    if not logs or len(cut(logs, rig, LENGTHS[0])) < LEAST_WINDOWS:
        pieces = [np.ptp(piece.times) for log in logs for piece in split(log, rig)]
        raise PoorRecordingError(
            f"the recording is too short to fit: it needs {LEAST_WINDOWS} stretches of"
            f" {shortest:.2g} s without a gap, but has {sum(pieces):.3g} s in pieces of up to"
            f" {max(pieces, default=0):.2g} s. {what_to_record(rig)}"
        )
    short = moving_windows(logs, rig, LENGTHS[0])
    if len(short) < LEAST_WINDOWS:
        duration = sum(np.ptp(log.times) for log in logs)
        raise PoorRecordingError(
            f"the rig moves too little to fit in these {duration:.3g} s. If that is not"
            f" how long they took, time is not in seconds. {what_to_record(rig)}"
        )
    longest = TOPPLING if rig.model.tree.axle else LENGTHS[1]
    length = np.clip(LENGTHS[0] * len(short) / ENOUGH, LENGTHS[0], longest)
    windows = moving_windows(logs, rig, length)
    return windows if windows.measured.sum() > 0.7 * short.measured.sum() else short


def moving_windows(logs: list[Log], rig: Rig, time_constants: float) -> Windows:
    """Those in which the rig moves clearly beyond its noise, and not far less than usual."""
    windows = cut(logs, rig, time_constants)
    beyond_noise = windows.curvature() - 4 * noise_of(logs, rig) ** 2
    motion = np.sqrt(beyond_noise.clip(0) / rig.scales.position**2).max(axis=1)
    least = np.clip(motion.max(initial=0) / 20, LEAST_MOTION / 30, LEAST_MOTION)
    order = np.lexsort((-motion, ~windows.driven))
    return windows[np.sort(order[motion[order] > least][:MAX_WINDOWS])]


def sample(windows: Windows, count: int) -> np.ndarray:
    """The indices of about so many, evenly spread. The driven ones are never passed over."""
    driven, free = np.flatnonzero(windows.driven), np.flatnonzero(~windows.driven)
    picked = _spread(driven, count), _spread(free, count // 4 if len(driven) else count)
    return np.sort(np.concatenate(picked))


def held_out(windows: Windows) -> np.ndarray:
    """[W] bool: those that are kept from the fit to check it, of the driven and of the others."""
    driven = windows.driven
    unseen = (np.where(driven, driven.cumsum(), (~driven).cumsum()) % HELD_OUT) == LEAST_WINDOWS
    unseen[-1] |= not unseen.any()
    return unseen


def effort_kept(kept: list[Log], logs: list[Log], rig: Rig) -> float:
    """The share of what the drives did in `logs` that windows of the pieces `kept` still hold."""
    windows = (cut(each, rig, LENGTHS[0]) for each in (kept, logs))
    part, whole = (each.effort[each.driven].sum() for each in windows)
    return float(part / whole) if whole else 1.0


def balances(logs: list[Log], rig: Rig, swings: int = LEAST_WINDOWS - 1) -> bool:
    """Whether commands keep the poles upright in most windows, and in all but so many.

    A two-wheeler is always upright. It only balances unless it leans into starts and stops.
    """
    windows = choose(logs, rig)
    if rig.model.tree.axle:
        return bool((np.ptp(windows.positions[..., 0], axis=1) > LEANING).sum() < LEAST_WINDOWS)
    anywhere = np.full(rig.n, UNLIMITED)
    top = extreme_pose(rig.model, -anywhere, anywhere, highest=True)
    leans = abs(wrap(windows.positions - rig.zero - top, rig.angles))[..., rig.scales.swinging]
    upright = (leans < UPRIGHT).all(axis=(1, 2)) & windows.effort.any(axis=1)
    return bool(leans.size and upright.mean() > 0.5 and (~upright).sum() <= swings)


def _spread(indices: np.ndarray, count: int) -> np.ndarray:
    return indices[np.linspace(0, len(indices) - 1, min(count, len(indices))).round().astype(int)]
