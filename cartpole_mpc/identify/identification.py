"""From logs to a model of the rig: the order of the fits, and what can be said of the result."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array, RunError
from cartpole_mpc.identify.faults import fault_hypotheses, frozen_encoder, reversed_motor
from cartpole_mpc.identify.fit import Fit
from cartpole_mpc.identify.shooting import Shooting
from cartpole_mpc.identify.windows import LENGTHS, Windows, cut
from cartpole_mpc.recording.log import Log
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task
from cartpole_mpc.task.unknowns import Quantity, Unknowns, any_weighed

MAX_WINDOWS = 300  # of a longer recording, those in which the rig moves most are used
ROUGH_WINDOWS = 30
LEAST_WINDOWS = 3
HELD_OUT = 5  # one window in so many is kept from the fit, to check it
LIVELY = 0.003  # of a joint's natural size: a path that bends less than this shows nothing
GOOD_FIT = 0.03  # the largest share of a joint's motion that a model may leave unexplained
FAIR_FIT = 0.15  # the same, if no fault in the recording would explain more
MAX_DELAY = 0.5  # s
LATE = 0.3  # of the fastest time constant: so much more delay than stated is doubted
WILD = {"kg": 30.0, "m": 8.0}  # factors: so far from the URDF, a mistake in the units is likelier
CLEAR = 3.0  # deviations by which an optional value must differ from the stated one
MEASURABLE = 2.0  # times as many for the distance between two joints, which a ruler gives
SLIGHT = 0.02  # prior deviations: and it must differ by at least this
SEPARATED = 0.3  # a value is known from the data if less than this share of its prior is left

WHAT_TO_RECORD = "Record `cartpole-mpc up TASK --excite --out DIR`, or some large free swings."


class PoorFitError(RunError):
    """No model explains the logs. `cause` is the finding, if a usual fault would explain them."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


class PoorRecordingError(RunError):
    """The logs show too little to fit."""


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

    def rms(self, errors: Array) -> Array:
        return np.sqrt((errors[self.windows.measured] ** 2).mean(axis=0))


class Identified(NamedTuple):
    unknowns: Unknowns
    theta: Array
    values: list[Value]
    check: Check


