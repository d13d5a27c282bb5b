"""Stopping a rig whose hardware is broken, and naming the cause.

Each fault has Page's cumulative sum of its support, in s:

    evidence = max(evidence + (support - DRIFT) dt, 0)

and is proven once that outlasts any push.
"""

import math
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.modes import Cause
from cartpole_mpc.control.mrt.encoders import Encoders, Reading
from cartpole_mpc.control.mrt.faults import (
    equations_of,
    healthy_factor,
    hypotheses,
    misfit,
    residual,
)
from cartpole_mpc.control.mrt.motion import Motion
from cartpole_mpc.control.mrt.noise import OUTLIER
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr, clip, is_in
from cartpole_mpc.solver.vector import choose
from cartpole_mpc.task.rig import Bounds

PROOF = 0.3  # s of full support
DRIFT = 0.15
PULL_TIME = 4.0  # s in which the steady pull on a joint at rest may change by its natural effort
PROBE_WAIT = 2.0  # time constants for which a healthy rig's reading may rest
PROBE_TIME = 3.0  # and in which the probe then grows to the natural command
WORST_ZERO = 0.5  # rad: further off, the filter learns a zero too slowly for a swing-up
REVERSALS = (Cause.REVERSED_MOTOR, Cause.REVERSED_ENCODER)


class Alarm(NamedTuple):
    cause: Expr = 0.0  # a Cause
    joint: Expr = 0.0
    value: Expr = 0.0  # for the message


class Guard(NamedTuple):
    evidence: Expr  # s, for each hypothesis
    pull: Expr  # [n] a steady effort that the model lacks
    misfit: Expr  # [n] the mean over the last few seconds, from 0 to 1
    answered: Expr  # [nu] the effort that the motion showed, times that commanded, summed
    commanded: Expr  # [nu] the square of the latter, summed
    watched_for: Expr = 0.0  # s
    suspect: Alarm = Alarm()  # the fault with the most evidence, if any has more than one sample's
    alarm: Alarm = Alarm()

    @property
    def strength(self) -> Expr:
        """[nu] how much each joint answers its command, as a share of what the model says."""
        return self.answered / self.commanded


def first_guard(numbers: Numbers) -> Guard:
    n = numbers.structure.n
    nu = len(numbers.structure.driven)
    return Guard(np.zeros(3 * nu + 2 * n), np.zeros(n), np.zeros(n), np.ones(nu), np.ones(nu))


def watch(numbers: Numbers, guard: Guard, motion: Motion, encoders: Encoders) -> Guard:
    """Take a sample of the motion."""
    dt = motion.after
    # A reversed wire shows at once, and leaves no time to wait. So a sample or two are enough
    # while the wiring is still untried.
    quick_proof = clip(guard.watched_for / 2, 1.25 * numbers.spacing, PROOF)

    evidence = ca.SX(guard.evidence)
    suspect = Alarm()
    strongest = numbers.spacing
    still = encoders.still_for >= dt * 0.99
    # The longer a reading stands, the less acceleration can hide within its count.
    motion = motion._replace(a_noise=motion.a_noise / clip(encoders.still_for / (2 * dt), 1, 3))
    for k, fault in enumerate(hypotheses(numbers, motion, guard.pull, still)):
        evidence[k] = fault.possible * ca.fmax(evidence[k] + (fault.support - DRIFT) * dt, 0)
        named = Alarm(float(fault.cause), float(fault.joint))
        suspect = choose(evidence[k] > strongest, named, suspect)
        strongest = ca.fmax(strongest, evidence[k])
    needed = ca.if_else(
        suspect.cause == Cause.LOST_STEPS, PROOF * 2 / 3, PROOF
    )  # they come in fits
    proven = strongest > ca.if_else(is_in(suspect.cause, *REVERSALS), quick_proof, needed)

    watched = _learn(numbers, guard, motion)._replace(
        evidence=evidence, suspect=suspect, watched_for=ca.fmin(guard.watched_for + dt, 2 * PROOF)
    )
    alarm = choose(proven, suspect, Alarm())
    return raise_alarm(numbers, watched, alarm)


def check_reading(
    numbers: Numbers, guard: Guard, encoders: Encoders, reading: Reading, travel: Bounds
) -> Guard:
    """Stop for a count that has jumped, or a joint that has left its travel."""
    q = encoders.position
    passed = ca.fabs(q - clip(q, *travel)) > OUTLIER * encoders.noise.rms + numbers.size / 500
    for joint in range(numbers.structure.n):
        jump = reading.jump[joint]
        guard = raise_alarm(numbers, guard, Alarm((jump != 0) * Cause.JUMPED_COUNT, joint, jump))
    for joint in range(numbers.structure.n):
        guard = raise_alarm(
            numbers, guard, Alarm(passed[joint] * Cause.PASSED_LIMIT, joint, q[joint])
        )
    return guard


def check_zeros(numbers: Numbers, guard: Guard, zero_error: Expr) -> Guard:
    """Stop for a pole that swings about some other place than its zero."""
    for joint in numbers.structure.poles:
        wrong = ca.fabs(zero_error[joint]) > WORST_ZERO
        guard = raise_alarm(numbers, guard, Alarm(wrong * Cause.WRONG_ZERO, joint))
    return guard


def raise_alarm(numbers: Numbers, guard: Guard, alarm: Alarm) -> Guard:
    """The first cause is the one that is kept."""
    new = numbers.guards * (alarm.cause > 0) * (guard.alarm.cause < 1)
    return guard._replace(alarm=choose(new, alarm, guard.alarm))


def probe(numbers: Numbers, encoders: Encoders, driving_for: Expr) -> Expr:
    """[nu] a net command that shakes a rig which is too still to show a frozen encoder.

    It grows until every reading has changed, and slowly at first, as a healthy rig needs little.
    """
    stillness = numbers.frequency * ca.fmin(ca.mmax(encoders.still_for), driving_for)
    size = clip((stillness - PROBE_WAIT) / PROBE_TIME, 0, 1) ** 3 * numbers.probes
    return size * ca.cos(math.pi * stillness) * numbers.natural_command


def _learn(numbers: Numbers, guard: Guard, motion: Motion) -> Guard:
    """Follow what a healthy rig may do other than its model says."""
    structure = numbers.structure
    equations = equations_of(numbers, motion, guard.pull)
    scale = ca.SX(numbers.natural_effort)
    scale[structure.driven] = numbers.drive_effort
    # The pull of a spring or a cable changes as the joint moves, which a stalled one does not.
    travel_rate = structure.selection @ numbers.of_drives(ca.fabs(motion.v) / numbers.size)
    most = scale * motion.after * (travel_rate + 1 / PULL_TIME)
    pull = guard.pull + clip(residual(equations, healthy_factor(numbers)) / 2, -most, most)

    commanded = numbers.of_drives(equations.drive / scale)
    answered = commanded + numbers.of_drives((equations.inertial - equations.net) / scale)
    weight = commanded**3 * (ca.fabs(answered) < 4 * ca.fabs(commanded))  # pushes tell nothing
    weight *= numbers.of_drives(equations.holding) == 0  # nor does a joint that may be sticking
    keep = 1 - ca.fmin(weight * commanded, 1) / 50
    return guard._replace(
        pull=pull,
        misfit=guard.misfit
        + motion.after / PULL_TIME * (misfit(numbers, equations) - guard.misfit),
        answered=keep * guard.answered + weight * answered,
        commanded=keep * guard.commanded + weight * commanded,
    )
