"""A pass: the equations of one node, run along the horizon."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import casadi as ca
import numpy as np

from cartpole_mpc.model.symbolic import Evaluator, Expr
from cartpole_mpc.solver.memory import Layout, Memory

SIMD_GAIN = 3


@dataclass(frozen=True)
class Carry:
    """A shared variable that each node hands to the next. It starts at `start`, or at zero."""

    variable: Expr
    after: Expr
    start: Expr = None


@dataclass(frozen=True)
class Pass:
    name: str
    writes: Sequence[tuple[Expr, Expr]]  # (node variable, its new value)
    carries: Sequence[Carry] = ()
    reverse: bool = False
    nodes: slice = field(default_factory=lambda: slice(None))  # at which it runs


class Loop:
    """A pass as two CasADi functions, with the places in memory that they read and write.

    prologue: shared values -> the first carries, and constants (all that no node changes)
    body: carries, one node's rows, constants -> the next carries, and the rows to write
    """

    def __init__(self, step: Pass, layout: Layout) -> None:
        self.name = step.name
        self.reverse = step.reverse
        self.nodes = step.nodes
        carried = _stack([carry.variable for carry in step.carries])
        starts = [0 * c.variable if c.start is None else c.start for c in step.carries]
        outputs = [
            _stack([carry.after for carry in step.carries]),
            _stack([value for _, value in step.writes]),
        ]

        changing = {symbol.element_hash() for symbol in carried.elements()}
        shared = [s for s in ca.symvar(ca.vertcat(*outputs)) if s in layout.shared]
        fixed = _column([s for s in shared if s.element_hash() not in changing])
        outputs, hoisted, hoisted_values = ca.extract_parametric(ca.cse(outputs), fixed)
        used = ca.symvar(ca.vertcat(*outputs))
        rows = _column([s for s in used if s in layout.rows])
        direct = [s for s in used if s in layout.shared and s.element_hash() not in changing]

        self.read = layout.rows.places(rows)
        self.written = layout.rows.places(_stack([variable for variable, _ in step.writes]))
        self.carried = layout.shared.places(carried)
        self.prologue = ca.Function(
            f"{self.name}_prologue",
            [layout.shared.column],
            [_column([_stack(starts), *direct, *hoisted_values])],
            {"cse": True},
        )
        constants = _column([*direct, *hoisted])
        self.body = ca.Function(f"{self.name}_body", [carried, rows, constants], outputs)

    @cached_property
    def calls(self) -> list[ca.Function]:
        """The function that a large rig's body calls, once for each call."""
        if not (called := self.body.find_functions()):
            return []
        kinds = map(self.body.instruction_id, range(self.body.n_instructions()))
        return called[:1] * sum(kind == ca.OP_CALL for kind in kinds)

    @cached_property
    def work(self) -> int:
        """About how many operations it takes at each node. Independent nodes share each one."""
        operations = sum(f.n_instructions() for f in (self.body, *self.calls))
        return operations if self.carried or self.calls else operations // SIMD_GAIN

    def count(self, nodes: int) -> int:
        """At how many of so many nodes it runs."""
        return len(range(nodes)[self.nodes])

    def interpreted(self, memory: Memory) -> Callable[[], None]:
        """A function of no arguments that runs the pass on `memory`, with no compiler."""
        prologue = Evaluator(self.prologue)
        chain = self.body.mapaccum(self.count(memory.layout.nodes))
        buffer, evaluate = chain.buffer()
        start, rows, constants = inputs = [np.zeros(chain.size_in(i)[::-1]) for i in range(3)]
        carried, written = outputs = [np.zeros(chain.size_out(i)[::-1]) for i in range(2)]
        for i, array in enumerate(inputs):
            buffer.set_arg(i, array.data)
        for i, array in enumerate(outputs):
            buffer.set_res(i, array.data)
        table = memory.table[:, self.nodes][:, :: -1 if self.reverse else 1]

        def run(_alive: object = buffer) -> None:
            start[:], constants[:] = np.split(prologue(memory.shared), [len(self.carried)])
            rows[:] = table[self.read].T
            evaluate()
            table[self.written] = written.T
            memory.shared[self.carried] = carried[-1]

        return run


def _stack(blocks: Sequence[Expr]) -> Expr:
    return _column([ca.vec(ca.densify(block)) for block in blocks])


def _column(entries: Sequence[Expr]) -> Expr:
    return ca.vertcat(ca.SX(0, 1), *entries)
