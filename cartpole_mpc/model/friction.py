"""Coulomb friction, in the two forms that an integrator can take."""

import casadi as ca

from cartpole_mpc.model.parameters import Parameters
from cartpole_mpc.model.symbolic import Expr, clip

SLIP_SPEED = 1e-3  # m/s or rad/s: below it, a joint is at rest
SWEEPS = 3


def smooth_friction(v: Expr, p: Parameters) -> Expr:
    """[n] rising as a cubic to its full size at the slip speed. An optimiser needs this form."""
    slip = clip(v * (1 / p.slip_speed), -1, 1)
    return p.friction * slip * (1.5 - 0.5 * slip**2)


def sticking_friction(
    v: Expr, free_acceleration: Expr, mobility: Expr, p: Parameters, h: Expr
) -> Expr:
    """[n] the effort to hold over a step: what would stop each joint, as far as friction can.

    This is Moreau's time stepping, solved by Gauss-Seidel sweeps. `mobility` [n, n] gives
    acceleration from effort, and is structurally zero at a joint whose motion is prescribed.
    """
    rough = [
        i
        for i in range(v.numel())
        if not (p.static_friction[i].is_zero() or mobility[i, i].is_zero())
    ]
    friction = ca.SX.zeros(v.numel())
    for _ in range(SWEEPS if len(rough) > 1 else 1):
        for i in rough:
            friction[i] = 0
            to_stop = (
                v[i] / (h + 1e-12) + free_acceleration[i] - mobility[i, :] @ friction
            ) / mobility[i, i]
            at_rest = ca.logic_or(ca.fabs(v[i]) < SLIP_SPEED, v[i] * to_stop < 0)
            sticks = ca.logic_and(at_rest, ca.fabs(to_stop) <= p.static_friction[i])
            friction[i] = ca.if_else(sticks, to_stop, clip(to_stop, -p.friction[i], p.friction[i]))
    return friction