class Identification:
    def __init__(
        self, task: Task, kept: frozenset[str] = frozenset(), held: Sequence[str] = ()
    ) -> None:
        self._rig = Rig.from_task(task)
        self._unknowns = Unknowns(task, self._rig, kept, held)
        self._lower = np.array(self._unknowns.lower)
        # A threshold has no derivative, so these are tried at a few values instead.
        self._breakaways = [q for q in self._unknowns.quantities if q.name.endswith(".breakaway")]
        self._uncertain = self._without(np.ones(len(self._lower), bool), self._breakaways)
        self._smooth = self._without(self._uncertain, self._gauge(task, kept))
        self._shooting: Shooting | None = None

    def run(self, logs: list[Log]) -> Identified:
        windows = self._choose(logs)
        if finding := frozen_encoder(logs, self._rig):
            raise PoorFitError(finding, finding)
        unseen = np.arange(len(windows)) % HELD_OUT == LEAST_WINDOWS - 1
        theta, unexplained = self._rough(logs, windows[~unseen])
        if unexplained > GOOD_FIT or self._wild_value(theta):
            self._explain_failure(logs, theta, unexplained)
        else:
            self._doubt_sign(logs, theta, unexplained)

        fit = self._fit(logs, windows[~unseen])
        fit.reweigh(theta)
        theta = fit.solve(theta, self._smooth, self._lower, evaluations=15)
        fit.reweigh(theta)
        theta = self._try_breakaways(fit, theta)
        covariance = fit.linearized(theta, self._uncertain).covariance()
        theta, free = self._simplify(fit, theta)

        held_out = self._fit(logs, windows[unseen])
        check = Check(held_out.windows, *(held_out.residuals(t).errors for t in (0 * theta, theta)))

        # The check is made, so the result need not do without those windows.
        fit = self._fit(logs, windows)
        fit.reweigh(theta)
        theta = fit.solve(theta, free, self._lower, evaluations=8)
        if self._wild_value(theta):
            self._explain_failure(logs, theta, unexplained)
        values = list(self._describe(theta, covariance, free))
        return Identified(self._unknowns, theta, values, check)

    def _gauge(self, task: Task, kept: frozenset[str]) -> list[Quantity]:
        """What others can stand in for exactly. It stays as stated, but adds to their uncertainty.

        Motion shows only the ratio of efforts to masses, so that is the first motor's gain, unless
        a mass is known. A rotor on a joint whose parent does not turn is just more inertia.
        """
        rig = self._rig
        names = []
        if not any_weighed(kept):
            gains = (f"{name}.gain" for name in np.compress(~rig.prescribed, task.actuated))
            names += [name for name in gains if name not in kept][:1]
        for joint in rig.model.tree.joints:
            twin = f"{joint.link}.{'mass' if joint.slides else 'inertia'}"
            if twin not in kept and not (joint.parent >= 0 and rig.angles[joint.parent]):
                names.append(f"{joint.name}.armature")
        return [quantity for quantity in self._unknowns.quantities if quantity.name in names]

    def _choose(self, logs: list[Log]) -> Windows:
        windows = cut(logs, self._rig)
        if len(windows) < LEAST_WINDOWS:
            seconds = LENGTHS[0] * (LEAST_WINDOWS + 0.5) / self._rig.scales.frequencies[-1]
            raise PoorRecordingError(
                f"the recording is too short to fit: it needs {seconds:.2g} s without a gap."
                f" {WHAT_TO_RECORD}"
            )
        noise = np.diff(windows.positions, 3, axis=1).var(axis=1) / 20
        motion = ((windows.curvature() - 4 * noise) / self._rig.scales.position**2).max(axis=1)
        lively = min(int((motion > LIVELY**2).sum()), MAX_WINDOWS)
        if lively < LEAST_WINDOWS:
            seconds = sum(log.times[-1] - log.times[0] for log in logs)
            raise PoorRecordingError(
                f"the rig moves too little to fit in these {seconds:.3g} s. If that is not how long"
                f" they took, time is not in seconds. {WHAT_TO_RECORD}"
            )
        return windows[np.sort(np.argsort(-motion)[:lively])]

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
            if self._rough(undone, self._choose(undone))[1] < unexplained / 3:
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
                trial, left = self._rough(hypothesis.logs, self._choose(hypothesis.logs))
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
                f"no model of this rig explains the recording: {min(unexplained, 1):.0%} of a"
                " joint's motion is left over. Check the units, the columns and the URDF's axes,"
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
        theta, cost = local.solve(free, self._lower)
        while optional:
            trials = [
                local.solve(free & (np.arange(len(free)) != k), self._lower) for k in optional
            ]
            loss = np.array([trial.cost - cost for trial in trials])
            loss[np.isin(optional, measurable)] /= MEASURABLE**2
            loss[abs(theta[optional]) < SLIGHT] = 0.0
            if loss.min() >= CLEAR**2:
                break
            free[optional.pop(loss.argmin())] = False
            theta, cost = trials[loss.argmin()]
        return fit.solve(theta, free, self._lower, evaluations=15), free

    def _describe(self, theta: Array, covariance: Array, free: np.ndarray) -> Iterator[Value]:
        unknowns = self._unknowns
        before = unknowns.values(0 * theta)
        after = unknowns.values(theta)
        deviations = unknowns.deviations(theta, covariance)
        priors = unknowns.deviations(theta, np.eye(len(theta)))
        for quantity, deviation, prior in zip(unknowns.quantities, deviations, priors, strict=True):
            remark = ""
            if not quantity.entries:
                remark = "kept"
            elif deviation > SEPARATED * prior:
                remark = "the data cannot separate it"
            elif not (free[quantity.entries].any() or theta[quantity.entries].any()):
                remark = "no clear change"
            name = quantity.name
            yield Value(name, quantity.unit, before[name], after[name], float(deviation), remark)

    @staticmethod
    def _without(mask: np.ndarray, quantities: list[Quantity]) -> np.ndarray:
        return mask & ~np.isin(np.arange(len(mask)), [k for q in quantities for k in q.entries])
