"""Velocities and accelerations from the encoders alone, a few times in each time constant.

The second difference of three positions is the mean acceleration under a triangle that spans
them. So it is set beside the mean of the drives' outputs under the same triangle.
"""

import math
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt.encoders import Encoders, Reading
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.control.mrt.timing import Timing
from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.solver.vector import choose

SLIP = 0.02  # of its natural velocity: below it, a joint may be sticking


class Motion(NamedTuple):
    """At the middle one of three samples. Arrays are [n]."""

    fresh: Expr  # this measurement completed it; otherwise the rest means nothing
    before: Expr  # s from the first sample
    after: Expr  # s to the last
    q: Expr
    v: Expr
    a: Expr
    a_noise: Expr  # RMS
    sliding: Expr  # the joint moves one way throughout
    outputs: Expr  # [nu] of the drives


class Interval(NamedTuple):
    """From one sample to the next."""

    duration: Expr  # s
    move: Expr  # [n]
    integral: Expr  # [nu] of the drives' outputs
    moment: Expr  # [nu] the same, weighted by the time since the interval began


class Sampler(NamedTuple):
    count: Expr  # of samples, up to 2
    last: Interval
    present: Interval


def first_motion(numbers: Numbers) -> Motion:
    none = np.zeros(numbers.structure.n)
    return Motion(0.0, 0.0, 0.0, none, none, none, none, none, numbers.of_drives(none))


def first_sampler(numbers: Numbers) -> Sampler:
    nu = len(numbers.structure.driven)
    empty = Interval(0.0, np.zeros(numbers.structure.n), np.zeros(nu), np.zeros(nu))
    return Sampler(0.0, empty, empty)


def sample(
    numbers: Numbers,
    sampler: Sampler,
    timing: Timing,
    encoders: Encoders,
    reading: Reading,
    outputs: Expr,
    driving: Expr,
) -> tuple[Sampler, Motion]:
    """`outputs` [nu] are the drives' means since the last measurement."""
    count, last, present = sampler
    dt = timing.dt
    present = Interval(
        duration=present.duration + dt,
        move=present.move + reading.move,
        integral=present.integral + outputs * dt,
        moment=present.moment + outputs * dt * (present.duration + dt / 2),
    )
    due = reading.accepted * (present.duration >= numbers.spacing - timing.period / 2)
    broken = ca.mmax(
        ca.vertcat(reading.jumped, 1 - driving, present.duration > 4 * numbers.spacing)
    )

    before = ca.fmax(last.duration, numbers.spacing / 2)
    after = ca.fmax(present.duration, numbers.spacing / 2)
    span = (before + after) / 2
    v_before = last.move / before
    v_after = present.move / after
    motion = Motion(
        fresh=due * (count > 1) * (1 - broken),
        before=before,
        after=after,
        q=encoders.position - present.move,
        v=(v_before + v_after) / 2,
        a=(v_after - v_before) / span,
        a_noise=math.sqrt(6) * encoders.noise.rms / span**2,
        sliding=v_before * v_after > (SLIP * numbers.speed) ** 2,
        outputs=(last.moment / before + present.integral - present.moment / after) / span,
    )
    empty = first_sampler(numbers).present
    closed = Sampler(ca.fmin(count + 1, 2), present, empty)
    sampler = choose(due, closed, Sampler(count, last, present))
    return choose(broken, Sampler(reading.accepted, empty, empty), sampler), motion
