"""The solver's memory by name, and the passes that run on it. The algorithm is in ilqr.py."""

from collections.abc import Mapping
from functools import partial
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array
from cartpole_mpc.solver.codegen import Program
from cartpole_mpc.solver.equations import Equations
from cartpole_mpc.solver.memory import Layout, Memory
from cartpole_mpc.solver.problem import Problem

# The times, states, inputs, gains and multipliers, each with a row for each node.
Plan = list[Array]
_FLOAT = np.dtype(float)


class CompiledProblem:
    """A problem's passes, for a horizon of `steps` intervals. Many workspaces can share one."""

    def __init__(self, problem: Problem, steps: int) -> None:
        self.problem = problem
        self.equations = Equations(problem)
        node = problem.node
        own = self.equations.variables
        # Workspace copies runs of these rows at once, so their order matters.
        per_node = [node.t, own.u_safe, own.K, node.x, node.u, own.multiplier, own.k]
        per_node += [own.x_trial, own.u_trial, node.h, node.event]
        per_node += [*problem.references.values(), *own.stored]
        shared = [own.x0, own.alpha, own.leeway, own.radius, own.mu]
        shared += [own.input_metric, own.penalty, own.size]
        shared += [own.state, own.strayed, own.x_next, own.V_x, own.V_xx]
        shared += [own.expected, own.gap, own.cost, own.merit, own.excess]
        shared += problem.parameters.values()
        self.layout = Layout(per_node, shared, steps + 1)
        self.program = Program(self.equations.passes, self.layout)
        # In operations: a measure of time that is the same on every machine.
        self.rollout_work = self.program.work("forward", steps + 1)
        self.model_work = sum(
            self.program.work(name, steps + 1) for name in ("linearize", "backward")
        )


class Workspace:
    """The arrays are views, named as in Variables. Those of a node have it as their last axis."""

    def __init__(self, compiled: CompiledProblem) -> None:
        self.memory = memory = Memory(compiled.layout)
        self.linearize = compiled.program.bind("linearize", memory)
        self.backward = compiled.program.bind("backward", memory)
        self.forward = compiled.program.bind("forward", memory)
        self.linear_forward = compiled.program.bind("linear_forward", memory)
        self.update_multipliers = compiled.program.bind("update_multipliers", memory)

        problem = compiled.problem
        node = problem.node
        own = compiled.equations.variables
        self.t = memory.rows(node.t)[0]
        self.h = memory.rows(node.h)[0]
        self.event = memory.rows(node.event)[0]
        self.x = memory.rows(node.x)
        self.u = memory.rows(node.u)
        self.k = memory.rows(own.k)
        self.K = memory.rows(own.K).reshape(*own.K.shape, -1)
        self.first_state = _numbers(self.x[:, 0])
        self.multiplier = memory.rows(own.multiplier)
        self.x0 = _numbers(memory.values(own.x0))
        self.set_x0 = partial(Struct(f"{len(self.x0)}d").pack_into, self.x0, 0)  # takes each entry
        self.alpha = _numbers(memory.values(own.alpha))
        self.leeway = _numbers(memory.values(own.leeway))
        self.radius = _numbers(memory.values(own.radius))
        self.mu = _numbers(memory.values(own.mu))
        self.input_metric = memory.values(own.input_metric)
        self.penalty = memory.values(own.penalty)
        self.size = memory.values(own.size)
        self.totals = _numbers(memory.values(own.expected, own.excess))  # as named in Variables
        self.iterate = memory.rows(own.K, own.k)  # all that one iteration hands to the next

        self._parameters = {name: memory.values(s) for name, s in problem.parameters.items()}
        self._references = {name: memory.rows(s) for name, s in problem.references.items()}
        self._trajectory = memory.rows(node.x, node.u)
        self._trial = memory.rows(own.x_trial, own.u_trial)
        # The plan is the table's first rows. Views made at once on a copy of their bytes are
        # quicker than slices of an array.
        layout = compiled.layout
        self._plan_rows = _numbers(memory.padded[: layout.rows.span(own.multiplier).stop])
        columns = (layout.view(block, block.shape[:1]) for block in (node.x, own.u_safe))
        gains = layout.view(own.K, own.K.shape)
        multipliers = layout.view(own.multiplier, own.multiplier.shape[:1])
        self._plan_views = [layout.view(node.t, ()), *columns, gains, multipliers]
        law = memory.rows(own.u_safe, own.K)
        self._last_law = _numbers(law[:, -1])
        self._law_before = _numbers(law[:, -2])

    def set_parameters(self, values: Mapping[str, ArrayLike]) -> None:
        for name, value in values.items():
            self._parameters[name][:] = np.ravel(value)

    def set_references(self, values: Mapping[str, Array]) -> None:
        for name, value in values.items():
            self._references[name][:] = value

    def accept_trial(self) -> None:
        self._trajectory[...] = self._trial

    def shift(self, nodes: int) -> None:
        """Drop the first nodes. The new last ones repeat the last input, with no feedback."""
        rows = self.iterate
        kept = rows.shape[1] - nodes - 1
        rows[:, :kept] = rows[:, nodes:-1]
        rows[:, kept:-1] = rows[:, -2:-1]
        self.x[:, kept:-1] = self.x[:, -1:]
        self.K[..., kept:] = 0.0
        self.k[:, kept:] = 0.0

    def plan(self) -> Plan:
        """A copy. The last node has no input or gain of its own, so it repeats the one before."""
        self._last_law[:] = self._law_before
        copy = bytearray(self._plan_rows)
        return [np.ndarray(shape, _FLOAT, copy, at, by) for shape, at, by in self._plan_views]


def _numbers(values: Array) -> Any:
    """A memoryview, which Python reads and writes faster than an array, for a few numbers."""
    return values.data
