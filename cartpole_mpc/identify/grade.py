"""One verdict on a fit. Each part of the model is judged on windows that exercise it."""

from enum import Enum, StrEnum, auto
from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.identify.values import Estimate, last_pole, responses, swing_rate
from cartpole_mpc.identify.windows import DRIVEN, Windows
from cartpole_mpc.task.rig import Rig

# The most that may be missed beyond the noise, as a share of a joint's motion, RMS.
GOOD = 0.05
FAIR = 0.25
NOISE_ALLOWANCE = 1.5
NOISY = 0.2  # of the liveliest joint's motion: so much noise could hide a wrong model
MUCH = 1 / 3  # of the motion: if more is left out, the rest may only suit the model by chance
CLEAR = 3.0  # deviations by which a value must differ to be told from another
LOOSE = 0.1  # of a motor's response or a pole's rate: a good fit tells such a change

SHAKE = "Record `cartpole-mpc up TASK --excite --out DIR`, or some large free swings."
SHAKE_MORE = "Drive it for longer, both ways and at several strengths, as `--excite` does."
DRIVE_ABOUT = "Record it driving about for half a minute, with brisk starts, stops and turns."


class Grade(StrEnum):
    GOOD = "good"
    FAIR = "fair"
    POOR = "poor"


class Motor(Enum):
    """What a fit says of the drives that got commands."""

    SHOWN = auto()
    UNCERTAIN = auto()  # it fits, but that was not checked, or other values fit as well
    UNEXPLAINED = auto()


class Judgement(NamedTuple):
    grade: Grade
    reason: str  # as sentences
    motor: Motor


class Check(NamedTuple):
    """The model on windows that were not fitted."""

    windows: Windows
    before: Array  # [W, L, n] simulated less measured
    after: Array
    noise: Array  # [n] of the sensors, RMS
    usual: Array  # [n] the mean curvature of all windows, whether fitted or not

    def rms(self, errors: Array) -> Array:
        return np.sqrt((errors[self.windows.measured] ** 2).mean(axis=0))

    def errors(self) -> Array:
        """[groups, n] RMS, after the fit."""
        rows = (self.windows.measured & group[:, None] for group in self.windows.groups())
        return np.sqrt([(self.after[each] ** 2).mean(axis=0) for each in rows])

    def motion(self, rig: Rig) -> Array:
        """[groups, n] RMS, but never nothing: a joint that is at rest has only noise to explain."""
        curvature = self.windows.curvature()
        squares = np.array([curvature[group].mean(axis=0) for group in self.windows.groups()])
        squares[0] = np.maximum(squares[0], self.usual)
        return np.sqrt(squares) + 1e-3 * rig.scales.position

    def missed(self, rig: Rig) -> Array:
        """[groups, n] the error beyond the noise, as a share of the motion."""
        square = self.errors() ** 2 - (NOISE_ALLOWANCE * self.noise) ** 2
        return np.sqrt(square.clip(0)) / self.motion(rig)

    def words(self, rig: Rig) -> str:
        """Of the joint that is predicted worst."""
        errors, motion = self.errors(), self.motion(rig)
        worst = np.lexsort(((errors / motion).ravel(), self.missed(rig).ravel()))[-1]
        i = worst % rig.n
        unit = f"m{rig.position_units[i]}"
        return (
            f"On data that the fit did not see, '{rig.model.joint_names[i]}' is predicted within"
            f" {1e3 * errors.item(worst):.3g} {unit}, beside {1e3 * self.noise[i]:.2g} {unit} of"
            f" noise and {1e3 * motion.item(worst):.3g} {unit} of motion."
        )


def what_to_record(rig: Rig) -> str:
    return DRIVE_ABOUT if rig.model.tree.axle else SHAKE


def drive_more(rig: Rig) -> str:
    return DRIVE_ABOUT if rig.model.tree.axle else SHAKE_MORE


def judge(
    check: Check, rig: Rig, estimate: Estimate, commanded: np.ndarray, misfit: float, lost: float
) -> Judgement:
    """`commanded` [nu] are the drives that got commands. `misfit` is the share that is missed even
    in the fitted windows, and `lost` the share of the motion that was left out."""
    words = check.words(rig)
    missed = check.missed(rig).max()
    if not check.windows.driven.any():
        missed = max(missed, misfit)
    unchecked = commanded & ~(check.windows.effort > DRIVEN).any(axis=0)
    if missed > FAIR:
        advice = "Check the URDF's joints and axes, and look for backlash or a loose part."
        return Judgement(Grade.POOR, f"{words} {advice} {what_to_record(rig)}", Motor.UNEXPLAINED)
    if unchecked.any():
        doubt = f"{_motor(rig, unchecked)} is uncertain: the log drives it too briefly to check it."
        # With so many values for so few windows, even a wrong model comes close.
        motor = Motor.UNEXPLAINED if misfit > GOOD / 2 or lost > MUCH else Motor.UNCERTAIN
        return Judgement(Grade.FAIR, f"{words} {doubt} {drive_more(rig)}", motor)
    loose = CLEAR * _looseness(estimate, check.windows.positions[0, 0]) > LOOSE
    motor = Motor.UNCERTAIN if (commanded & loose[:-1]).any() else Motor.SHOWN
    if missed > GOOD:
        doubt = "Something that the model lacks is in it, such as backlash."
    elif (check.noise / check.motion(rig)[0]).min() > NOISY:
        doubt = f"So little motion could hide a wrong model. {what_to_record(rig)}"
    elif lost > MUCH:
        doubt = f"But much of the motion was left out. {what_to_record(rig)}"
    elif motor is Motor.UNCERTAIN:
        doubt = (
            f"{_motor(rig, commanded & loose[:-1])} is uncertain: the log does not tell its"
            f" strength from its load and losses. {drive_more(rig)}"
        )
    elif loose[-1] and rig.scales.swinging[last_pole(rig)]:
        doubt = f"But the log hardly shows how fast the pole swings. {what_to_record(rig)}"
    else:
        return Judgement(Grade.GOOD, words, motor)
    return Judgement(Grade.FAIR, f"{words} {doubt}", motor)


def _looseness(estimate: Estimate, q: Array) -> Array:
    """[nu + 1] the relative deviations of the drives' responses, and of the last link's rate."""

    def logarithms(theta: Array) -> Array:
        rig = estimate.unknowns.rig(theta)
        return np.log(abs(np.append(responses(rig, q), swing_rate(rig, q) or 1.0)))

    return estimate.deviation(logarithms)


def _motor(rig: Rig, drives: np.ndarray) -> str:
    return f"The motor of '{rig.model.joint_names[rig.driven[drives.argmax()]]}'"
