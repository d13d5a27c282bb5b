"""What can be said of a fit: each value with its remark, and one verdict on them all."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.identify.windows import Windows
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.unknowns import Unknowns

# The most that may be missed beyond the noise, as a share of a joint's motion, RMS.
GOOD = 0.05
FAIR = 0.25
NOISE_ALLOWANCE = 1.5
NOISY = 0.2  # of the liveliest joint's motion: so much noise could hide a wrong model
MOSTLY = 0.5  # of the motion: if more is left out, the rest may only suit the model by chance
SEPARATED = 0.3  # a value is known from the data if less than this share of its prior is left
LARGE = 2.0  # a factor on a mass, a length, an inertia or a gain
SLOW = 0.5  # of the fastest time constant: no usual drive adds so much lag or delay

UNSEPARATED = "the data cannot separate it"
WHAT_TO_RECORD = "Record `cartpole-mpc up TASK --excite --out DIR`, or some large free swings."


class Grade(StrEnum):
    GOOD = "good"
    FAIR = "fair"
    POOR = "poor"


class Value(NamedTuple):
    name: str
    unit: str
    before: float
    after: float
    deviation: float
    remark: str  # empty if the data gives it


class Check(NamedTuple):
    """The model on windows that were not fitted."""

    windows: Windows
    before: Array  # [W, L, n] simulated less measured
    after: Array
    noise: Array  # [n] of the sensors, RMS

    def rms(self, errors: Array) -> Array:
        return np.sqrt((errors[self.windows.measured] ** 2).mean(axis=0))

    def motion(self, rig: Rig) -> Array:
        """[n] RMS, but never nothing: a joint that barely moves has only noise to explain."""
        return np.sqrt(self.windows.curvature().mean(axis=0)) + 1e-3 * rig.scales.position

    def missed(self, rig: Rig) -> Array:
        """[n] the error beyond the noise, as a share of the motion."""
        square = self.rms(self.after) ** 2 - (NOISE_ALLOWANCE * self.noise) ** 2
        return np.sqrt(square.clip(0)) / self.motion(rig)


def describe(unknowns: Unknowns, theta: Array, covariance: Array, free: np.ndarray) -> list[Value]:
    before = unknowns.values(0 * theta)
    after = unknowns.values(theta)
    deviations = unknowns.deviations(theta, covariance)
    priors = unknowns.deviations(theta, np.eye(len(theta)))
    values = []
    for quantity, deviation, prior in zip(unknowns.quantities, deviations, priors, strict=True):
        remark = ""
        if not quantity.entries:
            remark = "kept"
        elif deviation > SEPARATED * prior:
            remark = UNSEPARATED
        elif not (free[quantity.entries].any() or theta[quantity.entries].any()):
            remark = "no clear change"
        name = quantity.name
        values.append(
            Value(name, quantity.unit, before[name], after[name], float(deviation), remark)
        )
    return values


def judge(check: Check, rig: Rig, left_out: float) -> tuple[Grade, str]:
    """With the reason, as sentences. `left_out` is a share of the motion."""
    errors = check.rms(check.after)
    motion = check.motion(rig)
    missed = check.missed(rig)
    i = int(np.lexsort((errors / motion, missed))[-1])
    unit = f"m{rig.position_units[i]}"
    words = (
        f"On data that the fit did not see, '{rig.model.joint_names[i]}' is predicted within"
        f" {1e3 * errors[i]:.2g} {unit}, beside {1e3 * check.noise[i]:.2g} {unit} of noise and"
        f" {1e3 * motion[i]:.3g} {unit} of motion."
    )
    if missed[i] > FAIR:
        advice = "Check the URDF's joints and axes, and look for backlash or a loose part."
        return Grade.POOR, f"{words} {advice} {WHAT_TO_RECORD}"
    if missed[i] > GOOD:
        return Grade.FAIR, f"{words} Something that the model lacks is in it, such as backlash."
    if (check.noise / motion).min() > NOISY:
        return Grade.FAIR, f"{words} So little motion could hide a wrong model. {WHAT_TO_RECORD}"
    if left_out > MOSTLY:
        return Grade.FAIR, f"{words} But most of the motion was left out. {WHAT_TO_RECORD}"
    return Grade.GOOD, words


def surprises(values: list[Value], rig: Rig) -> Iterator[str]:
    """A sentence for each change that is large, or hard to believe."""
    for name, unit, before, after, *_ in values:
        change = f"{name} went from {before:.3g} to {f'{after:.3g} {unit}'.strip()}"
        leaf = name.rpartition(".")[2]
        if leaf in ("mass", "centre", "inertia", "offset", "gain") and before:
            if not 1 / LARGE < after / before < LARGE:
                yield f"{change}, which is a large change: check it, and the units of the log."
        elif unit == "s" and (after - before) * rig.scales.frequencies[-1] > SLOW:
            yield f"{change}, which is long for a drive: check the log's times."
