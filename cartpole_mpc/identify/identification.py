"""From logs to a model of the whole rig: the order of the fits.

1. A scan picks the delay to start from. A rough fit follows, on quarters of windows and then on
   whole ones. Stretches that the guard's equations then find unexplained are left out.
2. If much is still unexplained, the usual mistakes in signs, zeros and units are undone in turn,
   and one that makes the fit clearly good is named.
3. The noise is taken from the errors, and enlarged for their correlation in time. Driven windows
   are weighed, held out and judged as a group of their own.
4. Static friction has no useful derivative, so a few values of it are tried.
5. The windows that were held out give the error that is printed. A last fit then uses them all,
   and lengthens those of a free swing, to show its slow decay.
6. Friction, damping, springs, zeros, offsets and the drives' values go back to the stated ones,
   one at a time, unless they clearly differ.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.mrt.numbers import numbers_of
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, RunError
from cartpole_mpc.identify.faults import (
    HOPELESS,
    find_fault,
    frozen_encoder,
    hypotheses,
    reversed_motor,
)
from cartpole_mpc.identify.fitter import Fitter, Rough
from cartpole_mpc.identify.grade import GOOD, MUCH, Check, Grade, Motor, judge, what_to_record
from cartpole_mpc.identify.inertial import wander
from cartpole_mpc.identify.refine import lengthen, simplify, try_breakaways
from cartpole_mpc.identify.selection import PoorRecordingError, choose, effort_kept, held_out
from cartpole_mpc.identify.stretches import Stretch, unexplained_stretches, without
from cartpole_mpc.identify.values import Estimate, Value, describe
from cartpole_mpc.identify.windows import noise_of, on_time
from cartpole_mpc.recording.log import Log

SUSPECT = 0.03  # of a joint's motion, in mean square: if more is left over, faults are looked for
LATE = 0.3  # of the fastest time constant: so much more delay than stated is doubted


class PoorFitError(RunError):
    """No model explains the logs. `cause` is the finding, if a usual fault would explain them."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


class Identified(NamedTuple):
    estimate: Estimate
    values: list[Value]
    check: Check
    grade: Grade
    reason: str  # for the grade
    motor: Motor
    left_out: list[Stretch]
    given: Sequence[str] = ()  # the joints whose motion was taken as measured, and not predicted


def fit_whole(fitter: Fitter, given: Sequence[str] = ()) -> Identified:
    """The commands of the joints `given` are their measured motion, so they have no motor."""
    logs = fitter.logs
    choose(logs, fitter.rig)  # which refuses logs that show too little
    if finding := frozen_encoder(logs, fitter.rig):
        raise PoorFitError(finding, finding)
    whole = fitter.rough(logs)
    clean, left_out = _clean(fitter, whole)
    lost = _share_lost(fitter, logs, left_out)
    if not given and (finding := _fault(fitter, whole, clean, lost)):
        raise PoorFitError(finding, finding)
    _refuse_failure(fitter, clean)
    identified = _finish(fitter, clean, left_out, lost, given)
    unexplained = identified.check.missed(fitter.rig).max() > GOOD
    if left_out and unexplained and whole.misfit.beyond_noise < HOPELESS:
        # The rest is not explained either, so the model lacks something, and nobody pushed.
        return _finish(fitter, whole, [], 0.0, given)
    return identified


def _clean(fitter: Fitter, whole: Rough) -> tuple[Rough, list[Stretch]]:
    """Leave out what the fit does not explain, and fit again. The first fit may be misled."""
    numbers = numbers_of(Settings.initial(fitter.task))
    logs = whole.logs
    best = whole
    left_out: list[Stretch] = []
    for _ in range(3):
        _, zero, delay = fitter.unknowns.numbers(best.theta)
        rig = fitter.unknowns.rig(best.theta)
        late = fitter.unknowns.lateness(best.theta)[:, 0]
        timely = [on_time(log, rig, late) for log in logs]
        stretches = unexplained_stretches(timely, numbers, rig, zero[:, 0], delay.item(0))
        cleaned = without(logs, stretches)
        # If too little would be left, of the motion or of the drives' work, the model is wrong.
        if stretches == left_out or not cleaned or effort_kept(cleaned, logs, rig) < MUCH:
            break
        try:
            best, left_out = fitter.rough(cleaned), stretches
        except PoorRecordingError:
            break
    return best, left_out


