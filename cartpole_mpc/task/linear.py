"""A rig near one state, as SciPy and python-control take it."""

import casadi as ca

from cartpole_mpc.errors import Array
from cartpole_mpc.model.linear import LinearSystem
from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.model.system import System
from cartpole_mpc.task.rig import Rig

FRICTIONLESS = 1e12  # s: smoothed for steps this long, Coulomb friction has no linear part left


def linearized(rig: Rig, state: Array, command: Array) -> LinearSystem:
    """In continuous time, with x = [q, v], no dry friction, and drives that answer at once."""
    rig = rig.smoothed(FRICTIONLESS)

    def rate(x: Expr, u: Expr) -> Expr:
        q, v = ca.vertsplit(x, rig.n)
        outputs = ca.DM(rig.gain) * u
        return ca.vertcat(v, rig.dynamics.acceleration(q, v, outputs, ca.SX(rig.p)))

    return System(rate, 2 * rig.n, rig.nu).linearize(state, command)
