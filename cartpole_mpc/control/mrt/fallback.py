"""What the MRT does with no policy: balance if it can, and otherwise bring the rig to rest."""

from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.goal import FALLEN, WIDEST_LEAN, regulate
from cartpole_mpc.control.modes import Phase
from cartpole_mpc.control.mrt.numbers import Numbers, disturbed
from cartpole_mpc.model.symbolic import Expr, all_of, clip, is_in
from cartpole_mpc.model.tree import UNLIMITED

LIFTED = 0.15  # rad: with mrt.swing_up off, how near the top a hand must bring the pole
COAST = 6.0  # time constants for which it then brakes after a fall, before it lets go


class Fallback(NamedTuple):
    command: Expr  # [nu] net
    balances: Expr
    rest: Expr  # [n] where to come to rest, if not


class Hand(NamedTuple):
    """It must lift the pole with mrt.swing_up off, or for a law that only balances."""

    caught: Expr = 0.0  # a hand has brought the pole to rest near the top, and it has not fallen
    braking_for: Expr = 0.0  # s more, since it fell
    may_balance: Expr = 0.0  # the pole is caught, or no hand is needed


def reachable(numbers: Numbers, target: Expr) -> Expr:
    """[2 n] `target`, moved inside the limits that plans keep."""
    n = numbers.structure.n
    lower, upper = numbers.positions
    position = clip(target[:n], lower + numbers.margin, upper - numbers.margin)
    return ca.vertcat(position, clip(target[n:], *numbers.velocities))


def tilt(numbers: Numbers, x: Expr, goal: Expr) -> Expr:
    """rad: the furthest that a swinging joint is from the goal."""
    structure = numbers.structure
    error = structure.difference(x[: structure.n], goal[: structure.n])
    return ca.mmax(ca.fabs(error) * np.array(structure.swinging, float))


def await_hand(
    numbers: Numbers, last: Hand, target: Expr, x: Expr, dt: Expr, tries: Expr, needed: Expr
) -> Hand:
    """If it `tries`, any pole that has not fallen counts as caught."""
    structure = numbers.structure
    off = tilt(numbers, x, target)
    rates = ca.fabs(x[structure.n : 2 * structure.n]) * np.array(structure.swinging, float)
    lifted = (off < LIFTED) * (ca.mmax(rates) < 2 * LIFTED * numbers.frequency)
    caught = ca.if_else(ca.logic_or(last.caught, tries), off <= FALLEN, lifted)
    fell = last.caught * (1 - caught)
    braking_for = ca.if_else(fell, COAST / numbers.frequency, ca.fmax(last.braking_for - dt, 0))
    return Hand(caught, braking_for, ca.logic_or(1 - needed, caught))


def fall_back(
    numbers: Numbers,
    target: Expr,
    rest: Expr,
    x: Expr,
    disturbance: Expr,
    last_phase: Expr,
    may_balance: Expr,
) -> Fallback:
    n = numbers.structure.n
    balancing_command = balance(numbers, target, x, disturbance)
    if numbers.driving:  # it tries until it has fallen, as nothing else could keep it up
        return Fallback(balancing_command, may_balance, rest)
    off = tilt(numbers, x, target)
    # The limit keeper makes it safe to try, but an LQR that asks for far too much will fail.
    lower, upper = numbers.commands
    hopeful = all_of(ca.fabs(balancing_command) < 2 * (upper - lower))
    holds = ca.if_else(last_phase == Phase.BALANCING, off < FALLEN, (off < WIDEST_LEAN) * hopeful)
    balances = may_balance * holds

    lower, upper = numbers.positions
    room = ca.fmin((upper - lower) / 4, numbers.size / 2)
    ahead = clip(x[:n] + x[n : 2 * n] / numbers.frequency, lower + room, upper - room)
    rest = ca.if_else(is_in(last_phase, Phase.BRAKING, Phase.FALLEN), rest, ahead)
    command = ca.if_else(balances, balancing_command, brake(numbers, x, disturbance, rest))
    return Fallback(command, balances, rest)


def holding(numbers: Numbers, x: Expr) -> Expr:
    """[nu] the net command against gravity and springs, as far as the limits allow."""
    structure = numbers.structure
    at_rest = structure.dynamics.terms(x[: structure.n], ca.SX.zeros(structure.n), numbers.p)
    load = numbers.of_drives(at_rest.gravity + at_rest.spring) * (1 - structure.prescribed)
    return clip(load / numbers.gain, *map(numbers.net, numbers.commands))


def balance(numbers: Numbers, target: Expr, x: Expr, disturbance: Expr) -> Expr:
    """u = u* + K (x - x*), about the equilibrium that the disturbance allows."""
    structure = numbers.structure
    hold = holding(numbers, target) + numbers.offsets.command @ disturbance
    drives = structure.dynamics.structure.drives
    settled = [hold[i] for i, drive in enumerate(drives) for _ in range(drive.state_size)]
    goal = ca.vertcat(target + numbers.offsets.state @ disturbance, *settled)
    error = structure.difference(x, goal)
    return hold + regulate(numbers.balancing_gain, error, numbers.size, structure.swinging)


def brake(numbers: Numbers, x: Expr, disturbance: Expr, rest: Expr) -> Expr:
    """Damp what swings freely, and hold the rest still by partial feedback linearisation."""
    structure = numbers.structure
    w = numbers.frequency
    q, v = x[: structure.n], x[structure.n : 2 * structure.n]
    mobility = _affine(numbers, x, disturbance)[:, 1:]
    wanted = numbers.of_drives(w * w * structure.difference(rest, q) - 2 * w * v)
    holding = accelerating(numbers, x, wanted, disturbance)
    damping = -w * numbers.of_drives(v) / ca.diag(mobility) / numbers.gain
    unlimited = numbers.positions.half_range >= UNLIMITED
    free = unlimited * np.logical_or(structure.swinging, structure.wheels).astype(float)
    return ca.if_else(numbers.of_drives(free), damping, holding)


def accelerating(numbers: Numbers, x: Expr, wanted: Expr, disturbance: Expr) -> Expr:
    """[nu] the net command that gives the driven joints the `wanted` accelerations."""
    affine = _affine(numbers, x, disturbance)
    return ca.solve(affine[:, 1:], wanted - affine[:, 0]) / numbers.gain


def _affine(numbers: Numbers, x: Expr, disturbance: Expr) -> Expr:
    """[nu, 1 + nu] the driven joints' accelerations: with no output, and for a unit of each."""
    structure = numbers.structure
    q, v = x[: structure.n], x[structure.n : 2 * structure.n]
    p = disturbed(numbers.smoothed_p, disturbance)
    return structure.smoothed.affine_function(q, v, p)[structure.driven, :]