def _share_lost(fitter: Fitter, logs: list[Log], left_out: list[Stretch]) -> float:
    """Of the time in which the rig moved, or of the drives' work: whichever is more."""
    seconds = sum(stretch.end - stretch.start for stretch in left_out)
    moving = np.ptp(choose(logs, fitter.rig).times, axis=1).sum()
    return max(seconds / moving, 1 - effort_kept(without(logs, left_out), logs, fitter.rig))


def _fault(fitter: Fitter, whole: Rough, clean: Rough, lost: float) -> str:
    """The usual fault that the logs clearly show, or ""."""
    hidden = lost > MUCH and whole.misfit.beyond_noise > GOOD**2  # by what was left out
    if clean.misfit.beyond_noise > SUSPECT or fitter.implausible_value(clean.theta) or hidden:
        return find_fault(fitter, whole, hypotheses(whole.logs, fitter.rig))
    # A reversed motor passes for a long delay under swinging commands, and else for a weak motor.
    unknowns = fitter.unknowns
    before, after = (unknowns.values(theta) for theta in (0 * clean.theta, clean.theta))
    later = sum(after[q.name] - before[q.name] for q in unknowns.quantities if q.unit == "s")
    late = later * fitter.rig.scales.frequencies[-1] > LATE
    if late or clean.misfit.beyond_noise > GOOD**2:
        return find_fault(fitter, clean, reversed_motor(clean.logs, fitter.rig))
    return ""


def _refuse_failure(fitter: Fitter, rough: Rough) -> None:
    left = rough.misfit.beyond_noise
    implausible = fitter.implausible_value(rough.theta)
    if implausible and left < GOOD**2:
        finding = f"Check the units of the commands, the positions and the URDF: {implausible}."
        raise PoorFitError(finding, finding)
    if implausible or left > HOPELESS:
        raise PoorFitError(
            "a poor fit: no model of this rig explains the recording, as"
            f" {min(left**0.5, 1):.0%} of a joint's motion is left over."
            " Check the units and signs, the columns and the URDF's axes,"
            f" and keep hands and end stops off the rig. {what_to_record(fitter.rig)}"
        )


def _finish(
    fitter: Fitter, rough: Rough, left_out: list[Stretch], lost: float, given: Sequence[str]
) -> Identified:
    """From a rough fit to the last one, with its check."""
    logs, theta, _ = rough
    windows = choose(logs, fitter.rig)
    unseen = held_out(windows)
    fit = fitter.fit(logs, windows[~unseen])
    fit.reweigh(theta)
    theta = fitter.solve(fit, theta, 15)
    fit.reweigh(theta)
    theta = try_breakaways(fitter, fit, theta)
    check = check_of(fitter, logs, theta)

    # The check is made, so the result need not do without those windows.
    fit = fitter.fit(logs, windows)
    fit.reweigh(theta)
    theta = try_breakaways(fitter, fit, fitter.solve(fit, theta, 8))
    fit, theta = lengthen(fitter, logs, windows, theta)
    covariance = fit.linearized(theta, fitter.uncertain).covariance()
    theta, free = simplify(fitter, fit, theta)
    _refuse_failure(fitter, rough._replace(theta=theta))
    estimate = Estimate(fitter.unknowns, theta, covariance)
    commanded = np.isin(
        np.take(fitter.rig.model.joint_names, fitter.rig.driven),
        [joint for log in logs for joint in log.commands if joint not in given],
    )
    misfit = fit.misfit(theta, check.noise).beyond_noise ** 0.5
    verdict = judge(check, fitter.rig, estimate, commanded, misfit, lost)
    values = describe(estimate, free)
    return Identified(estimate, values, check, *verdict, left_out, given)


def check_of(fitter: Fitter, logs: list[Log], theta: Array) -> Check:
    windows = choose(logs, fitter.rig)
    fit = fitter.fit(logs, windows[held_out(windows)])
    before, after = (fit.residuals(each).errors for each in (0 * theta, theta))
    usual = windows.curvature().mean(axis=0)
    noise = np.hypot(
        noise_of(logs, fitter.rig), wander(logs, fitter.task, np.ptp(windows.times[0]))
    )
    return Check(fit.windows, before, after, noise, usual)
