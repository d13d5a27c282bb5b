"""Following the MPC's policy: u = inputs(t) + gains(t) (x - states(t))."""

import casadi as ca

from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.control.policy import Node, feedback
from cartpole_mpc.model.symbolic import Expr, clip


def track(numbers: Numbers, nodes: Expr, now: Expr, x: Expr, period: Expr) -> Expr:
    """[nu] the net command, which is to be held for `period` from `now`.

    `nodes` are three rows of Policy.nodes, from the present interval's start on.
    """
    start, end, later = (_node(numbers, nodes[k, :].T) for k in range(3))
    h = end.t - start.t
    # Each step of the inputs becomes a slope of the same mean, as far as the limits leave room.
    lower, upper = map(numbers.net, numbers.commands)
    room = ca.fmax(ca.fmin(upper - start.u, start.u - lower), 0)
    rise = clip((end.u - start.u) * h / (later.t - start.t), -room, room)  # over half the interval
    from_middle = (2 * (now - start.t) + period) / h - 1
    within = now - end.t + period < period / 100
    slope = within * from_middle * rise
    return start.u + slope + feedback(start, end, now, x, numbers.structure.wraps)


def _node(numbers: Numbers, values: Expr) -> Node:
    dynamics = numbers.structure.dynamics
    nx, nu = dynamics.nx, dynamics.nu
    t, x, u, K = ca.vertsplit(values, [0, 1, 1 + nx, 1 + nx + nu, values.numel()])
    return Node(t, x, numbers.net(u), ca.reshape(K, nx, nu).T)
