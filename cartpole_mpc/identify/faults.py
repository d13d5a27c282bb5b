"""The usual faults of wiring, zeros and units. When no model fits, each is undone in turn."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cartpole_mpc.identify.fitter import Fitter, Rough
from cartpole_mpc.identify.selection import PoorRecordingError, balances, choose
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.recording.log import Log
from cartpole_mpc.task.rig import Rig

CLEARLY_GOOD = 0.01  # of each joint's motion, in mean square and with the noise
HOPELESS = 0.15  # beyond the noise: no model explains a log of which so much is left over
BETTER = 3.0  # the factor by which one misfit is clearly less than another
SWINGS = 0.02  # rad, RMS: in less, gravity does too little to show which way is up
AT_STOP = 0.02  # of a joint's natural size, from a position limit
PRESSED = 2.0  # time constants


class Hypothesis(NamedTuple):
    finding: str
    logs: list[Log]  # with the fault undone


def find_fault(fitter: Fitter, rough: Rough, tried: Iterable[Hypothesis]) -> str:
    """The finding whose remedy makes the fit clearly good, or "". If several do, it names each."""
    to_beat = math.inf if fitter.implausible_value(rough.theta) else rough.misfit.total / BETTER
    left: dict[str, float] = {}
    for finding, logs in tried:
        with suppress(PoorRecordingError):
            trial = fitter.rough(logs, HOPELESS)
            if not fitter.implausible_value(trial.theta):
                left[finding] = min(trial.misfit.total, left.get(finding, math.inf))
    best = min(left.values(), default=math.inf)
    if not best < min(to_beat, CLEARLY_GOOD):
        return ""
    return " Or else: ".join(finding for finding in left if left[finding] <= BETTER * best)


def hypotheses(logs: list[Log], rig: Rig) -> Iterator[Hypothesis]:
    if not balances(logs, rig):
        yield from _signs(logs, rig)
        yield from _zeros(logs, rig)
        yield from _units(logs, rig)
    elif np.median(choose(logs, rig).curvature()[:, rig.scales.swinging]) > SWINGS**2:
        yield from _zeros(logs, rig)  # it may be swinging at the bottom


def _signs(logs: list[Log], rig: Rig) -> Iterator[Hypothesis]:
    yield from reversed_motor(logs, rig)
    for joint, one in zip(rig.model.joint_names, np.eye(rig.n), strict=True):
        yield Hypothesis(
            f"'{joint}' seems to be measured in the wrong direction.",
            [log.scaled(position=1 - 2 * one) for log in logs],
        )


def _zeros(logs: list[Log], rig: Rig) -> Iterator[Hypothesis]:
    for i, (joint, one) in enumerate(zip(rig.model.joint_names, np.eye(rig.n), strict=True)):
        if rig.scales.swinging[i]:
            zero = float(wrap(rig.zero + math.pi, True)[i])
            yield Hypothesis(
                f"The zero of '{joint}' seems to be about half a turn from the URDF's."
                f" Try --set joints.{joint}.zero={zero:.5g}.",
                [log._replace(positions=log.positions + math.pi * one) for log in logs],
            )


def reversed_motor(logs: list[Log], rig: Rig) -> Iterator[Hypothesis]:
    """Not if the rig balances. Its commands then mirror its motion, and fit either way round."""
    if any(log.commands for log in logs) and not balances(logs, rig):
        yield Hypothesis(
            "The motor seems to push in the wrong direction, unless every encoder is reversed.",
            [log.scaled(command=-1.0) for log in logs],
        )


def _units(logs: list[Log], rig: Rig) -> Iterator[Hypothesis]:
    peaks = [abs(commands.values).max() for log in logs for commands in log.commands.values()]
    limit = rig.command_limits.upper.item(0)
    if peaks and max(peaks) <= 1 < limit:
        yield Hypothesis(
            f"The commands seem to be a duty from -1 to 1; they must be in {rig.units[0]}.",
            [log.scaled(command=limit) for log in logs],
        )
    # In a smaller unit the numbers are large. Otherwise, shrinking a motion would only hide it.
    large = (
        np.max([np.ptp(log.positions, axis=0) for log in logs], axis=0) > 2 * rig.scales.position
    )
    if (large & rig.angles).any():
        yield Hypothesis(
            "The angles seem to be in degrees; they must be in radians.",
            [log.scaled(position=np.where(rig.angles, math.pi / 180, 1.0)) for log in logs],
        )
    if (large & ~np.array(rig.angles)).any():
        for size in (1e-3, 1e-2):  # with other masses, either may fit
            yield Hypothesis(
                "The distances seem to be in mm or cm; they must be in m.",
                [log.scaled(position=np.where(rig.angles, 1.0, size)) for log in logs],
            )


def pressed_to_stop(log: Log, rig: Rig) -> str:
    """A reversed motor soon runs its joint to an end stop, where no fit can follow it.

    Gives the finding if a joint came there and stayed, against a strong command. Otherwise "".
    """
    for j, i in enumerate(rig.driven):
        joint = rig.model.joint_names[i]
        if rig.scales.swinging[i] or joint not in log.commands:
            continue
        q = log.positions[:, i] - rig.zero[i]
        lower, upper = (bound[i] for bound in rig.state_limits)
        near = AT_STOP * rig.scales.position[i]
        inward = (q < lower + near) * 1.0 - (q > upper - near)  # 0 away from the stops
        command = np.interp(log.times, *log.commands[joint]) * np.sign(rig.gain[j])
        pressed = inward * command > rig.command_scale[j] / 2
        if inward[0]:  # it may be jammed there
            continue
        free_times = np.append(log.times[~pressed], log.times[-1])
        if np.diff(free_times).max() > PRESSED / rig.scales.frequency:
            return (
                f"The motor seems to push in the wrong direction, or the encoder of '{joint}' is"
                " reversed: it stayed at its end stop while the commands led away from it."
            )
    return ""


def frozen_encoder(logs: list[Log], rig: Rig) -> str:
    """A cart may stick, but a pole swings whenever the rig moves. Gives the finding, or ""."""
    moves = np.any([np.ptp(log.positions, axis=0) > 0 for log in logs], axis=0)
    for joint in np.compress(rig.scales.swinging & ~moves, rig.model.joint_names):
        return f"The reading of '{joint}' never changes: check its encoder."
    return ""
