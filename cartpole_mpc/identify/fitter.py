"""What every fit of one rig shares, and the rough fit that tells if a model can explain a log."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.identify.fit import Fit, Misfit
from cartpole_mpc.identify.selection import choose, sample
from cartpole_mpc.identify.shooting import Shooting
from cartpole_mpc.identify.windows import Windows, noise_of
from cartpole_mpc.model.two_wheeler import PITCH
from cartpole_mpc.recording.log import Log
from cartpole_mpc.task.task import Task
from cartpole_mpc.task.unknowns import BY_FACTORS, Quantity, Unknowns, any_weighed

ROUGH_WINDOWS = 12
SCANNED_WINDOWS = 4  # for the delay
MAX_DELAY = 0.5  # s
IMPLAUSIBLE = {"kg": 30.0, "m": 8.0}  # factors from the URDF, at which a wrong unit is likelier


class Rough(NamedTuple):
    logs: list[Log]
    theta: Array
    misfit: Misfit


class Fitter:
    def __init__(
        self,
        task: Task,
        logs: list[Log],
        kept: frozenset[str] = frozenset(),
        held: Sequence[str] = (),
    ) -> None:
        self.task = task
        self.logs = logs
        self.kept = kept
        self.held = held
        self.rig = task.rig
        self.unknowns = Unknowns(task, self.rig, kept, held)
        self.lower = np.array(self.unknowns.lower)
        # A threshold has no derivative, so these are tried at a few values instead.
        self.breakaways = [q for q in self.unknowns.quantities if q.name.endswith(".breakaway")]
        # Masks of theta: what has an uncertainty, and what least squares moves.
        self.uncertain = _without(np.ones(len(self.lower), bool), self.breakaways)
        self.smooth = _without(self.uncertain, self._gauge())

    def fit(self, logs: list[Log], windows: Windows) -> Fit:
        return Fit(self._shooting, self.rig, logs, windows)

    def solve(self, fit: Fit, theta: Array, evaluations: int) -> Array:
        return fit.solve(theta, self.smooth, self.lower, evaluations)

    def rough(self, logs: list[Log], hopeless: float = math.inf) -> Rough:
        """On a few windows: at first short ones, where even a poor guess leads the right way.

        It gives up early if the misfit is still above `hopeless`.
        """
        noise = noise_of(logs, self.rig)
        windows = choose(logs, self.rig)
        few = windows[sample(windows, ROUGH_WINDOWS)]
        fit = self.fit(logs, few.parts())
        theta = self.solve(fit, self._scan_delay(logs, few), 15)
        for _ in range(2):  # so that those with a push in them count for little
            fit.reweigh(theta)
            if (misfit := fit.misfit(theta, noise)).beyond_noise > hopeless:
                return Rough(logs, theta, misfit)
            theta = self.solve(fit, theta, 5)
        fit = self.fit(logs, few)
        fit.reweigh(theta)
        theta = self.solve(fit, theta, 10)
        fit.reweigh(theta)
        return Rough(logs, theta, fit.misfit(theta, noise))

    def implausible_value(self, theta: Array) -> str:
        """In words, a mass or a length that is too far from the URDF's to believe, or ""."""
        for name, unit, entries, _ in self.unknowns.quantities:
            if unit in IMPLAUSIBLE and entries and name.endswith(BY_FACTORS):
                before, after = (self.unknowns.values(t)[name] for t in (0 * theta, theta))
                if before and not 1 / IMPLAUSIBLE[unit] < after / before < IMPLAUSIBLE[unit]:
                    return f"{name} comes out as {after:.3g} {unit}, and the URDF has {before:.3g}"
        return ""

    @cached_property
    def _shooting(self) -> Shooting:
        return Shooting(self.rig, self.unknowns)

    def _gauge(self) -> list[Quantity]:
        """What others can stand in for exactly. It stays as stated, but adds to their uncertainty.

        Motion shows only the ratio of efforts to masses, so that is the first motor's gain, unless
        a mass is known. With no effort at all, it is the last pole's mass. A rotor on a joint whose
        parent does not turn is just more inertia.

        A two-wheeler's body stands in for its wheels' mass, and its centre for the IMU's zero. Its
        gains are left to their prior, as only they can make a motor's top speed higher.
        """
        rig = self.rig
        kept = self.kept
        names = []
        motors = np.compress(~rig.prescribed, self.task.actuated)
        weighed = any_weighed(kept) or bool(rig.model.tree.followers)  # whose masses are not fitted
        if rig.model.tree.axle:
            wheels = compress(rig.model.tree.joints, rig.scales.rolls)
            names += [f"{PITCH}.zero", *(f"{wheel.link}.mass" for wheel in wheels)]
        elif not any(joint in log.commands for joint in motors for log in self.logs):
            names += [f"{rig.model.tree.joints[-1].link}.mass"] * (not weighed)
        elif not weighed:
            names += [f"{name}.gain" for name in motors if f"{name}.gain" not in kept][:1]
        for joint in rig.model.tree.joints:
            twin = f"{joint.link}.{'mass' if joint.slides else 'inertia'}"
            if twin not in kept and not (joint.parent >= 0 and rig.angles[joint.parent]):
                names.append(f"{joint.name}.armature")
        return [quantity for quantity in self.unknowns.quantities if quantity.name in names]

    def _scan_delay(self, logs: list[Log], windows: Windows) -> Array:
        """The cost has a valley for each period of the commands, so start in the best."""
        stated = np.zeros(self.unknowns.size)
        delay = self.unknowns.quantities[-1]
        if not (windows.driven.any() and delay.entries):
            return stated
        seconds, per_entry = self.unknowns.numbers(stated)[2][0, [0, 1 + delay.entries[0]]]
        fastest = self.rig.scales.frequencies[-1]
        trials = [stated]
        for tried in np.arange(0, min(MAX_DELAY, 3 / fastest), 0.25 / fastest):
            trials.append(stated.copy())
            trials[-1][delay.entries] = (tried - seconds) / per_entry
        others = _without(self.smooth, [delay])
        fit = self.fit(logs, windows[sample(windows, SCANNED_WINDOWS)].parts())
        return min(trials, key=lambda t: fit.linearized(t, others).solve(others, self.lower).cost)


def _without(mask: np.ndarray, quantities: list[Quantity]) -> np.ndarray:
    return mask & ~np.isin(np.arange(len(mask)), [k for q in quantities for k in q.entries])
