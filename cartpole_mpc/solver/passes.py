"""A pass: the equations of one node, run along the horizon by a short loop of C."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np

from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.solver.c_text import functions_source, paths, subscripts
from cartpole_mpc.solver.vector import LINE, column, each_part

SIMD_GAIN = 3
LARGE = 400  # instructions, from which a pass is worth a compiler of its own


class Shared(ca.SX):
    """A symbol that is a member of a C struct. All nodes share it."""

    def __init__(self, *dimensions: int) -> None:
        super().__init__(ca.SX.sym("variable", *dimensions))
        self.dimensions = dimensions


class Rows(Shared):
    """One with a value at each node, which is its last index in C."""


def blank(variables: Any, nodes: int) -> Any:
    """A record of those as zeros, with room for so many nodes."""
    return each_part(lambda v: np.zeros(v.dimensions + (nodes,) * isinstance(v, Rows)), variables)


@dataclass(frozen=True)
class Carry:
    """A shared variable that each node hands to the next. It starts at `start`, or at zero."""

    variable: Expr
    after: Expr
    start: Expr = None


@dataclass(frozen=True)
class Pass:
    name: str
    writes: Sequence[tuple[Expr, Expr]]  # (rows, their new value)
    carries: Sequence[Carry] = ()
    reverse: bool = False


class Loop:
    """A pass on the symbols of two records: `numbers` that it only reads, and `variables`.

    prologue: numbers, shared variables -> the first carries, and all that no node changes
    body: carries, one node's rows, those constants -> the next carries, and the rows to write
    """

    def __init__(self, step: Pass, numbers: tuple, variables: tuple) -> None:
        self.name = step.name
        self._reverse = step.reverse
        self.signature = (
            f"int pass_{step.name}(const {type(numbers).__name__}* numbers,"
            f" {type(variables).__name__}* restrict v, int nodes)"
        )
        names = {
            symbol.element_hash(): f"v->{path}{subscripts(index)}{'[k]' * isinstance(part, Rows)}"
            for path, part in paths(variables)
            for index, symbol in zip(np.ndindex(part.dimensions), part.T.elements(), strict=True)
        }

        def names_of(symbols: Expr) -> list[str]:
            return [names[symbol.element_hash()] for symbol in symbols.elements()]

        def others(expression: Expr, *known: Expr) -> Expr:
            hashes = {symbol.element_hash() for symbol in _stack(known).elements()}
            return _stack(s for s in ca.symvar(expression) if s.element_hash() not in hashes)

        rows = _stack(part for _, part in paths(variables) if isinstance(part, Rows))
        carried = _stack(carry.variable for carry in step.carries)
        starts = _stack(0 * c.variable if c.start is None else c.start for c in step.carries)
        outputs = [_stack(c.after for c in step.carries), _stack(value for _, value in step.writes)]
        fixed = others(_stack(outputs), rows, carried)
        outputs, hoisted, hoisted_values = ca.extract_parametric(ca.cse(outputs), fixed)
        constants = others(_stack(outputs), rows, carried, *hoisted)
        read = others(_stack(outputs), carried, constants, *hoisted)
        values = _stack([starts, constants, *hoisted_values])
        given = others(values, column(numbers))
        self._prologue = ca.Function(
            f"{self.name}_prologue", [column(numbers), given], [values], {"cse": True}
        )
        # Each row is an argument of its own, so it is read when it is needed, and not held.
        inputs = [carried, _stack([constants, *hoisted]), *read.elements()]
        self._body = body = ca.Function(
            f"{self.name}_body", inputs, [outputs[0], *outputs[1].elements()]
        )
        self._given, self._read, self._carried = map(names_of, (given, read, carried))
        self._written = names_of(_stack(variable for variable, _ in step.writes))
        self.functions = self._prologue, body

        # A large rig's body calls a function. Independent nodes share each operation.
        called = body.find_functions()
        kinds = map(body.instruction_id, range(body.n_instructions() if called else 0))
        self._calls = called[:1] * sum(kind == ca.OP_CALL for kind in kinds)
        operations = sum(f.n_instructions() for f in (body, *self._calls))
        self.is_large = operations > LARGE
        self.work = operations if self._carried or called else operations // SIMD_GAIN  # each node

    def source(self, room: int) -> str:
        """For rows that have `room` for so many nodes."""
        body = self._body
        # Independent nodes run on into the padding, which spares the compiler a scalar remainder.
        end = "nodes" if self._carried or room % LINE else f"((nodes + {LINE - 1}) & -{LINE})"
        short = body.n_instructions() < 4 * LARGE
        # A row that is also read must keep its value until the body is done.
        late = {row: f"out[{i}]" for i, row in enumerate(self._written) if row in self._read}
        return _LOOP.format(
            name=self.name,
            signature=self.signature,
            hints="" if self._calls else "SHORT_PASS " if short else "LONG_PASS ",
            arguments=body.sz_arg(),
            results=body.sz_res(),
            scratch=body.sz_w() if self._calls else 1,
            values=self._prologue.numel_out(0) + 1,
            carries=len(self._carried),
            outputs=len(self._written),
            order="k = nodes - 1; k >= 0; k--" if self._reverse else f"k = 0; k < {end}; k++",
            given=", ".join(self._given) or "0",
            read="".join(f",\n      &{row}" for row in self._read),
            written="".join(f",\n      &{late.get(row, row)}" for row in self._written),
            write="".join(f"\n    {row} = {value};" for row, value in late.items()),
            carry="".join(f"\n    values[{i}] = after[{i}];" for i in range(len(self._carried))),
            finish="".join(f"\n  {name} = values[{i}];" for i, name in enumerate(self._carried)),
            work=self.work,
        )


def pass_files(loops: Iterable[Loop], header: str, room: int) -> dict[str, str]:
    groups: dict[str, list[Loop]] = {}
    for loop in loops:
        groups.setdefault(f"pass_{loop.name}.c" if loop.is_large else "passes.c", []).append(loop)
    return {
        name: functions_source(header, (f for loop in group for f in loop.functions))
        + "".join(loop.source(room) for loop in group)
        for name, group in groups.items()
    }


def _stack(blocks: Iterable[Expr]) -> Expr:
    return ca.vertcat(ca.SX(0, 1), *(ca.vec(ca.densify(block)) for block in blocks))


_LOOP = """
{hints}{signature} {{
  real values[{values}]; /* the carries, then the constants */
  real scratch[{scratch}];
  const real shared[] = {{{given}}};
  const real* given[] = {{(const real*)numbers, shared}};
  real* found[] = {{values}};
  {name}_prologue(given, found, 0, 0, 0);
  for (int {order}) {{
    real after[{carries} + 1], out[{outputs} + 1];
    (void)out;
    const real* arg[{arguments}] = {{values, values + {carries}{read}}};
    real* res[{results}] = {{after{written}}};
    {name}_body(arg, res, 0, scratch, 0);{write}{carry}
  }}{finish}
  return {work} * nodes; /* operations */
}}
"""
