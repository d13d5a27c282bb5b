"""First guesses for the solver, each a simple law: shake for a while, then balance by LQR."""

import math

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.control.mpc.formulation import Formulation
from cartpole_mpc.model.symbolic import Expr, clip
from cartpole_mpc.solver.ilqr import Ilqr
from cartpole_mpc.task.rig import Rig

# The ranges of a shake's size, in natural commands; its rate, in natural frequencies; its phase.
SHAKES = ((0.5, 3.0), (0.3, 1.2), (-math.pi, math.pi))


class Guesses:
    def __init__(self, solver: Ilqr, formulation: Formulation, rig: Rig) -> None:
        self.chart = chart = solver.chart
        self._solver = solver
        problem, _, x_ref, u_ref = formulation
        self._shaking_nodes = chart.variable("guess.shaking_nodes")
        self._stays = chart.variable("guess.stays")
        self._draw = chart.variable("guess.draw", len(SHAKES) * rig.nu + 1)  # each in [0, 1)
        command_scale = chart.variable("command_scale", rig.nu)
        frequencies = chart.variable("frequencies", rig.n)  # ascending, and then the last again
        modes = chart.variable("modes")  # how many of them there are
        carts = chart.variable("carts", rig.nx)  # 1 for the position of a cart or an arm
        centring = chart.variable("centring_gain", rig.nu, rig.nx)
        balancing = chart.variable("balancing_gain", rig.nu, rig.nx)

        *draws, mode = ca.vertsplit(self._draw, rig.nu)
        size, rate, phase = (a + (b - a) * d for (a, b), d in zip(SHAKES, draws, strict=True))
        frequency = ca.dot(frequencies, ca.floor(mode * modes) == ca.DM(range(rig.n)))
        shake = size * command_scale * ca.sin(rate * frequency * problem.node.t + phase)
        shaking = chart.index < self._shaking_nodes
        bounds = problem.input_bounds
        drives = [u_ref[i] for i, drive in enumerate(rig.drives) for _ in range(drive.state_size)]
        self._law = (
            ca.if_else(self._stays * carts, solver.variables.x0, ca.vertcat(x_ref, *drives)),
            ca.if_else(shaking, clip(u_ref + shake, bounds.lower, bounds.upper), u_ref),
            ca.if_else(shaking, centring, balancing),
        )

    def rewind(self) -> None:
        """So that a run repeats after a reset."""
        self.chart.let(self._draw, ca.DM.ones(self._draw.numel()) / 2)

    def follow(self, number: Expr, tries: Expr) -> None:
        """Make the solver's plan from one of the laws 0 to `tries`.

        The first only balances, and each shakes for longer than the one before. They all head for
        the target. If a limit is in the way, none may keep a standing pole up, so the last instead
        balances with the carts and arms where they are.
        """
        chart = self.chart
        draw = self._draw + _irrationals(self._draw.numel())
        chart.let(self._draw, draw - ca.floor(draw))
        chart.let(self._stays, number == tries)
        nodes = ca.floor(number * (chart.steps + 1) / ca.fmax(tries - 1, 1))
        chart.let(self._shaking_nodes, ca.if_else(self._stays, 0, nodes))
        self._solver.plan.replace("guess", *self._law)
        self._solver.roll_out()


def _irrationals(count: int) -> Expr:
    """Steps whose multiples fill a cube evenly: the powers of a generalised golden ratio."""
    ratio = np.roots([1, *[0] * (count - 1), -1, -1]).real.max()
    return ca.DM(ratio.round(12) ** -np.arange(1, count + 1))


def guess_numbers(rig: Rig, position: ArrayLike) -> dict[str, ArrayLike]:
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
    return {
        "centring_gain": centring,
        "command_scale": rig.command_scale,
        "frequencies": np.pad(scales.frequencies, (0, rig.n - modes), "edge"),
        "modes": modes,
        "carts": np.pad(~scales.swinging, (0, rig.nx - rig.n)),
    }
