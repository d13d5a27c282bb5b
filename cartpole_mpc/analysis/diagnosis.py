"""How a recorded rig differs from its model, in words, from the same fit as `identify` makes."""

from collections.abc import Iterator

import numpy as np

from cartpole_mpc.analysis.identification import (
    Identification,
    Identified,
    PoorFitError,
    PoorRecordingError,
)
from cartpole_mpc.analysis.playback import Run
from cartpole_mpc.analysis.sources import log_of
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

MAX_JOINTS = 3  # a larger rig's fit takes too long to compile for a report
TIME_CONSTANTS = 150  # from the start of the run, where the rig moves most
# The differences that are large enough to name.
RESPONSE = 1.33  # a factor on a joint's response to its command
PACE = 1.15  # a factor on how fast the rig topples
FRICTION = 0.05  # of the joint's natural effort
DRIVE_LOSS = 0.15  # of its drive's natural command
LATENESS = 0.05  # of the fastest time constant


def mismatches(run: Run) -> list[str] | None:
    """A line for each clear difference, or None if the run cannot tell."""
    task = run.settings.task
    rig = run.settings.rig
    log = log_of(run, "")
    if rig.n > MAX_JOINTS or not log.commands:
        return None
    early = log.times < log.times[0] + TIME_CONSTANTS / rig.scales.frequencies[-1]
    log = log._replace(times=log.times[early], positions=log.positions[early])
    try:
        identified = Identification(task).run([log])
    except PoorRecordingError:
        return None
    except PoorFitError as error:
        vague = "The rig does not move as its model says: check units and axes, or look for pushes."
        return [error.mistake or vague]
    found = [*_lateness(task, rig, identified), *_differences(rig, identified)]
    if found:
        found[-1] += " `cartpole-mpc identify` makes a model from this recording."
    return found


def _lateness(task: Task, rig: Rig, identified: Identified) -> Iterator[str]:
    """Over a short time, a lag is hard to tell from a delay, so they are taken together."""
    times = [value for value in identified.values if value.unit == "s"]
    later = times[-1].after - times[-1].before
    later += np.mean([value.after - value.before for value in times[:-1]])
    if abs(later) > LATENESS / rig.scales.frequencies[-1] + 1 / task.mrt.rate:
        yield (
            f"The rig answers a command after about {task.mrt.delay + later:.2g} s,"
            f" but mrt.delay is {task.mrt.delay:g} s."
        )


def _differences(rig: Rig, identified: Identified) -> Iterator[str]:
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
                " check units, masses and the motor's constant."
            )
        wasted = fitted.dead_band[i] - rig.dead_band[i]
        if abs(wasted) > DRIVE_LOSS * rig.command_scale[i]:
            yield (
                f"The drive of '{names[joint]}' has a dead band of about"
                f" {fitted.dead_band[i]:.2g} {rig.units[i]}, not {rig.dead_band[i]:g}."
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
                f" but the model has {rig.parameters.friction[i]:g}."
            )
        if rig.scales.swinging[i] and old_moment[i] and i == rig.n - 1:
            pace = np.sqrt(new_moment[i] / old_moment[i] / heavier[i])
            if not 1 / PACE < pace < PACE:
                yield f"'{name}' swings {pace:.2g} times as fast as its model: check its length."
