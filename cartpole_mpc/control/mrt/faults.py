"""Does the motion fit the model, or does a fault explain it better?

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
from cartpole_mpc.control.mrt.motion import SLIP, Motion
from cartpole_mpc.control.mrt.numbers import PROOF, Numbers
from cartpole_mpc.model.symbolic import Expr, beyond, clip
from cartpole_mpc.task.rig import Bounds

# The factor by which a healthy joint's acceleration may differ from the model's.
DRIVEN_FACTOR = 2.0
PASSIVE_FACTOR = 1.3  # also for a stepper
UNSETTLED_FACTOR = 3.5  # for any joint, until the model has been learnt
# The standard deviation of a residual, beyond the encoders' noise.
DRIVEN_ERROR = 0.08  # of the drive's natural effort
PASSIVE_ERROR = 0.02  # of the joint's
TERM_ERROR = 0.1  # of each term of its equation
WORST_ZERO = 0.5  # rad: further off, the filter learns a zero too slowly for a swing-up
CONTRADICTION = 3.0  # standard deviations: further off, a residual says no more, as pushes are rare


class Equations(NamedTuple):
    """The terms of each joint's equation, as efforts [n]."""

    inertial: Expr  # M_ii a_i
    drive: Expr
    load: Expr  # all the rest
    pull: Expr  # which is in the load
    holding: Expr  # what friction may add, either way
    deviation: Expr
    per_output: Expr  # the effort for a unit of a drive's output

    @property
    def net(self) -> Expr:
        """What accelerates each joint, by the model."""
        return self.drive - self.load


class Answer(NamedTuple):
    """[nu] what each drive must have put out, by the motion."""

    outputs: Bounds
    deviation: Expr
    duration: Expr  # s, for which this sample stands


class Seen(NamedTuple):
    """Arrays are [n]."""

    motion: Motion
    unseen: Expr  # how far each joint should have moved while its reading stood still
    told: Expr  # its velocities as they were measured, or NaN
    still: Expr  # the readings that have not changed since the last sample
    pull: Expr  # a steady effort that the model lacks
    zero_error: Expr
    least_misfit: Expr  # of the driven joints, at the delay that has suited them best
    watched_for: Expr  # s


