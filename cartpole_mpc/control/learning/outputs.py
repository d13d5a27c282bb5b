"""What the drives put out during a sample of the motion, for each of many delays."""

from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.mrt.history import History
from cartpole_mpc.control.mrt.motion import Motion
from cartpole_mpc.errors import Array
from cartpole_mpc.task.rig import Rig

ONSET = 0.1  # of its natural command: a usual dead band


class Outputs(NamedTuple):
    """[delays, nu] each. A dead band that is wider by w would leave about net - w * direction."""

    net: Array
    direction: Array  # from -1 to 1


def outputs_during(rig: Rig, motion: Motion, history: History, delays: Array) -> Outputs:
    """The means under the triangle of a `motion` that has just ended."""
    net = rig.net(history.commands.T)  # [slots, nu]
    direction = (net / (ONSET * rig.command_scale)).clip(-1, 1)
    values = np.stack([net, direction])
    ages = np.cumsum(history.durations)  # of each slot's start
    for i in np.flatnonzero(lags := rig.parameters.lag[rig.driven]):
        steps = -np.diff(values[..., i], append=values[:, -1:, i])
        # What is still missing, in the middle of each slot, of its own step and the earlier ones.
        since = ages[:, None] - (ages - history.durations / 2)
        values[..., i] -= steps @ np.tril(np.exp(-abs(since) / lags[i]))

    before, after = motion.before, motion.after
    onsets = (after + delays[:, None] - ages[:-1]).clip(-before, after)  # from the middle sample
    # The share of the triangle's area that comes after each slot's onset.
    rising = (onsets + before) ** 2 / (before * (before + after))
    falling = (after - onsets) ** 2 / (after * (before + after))
    later = np.where(onsets < 0, 1 - rising, falling)
    return Outputs(*(np.diff(later, prepend=0.0, append=1.0) @ values))
