"""Passes as C: CasADi writes one node's equations, and a short loop runs them along the table."""

import ctypes
import math
from collections.abc import Callable, Sequence
from functools import partial

import casadi as ca

from cartpole_mpc.solver.cache import load_library
from cartpole_mpc.solver.memory import Layout, Memory
from cartpole_mpc.solver.passes import Loop, Pass

CALL_WORK = 20_000  # operations that take as long as the Python around a pass


class Program:
    """Passes that are ready to run: compiled if there is a compiler, and otherwise interpreted."""

    def __init__(self, passes: Sequence[Pass], layout: Layout) -> None:
        self._loops = {step.name: Loop(step, layout) for step in passes}
        self._library = load_library(
            *(_source(loop, layout.stride) for loop in self._loops.values())
        )

    def work(self, name: str, nodes: int) -> int:
        return nodes * self._loops[name].work + CALL_WORK

    def bind(self, name: str, memory: Memory) -> Callable[[], None]:
        """A function of no arguments that runs one pass on `memory`."""
        if self._library is None:
            return self._loops[name].interpreted(memory)
        call = self._library[name]
        call.restype = None
        table = memory.table.ctypes.data_as(ctypes.c_void_p)
        shared = memory.shared.ctypes.data_as(ctypes.c_void_p)
        return partial(call, table, shared, ctypes.c_long(memory.layout.nodes))


def _source(loop: Loop, stride: int) -> str:
    generator = ca.CodeGenerator(loop.name, {"include_math": False})
    generator.add(loop.prologue)
    generator.add(loop.body)
    return _PRELUDE + generator.dump() + _loop_source(loop, stride)


def _loop_source(loop: Loop, stride: int) -> str:
    """A fixed stride makes every address a constant offset from one pointer."""

    def row(i: int) -> str:
        return f"table[{i * stride} + k]"

    # Independent nodes run on into the padding, which spares the compiler a scalar remainder.
    end = "nodes" if loop.carried else "((nodes + 7) & ~7L)"
    return _LOOP.format(
        name=loop.name,
        flatten="" if loop.calls else "flatten, ",
        args=max(loop.body.sz_arg(), 3),
        results=max(loop.body.sz_res(), 2),
        scratch=loop.body.sz_w() if loop.calls else 1,
        values=loop.prologue.numel_out(0) + 1,
        carries=len(loop.carried),
        order="k = nodes - 1; k >= 0; k--" if loop.reverse else f"k = 0; k < {end}; k++",
        inputs=", ".join(map(row, loop.read)),
        outputs=len(loop.written),
        store=" ".join(f"{row(i)} = out[{j}];" for j, i in enumerate(loop.written)),
        carry=" ".join(f"values[{j}] = after[{j}];" for j in range(len(loop.carried))),
        finish=" ".join(f"shared[{i}] = values[{j}];" for j, i in enumerate(loop.carried)),
    )


_LOOP = """
__attribute__(({flatten}visibility("default")))
void {name}(double* restrict table, double* restrict shared, long nodes) {{
  double values[{values}]; /* the carries, then the constants */
  double scratch[{scratch}];
  {name}_prologue((const double*[]){{shared}}, (double*[]){{values}}, 0, 0, 0);
  #pragma GCC ivdep
  for (long {order}) {{
    double in[] = {{{inputs}}}, after[{carries} + 1], out[{outputs}];
    const double* arg[{args}] = {{values, in, values + {carries}}};
    double* res[{results}] = {{after, out}};
    {name}_body(arg, res, 0, scratch, 0);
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
