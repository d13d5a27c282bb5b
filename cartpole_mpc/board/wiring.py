"""Whether a pole swings as its driven joint's motion says that it should.

The pole's equation is fitted by least squares, on readings that are smoothed alike:

    M_pp a_p = sense * (-M_pj a_j) - weight * g_p

The weight takes up a wrong length, and the sense is near -1 if one encoder is reversed.
"""

from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.board.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr

CUTOFF = 2.5  # of the natural frequency
CLEAR = 0.3  # the least size of a sense that counts


class Wiring(NamedTuple):
    q: Expr  # [n] smoothed, from wherever the counts began
    v: Expr  # [n]
    sums: Expr  # [2, 3] of the two terms on the right, times each of the three


def first_wiring(numbers: Numbers) -> Wiring:
    n = numbers.structure.n
    return Wiring(np.zeros(n), np.zeros(n), np.zeros((2, 3)))


def observe_wiring(
    numbers: Numbers, last: Wiring, moved: Expr, offset: Expr, dt: Expr, moving: Expr
) -> Wiring:
    """`offset` [n] is added after the smoothing, as a new zero is no motion."""
    structure = numbers.structure
    w = CUTOFF * numbers.frequency
    a = (w * w * (moved - last.q) - 2 * w * last.v) / (1 + w * dt) ** 2  # implicit, for any dt
    v = last.v + a * dt
    smoothed = Wiring(last.q + v * dt, v, last.sums)
    if structure.n != 2 or len(structure.driven) != 1:  # with more poles, the guard must tell
        return smoothed
    (driven,) = structure.driven
    pole = 1 - driven
    terms = structure.dynamics.terms(smoothed.q + offset, v, numbers.p)
    M = terms.mass_matrix
    row = ca.horzcat(-M[pole, driven] * a[driven], terms.gravity[pole], M[pole, pole] * a[pole])
    row /= M[pole, pole] * numbers.frequency**2
    return smoothed._replace(sums=moving * (last.sums + row[:2].T @ row * dt))


def pole_sense(wiring: Wiring) -> Expr:
    """1, -1, or 0 if it cannot be told."""
    S = wiring.sums
    sense = (S[0, 2] * S[1, 1] - S[1, 2] * S[0, 1]) / (S[0, 0] * S[1, 1] - S[0, 1] ** 2)
    return ca.if_else(ca.fabs(sense) > CLEAR, ca.sign(sense), 0)
