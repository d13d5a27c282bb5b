"""What a slow pole's encoder really tells. A balanced pole stays within a count or two.

A reading that has just changed puts the pole at the edge between two counts. One that rests says
only that the pole is somewhere on that count, and is no new sample of its middle.
"""

from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt.encoders import Encoders, Reading
from cartpole_mpc.control.mrt.noise import OUTLIER
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr

SHARPNESS = 20.0  # how much more an edge tells than other readings, and a rest less


class Evidence(NamedTuple):
    position: Expr  # [n]
    variance: Expr  # [n]


def evidence(
    numbers: Numbers, encoders: Encoders, reading: Reading, predicted: Expr, travel: Expr
) -> Evidence:
    """`predicted` [n] are the filter's positions, and `travel` [n] its moves in the last period."""
    count = encoders.resolution
    variance = encoders.noise.rms**2
    # Counting is most of the noise. A count of many times that noise has only been seen in a rush.
    coarse = (count**2 / 10 > variance / 2) * (count < OUTLIER * encoders.noise.rms)
    slow = (ca.fabs(reading.move) < 1.5 * count) * coarse * (1 - reading.jumped)
    slow *= np.array(numbers.structure.swinging, float)

    edge = encoders.position - ca.sign(reading.move) * ca.fmax(count - ca.fabs(travel), 0) / 2
    on_the_count = ca.fabs(predicted - encoders.position) <= count / 2
    rests = encoders.still_for > 0
    position = ca.if_else(rests, ca.if_else(on_the_count, predicted, encoders.position), edge)
    factor = ca.if_else(rests, ca.if_else(on_the_count, SHARPNESS, 1), 1 / SHARPNESS)
    return Evidence(
        ca.if_else(slow, position, encoders.position), ca.if_else(slow, factor, 1) * variance
    )
