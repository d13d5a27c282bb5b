"""Running one node's equations along the horizon, as generated C or in CasADi's interpreter.

Memory is one table with a row for each scalar variable and a column for each node, and one vector
of shared values. Passes work on it in place, so nothing is copied to call one.
"""

import ctypes
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import casadi as ca
import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Expr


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


class Symbols:
    """Hands out symbols for the rows of the table, or for the shared values, in order."""

    def __init__(self) -> None:
        self.all: list[Expr] = []

    def __call__(self, rows: int, columns: int = 1) -> Expr:
        block = ca.SX.sym("s", columns, rows)
        self.all += block.elements()
        return block.T

    def index(self, block: Expr) -> list[int]:
        """Where each entry of a variable lives, in CasADi's order of entries."""
        places = {symbol.element_hash(): i for i, symbol in enumerate(self.all)}
        return [places[symbol.element_hash()] for symbol in block.elements()]


class Views:
    """Hands out the matching NumPy views of `memory`."""

    def __init__(self, memory: np.ndarray) -> None:
        self._rest = memory

    def __call__(self, *shape: int) -> Array:
        block, self._rest = np.split(self._rest, [math.prod(shape)])
        return block.reshape(shape + block.shape[1:])


class Loop:
    """A pass as one CasADi function of a node, and the places that it reads and writes."""

    def __init__(self, step: Pass, node: Symbols, shared: Symbols) -> None:
        self.name, self._reverse = step.name, step.reverse
        self._written = [i for variable, _ in step.writes for i in node.index(variable)]
        self._carried = [i for carry in step.carries for i in shared.index(carry.variable)]
        self._starts: dict[int, int] = {}
        for carry in step.carries:
            if carry.start is not None:
                pairs = zip(shared.index(carry.variable), shared.index(carry.start), strict=True)
                self._starts |= dict(pairs)
        values = [_stack([c.after for c in step.carries]), _stack([w[1] for w in step.writes])]
        carried = _stack([carry.variable for carry in step.carries])
        used = {symbol.element_hash() for symbol in ca.symvar(ca.vertcat(*values))}
        used -= {symbol.element_hash() for symbol in carried.elements()}
        read = [
            _stack([s for s in kind.all if s.element_hash() in used]) for kind in (node, shared)
        ]
        self._rows, self._constants = node.index(read[0]), shared.index(read[1])
        self.function = ca.Function(f"{self.name}_node", [carried, *read], values, {"cse": True})

    def source(self, stride: int) -> str:
        """The C loop. A fixed stride makes every address a constant offset from one pointer."""

        def row(i: int) -> str:
            return f"node[{i * stride} + k]"

        starts = [f"shared[{self._starts[i]}]" if i in self._starts else "0" for i in self._carried]
        # Independent nodes run on into the padding, which spares the compiler a scalar remainder.
        end = "n" if self._carried else "((n + 7) & ~7L)"
        return _LOOP.format(
            name=self.name,
            starts=", ".join([*starts, "0"]),
            constants=", ".join([*(f"shared[{i}]" for i in self._constants), "0"]),
            order="k = n - 1; k >= 0; k--" if self._reverse else f"k = 0; k < {end}; k++",
            inputs=", ".join(map(row, self._rows)),
            carries=len(starts) + 1,
            outputs=len(self._written),
            store=" ".join(f"{row(i)} = out[{j}];" for j, i in enumerate(self._written)),
            carry=" ".join(f"carry[{j}] = after[{j}];" for j in range(len(starts))),
            finish=" ".join(f"shared[{i}] = carry[{j}];" for j, i in enumerate(self._carried)),
        )

    def bind(self, library: ctypes.CDLL | None, table: Array, shared: Array) -> Callable[[], None]:
        """A function of no arguments that runs the pass on this memory."""
        n = table.shape[1]
        if library is not None:
            call = library[self.name]
            call.restype = None
            pointers = (array.ctypes.data_as(ctypes.c_void_p) for array in (table, shared))
            return partial(call, *pointers, ctypes.c_long(n))

        chain = self.function.mapaccum(n)
        buffer, evaluate = chain.buffer()
        start, rows, constants = inputs = [np.zeros(chain.size_in(i)[::-1]) for i in range(3)]
        carried, written = outputs = [np.zeros(chain.size_out(i)[::-1]) for i in range(2)]
        for arrays, attach in (inputs, buffer.set_arg), (outputs, buffer.set_res):
            for i, array in enumerate(arrays):
                attach(i, array.data)
        ordered = table[:, ::-1] if self._reverse else table

        def interpret(_alive: object = buffer) -> None:
            start[:] = [shared[self._starts[i]] if i in self._starts else 0 for i in self._carried]
            rows[:], constants[:] = ordered[self._rows].T, shared[self._constants]
            evaluate()
            ordered[self._written], shared[self._carried] = written.T, carried[-1]

        return interpret


def c_source(loops: Sequence[Loop], stride: int) -> str:
    generator = ca.CodeGenerator("solver", {"include_math": False})
    for loop in loops:
        generator.add(loop.function)
    return _PRELUDE + generator.dump() + "".join(loop.source(stride) for loop in loops)


def _stack(blocks: Sequence[Expr]) -> Expr:
    return ca.vertcat(ca.SX(0, 1), *(ca.vec(ca.densify(block)) for block in blocks))


_LOOP = """
__attribute__((flatten, visibility("default")))
void {name}(double* restrict node, double* restrict shared, long n) {{
  double carry[] = {{{starts}}};
  const double constants[] = {{{constants}}};
  #pragma GCC ivdep
  for (long {order}) {{
    double in[] = {{{inputs}}}, after[{carries}], out[{outputs}];
    const double* arg[] = {{carry, in, constants}};
    double* res[] = {{after, out}};
    {name}_node(arg, res, 0, 0, 0);
    {store}
    {carry}
  }}
  {finish}
}}
"""


def _series(first_power: int) -> str:
    """The series of cos(r), or sin(r) / r, in s = r^2: exact to rounding for |r| < pi / 2."""
    terms = [repr((-1) ** i / math.factorial(2 * i + first_power)) for i in range(11)]
    for power in ("s", "s2", "s4", "s8"):  # Estrin's scheme, for a short chain of dependencies
        terms = [f"({f' + {power} * '.join(terms[i : i + 2])})" for i in range(0, len(terms), 2)]
    return terms[0]


# Calls into libm would stop the compiler from vectorising, so these few are written out.
_PRELUDE = f"""
#include <math.h>
#define CASADI_SYMBOL_EXPORT static inline
/* x = turns * pi + r, with pi in two parts so that the subtraction is exact. */
#define REDUCE(x) const double turns = rint(x * {1 / math.pi!r}), \\
  r = (x - turns * 3.141592651605606) - turns * 1.984187159361081e-09, \\
  sign = 1 - 2 * fabs(turns - 2 * rint(turns / 2)), \\
  s = r * r, s2 = s * s, s4 = s2 * s2, s8 = s4 * s4
static inline double inline_sin(double x) {{ REDUCE(x); return (sign * r) * {_series(1)}; }}
static inline double inline_cos(double x) {{ REDUCE(x); return sign * {_series(0)}; }}
#define sin inline_sin
#define cos inline_cos
#define fmin(x, y) (x < y ? x : y)
#define fmax(x, y) (x > y ? x : y)
"""
