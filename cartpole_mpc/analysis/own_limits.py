"""Holding the real motion to the limits of the user's `terms`."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mpc.objective import SLACK
from cartpole_mpc.control.mpc.terms import Terms, UserTerms
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.model.symbolic import Evaluator, function
from cartpole_mpc.protocol.health import ERROR, OK, Health

NODE = "terms"  # the name under which a recording keeps the breaches, on /diagnostics
MAX_STATES = 5000  # that wait for their commands


class Breach(NamedTuple):
    """The worst moment of one limit."""

    depth: float  # how far the motion was from keeping it, in the rig's natural sizes
    excess: float  # in the unit of its expression
    time: float  # a stamp


Breaches = dict[str, Breach]  # by the limit's name


class OwnLimits:
    """The depth is the excess over the expression's slope, so a limit's unit does not matter."""

    def __init__(self, terms: Terms, settings: Settings) -> None:
        rig = self._rig = settings.smoothed
        user = UserTerms(terms, rig)
        x, u = user.node.x[: 2 * rig.n], user.node.u
        sizes = ca.diag(np.append(rig.state_scale[: 2 * rig.n], rig.command_scale))
        rows = [ca.SX(0, 2)]
        self._names: list[str] = []  # for each entry of each limit
        self._of_command: list[bool] = []
        for limit in user.limits:
            g = limit.expression
            excess = ca.fmax(limit.lower - g, g - limit.upper)
            slope = ca.sqrt(ca.sum2((ca.jacobian(g, ca.vertcat(x, u)) @ sizes) ** 2))
            rows.append(ca.horzcat(excess / ca.fmax(slope, 1e-12), excess))
            self._names += [limit.name] * g.numel()
            self._of_command += [ca.depends_on(entry, u) for entry in g.elements()]
        inputs = [user.node.t, x, u, user.p, user.parameters]
        self._evaluate = Evaluator(function(inputs, ca.vertcat(*rows)), matrix=True)
        self._defaults = user.defaults
        self._parameters = self._parameters_of(settings)
        self._excused: set[int] = set()  # the entries that were tuned past the rig
        self._states: dict[float, list[float]] = {}  # by stamp

    def follow(self, settings: Settings) -> None:
        if (parameters := self._parameters_of(settings)) != self._parameters:
            self._parameters = parameters
            self._excused = set(range(len(self._names)))

    def of_state(self, t: float, state: list[float]) -> Iterable[tuple[str, Breach]]:
        """`state` is [q, v]."""
        if any(self._of_command):
            self._states[t] = state
            if len(self._states) > MAX_STATES:
                del self._states[next(iter(self._states))]
        return self._passed(t, state, [0.0] * self._rig.nu, of_command=False)

    def of_command(self, t: float, command: Sequence[float]) -> Iterable[tuple[str, Breach]]:
        """It is judged with the state that it answers, though later ones may have come."""
        if (state := self._states.pop(t, None)) is None:
            return ()
        return self._passed(t, state, self._rig.net(np.array(command)).tolist(), of_command=True)

    def _passed(
        self, t: float, state: list[float], command: list[float], of_command: bool
    ) -> Iterable[tuple[str, Breach]]:
        rows = self._evaluate(t, state, command, self._rig.p, self._parameters).tolist()
        for k, (depth, excess) in enumerate(rows):
            if self._of_command[k] != of_command:
                continue
            if not depth > SLACK:
                self._excused.discard(k)
            elif k not in self._excused:
                yield self._names[k], Breach(depth, excess, t)

    def _parameters_of(self, settings: Settings) -> list[float]:
        return [settings.task.values.get(key, value) for key, value in self._defaults.items()]


def as_health(breaches: Breaches) -> Health:
    values = {
        f"{name}.{field}": repr(number)
        for name, breach in breaches.items()
        for field, number in breach._asdict().items()
    }
    return Health(NODE, ERROR if values else OK, f"limits passed: {len(breaches)}", values)


def from_health(health: Health) -> Breaches:
    names = dict.fromkeys(key.rpartition(".")[0] for key in health.values)
    found = {n: Breach(*(health.number(f"{n}.{field}") for field in Breach._fields)) for n in names}
    return {name: breach for name, breach in found.items() if math.isfinite(sum(breach))}
