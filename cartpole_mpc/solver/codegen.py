"""Passes as C: CasADi writes one node's equations, and a short loop runs them along the table."""

import ctypes
import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import casadi as ca

from cartpole_mpc.solver.cache import load_library
from cartpole_mpc.solver.memory import LINE, Layout, Memory
from cartpole_mpc.solver.passes import Loop, Pass

SIGNATURE = "void pass_{name}(real* restrict table, real* restrict shared, long nodes)"
LARGE = 400  # instructions, from which a pass is worth a compiler of its own
# For a long pass, and for a short one. Scheduling gains a fifth, but takes long on much code.
HINTS = "flatten, ", 'flatten, optimize("schedule-insns", "sched-pressure"), '


class Program:
    """Passes that are ready to run: compiled if there is a compiler, and otherwise interpreted."""

    def __init__(self, passes: Sequence[Pass], layout: Layout) -> None:
        self._loops = {step.name: Loop(step, layout) for step in passes}
        self._library = load_library(*pass_sources(self._loops.values(), layout))

    def bind(self, name: str, memory: Memory) -> Callable[[], None]:
        """A function of no arguments that runs one pass on `memory`."""
        if self._library is None:
            return self._loops[name].interpreted(memory)
        call = self._library[f"pass_{name}"]
        call.restype = None
        table = memory.table.ctypes.data_as(ctypes.c_void_p)
        shared = memory.shared.ctypes.data_as(ctypes.c_void_p)
        return partial(call, table, shared, ctypes.c_long(memory.layout.nodes))


def functions_source(name: str, functions: Iterable[ca.Function]) -> str:
    """Static functions, on the type `real`. CasADi's note of each one's shape is left out."""
    generator = ca.CodeGenerator(name, {"include_math": False, "casadi_real": "real"})
    for function in functions:
        generator.add(function)
    return PRELUDE + _SHAPE_NOTES.sub("", generator.dump())


def pass_sources(loops: Iterable[Loop], layout: Layout) -> list[str]:
    groups: dict[str, list[Loop]] = {}
    for loop in loops:
        large = loop.calls or loop.body.n_instructions() > LARGE
        groups.setdefault(loop.name if large else "small", []).append(loop)
    return [
        functions_source(name, (f for loop in group for f in (loop.prologue, loop.body)))
        + "".join(_loop_source(loop, layout.stride) for loop in group)
        for name, group in groups.items()
    ]


def _loop_source(loop: Loop, stride: int) -> str:
    """A fixed stride makes every address a constant offset from one pointer."""

    def row(i: int) -> str:
        return f"table[{i * stride} + k]"

    first = f"nodes + {loop.nodes.start}" if loop.nodes.start else "0"
    end = loop.nodes.stop or "nodes"
    if not (loop.carried or loop.nodes.stop or stride % LINE):
        # Independent nodes run on into the padding, which spares the compiler a scalar remainder.
        end = f"((nodes + {LINE - 1}) & -{LINE}L)"
    return _LOOP.format(
        name=loop.name,
        signature=SIGNATURE.format(name=loop.name),
        hints="" if loop.calls else HINTS[loop.body.n_instructions() < 4 * LARGE],
        args=max(loop.body.sz_arg(), 3),
        results=max(loop.body.sz_res(), 2),
        scratch=loop.body.sz_w() if loop.calls else 1,
        values=loop.prologue.numel_out(0) + 1,
        carries=len(loop.carried),
        order=f"k = {end} - 1; k >= {first}; k--"
        if loop.reverse
        else f"k = {first}; k < {end}; k++",
        inputs=", ".join(map(row, loop.read)) or "0",
        outputs=len(loop.written),
        store=" ".join(f"{row(i)} = out[{j}];" for j, i in enumerate(loop.written)),
        carry=" ".join(f"values[{j}] = after[{j}];" for j in range(len(loop.carried))),
        finish=" ".join(f"shared[{i}] = values[{j}];" for j, i in enumerate(loop.carried)),
    )


_SHAPE_NOTES = re.compile(
    r"^CASADI_SYMBOL_EXPORT (?!int \w+\(const casadi_real).*?}\n\n", re.M | re.S
)
_LOOP = """
__attribute__(({hints}visibility("default")))
{signature} {{
  real values[{values}]; /* the carries, then the constants */
  real scratch[{scratch}];
  const real* given[] = {{shared}};
  real* found[] = {{values}};
  {name}_prologue(given, found, 0, 0, 0);
  (void)nodes;
  #pragma GCC ivdep
  for (long {order}) {{
    real in[] = {{{inputs}}}, after[{carries} + 1], out[{outputs} + 1];
    const real* arg[{args}] = {{values, in, values + {carries}}};
    real* res[{results}] = {{after, out}};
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
PRELUDE = f"""
#include <math.h>
typedef double real;
#define CASADI_SYMBOL_EXPORT static inline
/* x = turns * pi + r, with pi in two parts so that the subtraction is exact. */
#define REDUCE(x) const real turns = rint(x * {1 / math.pi!r}), \\
  r = (x - turns * 3.141592651605606) - turns * 1.984187159361081e-09, \\
  sign = 1 - 2 * fabs(turns - 2 * rint(turns / 2)), \\
  s = r * r, s2 = s * s, s4 = s2 * s2, s8 = s4 * s4
static inline real inline_sin(real x) {{ REDUCE(x); return (sign * r) * {_series(1)}; }}
static inline real inline_cos(real x) {{ REDUCE(x); return sign * {_series(0)}; }}
#define sin inline_sin
#define cos inline_cos
#define fmin(x, y) (x < y ? x : y)
#define fmax(x, y) (x > y ? x : y)
"""
