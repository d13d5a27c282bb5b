"""From what the encoders read to joint positions, and how far those can be trusted.

A reading that is further from the last than the joint could have moved is passed over. If the
next ones come back, it was a glitch. If they stay out there, the count has jumped. If they run
on, the joint was knocked.
"""

from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt.noise import OUTLIER, Noise, first_noise, measure_noise
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.control.mrt.timing import Timing
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.model.symbolic import Expr, any_of, clip
from cartpole_mpc.solver.vector import choose

MAX_MISSED = 3  # readings in a row that may be passed over


class Encoders(NamedTuple):
    """Arrays are [n]. They hold the last reading that was accepted."""

    position: Expr  # within half a turn of 0 where the joint wraps, which single precision needs
    turns: Expr  # rad: the whole turns that this leaves out
    velocity: Expr  # smoothed differences, which owe nothing to a model
    noise: Noise
    still_for: Expr  # s since each reading last changed
    offset: Expr  # of the first reading that was passed over, from where it was expected
    resolution: Expr  # the least that each reading has changed by, which is one count
    count: Expr = 0.0  # of readings, up to 3
    missed: Expr = 0.0  # readings since
    age: Expr = 0.0  # s


class Reading(NamedTuple):
    accepted: Expr
    move: Expr  # [n] since the last that was
    jumped: Expr  # it is the first, or a count has jumped
    jump: Expr  # [n] by how much each count has jumped


def first_encoders(numbers: Numbers) -> Encoders:
    none = np.zeros(numbers.structure.n)
    noise = first_noise(numbers.least_noise)
    return Encoders(none, none, none, noise, none, none, resolution=numbers.size)


def smoothing_time(numbers: Numbers) -> Expr:
    """s by which `Encoders.velocity` lags."""
    return numbers.spacing / 4


def read(
    numbers: Numbers, last: Encoders, timing: Timing, values: Expr, valid: Expr, doubts: Expr
) -> tuple[Encoders, Reading]:
    """`values` [n] mean nothing unless `valid`. Unless it `doubts`, any distance is believed."""
    structure = numbers.structure
    q = values - numbers.zero
    # Each angle is at the turn nearest to its last position, or at first to its stops.
    near = ca.if_else(last.count > 0, last.position, clip(q, *numbers.positions))
    move = wrap(q - near, structure.angles)
    position = wrap(near + move, structure.wraps)
    age = last.age + timing.dt

    # A stamp may be out by a period or so, and the velocity by a share of its natural size.
    offset = move - last.velocity * age
    share = ca.fmax(1 / 2, 2 * numbers.frequency * age)  # more over a gap, as it accelerates
    possible = 1.5 * ca.fabs(last.velocity) * timing.period + share * numbers.speed * age
    if numbers.driving:  # a wheel that leaves the floor speeds up by its own inertia
        spinning = numbers.structure.selection @ numbers.free_acceleration()
        possible += spinning * (age + smoothing_time(numbers)) * age
    strays = ca.fabs(offset) > possible + 2 * OUTLIER * last.noise.rms
    stayed = ca.fabs(offset - last.offset) < ca.fabs(last.offset) / 2
    in_doubt = any_of(last.offset != 0)
    suspect = valid * doubts * (last.count > 0) * any_of(ca.if_else(in_doubt, stayed, strays))
    accepted = valid * (1 - suspect * (1 - in_doubt * (last.missed >= MAX_MISSED)))
    jump = accepted * suspect * stayed * last.offset

    rate = ca.if_else(last.count > 0, (move - jump) / age, 0)
    share = ca.if_else(last.count > 1, age / (age + smoothing_time(numbers)), 1)
    noise = measure_noise(last.noise, rate * timing.period, numbers.least_noise)
    noise = choose(last.count > 2, noise, noise._replace(rms=last.noise.rms, count=1.0 + 0 * q))
    still = ca.fabs(move) < numbers.least_noise / 500
    changed = (1 - still) * (last.count > 0)
    taken = Encoders(
        position=position,
        turns=last.turns + (near + move - position),
        velocity=last.velocity + share * (rate - last.velocity),
        noise=noise._replace(rms=ca.if_else(numbers.measures_noise, noise.rms, last.noise.rms)),
        still_for=still * (last.still_for + age),
        offset=0 * offset,
        resolution=ca.if_else(changed, ca.fmin(ca.fabs(move), last.resolution), last.resolution),
        count=ca.fmin(last.count + 1, 3),
    )
    first_offset = ca.if_else(in_doubt, last.offset, suspect * strays * offset)
    passed_over = last._replace(offset=first_offset, missed=last.missed + 1, age=age)
    jumped = accepted * any_of(suspect, last.count < 1)
    return choose(accepted, taken, passed_over), Reading(accepted, accepted * move, jumped, jump)
