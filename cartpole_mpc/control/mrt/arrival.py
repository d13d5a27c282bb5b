"""Whether the rig has settled at its target."""

import casadi as ca

from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr, all_of

DWELL = 2.0  # time constants


def dwell(numbers: Numbers, last: Expr, x: Expr, target: Expr, dt: Expr) -> Expr:
    """For how long it has been near `target`, as a share of what is needed, up to 1."""
    n = numbers.structure.n
    near = all_of(ca.fabs(numbers.structure.difference(x[:n], target[:n])) <= numbers.tolerance)
    return near * ca.fmin(last + dt * numbers.frequency / DWELL, 1)
