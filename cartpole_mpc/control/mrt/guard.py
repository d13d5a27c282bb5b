"""Stopping a rig whose hardware is broken, and naming the cause.

Each fault has Page's cumulative sum of its support, and is proven once that comes to 1:

    evidence = max(evidence + (support - DRIFT) dt / proof, -credit)
"""

import math
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.modes import Cause
from cartpole_mpc.control.mrt import wheel_faults
from cartpole_mpc.control.mrt.encoders import Encoders, Reading
from cartpole_mpc.control.mrt.faults import (
    DRIVEN_FACTOR,
    Seen,
    equations_of,
    healthy_factor,
    hypotheses,
    own_joints,
    residual,
)
from cartpole_mpc.control.mrt.motion import Motion
from cartpole_mpc.control.mrt.noise import OUTLIER
from cartpole_mpc.control.mrt.numbers import PROOF, Numbers
from cartpole_mpc.model.symbolic import Expr, clip
from cartpole_mpc.solver.vector import choose
from cartpole_mpc.task.rig import Bounds

DRIFT = 0.05
MOTOR_DOUBT = 1.25  # the factor by which it may be weaker or stronger than it has seemed
PULL_TIME = 4.0  # s in which the steady pull on a joint at rest may change by its natural effort
PROBE_WAIT = 2.0  # time constants for which a healthy rig's reading may rest
PROBE_TIME = 3.0  # and in which the probe then grows to the natural command


class Alarm(NamedTuple):
    cause: Expr = 0.0  # a Cause
    joint: Expr = 0.0
    value: Expr = 0.0  # for the message


class Guard(NamedTuple):
    evidence: Expr  # for each hypothesis
    pull: Expr  # [n] a steady effort that the model lacks
    answered: Expr  # [nu] the effort that the motion showed, times that commanded, summed
    commanded: Expr  # [nu] the square of the latter, summed
    # runtime/guard.c measures the delay.
    outputs: Expr  # [delays, nu] in the last sample, after each
    least_misfit: Expr
    delay_costs: Expr  # s, for each
    delay_index: Expr  # of the one in force
    delay: Expr  # s
    longest_delay: Expr  # s, that the limit keeper allows for
    watched_for: Expr = 0.0  # s
    suspect: Alarm = Alarm()  # the fault with the most evidence, if any is half proven
    alarm: Alarm = Alarm()

    @property
    def strength(self) -> Bounds:
        """[nu] how much each joint may answer its command, as a share of what the model says."""
        seen = clip(self.answered / self.commanded, 1 / DRIVEN_FACTOR, DRIVEN_FACTOR)
        return Bounds(ca.fmin(seen, 1) / MOTOR_DOUBT, ca.fmax(seen, 1) * MOTOR_DOUBT)


def first_guard(numbers: Numbers) -> Guard:
    n = numbers.structure.n
    nu = len(numbers.structure.driven)
    joints = own_joints(numbers)
    faults = n + wheel_faults.COUNT * bool(numbers.driving)
    for joint in joints:
        faults += 2 + 2 * (joint in numbers.structure.driven) + (joint in numbers.structure.poles)
    later = (np.arange(numbers.structure.delays) - numbers.delay_index) * numbers.delay_step
    unusual = later > numbers.unstated_delay + numbers.delay_step / 2
    return Guard(
        *(np.zeros(faults), np.zeros(n), np.ones(nu), np.ones(nu)),
        outputs=np.zeros((numbers.structure.delays, nu)),
        least_misfit=0.0,
        delay_costs=unusual * numbers.delay_proof,
        delay_index=numbers.delay_index,
        delay=numbers.delay,
        longest_delay=numbers.delay + numbers.unstated_delay,
    )


def watch(numbers: Numbers, guard: Guard, seen: Seen, felt: wheel_faults.Felt | None) -> Guard:
    """Take a sample of the motion."""
    dt = seen.motion.after
    evidence = ca.SX(guard.evidence)
    suspect = Alarm()
    strongest = 1 / 2
    of_wheels = wheel_faults.hypotheses(numbers, seen, felt) if felt else ()
    for k, fault in enumerate([*hypotheses(numbers, seen), *of_wheels]):
        more = (fault.support - DRIFT) * dt / fault.proof
        evidence[k] = fault.possible * ca.fmax(evidence[k] + more, -fault.credit)
        suspect = choose(evidence[k] > strongest, Alarm(float(fault.cause), fault.joint), suspect)
        strongest = ca.fmax(strongest, evidence[k])
    watched = _learn(numbers, guard, seen.motion)._replace(
        evidence=evidence, suspect=suspect, watched_for=ca.fmin(guard.watched_for + dt, 2 * PROOF)
    )
    return raise_alarm(numbers, watched, choose(strongest > 1, suspect, Alarm()))


def after_fall(numbers: Numbers, guard: Guard) -> Guard:
    """A two-wheeler that is miswired falls before that is proven, and a stop then costs nothing."""
    suspect = choose(guard.suspect.cause == Cause.PICKED_UP, Alarm(), guard.suspect)
    cleared = guard._replace(evidence=ca.fmin(guard.evidence, 0), suspect=Alarm())
    return raise_alarm(numbers, cleared, suspect)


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
        answered=keep * guard.answered + weight * answered,
        commanded=keep * guard.commanded + weight * commanded,
    )
