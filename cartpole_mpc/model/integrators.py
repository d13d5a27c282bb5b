"""One step of x' = f(x), on CasADi expressions or NumPy arrays."""

from collections.abc import Callable

import casadi as ca

from cartpole_mpc.model.symbolic import Expr

Field = Callable[[Expr], Expr]


def euler(f: Field, x: Expr, h: Expr) -> Expr:
    return x + h * f(x)


def semi_implicit_euler(f: Field, x: Expr, h: Expr) -> Expr:
    """For x = [q, v]: the velocity steps first, and the position steps with the new velocity."""
    n = x.numel() // 2
    v = x[n:] + h * f(x)[n:]
    return ca.vertcat(x[:n] + h * v, v)


def rk4(f: Field, x: Expr, h: Expr) -> Expr:
    k1 = f(x)
    k2 = f(x + h / 2 * k1)
    k3 = f(x + h / 2 * k2)
    k4 = f(x + h * k3)
    return x + h / 6 * (k1 + 2 * (k2 + k3) + k4)


INTEGRATORS = {"euler": euler, "semi_implicit_euler": semi_implicit_euler, "rk4": rk4}
