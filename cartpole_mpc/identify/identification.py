"""From logs to a model of the rig: the order of the fits, and what can be said of the result."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.mrt.numbers import numbers_of
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, RunError
from cartpole_mpc.identify.faults import fault_hypotheses, frozen_encoder, reversed_motor
from cartpole_mpc.identify.fit import Fit
from cartpole_mpc.identify.grade import GOOD, WHAT_TO_RECORD, Check, Grade, Value, describe, judge
from cartpole_mpc.identify.selection import (
    LEAST_WINDOWS,
    PoorRecordingError,
    choose,
    duration,
    lively,
)
from cartpole_mpc.identify.shooting import Shooting
from cartpole_mpc.identify.stretches import Stretch, unexplained_stretches, without
from cartpole_mpc.identify.windows import Windows, noise_of
from cartpole_mpc.recording.log import Log
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task
from cartpole_mpc.task.unknowns import Quantity, Unknowns, any_weighed

LONGER = 3.0  # the factor by which windows then grow, for as long as the rig stays predictable
ROUGH_WINDOWS = 30
HELD_OUT = 5  # one window in so many is kept from the fit, to check it
GOOD_FIT = 0.03  # the largest share of a joint's motion that a model may leave unexplained
FAIR_FIT = 0.15  # the same, if no fault in the recording would explain more
MAX_DELAY = 0.5  # s
LATE = 0.3  # of the fastest time constant: so much more delay than stated is doubted
WILD = {"kg": 30.0, "m": 8.0}  # factors: so far from the URDF, a mistake in the units is likelier
CLEAR = 3.0  # deviations by which an optional value must differ from the stated one
MEASURABLE = 2.0  # times as many for the distance between two joints, which a ruler gives
SLIGHT = 0.02  # prior deviations: and it must differ by at least this


class PoorFitError(RunError):
    """No model explains the logs. `cause` is the finding, if a usual fault would explain them."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


class Identified(NamedTuple):
    unknowns: Unknowns
    theta: Array
    values: list[Value]
    check: Check
    grade: Grade
    reason: str  # for the grade
    left_out: list[Stretch]


