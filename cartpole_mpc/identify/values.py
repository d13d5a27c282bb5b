"""What a fit found: each value, with its uncertainty and what can be said of it."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.unknowns import BY_FACTORS, Unknowns

SEPARATED = 0.3  # a value is known from the data if less than this share of its prior is left
BEYOND = 2.0  # deviations: a smaller change is no finding
LARGE = 2.0  # a factor on a mass, a length, an inertia or a gain
SLOW = 0.5  # of the fastest time constant: no usual drive adds so much lag or delay


class Remark(StrEnum):
    FOUND = ""
    KEPT = "kept"
    UNCHANGED = "no clear change"
    WITHIN = "within its uncertainty"
    UNSEPARATED = "the data cannot separate it"
    UNSHOWN = "the log does not show it"
    UNCERTAIN = "as uncertain as the motor"
    POOR = "from a poor fit"


class Value(NamedTuple):
    name: str
    unit: str
    before: float
    after: float
    deviation: float
    remark: Remark

    @property
    def clear(self) -> bool:
        """Whether it changed by more than its uncertainty."""
        change = abs(self.after - self.before)
        if self.name.endswith(BY_FACTORS) and self.before and self.after / self.before > 0:
            change = abs(self.after * np.log(self.after / self.before))
        return bool(change > BEYOND * self.deviation)


class Estimate(NamedTuple):
    unknowns: Unknowns
    theta: Array
    covariance: Array

    def deviation(self, figures: Callable[[Array], Array]) -> Array:
        """The standard deviation of each of the figures that a function of theta gives."""
        here = figures(self.theta)
        J = np.array([figures(self.theta + step) - here for step in 1e-5 * np.eye(len(self.theta))])
        return np.sqrt(np.einsum("ji,jk,ki->i", J, self.covariance, J).clip(0)) / 1e-5


def responses(rig: Rig, q: Array) -> Array:
    """[nu] each driven joint's acceleration for a unit of command, with the others held."""
    return rig.gain / np.where(rig.prescribed, 1, rig.model.mass_matrix(q).diagonal()[rig.driven])


def last_pole(rig: Rig) -> int:
    """The joint of the last link, or of a two-wheeler's body."""
    return 0 if rig.model.tree.axle else -1


def swing_rate(rig: Rig, q: Array) -> float:
    """In proportion to how fast that link would swing by itself."""
    i = last_pole(rig)
    poses = q, q + np.pi / 2 * np.eye(rig.n)[i]
    loads = [(rig.model.gravity_effort(at) - rig.parameters.stiffness * at)[i] for at in poses]
    return float(np.sqrt(np.hypot(*loads) / rig.model.mass_matrix(q)[i, i]))


def stated_values(unknowns: Unknowns, remark: Remark) -> list[Value]:
    stated = unknowns.values(np.zeros(unknowns.size))
    return [
        Value(name, unit, stated[name], stated[name], 0.0, remark if entries else Remark.KEPT)
        for name, unit, entries, _ in unknowns.quantities
    ]


def describe(estimate: Estimate, free: np.ndarray) -> list[Value]:
    unknowns, theta, covariance = estimate
    before = unknowns.values(0 * theta)
    after = unknowns.values(theta)
    deviations = unknowns.deviations(theta, covariance)
    priors = unknowns.deviations(theta, np.eye(len(theta)))
    values = []
    for quantity, deviation, prior in zip(unknowns.quantities, deviations, priors, strict=True):
        name, unit, entries, _ = quantity
        value = Value(name, unit, before[name], after[name], float(deviation), Remark.FOUND)
        if not entries:
            remark = Remark.KEPT
        elif deviation > SEPARATED * prior:
            remark = Remark.UNSEPARATED
        elif not (free[entries].any() or theta[entries].any()):
            remark = Remark.UNCHANGED
        else:
            remark = Remark.FOUND if value.clear else Remark.WITHIN
        values.append(value._replace(remark=remark))
    return values


def surprises(values: list[Value], rig: Rig) -> Iterator[str]:
    """A sentence for each clear change that is large, or hard to believe."""
    for name, unit, before, after, *_ in (value for value in values if value.clear):
        change = f"{name} went from {before:.3g} to {f'{after:.3g} {unit}'.strip()}"
        if name.endswith(BY_FACTORS) and before:
            if not 1 / LARGE < after / before < LARGE:
                yield f"{change}, which is a large change: check it, and the units of the log."
        elif unit == "s" and (after - before) * rig.scales.frequencies[-1] > SLOW:
            yield f"{change}, which is long for a drive: check the log's times."