class Hypothesis(NamedTuple):
    cause: Cause
    joint: int
    support: Expr  # its log-likelihood ratio to health, as a share of a contradiction's
    proof: Expr  # s of full support that prove it
    possible: Expr = 1.0  # if not, it is ruled out, whatever came before
    credit: Expr = 0.0  # proofs, at most, by which a motion that speaks against it is remembered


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
    per_output = loaded + (1 - loaded) * inertia
    return Equations(
        per_output=per_output,
        inertial=inertia * motion.a,
        drive=structure.selection @ motion.outputs * per_output,
        load=loaded * (ca.sum2(loads) - pull) + ca.sum2(reaction),
        pull=loaded * pull,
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
    net, holding = equations.net, equations.holding
    return beyond(equations.inertial, *_widened(net - holding, net + holding, factor))


def misfit(error: Expr, deviation: Expr) -> Expr:
    """The negative log-likelihood of each error, from 0 to 1 for a contradiction."""
    return ca.fmin((error / (CONTRADICTION * deviation)) ** 2, 1)


def answer_of(numbers: Numbers, motion: Motion, pull: Expr) -> Answer:
    equations = equations_of(numbers, motion, pull)
    effort, holding, deviation = (
        numbers.of_drives(each / equations.per_output)
        for each in (equations.inertial + equations.load, equations.holding, equations.deviation)
    )
    factor = numbers.of_drives(healthy_factor(numbers))
    return Answer(_widened(effort - holding, effort + holding, factor), deviation, motion.after)


def own_joints(numbers: Numbers) -> range:
    """Those that are judged here. A two-wheeler's first three are, in wheel_faults.py."""
    return range(3 if numbers.driving else 0, numbers.structure.n)


def hypotheses(numbers: Numbers, seen: Seen) -> Iterator[Hypothesis]:
    """Each needs a proof that outlasts a push, but half of that if no push could look like it."""
    structure = numbers.structure
    motion, pull, still = seen.motion, seen.pull, seen.still
    healthy = equations_of(numbers, motion, pull)

    def misfits_of(equations: Equations) -> Expr:
        return misfit(residual(equations, healthy_factor(numbers)), equations.deviation)

    misfits = misfits_of(healthy)
    misfits[structure.driven] = ca.fmin(numbers.of_drives(misfits), seen.least_misfit)

    def worst_misfit(faulty: Equations) -> Expr:
        """The pull may have been learnt from the very fault, so it may not be there."""
        doubt = faulty.pull / 2
        faulty = faulty._replace(load=faulty.load + doubt, holding=faulty.holding + ca.fabs(doubt))
        return ca.mmax(misfits_of(faulty))

    health = unreversed = ca.mmax(misfits)
    joints = own_joints(numbers)
    driven = [joint for joint in structure.driven if joint in joints]
    for joint in driven:
        # The poles feel a joint that moves other than it reads, by as much as it is driven.
        coupling = ca.fabs(numbers.mass_matrix(motion.q)[:, joint])
        slip = ca.fabs(healthy.drive[joint]) / coupling[joint]
        slip += numbers.frequency * ca.fabs(motion.v[joint])  # a rotor may drop out at speed
        slipping = worst_misfit(healthy._replace(holding=healthy.holding + coupling * slip))
        if structure.prescribed[structure.driven.index(joint)]:
            yield Hypothesis(Cause.LOST_STEPS, joint, health - slipping, PROOF)
        else:
            dead = healthy._replace(drive=healthy.drive * (1 - np.eye(structure.n)[joint]))
            powerless = worst_misfit(dead)
            yield Hypothesis(Cause.DEAD_MOTOR, joint, health - powerless, PROOF)
            unreversed = ca.fmin(unreversed, powerless)
        # The keeper withholds the command from a joint that it reckons to be at its limit.
        adrift = misfit(seen.unseen[joint], numbers.size[joint] / (2 * CONTRADICTION))
        stalled = ca.mmax(ca.vertcat(misfits[joint], health - slipping, adrift))
        yield Hypothesis(Cause.STALLED_MOTOR, joint, stalled, PROOF / 2, still[joint])

    # A reversed wire shows at once, and leaves no time to wait. So a sample or two are enough
    # while the wiring is still untried, but it must fit better than a motor with no power, too.
    wiring = clip(seen.watched_for / 2, 1.25 * numbers.spacing, PROOF)

    def reversal(cause: Cause, joint: int, faulty: Equations) -> Hypothesis:
        support = unreversed - worst_misfit(faulty)
        return Hypothesis(cause, joint, support, wiring, credit=PROOF / wiring - 1)

    for joint in driven:
        sign = 1 - 2 * np.eye(structure.n)[joint]
        yield reversal(Cause.REVERSED_MOTOR, joint, healthy._replace(drive=healthy.drive * sign))

    # A driver may have smoothed its velocities, which makes them late.
    late = ca.fabs(motion.a) * motion.after
    velocities = _widened(motion.v - late, motion.v + late, DRIVEN_FACTOR)
    noise = motion.a_noise * motion.after + SLIP * numbers.speed
    disagrees = misfit(beyond(seen.told, *velocities), noise)  # 0 for NaN
    for joint, own in enumerate(np.eye(structure.n)):
        if joint in joints and joint not in driven:
            yield Hypothesis(Cause.FROZEN_ENCODER, joint, misfits[joint], PROOF / 2, still[joint])
        yield Hypothesis(Cause.WRONG_VELOCITY, joint, disagrees[joint], PROOF / 2, 1 - still[joint])
        if joint not in joints:
            continue
        sign = 1 - 2 * own
        mirrored = motion._replace(q=sign * motion.q, v=sign * motion.v, a=sign * motion.a)
        yield reversal(Cause.REVERSED_ENCODER, joint, equations_of(numbers, mirrored, sign * pull))
    for joint in (pole for pole in structure.poles if pole in joints):
        # The filter learns a zero that is off. One that is far off, it does not even find.
        wrong = ca.fmax(ca.fabs(seen.zero_error[joint]) > WORST_ZERO, misfits[joint] / 2)
        yield Hypothesis(Cause.WRONG_ZERO, joint, wrong, 2 * PROOF)


def _widened(least: Expr, most: Expr, factor: Expr) -> Bounds:
    return Bounds(ca.fmin(least * factor, least / factor), ca.fmax(most * factor, most / factor))
