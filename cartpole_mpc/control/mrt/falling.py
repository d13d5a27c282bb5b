"""Whether a two-wheeler stands, or has fallen."""

from typing import NamedTuple

import casadi as ca

from cartpole_mpc.control.goal import FALLEN
from cartpole_mpc.control.mrt.fallback import LIFTED, Hand
from cartpole_mpc.control.mrt.numbers import PROOF, Numbers
from cartpole_mpc.model.symbolic import Expr, all_of, any_of
from cartpole_mpc.task.rig import Bounds

UPRIGHT = 0.2  # rad: how near to that a hand must bring it, as its balance may be off
LEANING = 0.3  # rad: past this it may be resting on a skid
STRAINING = 0.8  # of what a drive can be sent


class Fall(NamedTuple):
    sinking_for: Expr = 0.0  # s in which all that its wheels can do has not raised it
    fell: Expr = 0.0  # and has not been stood up since


def strains(numbers: Numbers, command: Expr, sendable: Bounds, lean: Expr) -> Expr:
    """Whether a wheel does all that it can, to get under the body."""
    ahead = numbers.of_drives(numbers.model.rolling[:, 0]) * numbers.gain * lean
    at_end = ca.if_else(
        ahead > 0, command >= STRAINING * sendable.upper, command <= STRAINING * sendable.lower
    )
    return any_of(at_end * (ahead != 0))


def await_hand(
    numbers: Numbers,
    hand: Hand,
    last: Fall,
    lean: Expr,
    rate: Expr,
    straining: Expr,
    dt: Expr,
    begins: Expr,
) -> tuple[Hand, Fall]:
    """`lean` is as the IMU has it. One that is about upright as it `begins` has just been let go."""
    off, slow = ca.fabs(lean), LIFTED * numbers.frequency
    sinks = all_of(hand.caught, off > LEANING, straining, rate * ca.sign(lean) > -slow / 4)
    sinking_for = ca.fmax(last.sinking_for + ca.if_else(sinks, dt, -dt), 0) * hand.caught
    stays_up = all_of(off <= FALLEN, sinking_for < PROOF / 2)
    lifted = ca.if_else(begins, off < LEANING, all_of(off < UPRIGHT, ca.fabs(rate) < 2 * slow))
    caught = ca.if_else(hand.caught, stays_up, lifted)
    fell = any_of(last.fell, hand.caught) * (1 - caught)
    return hand._replace(caught=caught, may_balance=caught), Fall(sinking_for, fell)
