"""An optimal control problem, as CasADi expressions of one node.

minimise    the sum over the nodes of each cost's  residual' weight residual / 2
subject to  x_0 given,  x_k+1 = dynamics(x_k, u_k),  lower <= expression <= upper for each limit
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import casadi as ca

from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.solver.passes import Rows


@dataclass(frozen=True, eq=False)
class Cost:
    """weight * |residual|^2 / 2. The weight is a number, one for each entry, or a matrix."""

    residual: Expr
    weight: Expr = 1.0
    name: str = ""  # for messages


@dataclass(frozen=True, eq=False)
class Limit:
    """lower <= expression <= upper, for each entry. None is no bound."""

    expression: Expr
    lower: Expr = None
    upper: Expr = None
    name: str = ""  # for messages


class Node:
    """The symbols that differ from one node of the horizon to the next."""

    def __init__(self, nx: int, nu: int) -> None:
        self.t: Expr = Rows()  # s from the first node
        self.h: Expr = Rows()  # s to the next node; 0 at the last
        self.event: Expr = Rows()  # 1 where a phase or the horizon ends, else 0
        self.x: Expr = Rows(nx)
        self.u: Expr = Rows(nu)


@dataclass(frozen=True)
class Problem:
    """Here each weight is a matrix, and each limit has a column for both of its bounds.

    The last node needs no equations of its own: it is the one with h = 0 and event = 1.
    """

    node: Node
    dynamics: Expr  # [nx] the next state
    dynamics_jacobian: Expr  # [nx, nx + nu] by x and u
    difference: Callable[[Expr, Expr], Expr]  # of two states
    costs: Sequence[Cost]
    state_bounds: Limit  # one for each entry of x
    input_bounds: Limit  # on u itself, which the backward pass treats exactly
    other_limits: Sequence[Limit]
    reference: Expr  # a run-time input with a value for each node
    given: tuple  # a record of those that all nodes share

    @property
    def limits(self) -> Limit:
        """All of them in one column, which is the order of the multipliers."""
        limits = [self.state_bounds, self.input_bounds, *self.other_limits]
        return Limit(
            ca.vertcat(*(limit.expression for limit in limits)),
            ca.vertcat(*(limit.lower for limit in limits)),
            ca.vertcat(*(limit.upper for limit in limits)),
        )
