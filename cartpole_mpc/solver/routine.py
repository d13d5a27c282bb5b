"""Functions `(numbers, state, inputs) -> state` on vectors, which work in place."""

import ctypes
from collections.abc import Callable, Sequence
from functools import partial

import casadi as ca
import numpy as np

from cartpole_mpc.model.symbolic import Evaluator
from cartpole_mpc.solver.cache import FOR_ONE_PASS, load_library
from cartpole_mpc.solver.codegen import functions_source
from cartpole_mpc.solver.vector import Vector, column, symbols_like


class Routine:
    """`equations` are traced once, on symbols like the three records."""

    def __init__(self, equations: Callable[..., tuple], *records: tuple) -> None:
        self.name = equations.__name__
        symbols = [symbols_like(record) for record in records]
        arguments = [column(record) for record in symbols]
        after = column(equations(*symbols))
        pairs = zip(after.elements(), arguments[1].elements(), strict=True)
        changed = np.flatnonzero([not ca.is_equal(new, old) for new, old in pairs]).tolist()
        self.written = slice(changed[0], changed[-1] + 1)  # of the state
        result = [after[self.written]]
        self.function = ca.Function(f"{self.name}_equations", arguments, result, {"cse": True})

    @property
    def operations(self) -> int:
        return _operations(self.function)

    def source(self) -> str:
        function = self.function
        return functions_source(self.name, [function]) + _IN_PLACE.format(
            name=self.name,
            first=self.written.start,
            size=function.numel_out(0),
            arguments=function.sz_arg(),
            results=function.sz_res(),
            integers=function.sz_iw() + 1,
            scratch=function.sz_w(),
        )

    def interpret(self, numbers: Vector, state: Vector, inputs: Vector) -> Callable[[], None]:
        evaluate = Evaluator(self.function)

        def run() -> None:
            state.values[self.written] = evaluate(numbers.values, state.values, inputs.values)

        return run


class Routines:
    """Compiled if there is a compiler, and otherwise interpreted."""

    def __init__(self, routines: Sequence[Routine]) -> None:
        self._routines = {routine.name: routine for routine in routines}
        self._library = load_library(*(each.source() for each in routines), levels=FOR_ONE_PASS)

    def bind(self, name: str, *vectors: Vector) -> Callable[[], None]:
        """A function of no arguments that runs one routine on the numbers, state and inputs."""
        if self._library is None:
            return self._routines[name].interpret(*vectors)
        call = self._library[name]
        call.restype = None
        return partial(call, *(vector.values.ctypes.data_as(ctypes.c_void_p) for vector in vectors))


def _operations(function: ca.Function) -> int:
    """With those of the functions that it calls. A rollout's result has a column for each step."""
    if not function.is_a("SXFunction"):
        (step,) = (f for f in function.find_functions() if f.is_a("SXFunction"))
        return step.n_instructions() * function.size2_out(0)
    return function.n_instructions() + sum(map(_operations, function.find_functions(0)))


_IN_PLACE = """
__attribute__((visibility("default")))
void {name}(const real* numbers, real* state, const real* inputs) {{
  real after[{size}], scratch[{scratch}];
  casadi_int integers[{integers}];
  const real* arg[{arguments}] = {{numbers, state, inputs}};
  real* res[{results}] = {{after}};
  {name}_equations(arg, res, integers, scratch, 0);
  for (int i = 0; i < {size}; i++) state[{first} + i] = after[i];
}}
"""