class Identification:
    def __init__(
        self, task: Task, kept: frozenset[str] = frozenset(), held: Sequence[str] = ()
    ) -> None:
        self._task = task
        self._kept = kept
        self._rig = Rig.from_task(task)
        self._unknowns = Unknowns(task, self._rig, kept, held)
        self._lower = np.array(self._unknowns.lower)
        # A threshold has no derivative, so these are tried at a few values instead.
        self._breakaways = [q for q in self._unknowns.quantities if q.name.endswith(".breakaway")]
        self._uncertain = self._without(np.ones(len(self._lower), bool), self._breakaways)
        self._smooth = self._uncertain
        self._shooting: Shooting | None = None

    def run(self, logs: list[Log]) -> Identified:
        self._smooth = self._without(self._uncertain, self._gauge(logs))
        whole = choose(logs, self._rig)
        if finding := frozen_encoder(logs, self._rig):
            raise PoorFitError(finding, finding)
        theta, unexplained = self._rough(logs, whole)
        cleaned, left_out, clean_theta, left = self._clean(logs, theta, unexplained)
        if (
            left > GOOD_FIT
            or self._wild_value(clean_theta)
            or duration(cleaned) < duration(logs) / 2
        ):
            self._explain_failure(logs, clean_theta, max(left, min(unexplained, FAIR_FIT)))
        else:
            self._doubt_sign(cleaned, clean_theta, left)
        identified = self._finish(cleaned, clean_theta, left, left_out, whole)
        if left_out and identified.check.missed(self._rig).max() > GOOD and unexplained < FAIR_FIT:
            # The rest is not explained either, so the model lacks something, and nobody pushed.
            return self._finish(logs, theta, unexplained, [], whole)
        return identified

    def _finish(
        self,
        logs: list[Log],
        theta: Array,
        unexplained: float,
        left_out: list[Stretch],
        whole: Windows,
    ) -> Identified:
        """From a rough fit to the last one, with its check."""
        windows = choose(logs, self._rig)
        unseen = np.arange(len(windows)) % HELD_OUT == LEAST_WINDOWS - 1

        fit = self._fit(logs, windows[~unseen])
        fit.reweigh(theta)
        theta = fit.solve(theta, self._smooth, self._lower, evaluations=15)
        fit.reweigh(theta)
        theta = self._try_breakaways(fit, theta)
        held_out = self._fit(logs, windows[unseen])
        before, after = (held_out.residuals(each).errors for each in (0 * theta, theta))
        check = Check(held_out.windows, before, after, noise_of(logs, self._rig))

        # The check is made, so the result need not do without those windows.
        fit, theta = self._lengthen(logs, windows, theta)
        covariance = fit.linearized(theta, self._uncertain).covariance()
        theta, free = self._simplify(fit, theta)
        if self._wild_value(theta):
            self._explain_failure(logs, theta, unexplained)
        values = describe(self._unknowns, theta, covariance, free)
        lost = sum(stretch.end - stretch.start for stretch in left_out)
        share = lost / np.ptp(whole.times, axis=1).sum()
        return Identified(
            self._unknowns, theta, values, check, *judge(check, self._rig, share), left_out
        )

    def _clean(
        self, logs: list[Log], theta: Array, unexplained: float
    ) -> tuple[list[Log], list[Stretch], Array, float]:
        """Leave out what the fit does not explain, and fit again. The first fit may be misled."""
        numbers = numbers_of(Settings.initial(self._task))
        best: tuple[list[Log], list[Stretch], Array, float] = logs, [], theta, unexplained
        for _ in range(3):
            _, zero, delay = self._unknowns.numbers(best[2])
            rig = self._unknowns.rig(best[2])
            stretches = unexplained_stretches(logs, numbers, rig, zero[:, 0], delay.item(0))
            if stretches == best[1]:
                break
            cleaned = without(logs, stretches)
            try:
                best = cleaned, stretches, *self._rough(cleaned, choose(cleaned, self._rig))
            except PoorRecordingError:  # then it is the model that is wrong
                break
        return best

    def _lengthen(self, logs: list[Log], windows: Windows, theta: Array) -> tuple[Fit, Array]:
        """A slow decay shows only over many swings. An unstable rig allows no such windows."""
        fit = self._fit(logs, windows)
        fit.reweigh(theta)
        theta = fit.solve(theta, self._smooth, self._lower, evaluations=8)
        error = fit.mean_square(theta).mean(axis=0) + (1e-5 * self._rig.scales.position) ** 2
        while not any(log.commands for log in logs):
            span = np.ptp(fit.windows.times[0]) * self._rig.scales.frequencies[-1]
            longer = lively(logs, self._rig, LONGER * span)
            kept = longer.measured.sum() / fit.windows.measured.sum()
            if kept < 0.6 or longer.times.shape[1] <= fit.windows.times.shape[1]:
                break
            trial = self._fit(logs, longer)
            tried = trial.solve(theta, self._smooth, self._lower, evaluations=6)
            if (trial.mean_square(tried).mean(axis=0) > LONGER * error).any():
                break
            fit = trial
            fit.reweigh(tried)
            theta = fit.solve(tried, self._smooth, self._lower, evaluations=6)
        return fit, theta

    def _gauge(self, logs: list[Log]) -> list[Quantity]:
        """What others can stand in for exactly. It stays as stated, but adds to their uncertainty.

        Motion shows only the ratio of efforts to masses, so that is the first motor's gain, unless
        a mass is known. With no effort at all, it is the last pole's mass. A rotor on a joint whose
        parent does not turn is just more inertia.
        """
        rig = self._rig
        kept = self._kept
        names = []
        motors = np.compress(~rig.prescribed, self._task.actuated)
        if not any(joint in log.commands for joint in motors for log in logs):
            names += [f"{rig.model.tree.joints[-1].link}.mass"] * (not any_weighed(kept))
        elif not any_weighed(kept):
            names += [f"{name}.gain" for name in motors if f"{name}.gain" not in kept][:1]
        for joint in rig.model.tree.joints:
            twin = f"{joint.link}.{'mass' if joint.slides else 'inertia'}"
            if twin not in kept and not (joint.parent >= 0 and rig.angles[joint.parent]):
                names.append(f"{joint.name}.armature")
        return [quantity for quantity in self._unknowns.quantities if quantity.name in names]

    def _fit(self, logs: list[Log], windows: Windows) -> Fit:
        self._shooting = self._shooting or Shooting(self._rig, self._unknowns)
        return Fit(self._shooting, self._rig, logs, windows)

    def _rough(self, logs: list[Log], windows: Windows) -> tuple[Array, float]:
        """A fit on a few windows: at first short ones, where even a poor guess leads the right way.

        Gives theta, and the largest share of a joint's motion that it leaves unexplained.
        """
        few = windows[np.arange(0, len(windows), math.ceil(len(windows) / ROUGH_WINDOWS))]
        fit = self._fit(logs, few.parts())
        theta = self._scan_delay(fit, any(log.commands for log in logs))
        theta = fit.solve(theta, self._smooth, self._lower, evaluations=15)
        for _ in range(2):  # so that those with a push in them count for little
            fit.reweigh(theta)
            theta = fit.solve(theta, self._smooth, self._lower, evaluations=5)
        fit = self._fit(logs, few)
        fit.reweigh(theta)
        theta = fit.solve(theta, self._smooth, self._lower, evaluations=10)
        fit.reweigh(theta)
        return theta, float(fit.unexplained(theta).max())

    def _scan_delay(self, fit: Fit, commanded: bool) -> Array:
        """The cost has a valley for each period of the commands, so start in the best."""
        stated = np.zeros(self._unknowns.size)
        delay = self._unknowns.quantities[-1]
        if not (commanded and delay.entries):
            return stated
        seconds, per_entry = self._unknowns.numbers(stated)[2][0, [0, 1 + delay.entries[0]]]
        fastest = self._rig.scales.frequencies[-1]
        trials = [stated]
        for tried in np.arange(0, min(MAX_DELAY, 3 / fastest), 0.15 / fastest):
            trials.append(stated.copy())
            trials[-1][delay.entries] = (tried - seconds) / per_entry
        others = self._without(self._smooth, [delay])
        return min(trials, key=lambda t: fit.linearized(t, others).solve(others, self._lower).cost)

    def _doubt_sign(self, logs: list[Log], theta: Array, unexplained: float) -> None:
        """Raise if the motor is reversed.

        Under swinging commands that passes for a long delay, and in a runaway for a weak motor.
        """
        before, after = (self._unknowns.values(t) for t in (0 * theta, theta))
        times = (quantity.name for quantity in self._unknowns.quantities if quantity.unit == "s")
        later = sum(after[name] - before[name] for name in times)
        late = later * self._rig.scales.frequencies[-1] > LATE
        if late or (unexplained > GOOD_FIT / 10 and any(log.commands for log in logs)):
            finding, undone = reversed_motor(logs)
            if self._rough(undone, choose(undone, self._rig))[1] < unexplained / 3:
                raise PoorFitError(finding, finding)

    def _wild_value(self, theta: Array) -> str:
        """In words, a mass or a length that is too far from the URDF's to believe, or ""."""
        for name, unit, entries, _ in self._unknowns.quantities:
            if unit in ("kg", "m") and entries and np.isinf(self._lower[entries[0]]):
                before, after = (self._unknowns.values(t)[name] for t in (0 * theta, theta))
                if not 1 / WILD[unit] < after / before < WILD[unit]:
                    return f"{name} comes out as {after:.3g} {unit}, and the URDF has {before:.3g}"
        return ""

    def _explain_failure(self, logs: list[Log], theta: Array, unexplained: float) -> None:
        """Raise, unless the fit is fair and no usual fault would make it far better."""
        wild = self._wild_value(theta)
        best = FAIR_FIT if wild else min(unexplained / 3, FAIR_FIT)
        finding = ""
        for hypothesis in fault_hypotheses(logs, self._rig):
            try:
                trial, left = self._rough(hypothesis.logs, choose(hypothesis.logs, self._rig))
            except PoorRecordingError:
                continue
            if left < best and not self._wild_value(trial):
                best = left
                finding = hypothesis.finding
                if left < GOOD_FIT / 10:
                    break
        if finding:
            raise PoorFitError(finding, finding)
        if unexplained > FAIR_FIT:
            raise PoorFitError(
                f"a poor fit: no model of this rig explains the recording, as"
                f" {min(unexplained, 1):.0%} of a joint's motion is left over."
                " Check the units, the columns and the URDF's axes,"
                f" and keep hands and end stops off the rig. {WHAT_TO_RECORD}"
            )
        if wild:
            finding = f"Check the units of the commands, the positions and the URDF: {wild}."
            raise PoorFitError(finding, finding)

    def _try_breakaways(self, fit: Fit, theta: Array) -> Array:
        for quantity in filter(lambda quantity: quantity.entries, self._breakaways):
            (entry,) = quantity.entries
            friction = self._unknowns.values(theta)[quantity.name.replace("breakaway", "friction")]
            spread = self._unknowns.deviations(theta, np.eye(len(theta)))
            spread = spread[self._unknowns.quantities.index(quantity)]
            best = fit.cost(theta) - CLEAR**2
            base = theta
            for share in (0.2, 0.4, 0.6, 0.8, 1.0, 1.5) if friction > 10 * SLIGHT * spread else ():
                trial = base.copy()
                trial[entry] = self._lower[entry] + share * friction / spread
                if (cost := fit.cost(trial)) < best:
                    best = cost
                    theta = trial
            if theta is not base:
                theta = fit.solve(theta, self._smooth, self._lower, evaluations=10)
                fit.reweigh(theta)
        return theta

    def _simplify(self, fit: Fit, theta: Array) -> tuple[Array, np.ndarray]:
        """Put back the stated value of each optional quantity that the data does not insist on.

        They go one at a time, since two that can stand in for each other both seem needless.
        """
        free = self._smooth.copy()
        local = fit.linearized(theta, self._smooth)
        optional = [
            k for q in self._unknowns.quantities if q.optional for k in q.entries if free[k]
        ]
        offsets = (q for q in self._unknowns.quantities if q.name.endswith(".offset"))
        measurable = [k for quantity in offsets for k in quantity.entries]
        # A pole's losses are slight, but they add up over many swings.
        poles = np.compress(self._rig.scales.swinging, self._rig.model.joint_names)
        names = {f"{pole}.{leaf}" for pole in poles for leaf in ("damping", "friction")}
        decays = [k for q in self._unknowns.quantities if q.name in names for k in q.entries]
        theta, cost = local.solve(free, self._lower)
        while optional:
            trials = [
                local.solve(free & (np.arange(len(free)) != k), self._lower) for k in optional
            ]
            loss = np.array([trial.cost - cost for trial in trials])
            loss[np.isin(optional, measurable)] /= MEASURABLE**2
            loss[(abs(theta[optional]) < SLIGHT) & ~np.isin(optional, decays)] = 0.0
            if loss.min() >= CLEAR**2:
                break
            free[optional.pop(loss.argmin())] = False
            theta, cost = trials[loss.argmin()]
        return fit.solve(theta, free, self._lower, evaluations=15), free

    @staticmethod
    def _without(mask: np.ndarray, quantities: list[Quantity]) -> np.ndarray:
        return mask & ~np.isin(np.arange(len(mask)), [k for q in quantities for k in q.entries])
