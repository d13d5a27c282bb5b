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
    outputs: Expr  # [nu] of the drives; runtime/guard.c fills them in


class Interval(NamedTuple):
    """From one sample to the next."""

    duration: Expr  # s
    move: Expr  # [n]
    told: Expr  # [n] the same, by the velocities that were measured


class Sampler(NamedTuple):
    count: Expr  # of samples, up to 2
    last: Interval
    present: Interval
    told: Expr  # [n] the Motion's v, by those velocities


def first_motion(numbers: Numbers) -> Motion:
    none = np.zeros(numbers.structure.n)
    return Motion(0.0, 0.0, 0.0, none, none, none, none, none, numbers.of_drives(none))


def first_sampler(numbers: Numbers) -> Sampler:
    none = np.zeros(numbers.structure.n)
    empty = Interval(0.0, none, none)
    return Sampler(0.0, empty, empty, none)


def sample(
    numbers: Numbers,
    sampler: Sampler,
    timing: Timing,
    encoders: Encoders,
    reading: Reading,
    velocity: Expr,
    driving: Expr,
) -> tuple[Sampler, Motion]:
    """`velocity` [n] is NaN where it is not measured."""
    count, last, present, _ = sampler
    dt = timing.dt
    present = Interval(
        present.duration + dt, present.move + reading.move, present.told + velocity * dt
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
        outputs=np.zeros(len(numbers.structure.driven)),
    )
    told = (last.told / before + present.told / after) / 2
    empty = first_sampler(numbers).present
    closed = Sampler(ca.fmin(count + 1, 2), present, empty, told)
    sampler = choose(due, closed, Sampler(count, last, present, told))
    return choose(broken, Sampler(reading.accepted, empty, empty, told), sampler), motion
