"""How a recorded rig differs from its model, in words, from the same fit as `identify` makes."""

from collections.abc import Callable, Iterator

import numpy as np

from cartpole_mpc.analysis.advice import LATENESS
from cartpole_mpc.errors import Array
from cartpole_mpc.identify.faults import pressed_to_stop
from cartpole_mpc.identify.fitter import Fitter
from cartpole_mpc.identify.grade import CLEAR, Motor
from cartpole_mpc.identify.identification import Identified, PoorFitError, fit_whole
from cartpole_mpc.identify.inertial import with_angle
from cartpole_mpc.identify.selection import PoorRecordingError, balances
from cartpole_mpc.identify.sources import LEAST_ROWS, log_of
from cartpole_mpc.identify.values import Estimate, last_pole, responses, swing_rate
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
    log = with_angle(log_of(run, ""), task)
    if not len(log.times):
        return None
    if finding := pressed_to_stop(log, rig):
        return [finding]
    pieces = _between_pushes(run, log)
    if rig.n > MAX_JOINTS or not (log.commands and pieces):
        return None
    try:
        if task.model.tree.axle and balances(pieces, rig):
            return None
        identified = fit_whole(Fitter(task, pieces))
    except PoorRecordingError:
        return None
    except PoorFitError as error:
        vague = "The rig does not move as its model says: check units and axes, or look for pushes."
        return None if delay_only else [error.cause or vague]
    if identified.motor is Motor.UNEXPLAINED:
        return None
    found = list(_lateness(task, rig, identified))
    found += () if delay_only else _differences(task, rig, identified)
    if not found:
        return [] if identified.motor is Motor.SHOWN else None
    found[-1] += " `cartpole-mpc identify` makes a model from this recording."
    return found


def _between_pushes(run: Run, log: Log) -> list[Log]:
    """The early part of a log, in the stretches in which no known push acted."""
    task = run.settings.task
    end = log.times[0] + TIME_CONSTANTS / run.settings.rig.scales.frequencies[-1]
    if (journey := run.verdict.journey) and journey.interruptions:  # the model has no floor or hand
        end = min(end, journey.interruptions[0].time)
    kept = log.times < end
    for push in run.verdict.pushes:
        middle = push.time + task.plant.push_duration / 2
        kept &= abs(log.times - middle) > task.plant.push_duration / 2 + PUSH_MARGIN
    rows = np.flatnonzero(kept)
    stretches = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
    return [log.rows(rows) for rows in stretches if len(rows) >= LEAST_ROWS]


def _clear_change(estimate: Estimate, figures: Callable[[Array], Array]) -> Array:
    """How each of the figures of theta changed in the fit; 0 if that is within its uncertainty."""
    change = figures(estimate.theta) - figures(0 * estimate.theta)
    return np.where(abs(change) > CLEAR * estimate.deviation(figures), change, 0.0)


def _lateness(task: Task, rig: Rig, identified: Identified) -> Iterator[str]:
    """Over a short time, a lag is hard to tell from a delay, so they are taken together."""
    unknowns = identified.estimate.unknowns

    def lateness(theta: Array) -> Array:
        lags = unknowns.model(theta).parameters.lag[rig.driven]
        return unknowns.numbers(theta)[2][:, 0] + lags.mean()

    later = _clear_change(identified.estimate, lateness).item()
    if abs(later) > LATENESS / rig.scales.frequencies[-1] + 1 / task.mrt.rate:
        delay = max(task.mrt.delay + later, 0.0)
        yield (
            f"The rig answers a command after about {delay:.2g} s,"
            f" but mrt.delay is {task.mrt.delay:g} s: try mrt.delay={delay:.2g}."
        )


def _differences(task: Task, rig: Rig, identified: Identified) -> Iterator[str]:
    estimate = identified.estimate
    names = rig.model.joint_names
    q = identified.check.windows.positions[0, 0]

    def change(figures: Callable[[Rig], Array]) -> Array:
        return _clear_change(estimate, lambda theta: figures(estimate.unknowns.rig(theta)))

    def friction_as_felt(fitted: Rig) -> Array:
        """On the stated masses, as only its ratio to the mass is known."""
        old, new = (each.model.mass_matrix(q).diagonal() for each in (rig, fitted))
        return fitted.parameters.friction * old / new

    stronger = np.exp(change(lambda fitted: np.log(abs(responses(fitted, q)))))
    wasted = change(lambda fitted: fitted.dead_band)
    for i, joint in enumerate(rig.driven):
        name = names[joint]
        if not 1 / RESPONSE < stronger[i] < RESPONSE:
            yield (
                f"'{name}' moves as if it got {stronger[i]:.2g} times the commanded effort:"
                " check units, masses and the motor's constant, or try"
                f" joints.{name}.gain={task.joints[name].gain * stronger[i]:.2g}."
            )
        if abs(wasted[i]) > DRIVE_LOSS * rig.command_scale[i]:
            dead_band = max(rig.dead_band[i] + wasted[i], 0.0)
            yield (
                f"The drive of '{name}' has a dead band of about {dead_band:.2g} {rig.units[i]},"
                f" not {rig.dead_band[i]:g}: try joints.{name}.dead_band={dead_band:.2g}."
            )
    rougher = change(friction_as_felt)
    for i, name in enumerate(names):
        least = DRIVE_LOSS * rig.scales.effort[i] or FRICTION * rig.scales.natural_effort[i]
        if abs(rougher[i]) > least:
            friction = max(rig.parameters.friction[i] + rougher[i], 0.0)
            kind, unit = ("torque", "N m") if rig.angles[i] else ("force", "N")
            yield (
                f"A {kind} of about {friction:.2g} {unit} of friction acts on '{name}',"
                f" but the model has {rig.parameters.friction[i]:g}:"
                f" try joints.{name}.friction={friction:.2g}."
            )
    pole = last_pole(rig)
    if rig.scales.swinging[pole] and swing_rate(rig, q):
        faster = np.exp(change(lambda fitted: np.log([swing_rate(fitted, q)]))).item()
        if not 1 / FREQUENCY < faster < FREQUENCY:
            name = names[pole]
            yield f"'{name}' swings {faster:.2g} times as fast as its model: check its length."
