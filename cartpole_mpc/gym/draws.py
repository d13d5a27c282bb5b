"""The physical values that each reset draws, by `identify`'s names."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.errors import Array, InputError, as_array, unknown
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.parameters import INERTIA_ENTRIES, Parameters
from cartpole_mpc.model.symbolic import Evaluator, Expr, function
from cartpole_mpc.simulation.as_built import as_built
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.schema import Key, column
from cartpole_mpc.task.task import Task
from cartpole_mpc.task.unknowns import Unknowns, body_names

Randomize = float | Mapping[str, tuple[float, float]]

BY_SHARE = ("mass", "centre", "offset", "damping", "friction", "breakaway", "gain")
BODY = ("mass", "centre", "inertia")
FACTORS = ("offset", "gain")
# The fields of Parameters to which a change of each other value is added.
SUMS = {leaf: [leaf] for leaf in ("damping", "armature", "stiffness", "dead_band", "lag")} | {
    "friction": ["friction", "static_friction"],
    "breakaway": ["static_friction"],
    "steady_effort": ["disturbance"],
}
SIGNED = ("gain", "steady_effort", "zero")


class Value(NamedTuple):
    leaf: str
    joint: int
    stated: float  # as the task's plant has it


class Physics(NamedTuple):
    p: Array
    zero: Array  # [n] what each encoder reads at q = 0
    delay: float  # s


class Draws:
    """`randomize` is a share of the plant's own values, or a range for each value that it names."""

    def __init__(self, task: Task, randomize: Randomize) -> None:
        built = as_built(task)
        self._rig = rig = built.rig(task.rig)
        self._stated = Physics(
            rig.disturbed(column(task.plant_joints, "steady_effort")),
            column(built.joints, "zero"),
            round(task.plant.delay * task.mrt.rate) / task.mrt.rate,
        )
        self._values = {"delay": Value("delay", 0, self._stated.delay)}
        links = body_names(rig.model.tree)
        for i, (joint, keys) in enumerate(zip(rig.model.tree.joints, built.joints, strict=True)):
            stated = vars(keys) | dict(_body_values(rig.parameters, i))
            stated["offset"] = np.linalg.norm(rig.parameters.offset[i])
            stated["breakaway"] = keys.static_friction - keys.friction
            stated["steady_effort"] = task.plant_joints[i].steady_effort
            for leaf, value in stated.items():
                owner = links[i] if leaf in BODY else joint.name
                self._values[f"{owner}.{leaf}"] = Value(leaf, i, value)
        ranges = self._ranges(task, randomize) if randomize else {}
        self.names = list(ranges)
        self._low, self._high = np.reshape(list(ranges.values()), (-1, 2)).T
        drawn = ca.SX.sym("drawn", len(ranges))
        self._physics = Evaluator(function([drawn], self._equations(drawn)))

    def draw(self, rng: np.random.Generator) -> Array:
        """A value for each of the `names`."""
        return self._low + (self._high - self._low) * rng.random(len(self.names))

    @property
    def widest(self) -> Physics:
        """With the longest delay, and with no zero but those that every draw has."""
        return self.physics(np.where(abs(self._high) > abs(self._low), self._high, self._low))

    @property
    def rig(self) -> Rig:
        """Its equations serve every draw."""
        p = Parameters.from_vector(self.widest.p)
        drives = tuple(replace(each, lags=bool(p.lag[each.joint])) for each in self._rig.drives)
        return replace(self._rig, model=Model(self._rig.model.tree, p), drives=drives)

    def physics(self, drawn: Array) -> Physics:
        values, size = self._physics(drawn), len(self._stated.p)
        return Physics(values[:size], values[size:-1], values.item(-1))

    def _equations(self, drawn: Expr) -> Expr:
        """The entries of `Physics`, on symbols."""
        p, zero, delay = map(ca.SX, self._stated)
        places = Parameters.places(self._rig.n)
        bodies: dict[int, dict[str, Expr]] = {}
        for name, value in zip(self.names, drawn.elements(), strict=True):
            leaf, i, stated = self._values[name]
            if leaf in BODY:
                bodies.setdefault(i, {})[leaf] = value
            elif leaf in FACTORS:
                p[getattr(places, leaf)[i]] *= value / stated
            elif leaf in SUMS:
                for field in SUMS[leaf]:
                    p[getattr(places, field)[i]] += value - stated
            elif leaf == "zero":
                zero[i] = value
            else:
                delay = value
        for i, values in bodies.items():
            entries = np.r_[places.mass[i], places.first_moment[i], places.inertia[i]]
            p[entries] = _body(self._rig.parameters, i, values)
        return ca.vertcat(p, zero, delay)

    def _ranges(self, task: Task, randomize: Randomize) -> dict[str, Any]:
        names = (quantity.name for quantity in Unknowns(task, task.rig).quantities)
        known = {name: self._values[name] for name in names if name in self._values}
        if not isinstance(randomize, Mapping):
            share = Key(float, 0, "", 0, 0.9).parse("randomize", randomize)
            steppers = np.compress(task.rig.prescribed, task.rig.driven).tolist()
            return {
                name: sorted([stated * (1 - share), stated * (1 + share)])
                for name, (leaf, joint, stated) in known.items()
                if leaf in BY_SHARE and stated and joint not in steppers
            }
        for name in randomize:
            if name not in known:
                raise unknown("value to randomize", name, known)
        return {k: _range(k, known[k].leaf, randomize[k]) for k in known if k in randomize}


def _range(name: str, leaf: str, ends: Any) -> Array:
    what = f"the range of {name}"
    low, high = ends = as_array(what, ends, 2)
    if low > high:
        raise InputError(f"{what} must go from low to high, not from {low:g} to {high:g}")
    if leaf in (*BODY, "offset") and low <= 0:
        raise InputError(f"{what} must be above 0, but begins at {low:g}")
    if leaf not in SIGNED and low < 0:
        raise InputError(f"{what} cannot go below 0, but begins at {low:g}")
    if leaf == "delay" and high > 1:
        raise InputError(f"{what} is in seconds, and cannot go above 1")
    return ends


def _body_values(p: Parameters, i: int) -> Iterator[tuple[str, float]]:
    if p.mass[i] > 0:
        yield "mass", p.mass[i]
        yield "centre", float(np.linalg.norm(p.first_moment[i])) / p.mass[i]
        yield "inertia", p.axis[i] @ p.inertia_about_centre(i) @ p.axis[i]


def _body(p: Parameters, i: int, drawn: Mapping[str, Expr]) -> Expr:
    """Its mass, first moment and inertia, which follows the others unless it is drawn too."""
    stated = dict(_body_values(p, i))
    mass = drawn.get("mass", stated["mass"])
    stretch = drawn["centre"] / stated["centre"] if "centre" in drawn else 1.0
    centre = stretch * ca.SX(p.first_moment[i] / p.mass[i])
    own = ca.SX(p.inertia_about_centre(i))
    if "inertia" not in drawn:
        own *= mass / stated["mass"] * stretch**2
    elif stated["inertia"] > 1e-9 * p.inertia[i].max():
        own *= drawn["inertia"] / stated["inertia"]
    else:  # a point mass becomes a ball
        own = drawn["inertia"] * ca.SX.eye(3)
    inertia = own - mass * ca.skew(centre) @ ca.skew(centre)
    return ca.vertcat(
        mass, mass * centre, *(inertia[k] for k in zip(*INERTIA_ENTRIES, strict=True))
    )
