"""Following the MPC's policy: u = inputs(t) + gains(t) (x - states(t))."""

import math
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.control.policy import Policy
from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Expr, clip
from cartpole_mpc.solver.vector import Vector


class Plan(NamedTuple):
    """The part of a policy that is needed now. Times are in s, and may count from any instant."""

    now: Expr  # when the next command takes effect
    expires: Expr  # after which the policy is too old to follow
    nodes: Expr  # [1 + nx + nu + nu nx, 3] t, x, u and K, from the present interval's start on


class Node(NamedTuple):
    t: Expr
    x: Expr
    u: Expr  # net
    K: Expr


def no_plan(numbers: Numbers) -> Plan:
    dynamics = numbers.structure.dynamics
    return Plan(0.0, -math.inf, np.zeros(((1 + dynamics.nx) * (1 + dynamics.nu), 3)))


def track(numbers: Numbers, plan: Plan, x: Expr, period: Expr) -> Expr:
    """[nu] the net command, which is to be held for `period`."""
    n = numbers.structure.n
    start, end, later = (_node(numbers, plan.nodes[:, k]) for k in range(3))
    h = end.t - start.t
    share = clip((plan.now - start.t) / h, 0, 1)
    planned = start.x + share * (end.x - start.x)
    # Positions follow a parabola, since velocities follow a line.
    planned[:n] -= share * (1 - share) * h / 2 * (end.x - start.x)[n : 2 * n]
    feedback = start.K @ numbers.structure.difference(x, planned)

    # Each step of the inputs becomes a slope of the same mean, as far as the limits leave room.
    lower, upper = map(numbers.net, numbers.commands)
    room = ca.fmax(ca.fmin(upper - start.u, start.u - lower), 0)
    rise = clip((end.u - start.u) * h / (later.t - start.t), -room, room)  # over half the interval
    from_middle = (2 * (plan.now - start.t) + period) / h - 1
    within = plan.now - end.t + period < period / 100
    return start.u + within * from_middle * rise + feedback


def _node(numbers: Numbers, values: Expr) -> Node:
    dynamics = numbers.structure.dynamics
    nx, nu = dynamics.nx, dynamics.nu
    t, x, u, K = ca.vertsplit(values, [0, 1, 1 + nx, 1 + nx + nu, values.numel()])
    return Node(t, x, numbers.net(u), ca.reshape(K, nx, nu).T)


class PlanWindow:
    """Keeps the nodes of the latest policy that the step needs in the step's `request`."""

    def __init__(self, request: Vector[Any], timeout: float) -> None:
        self.policy: Policy | None = None
        self._request = request
        self._timeout = timeout  # s
        self._interval_ends = math.inf

    def follow(self, policy: Policy | None, usable: bool = True) -> None:
        self.policy = policy
        self._request.parts.plan.expires[()] = -math.inf
        self._interval_ends = math.inf
        if policy is not None and usable:
            nodes = policy.nodes
            self._request.parts.plan.expires[()] = min(
                nodes.item(0, 0) + self._timeout, nodes.item(-1, 0)
            )
            self._show(nodes, 0)

    def move(self, now: float) -> None:
        self._request.parts.plan.now[()] = now
        if self.policy is not None and now >= self._interval_ends:
            self._show(self.policy.nodes, self.policy.interval(now))

    def _show(self, nodes: Array, k: int) -> None:
        three = nodes[k : k + 3]
        self._request.parts.plan.nodes[:] = (three if len(three) == 3 else three[[0, 1, 1]]).T
        self._interval_ends = three.item(1, 0) - 1e-6
