"""Fitting as much of a rig as its logs show: all of it, its poles alone, or nothing."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from cartpole_mpc.identify.fitter import Fitter
from cartpole_mpc.identify.grade import Grade, Motor, drive_more, what_to_record
from cartpole_mpc.identify.guided import carriers, guided
from cartpole_mpc.identify.identification import Identified, PoorFitError, check_of, fit_whole
from cartpole_mpc.identify.selection import LEAST_WINDOWS, PoorRecordingError, balances
from cartpole_mpc.identify.stretches import without
from cartpole_mpc.identify.turning import turning_doubt, wrong_turns
from cartpole_mpc.identify.values import Estimate, Remark, Value, stated_values
from cartpole_mpc.recording.log import Log
from cartpole_mpc.task.task import Task
from cartpole_mpc.task.unknowns import Unknowns


def identify(task: Task, logs: list[Log], kept: frozenset[str], held: list[str]) -> Identified:
    fitter = Fitter(task, logs, kept, held)
    if task.model.tree.axle:
        return _two_wheeler(fitter)
    try:
        whole = fit_whole(fitter)
    except PoorFitError as error:
        if partial := _partial_fit(fitter, error):
            return partial
        raise
    if whole.grade is not Grade.GOOD and (partial := _partial_fit(fitter, whole)):
        return partial
    if whole.grade is Grade.GOOD and balances(logs, task.rig, swings=0):
        doubt = "But the rig only balances, which shows too little to be sure of its motor."
        reason = f"{whole.reason} {doubt} {what_to_record(fitter.rig)}"
        whole = whole._replace(grade=Grade.FAIR, reason=reason, motor=Motor.UNCERTAIN)
    return whole._replace(values=list(_doubted(task, whole)))


def _two_wheeler(fitter: Fitter) -> Identified:
    """It has no part that could be fitted alone."""
    task, logs = fitter.task, fitter.logs
    if balances(logs, fitter.rig):
        return _stated(fitter)
    try:
        whole = fit_whole(fitter)
    except PoorFitError as error:
        if not error.cause and (finding := wrong_turns(logs, task)):
            raise PoorFitError(f"{error} {finding}") from None
        raise
    if doubt := turning_doubt(without(logs, whole.left_out), task):
        grade = Grade.FAIR if whole.grade is Grade.GOOD else whole.grade
        whole = whole._replace(grade=grade, reason=f"{whole.check.words(fitter.rig)} {doubt}")
    return whole._replace(values=list(_doubted(task, whole)))


def _partial_fit(fitter: Fitter, whole: Identified | PoorFitError) -> Identified | None:
    """A fit of less, if the logs bear it out better than that of the `whole` rig."""
    logs = fitter.logs
    failed = isinstance(whole, PoorFitError) or whole.grade is Grade.POOR
    moved = carriers(fitter.rig, fitter.held)
    by_hand = [joint for joint in moved if not any(joint in log.commands for log in logs)]
    poles = _poles(fitter, by_hand)
    if poles and (failed or poles.grade is Grade.GOOD):
        return poles
    if isinstance(whole, PoorFitError) and whole.cause:
        return None
    if balances(logs, fitter.rig, swings=LEAST_WINDOWS - 1 if failed else 0):
        return _stated(fitter)
    unexplained = isinstance(whole, PoorFitError) or whole.motor is Motor.UNEXPLAINED
    if unexplained and moved != by_hand and (poles := _poles(fitter, moved)):
        joint = next(joint for joint in moved if joint not in by_hand)
        reason = (
            f"Only the poles are fitted, with the motion of '{joint}' taken as given. Its motor is"
            " uncertain: no model of it fits this log, so it and its load stay as stated. It may be"
            f" weaker one way, wired in reverse or held by its gears. {drive_more(fitter.rig)}"
        )
        return poles._replace(grade=Grade.FAIR, reason=reason)
    return None


def _poles(fitter: Fitter, given: list[str]) -> Identified | None:
    """With the motion of the joints `given` taken as it was measured. None if that fails."""
    if not given:
        return None
    stated = stated_values(fitter.unknowns, Remark.UNSHOWN)
    moved, pieces = guided(fitter.task, fitter.logs, given)
    every = Unknowns(moved, moved.rig).quantities
    own = {q.name for q in every if _belongs(q.name, fitter.task, given)}
    with suppress(PoorFitError, PoorRecordingError):
        poles = fit_whole(Fitter(moved, pieces, fitter.kept | own, fitter.held), given)
        if poles.grade is not Grade.POOR:
            found = {value.name: value for value in poles.values if value.name not in own}
            values = [found.get(value.name, value) for value in stated]
            return poles._replace(values=values, left_out=[])
    return None


def _stated(fitter: Fitter) -> Identified:
    theta = np.zeros(fitter.unknowns.size)
    reason = (
        "In this log the rig only balances, which shows too little to fit a model or to check one."
        f" Every value stays as stated. {what_to_record(fitter.rig)}"
    )
    estimate = Estimate(fitter.unknowns, theta, np.eye(len(theta)))
    values = stated_values(fitter.unknowns, Remark.UNSHOWN)
    check = check_of(fitter, fitter.logs, theta)
    return Identified(estimate, values, check, Grade.FAIR, reason, Motor.UNCERTAIN, [])


def _doubted(task: Task, identified: Identified) -> Iterator[Value]:
    """The values, of which none is a finding if the verdict doubts its part."""
    for value in identified.values:
        if identified.grade is Grade.POOR and value.remark is not Remark.KEPT:
            yield value._replace(remark=Remark.POOR)
        elif (
            identified.motor is not Motor.SHOWN
            and value.remark is Remark.FOUND
            and _belongs(value.name, task, list(task.actuated))
        ):
            yield value._replace(remark=Remark.UNCERTAIN)
        else:
            yield value


def _belongs(name: str, task: Task, joints: list[str]) -> bool:
    """Whether it is a value of one of the joints, of their links or of their drives."""
    links = [joint.link for joint in task.model.tree.joints if joint.name in joints]
    return name == "delay" or name.rpartition(".")[0] in (*joints, *links)
