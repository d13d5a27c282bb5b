"""How noisy a stream of readings is, from the readings alone.

Motion all but vanishes from a third difference, and white noise grows by sqrt(20). A reading that
rests on one count says nothing. One that steps by a count gives a mean square of a tenth of that
count's square, which is close to its true twelfth.
"""

from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt.timing import MEMORY
from cartpole_mpc.model.symbolic import Expr

OUTLIER = 4.0  # standard deviations


class Noise(NamedTuple):
    """[n] each."""

    rms: Expr
    count: Expr
    first_difference: Expr
    second_difference: Expr


def first_noise(least: Expr) -> Noise:
    return Noise(least, np.ones(len(least)), 0 * least, 0 * least)


def measure_noise(noise: Noise, change: Expr, least: Expr) -> Noise:
    """Take the `change` [n] of the readings over one period."""
    second = change - noise.first_difference
    third = second - noise.second_difference
    informative = ca.fabs(third) > least / 100
    count = ca.fmin(noise.count + informative, MEMORY)
    sample = ca.fmin(third**2 / 20, (OUTLIER * noise.rms) ** 2)
    variance = noise.rms**2 + informative * (sample - noise.rms**2) / count
    return Noise(ca.fmax(ca.sqrt(variance), least), count, change, second)
