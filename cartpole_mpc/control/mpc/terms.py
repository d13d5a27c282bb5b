"""Costs and limits of the user's own: what they are written on, and how they are checked."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import casadi as ca
import numpy as np

from cartpole_mpc.control.user_code import describe, load_function
from cartpole_mpc.errors import Array, InputError, as_array, unknown
from cartpole_mpc.model.rigid_body import poses
from cartpole_mpc.model.symbolic import Expr, clip, has_nan
from cartpole_mpc.solver.problem import Cost, Limit, Node
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.schema import TERMS

NO_BOUND = 1e20
MEMBERS = ("t", "q", "v", "u", "position", "parameter")
COMPARISONS = (ca.OP_LT, ca.OP_LE, ca.OP_EQ, ca.OP_NE)


class Symbols:
    """What `terms(s)` is given: CasADi symbols of one node of the plan."""

    def __init__(self, rig: Rig, node: Node, p: Expr) -> None:
        self.t = node.t[:]  # s, the plant's time
        self.q = node.x[: rig.n]
        self.v = node.x[rig.n : 2 * rig.n]
        self.u = node.u[:]
        self.tunables: dict[str, Expr] = {}  # by task key
        self.defaults: dict[str, float] = {}
        self._tree = rig.model.tree
        self._poses = poses(rig.dynamics.bodies(p), self.q)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise unknown("symbol", name, MEMBERS)

    def position(self, link: str) -> Expr:
        """[3] m: the origin of a link, in the root link's frame."""
        mount = self._tree.link(link)
        joint = self._poses[mount.joint]
        return joint.position + joint.rotation @ ca.SX(mount.pose[:3, 3])

    def parameter(self, name: str, default: float) -> Expr:
        """A number that the key `terms.<name>` sets, also while it runs."""
        if not (isinstance(name, str) and name.isidentifier() and name.isascii()):
            raise InputError(f"a parameter's name must be like 'wall_x', not {name!r:.60}")
        key = TERMS + name
        value = float(as_array(f"the default of '{name}'", default))
        if self.defaults.setdefault(key, value) != value:
            raise InputError(f"the parameter '{name}' is given two different defaults")
        return self.tunables.setdefault(key, ca.SX.sym(name))


Terms = Callable[[Symbols], Iterable[Cost | Limit]]


def load_terms(path: Path | None) -> Terms | None:
    """Run a Python file, and give its function `terms`. Only a command line may name that file."""
    return None if path is None else load_function(path, "terms", "s")


