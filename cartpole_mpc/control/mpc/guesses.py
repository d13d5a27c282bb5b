"""First guesses for the solver, each a simple law: shake for a while, then balance by LQR."""

import math
from functools import cache

import casadi as ca
import numpy as np

from cartpole_mpc.control.mpc.numbers import Guessing
from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Expr, clip
from cartpole_mpc.solver.passes import Pass
from cartpole_mpc.solver.problem import Limit
from cartpole_mpc.solver.variables import Variables
from cartpole_mpc.task.rig import Rig

# The ranges of a shake's size, in natural commands; its rate, in natural frequencies; its phase.
SHAKES = ((0.5, 3.0), (0.3, 1.2), (-math.pi, math.pi))


def guess(
    rig: Rig, numbers: Guessing, v: Variables, bounds: Limit, x_ref: Expr, u_ref: Expr
) -> Pass:
    """Makes the plan the law that the planner has drawn."""
    *draws, mode = ca.vertsplit(v.given.draw, rig.nu)
    size, rate, phase = (a + (b - a) * d for (a, b), d in zip(SHAKES, draws, strict=True))
    frequency = ca.dot(numbers.frequencies, ca.floor(mode * numbers.modes) == ca.DM(range(rig.n)))
    shake = size * numbers.command_scale * ca.sin(rate * frequency * v.t + phase)
    shaking = v.t < v.given.shakes_for
    drives = [u_ref[i] for i, drive in enumerate(rig.drives) for _ in range(drive.state_size)]
    x = ca.if_else(v.given.stays * numbers.carts, v.x0, ca.vertcat(x_ref, *drives))
    u = ca.if_else(shaking, clip(u_ref + shake, bounds.lower, bounds.upper), u_ref)
    K = ca.if_else(shaking, numbers.centring_gain, numbers.balancing_gain)
    return Pass("guess", [(v.plan.x, x), (v.plan.u, u), (v.plan.K, K)])


def guessing_of(rig: Rig, position: Array, balancing_gain: Array) -> Guessing:
    """A weak spring and damper on carts and arms keep a shake from sending them away."""
    scales = rig.scales
    inertia = rig.model.mass_matrix(position).diagonal()[rig.driven]
    travels = ~(scales.swinging | scales.wheels)
    commands = np.where(rig.prescribed, 1.0, inertia) / rig.gain
    per_acceleration = commands[:, None] * rig.selection.T * travels
    w = scales.frequency / 3
    centring = np.zeros((rig.nu, rig.nx))
    centring[:, : 2 * rig.n] = -np.hstack([per_acceleration * w * w, per_acceleration * w])
    modes = len(scales.frequencies)
    return Guessing(
        centring_gain=centring,
        balancing_gain=balancing_gain,
        command_scale=rig.command_scale,
        frequencies=scales.frequencies[np.minimum(range(rig.n), modes - 1)],
        modes=modes,
        carts=np.append(~scales.swinging, np.zeros(rig.nx - rig.n)),
        stride=_irrationals(len(SHAKES) * rig.nu + 1),
    )


@cache
def _irrationals(count: int) -> Array:
    """Steps whose multiples fill a cube evenly: the powers of a generalised golden ratio."""
    ratio = np.roots([1, *[0] * (count - 1), -1, -1]).real.max()
    return ratio.round(12) ** -np.arange(1, count + 1)
