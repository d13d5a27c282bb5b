"""Everything that the solver reads and writes, declared once.

The same class holds CasADi symbols while the equations are written, and NumPy views of the
solver's memory while they run.
"""

from collections.abc import Callable
from typing import Any

Allocator = Callable[..., Any]


class Variables:
    """`node(...)` has a value at each node k = 0 ... N, on its last axis; `shared(...)` has one."""

    def __init__(self, node: Allocator, shared: Allocator, nx: int, nu: int) -> None:
        nz = nx + nu  # z = [x, u], on which the limits act

        # The plan. Ilqr copies runs of these rows at once, so their order matters.
        self.t = node(1)  # s
        self.u_safe = node(nu)  # u, clipped to its limits
        self.K = node(nu, nx)  # feedback gain
        self.x, self.u = node(nx), node(nu)
        self.multiplier = node(nz)  # positive at an upper limit, negative at a lower one
        self.k = node(nu)  # feedforward step
        self.x_trial, self.u_trial = node(nx), node(nu)

        # The problem.
        self.h = node(1)  # s to the next node; 0 at the last
        self.event = node(1)  # 1 where a phase ends, and Q_f applies
        self.x_ref, self.u_ref = node(nx), node(nu)
        self.x0 = shared(nx)
        self.Q, self.R, self.Q_f = shared(nx, nx), shared(nu, nu), shared(nx, nx)
        self.lower, self.upper, self.penalty = shared(nz), shared(nz), shared(nz)
        self.periodic = shared(nx)  # 1 for an angle whose whole turns don't count
        self.disturbance = shared(nx // 2)  # constant effort on each joint

        # The local model about the plan.
        self.A, self.B = node(nx, nx), node(nx, nu)
        self.l_x, self.l_xx, self.l_u = node(nx), node(nx, nx), node(nu)

        # Settings of one pass.
        self.alpha = shared(1)  # step length
        self.mu = shared(1)  # regularisation
        self.effort_metric = shared(nu)  # what mu multiplies

        # What a pass carries from node to node, and leaves as its result.
        self.state = shared(nx)
        self.V_x, self.V_xx = shared(nx), shared(nx, nx)
        self.cost, self.merit, self.expected = shared(1), shared(1), shared(1)
        self.excess = shared(nz)  # the most by which each entry of z passes its limits
