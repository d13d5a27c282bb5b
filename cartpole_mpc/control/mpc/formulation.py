"""What we want of the rig, as a Problem for the solver.

    minimise    the sum over the nodes of  h (dx' Q dx + du' R du) / 2  +  event dx' Q_f dx / 2
    subject to  the rig's dynamics, and the bounds on its state and its net commands

with dx and du the errors from the reference. The user's own terms are added to these. Every number
is a run-time input, which an Objective gives.
"""

from collections.abc import Iterator
from typing import NamedTuple

import casadi as ca

from cartpole_mpc.control.mpc.terms import Terms, UserTerms
from cartpole_mpc.model.symbolic import Expr, symmetric
from cartpole_mpc.solver.problem import Cost, Limit, Node, Problem
from cartpole_mpc.task.rig import Rig


class Formulation(NamedTuple):
    problem: Problem
    user_terms: UserTerms


def formulate(rig: Rig, integrator: str, terms: Terms | None) -> Formulation:
    node = Node(rig.nx, rig.nu)
    tracked = 2 * rig.n  # the drives' own states have no target
    p = ca.SX.sym("p", len(rig.p))
    Q = ca.SX.sym("Q", tracked, tracked)
    R = ca.SX.sym("R", rig.nu, rig.nu)
    Q_f = ca.SX.sym("Q_f", tracked, tracked)
    x_ref = ca.SX.sym("x_ref", tracked)
    u_ref = ca.SX.sym("u_ref", rig.nu)
    x_bounds = ca.SX.sym("x_bounds", 2, rig.nx)  # the lower row, and the upper
    u_bounds = ca.SX.sym("u_bounds", 2, rig.nu)
    user = UserTerms(terms, rig, node, p)

    costs = [
        Cost(rig.difference(node.x[:tracked], x_ref), symmetric(node.h * Q + node.event * Q_f)),
        Cost(node.u - u_ref, symmetric(node.h * R)),
        *(Cost(cost.residual, node.h * cost.weight) for cost in user.costs),
    ]
    parameters = {"p": p, "Q": Q, "R": R, "Q_f": Q_f, "x_bounds": x_bounds, "u_bounds": u_bounds}
    jacobian = rig.dynamics.step_jacobian(node.x, node.u, p, node.h, integrator)
    problem = Problem(
        node=node,
        dynamics=rig.step(node.x, node.u, p, node.h, integrator),
        dynamics_jacobian=jacobian[:, : rig.nx + rig.nu],
        difference=rig.difference,
        costs=costs,
        state_bounds=Limit(node.x, x_bounds[0, :].T, x_bounds[1, :].T),
        input_bounds=Limit(node.u, u_bounds[0, :].T, u_bounds[1, :].T),
        other_limits=[*_slew_limits(rig, node, p), *user.limits],
        parameters=parameters | user.tunables,
        references={"x_ref": x_ref, "u_ref": u_ref},
    )
    return Formulation(problem, user)


def _slew_limits(rig: Rig, node: Node, p: Expr) -> Iterator[Limit]:
    """From the last command, which is a drive's first state, to the next."""
    max_slew = rig.dynamics.named(p).max_slew
    first_state = 2 * rig.n
    for i, drive in enumerate(rig.drives):
        if drive.slews:
            most = max_slew[drive.joint] * node.h
            yield Limit(node.u[i] - node.x[first_state], -most, most)
        first_state += drive.state_size
