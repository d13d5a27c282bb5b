"""From the stamps to the time that has really passed.

Some drivers read their encoders evenly but stamp the readings on arrival, and USB delivers those
in bunches. Then the mean period is a better clock than any one stamp.
"""

from typing import NamedTuple

import casadi as ca

from cartpole_mpc.model.symbolic import Expr

MEMORY = 200  # measurements that the period is averaged over
LARGEST_BUNCH = 32  # measurements


class Timing(NamedTuple):
    period: Expr  # s, the mean
    count: Expr = 0.0  # of measurements, up to MEMORY
    short_share: Expr = 0.0  # of intervals that were far shorter than the period
    dt: Expr = 0.0  # s since the last measurement was taken
    lateness: Expr = 0.0  # s by which the stamp is later than its measurement

    @property
    def bunched(self) -> Expr:
        return self.short_share > 0.2


def tick(timing: Timing, elapsed: Expr) -> Timing:
    """`elapsed` is the time since the last stamp. It is ignored at the first."""
    started = timing.count > 0
    count = ca.fmin(timing.count + 1, MEMORY)
    weight = started / count
    longest = ca.if_else(timing.bunched, LARGEST_BUNCH, 2) * timing.period  # beyond it is a gap
    period = timing.period + weight * (ca.fmin(elapsed, longest) - timing.period)
    short_share = timing.short_share + weight * ((elapsed < period / 4) - timing.short_share)

    by_stamp = timing.lateness + elapsed
    evenly = ca.fmax(period + (by_stamp - period) / MEMORY, by_stamp - longest)
    dt = ca.if_else(timing.bunched, evenly, ca.fmax(by_stamp, elapsed / 2))
    return Timing(period, count, short_share, started * dt, started * (by_stamp - dt))
