"""All that the passes read and write. C has each record as a struct of the same name."""

from typing import Any, NamedTuple

from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.solver.passes import Rows, Shared
from cartpole_mpc.solver.problem import Problem


class SolverNumbers(NamedTuple):
    steps: Expr
    horizon: Expr  # s
    period: Expr  # s between two updates
    iterations: Expr  # the most in an update
    natural_cost: Expr
    size: Expr  # [limits] the natural size of each limited expression
    penalty: Expr  # [limits] the usual one
    input_metric: Expr  # [nu] what mu multiplies
    # Single precision and a slow processor need others.
    tolerance: Expr = 1e-6  # of the merit
    limit_tolerance: Expr = 1e-4  # natural sizes
    max_outer: Expr = 12
    max_inner: Expr = 100


class Totals(NamedTuple):
    cost: Expr
    merit: Expr  # the cost, and the penalties of the limits
    excess: Expr  # [limits] the most by which each is passed


class Plan(NamedTuple):
    """All that one iteration hands to the next, but the multipliers."""

    x: Expr
    u: Expr
    K: Expr  # feedback gain
    totals: Totals
    mu: Expr  # regularisation
    first_alpha: Expr  # of its next line search
    second: Expr  # s, the time of its second node, had no event moved it


class Variables(NamedTuple):
    # These have a value at each node. They come first, which keeps them aligned for SIMD.
    t: Expr
    h: Expr
    event: Expr
    reference: Expr
    multiplier: Expr  # positive at an upper bound
    k: Expr  # feedforward step
    x_trial: Expr
    u_trial: Expr
    local_model: Expr  # what `linearize` keeps for the other passes
    plan: Plan

    # These are settings of the passes.
    given: Any  # the problem's own
    x0: Expr
    alpha: Expr  # step length
    radius: Expr  # of a node's trust region, in natural sizes
    penalty: Expr

    # These are carried from node to node, and left as a pass's result.
    trial: Totals
    x_carried: Expr
    strayed: Expr  # the furthest that a node has left its trust region
    V_x: Expr
    V_xx: Expr
    expected: Expr  # the decrease of the merit that a full step promises
    gap: Expr  # squared and summed, in natural sizes
    unsettled: Expr  # how far the limits are from being met, in natural sizes


def variables_of(problem: Problem) -> Variables:
    node = problem.node
    nx, nu = node.x.numel(), node.u.numel()
    limits = problem.limits.expression.numel()
    plan, trial = (Totals(Shared(), Shared(), Shared(limits)) for _ in range(2))
    return Variables(
        *(node.t, node.h, node.event, problem.reference),
        multiplier=Rows(limits),
        k=Rows(nu),
        x_trial=Rows(nx),
        u_trial=Rows(nu),
        local_model=None,
        plan=Plan(node.x, node.u, Rows(nu, nx), plan, Shared(), Shared(), Shared()),
        given=problem.given,
        x0=Shared(nx),
        alpha=Shared(),
        radius=Shared(),
        penalty=Shared(limits),
        trial=trial,
        x_carried=Shared(nx),
        strayed=Shared(),
        V_x=Shared(nx),
        V_xx=Shared(nx, nx),
        expected=Shared(),
        gap=Shared(),
        unsettled=Shared(),
    )
