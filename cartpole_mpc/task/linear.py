"""A rig near one state, as SciPy and python-control take it."""

import casadi as ca
import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.linear import LinearSystem
from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.model.system import System
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

FRICTIONLESS = 1e12  # s: smoothed for steps this long, Coulomb friction has no linear part left


def linearized(rig: Rig, state: Array, command: Array) -> LinearSystem:
    """In continuous time, with x = [q, v], no dry friction, and drives that answer at once."""
    rig = rig.smoothed(FRICTIONLESS)

    def rate(x: Expr, u: Expr) -> Expr:
        q, v = ca.vertsplit(x, rig.n)
        outputs = ca.DM(rig.gain) * u
        return ca.vertcat(v, rig.dynamics.acceleration(q, v, outputs, ca.SX(rig.p)))

    return System(rate, 2 * rig.n, rig.nu).linearize(state, command)


def at_target(task: Task) -> LinearSystem:
    rig = Rig.from_task(task)
    q = task.column("target_position")
    return linearized(rig, np.append(q, 0 * q), rig.command_against(rig.model.gravity_effort(q)))
