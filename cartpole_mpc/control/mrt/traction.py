"""A two-wheeler's net command, as its tyres can take it."""

import math

import casadi as ca

from cartpole_mpc.control.mrt.footing import Footing, pace, slips
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr, clip

QUICKEST_MOTOR = 0.02  # s, the mechanical time constant of a small one with its rotor
SHIVER = 0.25  # of gravity, at the wheels' rims


def shiver(numbers: Numbers, footing: Footing, q: Expr, t: Expr) -> Expr:
    """[nu] a net command that feels for the floor once it has risen, as it may be in a lift.

    In the air, wheels that friction holds would show nothing until the controller had wound up.
    """
    ahead = numbers.of_drives(ca.sign(numbers.model.rolling[:, 0]))
    radius = numbers.model.rolling[0, 0]
    size = footing.raised * SHIVER * numbers.model.gravity[0] / radius
    return size * ahead * ca.cos(math.pi * numbers.frequency * t) / numbers.response(q)


def eased(numbers: Numbers, net: Expr, last: Expr, period: Expr) -> Expr:
    """[nu] with the lag of a rotor, for a motor that is stated with little or none.

    Its wheel would answer before the tyre grips, and the feedback on that wheel's speed would ring.
    """
    own = numbers.of_drives(numbers.own_inertia() / ca.fmax(numbers.model.damping, 1e-12))
    lag = ca.fmax(QUICKEST_MOTOR - own, 0) * (1 - numbers.structure.prescribed)
    return net + (last - net) * lag / (lag + period)


def with_traction(numbers: Numbers, footing: Footing, velocity: Expr, net: Expr) -> Expr:
    """[nu] less of a command that would spin a wheel on, as that would only take longer to stop."""
    slip = numbers.of_drives(slips(numbers, footing, velocity)) * ca.sign(net * numbers.gain)
    most = pace(numbers) / ca.if_else(footing.raised, 4, 1)
    return net * clip(2 * (1 - slip / most), 0, 1)
