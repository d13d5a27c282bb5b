"""Whether a two-wheeler stands, or has fallen."""

import math
from typing import NamedTuple

import casadi as ca

from cartpole_mpc.control.goal import FALLEN
from cartpole_mpc.control.mrt.attitude import Attitude
from cartpole_mpc.control.mrt.fallback import LIFTED, Hand
from cartpole_mpc.control.mrt.footing import Footing, pace
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr, all_of, any_of
from cartpole_mpc.task.rig import Bounds

UPRIGHT = 0.2  # rad: how near to that a hand must bring it, as its balance may be off
LET_GO = 0.02  # rad in one time constant, by which it speeds up again, after a hand has slowed it
LEANING = 0.3  # rad: past this it may be resting on a skid
RESTING = 0.15  # s
HELD = 3.5  # s for which a hand may go on holding it
RESERVE = 0.2  # of its command: a drive with less to spare does all that it can


class Fall(NamedTuple):
    resting_for: Expr = 0.0  # s in which all that its wheels can do has not moved it from a lean
    fell: Expr = 0.0  # and has not been stood up since
    poised_for: Expr = 0.0  # s more at most, for which it waits for that hand to let go
    slowest: Expr = 0.0  # rad/s, since it came upright


def strains(numbers: Numbers, command: Expr, sendable: Bounds, footing: Footing) -> Expr:
    """Whether a wheel does all that its motor or the floor allows."""
    spare = ca.fmin(sendable.upper - command, command - sendable.lower)[:2]
    spins = ca.fabs(footing.slip) > pace(numbers) / 2
    return any_of(spare < RESERVE * numbers.commands.half_range[:2], spins)


def await_hand(
    numbers: Numbers,
    hand: Hand,
    last: Fall,
    lean: Expr,
    rate: Expr,
    attitude: Attitude,
    straining: Expr,
    dt: Expr,
    begins: Expr,
    in_hand: Expr,
) -> tuple[Hand, Fall]:
    """`lean` is as the IMU has it. It `begins` when it is enabled, and may then be `in_hand`."""
    off, slow = ca.fabs(lean), LIFTED * numbers.frequency
    stays = all_of(straining, ca.fabs(rate) < slow / 2)
    resting_for = all_of(hand.caught, off > LEANING) * (last.resting_for + stays * dt)
    down = any_of(off > FALLEN, ca.fabs(attitude.aside) > math.sin(FALLEN), resting_for > RESTING)
    lifted = ca.if_else(begins, off < LEANING, all_of(off < UPRIGHT, ca.fabs(rate) < 2 * slow))
    level = all_of(attitude.started, ca.fabs(attitude.aside) < LEANING)
    caught = ca.if_else(hand.caught, 1 - down, lifted * level)
    fell = any_of(last.fell, hand.caught) * (1 - caught)
    # In a hand, its wheels would run away: to slow them, it must first fall back.
    slowest = ca.if_else(hand.caught, ca.fmin(last.slowest, ca.fabs(rate)), ca.fabs(rate))
    waits = ca.if_else(hand.caught, ca.fmax(last.poised_for - dt, 0), HELD * in_hand)
    fall = Fall(
        resting_for=resting_for,
        fell=fell,
        poised_for=all_of(caught, ca.fabs(rate) < slowest + LET_GO * numbers.frequency) * waits,
        slowest=slowest,
    )
    return hand._replace(caught=caught, may_balance=caught), fall
