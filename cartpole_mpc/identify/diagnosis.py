"""How a recorded rig differs from its model, in words, from the same fit as `identify` makes."""

from collections.abc import Iterator

import numpy as np

from cartpole_mpc.analysis.advice import LATENESS
from cartpole_mpc.identify.faults import pressed_to_stop
from cartpole_mpc.identify.identification import Identification, Identified, PoorFitError
from cartpole_mpc.identify.selection import PoorRecordingError
from cartpole_mpc.identify.sources import LEAST_ROWS, log_of
from cartpole_mpc.recording.log import Log
from cartpole_mpc.recording.run import Run
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

MAX_JOINTS = 3  # a larger rig's fit takes too long to compile for a report
TIME_CONSTANTS = 150  # from the start of the run, where the rig moves most
PUSH_MARGIN = 0.02  # s: a recorded push is stamped only by the measurement before it
# The differences that are large enough to name.
RESPONSE = 1.33  # a factor on a joint's response to its command
FREQUENCY = 1.15  # a factor on how fast the rig topples
FRICTION = 0.05  # of the joint's natural effort
DRIVE_LOSS = 0.15  # of its drive's natural command


def diagnose(run: Run) -> None:
    """Give the verdict what a fit finds."""
    verdict = run.verdict
    keys = run.settings.task.mrt
    if not verdict.advises or keys.excite or keys.adapt:
        return
    if not verdict.settled:
        verdict.mismatches = mismatches(run)
    elif run.settings.task.plant.backend == "external":  # whose delay only a fit can tell
        verdict.mismatches = mismatches(run, delay_only=True)


def mismatches(run: Run, delay_only: bool = False) -> list[str] | None:
    """A line for each clear difference, or None if the run cannot tell."""
    task = run.settings.task
    rig = run.settings.rig
    log = log_of(run, "")
    if finding := pressed_to_stop(log, rig):
        return [finding]
    pieces = _between_pushes(run, log)
    if rig.n > MAX_JOINTS or not (log.commands and pieces):
        return None
    try:
        identified = Identification(task).run(pieces)
    except PoorRecordingError:
        return None
    except PoorFitError as error:
        vague = "The rig does not move as its model says: check units and axes, or look for pushes."
        return None if delay_only else [error.cause or vague]
    found = list(_lateness(task, rig, identified))
    found += () if delay_only else _differences(task, rig, identified)
    if found:
        found[-1] += " `cartpole-mpc identify` makes a model from this recording."
    return found


def _between_pushes(run: Run, log: Log) -> list[Log]:
    """The early part of a log, in the stretches in which no known push acted."""
    task = run.settings.task
    end = log.times[0] + TIME_CONSTANTS / run.settings.rig.scales.frequencies[-1]
    kept = log.times < end
    for push in run.verdict.pushes:
        middle = push.time + task.plant.push_duration / 2
        kept &= abs(log.times - middle) > task.plant.push_duration / 2 + PUSH_MARGIN
    rows = np.flatnonzero(kept)
    stretches = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
    return [
        log._replace(times=log.times[rows], positions=log.positions[rows])
        for rows in stretches
        if len(rows) >= LEAST_ROWS
    ]


def _lateness(task: Task, rig: Rig, identified: Identified) -> Iterator[str]:
    """Over a short time, a lag is hard to tell from a delay, so they are taken together."""
    times = [value for value in identified.values if value.unit == "s"]
    later = times[-1].after - times[-1].before
    later += np.mean([value.after - value.before for value in times[:-1]])
    if abs(later) > LATENESS / rig.scales.frequencies[-1] + 1 / task.mrt.rate:
        delay = max(task.mrt.delay + later, 0.0)
        yield (
            f"The rig answers a command after about {delay:.2g} s,"
            f" but mrt.delay is {task.mrt.delay:g} s: try mrt.delay={delay:.2g}."
        )


def _differences(task: Task, rig: Rig, identified: Identified) -> Iterator[str]:
    fitted = identified.unknowns.rig(identified.theta)
    names = rig.model.joint_names
    q = identified.check.windows.positions[0, 0]
    old_M, new_M = (each.model.mass_matrix(q).diagonal() for each in (rig, fitted))
    heavier = new_M / old_M
    for i, joint in enumerate(rig.driven):
        response = fitted.gain[i] / rig.gain[i] / (1 if rig.prescribed[i] else heavier[joint])
        if not 1 / RESPONSE < response < RESPONSE:
            yield (
                f"'{names[joint]}' moves as if it got {response:.2g} times the commanded effort:"
                " check units, masses and the motor's constant, or try"
                f" joints.{names[joint]}.gain={task.joints[names[joint]].gain * response:.2g}."
            )
        wasted = fitted.dead_band[i] - rig.dead_band[i]
        if abs(wasted) > DRIVE_LOSS * rig.command_scale[i]:
            yield (
                f"The drive of '{names[joint]}' has a dead band of about"
                f" {fitted.dead_band[i]:.2g} {rig.units[i]}, not {rig.dead_band[i]:g}:"
                f" try joints.{names[joint]}.dead_band={fitted.dead_band[i]:.2g}."
            )
    old_moment, new_moment = (
        np.linalg.norm(r.parameters.first_moment, axis=1) for r in (rig, fitted)
    )
    for i, name in enumerate(names):
        friction = fitted.parameters.friction[i] / heavier[i]
        least = DRIVE_LOSS * rig.scales.effort[i] or FRICTION * rig.scales.natural_effort[i]
        if abs(friction - rig.parameters.friction[i]) > least:
            kind, unit = ("torque", "N m") if rig.angles[i] else ("force", "N")
            yield (
                f"A {kind} of about {friction:.2g} {unit} of friction acts on '{name}',"
                f" but the model has {rig.parameters.friction[i]:g}:"
                f" try joints.{name}.friction={friction:.2g}."
            )
        if rig.scales.swinging[i] and old_moment[i] and i == rig.n - 1:
            faster = np.sqrt(new_moment[i] / old_moment[i] / heavier[i])
            if not 1 / FREQUENCY < faster < FREQUENCY:
                yield f"'{name}' swings {faster:.2g} times as fast as its model: check its length."
