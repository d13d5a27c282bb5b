"""What we want of the rig, as a Problem for the solver.

    minimise    the sum over the nodes of  h (dx' Q dx + du' R du) / 2  +  event dx' Q_f dx / 2
    subject to  the rig's dynamics, and the bounds on its state and its net commands

with dx and du the errors from the reference, which a steady disturbance moves to the equilibrium
that it allows. The user's own terms are added to these. Every number is a run-time input.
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
    x_ref: Expr  # [2 n] at one node, with the disturbance's offset
    u_ref: Expr  # [nu]


def formulate(rig: Rig, integrator: str, terms: Terms | None) -> Formulation:
    node = Node(rig.nx, rig.nu)
    tracked = 2 * rig.n  # the drives' own states have no target
    shapes = {
        "Q": (tracked, tracked),
        "R": (rig.nu, rig.nu),
        "Q_f": (tracked, tracked),
        "x_bounds": (2, rig.nx),  # the lower row, and the upper
        "u_bounds": (2, rig.nu),
        "disturbance": (rig.n, 1),
        "x_offset": (tracked, rig.n),  # for each unit of it
        "u_offset": (rig.nu, rig.n),
        "plant_time": (1, 1),  # s, at the first node
        "p": (len(rig.p), 1),
    }
    parameters = {name: ca.SX.sym(name, *shape) for name, shape in shapes.items()}
    Q, R, Q_f, x_bounds, u_bounds, disturbance, x_offset, u_offset, now, p = parameters.values()
    x_target = ca.SX.sym("x_target", tracked)
    u_target = ca.SX.sym("u_target", rig.nu)
    x_ref = x_target + x_offset @ disturbance
    u_ref = u_target + u_offset @ disturbance
    user = UserTerms(terms, rig, node, p)

    def timed(*expressions: Expr) -> list[Expr]:
        """The user's terms are written on the plant's time."""
        return ca.substitute(list(map(ca.SX, expressions)), [node.t], [now + node.t])

    costs = [
        Cost(rig.difference(node.x[:tracked], x_ref), symmetric(node.h * Q + node.event * Q_f)),
        Cost(node.u - u_ref, symmetric(node.h * R)),
        *(Cost(*timed(cost.residual, node.h * cost.weight)) for cost in user.costs),
    ]
    limits = [Limit(*timed(each.expression, each.lower, each.upper)) for each in user.limits]
    disturbed = rig.disturbed(disturbance, p)
    jacobian = rig.dynamics.step_jacobian(node.x, node.u, disturbed, node.h, integrator)
    problem = Problem(
        node=node,
        dynamics=rig.step(node.x, node.u, disturbed, node.h, integrator),
        dynamics_jacobian=jacobian[:, : rig.nx + rig.nu],
        difference=rig.difference,
        costs=costs,
        state_bounds=Limit(node.x, x_bounds[0, :].T, x_bounds[1, :].T),
        input_bounds=Limit(node.u, u_bounds[0, :].T, u_bounds[1, :].T),
        other_limits=[*_slew_limits(rig, node, p), *limits],
        parameters=parameters | user.tunables,
        references={"x_target": x_target, "u_target": u_target},
    )
    return Formulation(problem, user, x_ref, u_ref)


def _slew_limits(rig: Rig, node: Node, p: Expr) -> Iterator[Limit]:
    """From the last command, which is a drive's first state, to the next."""
    max_slew = rig.dynamics.named(p).max_slew
    first_state = 2 * rig.n
    for i, drive in enumerate(rig.drives):
        if drive.slews:
            most = max_slew[drive.joint] * node.h
            yield Limit(node.u[i] - node.x[first_state], -most, most)
        first_state += drive.state_size
