"""The optimal control problem and the passes of iLQR, each written for one node.

    minimise    sum over k of  h (dx' Q dx + du' R du) / 2  +  event * dx' Q_f dx / 2
    subject to  x_0 given,  x+ = F(x, u, h),  lower <= [x, u] <= upper

with dx = x - x_ref and du = u - u_ref. The last node has h = 0 and event = 1, so it needs no
equations of its own. The limits enter by an augmented Lagrangian: with the amount

    s = z + multiplier / penalty - clip(z + multiplier / penalty, lower, upper)

the merit function adds penalty * s^2 / 2, and the next multiplier is penalty * s. Effort terms are
weighted by h, like the cost of effort.

Tassa, Erez and Todorov, Synthesis and stabilization of complex behaviors through online trajectory
optimization (2012); Bertsekas, Constrained Optimization and Lagrange Multiplier Methods (1982).
"""

from collections.abc import Callable, Sequence

import casadi as ca

from cartpole_mpc.model.symbolic import Expr, clip, solve_positive, wrap
from cartpole_mpc.solver.passes import Carry, Pass
from cartpole_mpc.solver.variables import Variables

Step = Callable[[Expr, Expr, Expr, Expr], Expr]  # (x, u, disturbance, h) -> next x


def ilqr_passes(v: Variables, F: Step, angles: Sequence[bool]) -> list[Pass]:
    """`angles` [nx] marks the entries of x that are angles; no others can be periodic."""
    v.periodic = v.periodic * ca.DM(angles)
    linearize, local = _linearize(v, F)
    return [linearize, _backward(v, *local), _forward(v, F), _update_multipliers(v)]


def _overshoot(v: Variables, x: Expr, u: Expr) -> tuple[Expr, Expr]:
    """s for the state and for the effort."""
    shifted = ca.vertcat(x, u) + v.multiplier * (1 / v.penalty)
    s = shifted - clip(shifted, v.lower, v.upper)
    return s[: x.numel()], s[x.numel() :]


def _state_weight(v: Variables) -> Expr:
    return _symmetric(v.h * v.Q + v.event * v.Q_f)


def _linearize(v: Variables, F: Step) -> tuple[Pass, list[Expr]]:
    """Derivatives of the dynamics and the merit. Nodes are independent, so this runs in SIMD."""
    nx = v.x.numel()
    jacobian = ca.jacobian(F(v.x, v.u, v.disturbance, v.h), ca.vertcat(v.x, v.u))
    s, _ = _overshoot(v, v.x, v.u)
    W, rho = _state_weight(v), v.penalty[:nx]
    writes = [
        (v.A, jacobian[:, :nx]),
        (v.B, jacobian[:, nx:]),
        (v.l_x, W @ wrap(v.x - v.x_ref, v.periodic) + rho * s),
        (v.l_xx, W + ca.diag(rho * (s != 0))),
        (v.l_u, v.h * v.R @ (v.u - v.u_ref)),
    ]
    return Pass("linearize", writes), [_keep_constants(*write) for write in writes]


def _backward(v: Variables, A: Expr, B: Expr, l_x: Expr, l_xx: Expr, l_u: Expr) -> Pass:
    """The Riccati recursion, from the last node to the first."""
    V_x, V_xx = v.V_x, _symmetric(v.V_xx)
    Q_x = l_x + A.T @ V_x
    Q_u = l_u + B.T @ V_x
    Q_xx = l_xx + A.T @ (V_xx @ A)
    Q_ux = (V_xx @ B).T @ A
    # At the last node every term is zero, so add 1 there to keep the matrix invertible.
    Q_uu = v.h * v.R + ca.diag(v.h * v.mu * v.effort_metric + (v.h == 0)) + B.T @ (V_xx @ B)

    # Penalise the limits that the step would reach, not those that the plan has reached. This
    # minimises the piecewise quadratic exactly, so a stiff penalty does not shorten the steps.
    nx, nu = A.size1(), B.size2()
    rho, lower, upper = v.h * v.penalty[nx:], v.lower[nx:], v.upper[nx:]
    shifted = v.u + v.multiplier[nx:] * (1 / v.penalty[nx:])
    k = -solve_positive(Q_uu, Q_u)
    for _ in range(2 * nu - 1):
        bound = clip(shifted + k, lower, upper)
        active = rho * (bound != shifted + k)
        gains = -solve_positive(
            Q_uu + ca.diag(active), ca.horzcat(Q_u + active * (shifted - bound), Q_ux)
        )
        k, K = gains[:, 0], gains[:, 1:]

    s, s_after = _overshoot(v, v.x, v.u)[1], shifted + k - bound
    change = ca.dot(k, Q_u + Q_uu @ k / 2) + (ca.dot(active, s_after**2) - ca.dot(rho, s**2)) / 2
    carries = [
        Carry(v.V_x, Q_x + Q_ux.T @ k),
        Carry(v.V_xx, _symmetric(Q_xx + Q_ux.T @ K)),
        Carry(v.expected, v.expected - change),
    ]
    return Pass("backward", [(v.k, k), (v.K, K)], carries, reverse=True)


def _forward(v: Variables, F: Step) -> Pass:
    """Roll out a step of length alpha from x0, and add up its cost and merit."""
    x, nx = v.state, v.x.numel()
    planned = v.u + v.alpha * v.k
    # Feedback may not go deeper into the penalty than the backward pass chose to.
    lower, upper = ca.fmin(v.lower[nx:], planned), ca.fmax(v.upper[nx:], planned)
    u = clip(planned + v.K @ wrap(x - v.x, v.periodic), lower, upper)

    dx, du = wrap(x - v.x_ref, v.periodic), u - v.u_ref
    cost = (ca.dot(dx, _state_weight(v) @ dx) + v.h * ca.dot(du, v.R @ du)) / 2
    s_x, s_u = _overshoot(v, x, u)
    penalty = (ca.dot(v.penalty[:nx], s_x**2) + v.h * ca.dot(v.penalty[nx:], s_u**2)) / 2
    z = ca.vertcat(x, u)
    carries = [
        Carry(v.state, F(x, u, v.disturbance, v.h), start=v.x0),
        Carry(v.cost, v.cost + cost),
        Carry(v.merit, v.merit + (cost + penalty)),
        Carry(v.excess, ca.fmax(v.excess, ca.fmax(z - v.upper, v.lower - z))),
    ]
    return Pass("forward", [(v.x_trial, x), (v.u_trial, u)], carries)


def _update_multipliers(v: Variables) -> Pass:
    """The dual step. It is bounded, or a limit that cannot be met would wind it up for ever."""
    most = ca.fmin(v.upper - v.lower, 1e3) / 20
    s = clip(ca.vertcat(*_overshoot(v, v.x, v.u)), -most, most)
    u_safe = clip(v.u, v.lower[v.x.numel() :], v.upper[v.x.numel() :])
    return Pass("update_multipliers", [(v.multiplier, v.penalty * s), (v.u_safe, u_safe)])


def _symmetric(matrix: Expr) -> Expr:
    """The lower triangle mirrored, so that the upper one is never computed."""
    return ca.tril2symm(ca.tril(matrix))


def _keep_constants(stored: Expr, value: Expr) -> Expr:
    """The stored matrix, but with the zeros and ones of `value` known to later passes."""
    known, value = ca.SX(stored), ca.densify(value)
    for i in range(value.numel()):
        if value[i].is_constant():
            known[i] = value[i]
    return known
