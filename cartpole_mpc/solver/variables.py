"""The solver's own symbols, beside those of the problem."""

import casadi as ca

from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.solver.problem import Problem


class Variables:
    def __init__(self, problem: Problem) -> None:
        nx = problem.node.x.numel()
        nu = problem.node.u.numel()
        limits = problem.limits.expression.numel()
        symbol = ca.SX.sym

        # These have a value at each node.
        self.k = symbol("k", nu)  # feedforward step
        self.K = symbol("K", nu, nx)  # feedback gain
        self.u_safe = symbol("u_safe", nu)  # u, clipped to its bounds
        self.multiplier = symbol("multiplier", limits)  # positive at an upper bound
        self.x_trial = symbol("x_trial", nx)
        self.u_trial = symbol("u_trial", nu)
        self.stored: list[Expr] = []  # see store()

        # These are settings of the passes.
        self.x0 = symbol("x0", nx)
        self.alpha = symbol("alpha")  # step length
        self.leeway = symbol("leeway")  # how far feedback may pass the input bounds in a step
        self.radius = symbol("radius")  # of a node's trust region, in natural sizes
        self.mu = symbol("mu")  # regularisation
        self.input_metric = symbol("input_metric", nu)  # what mu multiplies
        self.penalty = symbol("penalty", limits)
        self.size = symbol("size", limits)  # the natural size of each limited expression

        # These are carried from node to node, and left as a pass's result.
        self.state = symbol("state", nx)
        self.strayed = symbol("strayed")  # the furthest that a node has left its trust region
        self.x_next = symbol("x_next", nx)
        self.V_x = symbol("V_x", nx)
        self.V_xx = symbol("V_xx", nx, nx)
        self.expected = symbol("expected")  # the decrease of the merit that a full step promises
        self.gap = symbol("gap")  # squared and summed, in natural sizes
        self.cost = symbol("cost")
        self.merit = symbol("merit")
        self.excess = symbol("excess", limits)  # the most by which each limit is passed

    def store(self, value: Expr, writes: list[tuple[Expr, Expr]]) -> Expr:
        """Have a pass keep `value` at each node, and give what later passes read in its place.

        Constant entries are not kept, so later passes still know its zeros and ones.
        """
        kept = ca.densify(value)
        symbols: dict[int, Expr] = {}
        for i, entry in enumerate(kept.elements()):
            if entry.is_constant():
                continue
            if entry.element_hash() not in symbols:
                symbols[entry.element_hash()] = ca.SX.sym("stored")
                writes.append((symbols[entry.element_hash()], entry))
            kept[i] = symbols[entry.element_hash()]
        self.stored += symbols.values()
        return kept
