"""Does the motion fit the model, or does a fault explain it better? Only this file asks.

Each joint has an equation of motion of its own:

    M_ii a_i = drive_i + pull_i - friction_i - what gravity, springs and the other joints take

A wrong mass or a weak motor scales one side, so the equation is met by any factor within a range.
Friction that may be holding the joint is a range too. What is left is the residual. A fault of
the hardware is another set of equations, and is supported by as much as its misfit is smaller.
"""

from collections.abc import Iterator
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.modes import Cause
from cartpole_mpc.control.mrt.motion import Motion
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr, beyond

# The factor by which a healthy joint's acceleration may differ from the model's.
DRIVEN_FACTOR = 2.0
PASSIVE_FACTOR = 1.3  # also for a stepper
UNSETTLED_FACTOR = 3.5  # for any joint, until the model has been learnt
# The standard deviation of a residual, beyond the encoders' noise.
DRIVEN_ERROR = 0.08  # of the drive's natural effort
PASSIVE_ERROR = 0.02  # of the joint's
TERM_ERROR = 0.1  # of each term of its equation
CONTRADICTION = 3.0  # standard deviations: further off, a residual says no more, as pushes are rare


class Equations(NamedTuple):
    """The terms of each joint's equation, as efforts [n]."""

    inertial: Expr  # M_ii a_i
    drive: Expr
    load: Expr  # all the rest
    holding: Expr  # what friction may add, either way
    deviation: Expr

    @property
    def net(self) -> Expr:
        """What accelerates each joint, by the model."""
        return self.drive - self.load


class Hypothesis(NamedTuple):
    cause: Cause
    joint: int
    support: Expr  # its log-likelihood ratio to health, as a share of a contradiction's
    possible: Expr = 1.0  # if not, it is ruled out, whatever came before


def equations_of(numbers: Numbers, motion: Motion, pull: Expr) -> Equations:
    """`pull` [n] is a steady effort that the model lacks."""
    structure = numbers.structure
    model = structure.dynamics.named(numbers.trusted_p)
    terms = structure.dynamics.terms(motion.q, motion.v, numbers.trusted_p)
    inertia = ca.diag(terms.mass_matrix)
    loaded = 1 - structure.selection @ structure.prescribed  # no load moves a stepper
    coupling = ca.diag(loaded) @ (terms.mass_matrix - ca.diag(inertia))
    reaction = coupling @ ca.diag(motion.a)
    sliding = model.friction * ca.sign(motion.v) * motion.sliding
    loads = ca.horzcat(terms.coriolis, terms.gravity, terms.spring, terms.friction, sliding)
    holding = loaded * model.static_friction * (1 - motion.sliding)

    floor = PASSIVE_ERROR * numbers.natural_effort
    floor[structure.driven] = DRIVEN_ERROR * numbers.drive_effort
    noise = (coupling**2) @ motion.a_noise**2 + (inertia * motion.a_noise) ** 2
    sizes = loaded * ca.sum2(ca.horzcat(loads, reaction, holding) ** 2)
    return Equations(
        inertial=inertia * motion.a,
        drive=structure.selection @ motion.outputs * (loaded + (1 - loaded) * inertia),
        load=loaded * (ca.sum2(loads) - pull) + ca.sum2(reaction),
        holding=holding,
        deviation=ca.sqrt(floor**2 + noise + TERM_ERROR**2 * sizes),
    )


def healthy_factor(numbers: Numbers) -> Expr:
    """[n] by which a healthy joint's acceleration may differ from the model's."""
    structure = numbers.structure
    factor = np.full(structure.n, PASSIVE_FACTOR)
    factor[structure.driven] = np.where(structure.prescribed, PASSIVE_FACTOR, DRIVEN_FACTOR)
    return ca.if_else(numbers.unsettled, UNSETTLED_FACTOR, ca.SX(factor))


def residual(equations: Equations, factor: Expr) -> Expr:
    """[n] the effort that no model within that factor explains."""
    least = equations.net - equations.holding
    most = equations.net + equations.holding
    least = ca.fmin(least * factor, least / factor)
    most = ca.fmax(most * factor, most / factor)
    return beyond(equations.inertial, least, most)


def misfit(numbers: Numbers, equations: Equations) -> Expr:
    """[n] the negative log-likelihood of each equation, from 0 to 1 for a contradiction."""
    error = residual(equations, healthy_factor(numbers)) / equations.deviation
    return ca.fmin((error / CONTRADICTION) ** 2, 1)


def hypotheses(numbers: Numbers, motion: Motion, pull: Expr, still: Expr) -> Iterator[Hypothesis]:
    """`still` [n] marks the readings that have not changed since the last sample."""
    structure = numbers.structure
    healthy = equations_of(numbers, motion, pull)
    misfits = misfit(numbers, healthy)

    def support(faulty: Equations) -> Expr:
        return ca.mmax(misfits) - ca.mmax(misfit(numbers, faulty))

    frozen = ca.SX(misfits)
    for i, joint in enumerate(structure.driven):
        own = np.eye(structure.n)[joint]
        reversed_motor = healthy._replace(drive=healthy.drive * (1 - 2 * own))
        yield Hypothesis(Cause.REVERSED_MOTOR, joint, support(reversed_motor))

        # The poles feel a joint that moves other than it reads, by as much as it is driven.
        coupling = ca.fabs(numbers.mass_matrix(motion.q)[:, joint])
        slip = ca.fabs(healthy.drive[joint]) / coupling[joint]
        slip += numbers.frequency * ca.fabs(motion.v[joint])  # a rotor may drop out at speed
        slipping = support(healthy._replace(holding=healthy.holding + coupling * slip))
        frozen[joint] = ca.fmax(frozen[joint], slipping)
        if structure.prescribed[i]:
            yield Hypothesis(Cause.LOST_STEPS, joint, slipping)
        else:
            dead = healthy._replace(drive=healthy.drive * (1 - own))
            yield Hypothesis(Cause.DEAD_MOTOR, joint, support(dead))
        # No push could hold a reading so still, so this counts for more.
        stalled = 2 * (misfits[joint] - ca.mmax(misfits * (1 - own)))
        yield Hypothesis(Cause.STALLED_MOTOR, joint, stalled, still[joint])

    for joint, own in enumerate(np.eye(structure.n)):
        yield Hypothesis(Cause.FROZEN_ENCODER, joint, 1.5 * frozen[joint], still[joint])
        sign = 1 - 2 * own
        mirrored = motion._replace(q=sign * motion.q, v=sign * motion.v, a=sign * motion.a)
        reversed_encoder = equations_of(numbers, mirrored, sign * pull)
        yield Hypothesis(Cause.REVERSED_ENCODER, joint, support(reversed_encoder))
