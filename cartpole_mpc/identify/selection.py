"""Which windows of the logs to fit, and how long they should be."""

import numpy as np

from cartpole_mpc.errors import RunError
from cartpole_mpc.identify.grade import WHAT_TO_RECORD
from cartpole_mpc.identify.windows import Windows, cut, noise_of, split
from cartpole_mpc.recording.log import Log
from cartpole_mpc.task.rig import Rig

# In the fastest time constant. Longer windows show more, but a short recording must give enough.
LENGTHS = (3.0, 7.5)
ENOUGH = 12  # windows
MAX_WINDOWS = 300  # of a longer recording, those in which the rig moves most are used
LEAST_WINDOWS = 3
LIVELY = 0.003  # of a joint's natural size: a path that bends less than this shows nothing


class PoorRecordingError(RunError):
    """The logs show too little to fit."""


def choose(logs: list[Log], rig: Rig) -> Windows:
    shortest = LENGTHS[0] / rig.scales.frequencies[-1]  # s
    if not logs or len(cut(logs, rig, LENGTHS[0])) < LEAST_WINDOWS:
        pieces = [np.ptp(piece.times) for log in logs for piece in split(log, rig)]
        raise PoorRecordingError(
            f"the recording is too short to fit: it needs {LEAST_WINDOWS} stretches of"
            f" {shortest:.2g} s without a gap, but has {sum(pieces):.3g} s in pieces of up to"
            f" {max(pieces, default=0):.2g} s. {WHAT_TO_RECORD}"
        )
    short = lively(logs, rig, LENGTHS[0])
    if len(short) < LEAST_WINDOWS:
        raise PoorRecordingError(
            f"the rig moves too little to fit in these {duration(logs):.3g} s. If that is not"
            f" how long they took, time is not in seconds. {WHAT_TO_RECORD}"
        )
    windows = lively(logs, rig, np.clip(LENGTHS[0] * len(short) / ENOUGH, *LENGTHS))
    return windows if windows.measured.sum() > 0.7 * short.measured.sum() else short


def lively(logs: list[Log], rig: Rig, time_constants: float) -> Windows:
    """Those in which the rig moves clearly beyond its noise, and not far less than usual."""
    windows = cut(logs, rig, time_constants)
    beyond_noise = windows.curvature() - 4 * noise_of(logs, rig) ** 2
    motion = np.sqrt(beyond_noise.clip(0) / rig.scales.position**2).max(axis=1)
    least = np.clip(motion.max(initial=0) / 20, LIVELY / 30, LIVELY)
    count = min(int((motion > least).sum()), MAX_WINDOWS)
    return windows[np.sort(np.argsort(-motion)[:count])]


def duration(logs: list[Log]) -> float:
    return sum(np.ptp(log.times) for log in logs)