class UserTerms:
    """The result of a `terms` function, checked, and in the form that a Problem takes."""

    def __init__(self, terms: Terms | None, rig: Rig) -> None:
        self.node = node = Node(rig.nx, rig.nu)
        self.p = p = ca.SX.sym("p", len(rig.p))
        symbols = Symbols(rig, node, p)
        written = [] if terms is None else _call(terms, symbols)
        self.tunables = symbols.tunables
        self.defaults = symbols.defaults
        self.parameters = ca.vertcat(ca.SX(0, 1), *self.tunables.values())
        self.is_empty = not (written or self.tunables)
        self._z = ca.vertcat(node.x, node.u)
        self._inputs = [self._z, node.t, p, self.parameters]
        self.costs: list[Cost] = []
        self.limits: list[Limit] = []
        for count, term in enumerate(written, start=1):
            if not isinstance(term, Cost | Limit):
                raise InputError(f"term {count} must be a Cost or a Limit, not {term!r:.60}")
            name = f"term {count} ({type(term).__name__}{f' {term.name!r}' if term.name else ''})"
            try:
                if isinstance(term, Cost):
                    self.costs.append(self._cost(term, name))
                else:
                    self.limits.append(self._limit(term, name))
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        self._cost_probes = [self._probe(c.residual, c.weight) for c in self.costs]
        self._limit_probes = [self._probe(l.expression, l.lower, l.upper) for l in self.limits]

    def check_names(self, keys: Iterable[str]) -> None:
        for key in keys:
            if key.startswith(TERMS) and key not in self.tunables:
                raise unknown("parameter of the terms", key, self.tunables)

    def measure(self, rig: Rig, points: Array, values: Mapping[str, Any]) -> Array:
        """The natural size of each limited expression. Raises if the numbers spoil a term.

        `points` [count, nx + nu] are states and commands at which each term must be finite.
        """
        numbers = [values[key] for key in self.tunables]
        times = np.linspace(0, values["mpc.horizon"], 5)
        samples = [(z, t, rig.p, numbers) for z in points for t in times]
        for cost, probe in zip(self.costs, self._cost_probes, strict=True):
            for sample in samples:
                (weight,) = _finite(cost.name, "its weight", probe(*sample))
                if np.linalg.eigvalsh(weight)[0] < -1e-9 * abs(weight).max():
                    raise InputError(f"{cost.name}: its weight cannot be negative")

        scale = np.append(rig.state_scale, rig.command_scale)
        nearby = points[-1] + scale * np.random.default_rng(0).uniform(-1, 1, (16, len(scale)))
        sizes = []
        for limit, probe in zip(self.limits, self._limit_probes, strict=True):
            for sample in samples:
                lower, upper = _finite(limit.name, "a bound", probe(*sample))
                if (lower > upper).any():
                    raise InputError(f"{limit.name}: its lower bound is above its upper one")
            # How much the expression changes over the rig's natural range of motion.
            slopes = np.array([probe(z, 0, rig.p, numbers)[1].full() for z in (*points, *nearby)])
            spread = np.median(np.nan_to_num(np.linalg.norm(slopes * scale, axis=2)), axis=0)
            spread[spread == 0] = 1.0
            sizes += np.clip((upper - lower).ravel() / 2, spread / 100, spread).tolist()
        return np.array(sizes)

    def _cost(self, cost: Cost, name: str) -> Cost:
        residual = self._varying("its residual", cost.residual)
        size = residual.numel()
        weight = self._fixed("its weight", cost.weight)
        if weight.shape == (size, size):
            return Cost(residual, (weight + weight.T) / 2, name)
        if not weight.is_vector() or weight.numel() not in (1, size):
            raise InputError(f"it has {size} entries, but {weight.numel()} weights")
        return Cost(residual, ca.diag(ca.vec(weight) * ca.DM.ones(size)), name)

    def _limit(self, limit: Limit, name: str) -> Limit:
        expression = self._varying("its expression", limit.expression)
        if limit.lower is None and limit.upper is None:
            raise InputError("it needs a bound, as in Limit(s.q[0], upper=0.8)")
        bounds = []
        for side, given, default in ("lower", limit.lower, -1), ("upper", limit.upper, 1):
            value = default * NO_BOUND if given is None else given
            bound = ca.vec(self._fixed(f"its {side} bound", value))
            if bound.numel() not in (1, expression.numel()):
                raise InputError(f"it has {expression.numel()} entries, but {bound.numel()} bounds")
            finite = map(_without_infinity, bound.elements())
            bounds.append(ca.vertcat(*finite) * ca.DM.ones(expression.numel()))
        return Limit(expression, bounds[0], bounds[1], name)

    def _varying(self, what: str, value: Any) -> Expr:
        column = ca.vec(self._expression(what, value))
        if any(entry.op() in COMPARISONS for entry in column.elements()):
            raise InputError(f"{what} is a comparison. Write it as in Limit(s.q[0], upper=0.8)")
        if not ca.depends_on(column, self._z):
            raise InputError(
                f"{what} depends on none of s.q, s.v and s.u, so no plan can change it"
            )
        return column

    def _fixed(self, what: str, value: Any) -> Expr:
        matrix = self._expression(what, value)
        if ca.depends_on(matrix, self._z):
            raise InputError(f"{what} may depend on s.t and parameters, but not on the motion")
        return matrix

    def _expression(self, what: str, value: Any) -> Expr:
        try:
            matrix = _as_matrix(value)
        except (NotImplementedError, RuntimeError, TypeError):
            raise InputError(
                f"{what} must be numbers or an expression, not {value!r:.60}"
            ) from None
        ours = {symbol.element_hash() for symbol in ca.vertcat(*self._inputs).elements()}
        for symbol in ca.symvar(matrix):
            if symbol.element_hash() not in ours:
                raise InputError(f"{what} has a symbol '{symbol}' of its own; use s.parameter")
        if has_nan(matrix):
            raise InputError(f"{what} is NaN. Use casadi.sin and the like, not those of math")
        return matrix

    def _probe(self, expression: Expr, *more: Expr) -> ca.Function:
        outputs = [expression, ca.jacobian(expression, self._z), *more]
        return ca.Function("probe", self._inputs, outputs)


def _as_matrix(value: Any) -> Expr:
    """A list is a column, and a list of lists holds the rows of a matrix."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        rows = [ca.horzcat(*row) if isinstance(row, list | tuple) else row for row in value]
        value = ca.vertcat(*rows)
    return ca.densify(ca.SX(value))


def _without_infinity(bound: Expr) -> Expr:
    return clip(ca.SX(bound), -NO_BOUND, NO_BOUND) if bound.is_constant() else ca.SX(bound)


def _call(terms: Terms, symbols: Symbols) -> list[Any]:
    if not callable(terms):
        raise InputError(f"terms must be a function of the symbols s, not {terms!r:.60}")
    try:
        written = terms(symbols)
        if isinstance(written, Iterable) and not isinstance(written, str | ca.SX):
            return list(written)
    except Exception as error:  # it is the user's code
        file = getattr(getattr(terms, "__code__", None), "co_filename", "")
        raise InputError(f"terms(s) failed: {describe(error, file)}") from None
    if isinstance(written, Cost | Limit):
        return [written]
    raise InputError(f"terms(s) must return a list of Cost and Limit, not {written!r:.60}")


def _finite(name: str, what: str, outputs: list[ca.DM]) -> list[Array]:
    """Check a probe's outputs. Gives those that follow the expression and its derivative."""
    value, slope, *numbers = (output.full() for output in outputs)
    if not (np.isfinite(value).all() and np.isfinite(slope).all()):
        raise InputError(
            f"{name}: it or its derivative is not finite at the start or at the target."
            " A root or a norm is not smooth at zero, so use its square."
        )
    if not np.isfinite(numbers).all():
        raise InputError(f"{name}: {what} is not finite")
    return numbers
