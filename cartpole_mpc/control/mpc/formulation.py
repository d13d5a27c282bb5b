"""What we want of the rig, as a Problem for the solver.

    minimise    the sum over the nodes of  h (dx' Q dx + du' R du) / 2  +  event dx' Q_f dx / 2
    subject to  the rig's dynamics, and the bounds on its state and its net commands

with dx and du the errors from the reference, which a steady disturbance moves to the equilibrium
that it allows. The user's own terms are added to these. Every number is a run-time input.
"""

from collections.abc import Iterator
from typing import NamedTuple

import casadi as ca

from cartpole_mpc.control.mpc.numbers import Braking, Given, PlannerNumbers
from cartpole_mpc.control.mpc.terms import UserTerms
from cartpole_mpc.model.symbolic import Expr, beyond, symmetric
from cartpole_mpc.solver.passes import Rows, Shared
from cartpole_mpc.solver.problem import Cost, Limit, Node, Problem
from cartpole_mpc.task.rig import Rig


class Formulation(NamedTuple):
    problem: Problem
    x_ref: Expr  # [2 n] at one node, with the disturbance's offset
    u_ref: Expr  # [nu]


def formulate(rig: Rig, integrator: str, numbers: PlannerNumbers, user: UserTerms) -> Formulation:
    """`numbers` are symbols."""
    node = user.node
    tracked = 2 * rig.n  # the drives' own states have no target
    draw = Shared(numbers.guessing.stride.numel())
    given = Given(Shared(rig.nx), Shared(rig.nx), Shared(rig.n), Shared(), draw, Shared(), Shared())
    reference = Rows(tracked + rig.nu)
    x_ref = reference[:tracked] + numbers.offsets.state @ given.disturbance
    u_ref = reference[tracked:] + numbers.offsets.command @ given.disturbance
    Q, R, Q_f = numbers.weights
    p = numbers.model.p

    def ours(*expressions: Expr) -> list[Expr]:
        """The user's terms are written on the plant's time, and on symbols of their own."""
        theirs = [node.t, user.p, user.parameters]
        values = [given.time + node.t, p, numbers.tunables]
        return ca.substitute(list(map(ca.SX, expressions)), theirs, values)

    costs = [
        Cost(rig.difference(node.x[:tracked], x_ref), symmetric(node.h * Q + node.event * Q_f)),
        Cost(node.u - u_ref, symmetric(node.h * R)),
        *(Cost(ours(cost.residual)[0], node.h * ours(cost.weight)[0]) for cost in user.costs),
    ]
    limits = [Limit(*ours(each.expression, each.lower, each.upper)) for each in user.limits]
    disturbed = rig.disturbed(given.disturbance, p)
    jacobian = rig.dynamics.step_jacobian(node.x, node.u, disturbed, node.h, integrator)
    problem = Problem(
        node=node,
        dynamics=rig.step(node.x, node.u, disturbed, node.h, integrator),
        dynamics_jacobian=jacobian[:, : rig.nx + rig.nu],
        difference=rig.difference,
        costs=costs,
        state_bounds=Limit(
            _with_stopping(numbers.braking, node.x, rig.driven), given.lower, given.upper
        ),
        input_bounds=Limit(node.u, *numbers.model.commands),
        other_limits=[*_slew_limits(rig, node, p), *limits],
        reference=reference,
        given=given,
    )
    return Formulation(problem, x_ref, u_ref)


def _with_stopping(braking: Braking, x: Expr, driven: list[int]) -> Expr:
    """x, with each position as far on as the limit keeper needs to stop it. So the two agree."""
    n = braking.room.numel()
    v = x[n : 2 * n]
    duration = ca.fmax(ca.fabs(v) * braking.per_deceleration, braking.least_duration)
    distance = v * (braking.reaction + duration / 2)
    further = ca.SX.zeros(x.numel())
    further[driven] = beyond(distance, -braking.room, braking.room)[driven]
    return x + further


def _slew_limits(rig: Rig, node: Node, p: Expr) -> Iterator[Limit]:
    """From the last command, which is a drive's first state, to the next."""
    max_slew = rig.dynamics.named(p).max_slew
    first_state = 2 * rig.n
    for i, drive in enumerate(rig.drives):
        if drive.slews:
            most = max_slew[drive.joint] * node.h
            yield Limit(node.u[i] - node.x[first_state], -most, most)
        first_state += drive.state_size
