"""A new target on the board: where the rig can go, what holds it there, and which gains suit it."""

from collections.abc import Sequence
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt.fallback import holding, reachable, tilt
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.solver.routine import Routine


class Aim(NamedTuple):
    state: Expr  # [2 n]
    command: Expr  # [nu] net
    pose: Expr  # the nearest of those for which there are gains


def aim_routine(numbers: Numbers, poses: Sequence[Array], first: Aim) -> Routine:
    structure = numbers.structure
    n = structure.n

    def aim(numbers: Numbers, found: Aim, position: Expr) -> Aim:
        wrapped = structure.difference(position, ca.SX.zeros(n))
        state = reachable(numbers, ca.vertcat(wrapped, ca.SX.zeros(n)))
        distances = [tilt(numbers, state, ca.SX(pose)) for pose in poses]
        nearest = ca.SX(0)
        for k in range(1, len(poses)):
            nearest = ca.if_else(distances[k] < ca.mmin(ca.vertcat(*distances[:k])), k, nearest)
        return Aim(state, holding(numbers, state), nearest)

    return Routine("chip_aim", aim, numbers, first, np.zeros(n))
