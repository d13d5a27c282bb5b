"""Dead reckoning: where the commands would have taken a driven joint whose reading stands still.

An encoder that has frozen takes a moment to prove, and a strong motor crosses its rail in less.
So the limit keeper and the last braking go by this. While a reading changes, it is the estimate.
"""

import casadi as ca

from cartpole_mpc.control.mrt.encoders import Encoders
from cartpole_mpc.control.mrt.guard import PULL_TIME
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr


def reckon(numbers: Numbers, moved: Expr, estimate: Expr, encoders: Encoders, dt: Expr) -> Expr:
    """[nx] from the last one, `moved` on by the model."""
    structure = numbers.structure
    h = ca.fmin(dt, numbers.longest_step)
    # A joint that stays still for seconds has been tried by the guard, and is really still.
    n = structure.n
    ahead = ca.vertcat(structure.difference(moved[:n], estimate[:n]), moved[n:] - estimate[n:])
    moved = estimate + (1 - h / PULL_TIME) * ahead
    reckoned = ca.SX(estimate)
    for joint in structure.driven:
        own = [joint, n + joint]
        reckoned[own] = ca.if_else(encoders.still_for[joint] > 0, moved[own], estimate[own])
    return reckoned
