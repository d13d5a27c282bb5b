"""When a two-wheeler stood by itself. Lying, falling or in a hand, it does not move as modelled."""

import numpy as np

from cartpole_mpc.identify.windows import unbroken
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.recording.log import Log
from cartpole_mpc.task.rig import Rig

FALLEN = 0.7  # rad of pitch
IDLE = 0.2  # s: with no command for so long, its motors are off
HANDLED = 1.0  # s on either side of those, in which a hand or the floor may be on it


def standing(log: Log, rig: Rig) -> list[np.ndarray]:
    """The rows of each stretch. Any other rig counts throughout."""
    return powered(log, rig, fallen=abs(wrap(log.positions[:, 0] - rig.zero[0], True)) > FALLEN)


def powered(log: Log, rig: Rig, fallen: np.ndarray | bool = False) -> list[np.ndarray]:
    """The same by the commands alone, less the rows that are `fallen`."""
    if not rig.model.tree.axle:
        return unbroken(log, rig)
    t = log.times
    acts = np.zeros(len(t), bool)
    for stamps, values in log.commands.values():
        acts |= np.append(0.0, values)[stamps.searchsorted(t, "right")] != 0
    down = t[fallen | ~_near(t, t[acts], IDLE / 2)]
    rows = np.flatnonzero(~_near(t, down, HANDLED))
    return [rows[each] for each in unbroken(log.rows(rows), rig)]


def _near(times: np.ndarray, events: np.ndarray, reach: float) -> np.ndarray:
    return events.searchsorted(times + reach) > events.searchsorted(times - reach)
