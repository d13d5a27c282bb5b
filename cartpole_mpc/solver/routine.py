"""Equations `(numbers, state, ...) -> state` on records, as C functions that work in place."""

import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import casadi as ca

from cartpole_mpc.solver.c_text import functions_source
from cartpole_mpc.solver.vector import column, parts_of, symbols_like


class Routine:
    """`equations` are traced once, on symbols like the `records`. The second is replaced."""

    def __init__(self, name: str, equations: Callable[..., Any], *records: Any) -> None:
        self.name = name
        symbols = [symbols_like(record) for record in records]
        arguments = [column(record) for record in symbols]
        self.written: list[int] = []
        result = []
        place = 0
        for old, new in zip(parts_of(symbols[1]), parts_of(equations(*symbols)), strict=True):
            if new is not old:
                self.written += range(place, place + old.numel())
                result.append(column(new))
            place += old.numel()
        self.function = ca.Function(
            f"{name}_equations", arguments, [ca.vertcat(*result)], {"cse": True}
        )

        self._parameters = list(inspect.signature(equations).parameters)
        types = [type(each).__name__ if isinstance(each, tuple) else "real" for each in records]
        declared = [
            f"{'const ' * (i != 1)}{kind}* {parameter}"
            for i, (kind, parameter) in enumerate(zip(types, self._parameters, strict=True))
        ]
        self.signature = f"void {name}({', '.join(declared)})"

    @property
    def operations(self) -> int:
        return sum(f.n_instructions() for f in (self.function, *self.function.find_functions()))

    def source(self) -> str:
        function = self.function
        copies = ""
        for gap, run in itertools.groupby(enumerate(self.written), lambda pair: pair[1] - pair[0]):
            first, *more = (i for i, _ in run)
            copies += _COPY.format(self._parameters[1], first + gap, first, 1 + len(more))
        return _IN_PLACE.format(
            name=self.name,
            signature=self.signature,
            given=", ".join(f"(const real*){parameter}" for parameter in self._parameters),
            size=len(self.written),
            arguments=function.sz_arg(),
            results=function.sz_res(),
            scratch=function.sz_w() if function.find_functions() else 1,
            copies=copies,
        )


def routines_source(routines: Sequence[Routine], header: str) -> str:
    equations = functions_source(header, (routine.function for routine in routines))
    return equations + "".join(routine.source() for routine in routines)


_COPY = "\n  memcpy((real*){} + {}, after + {}, {} * sizeof(real));"
_IN_PLACE = """
{signature} {{
  real after[{size}], scratch[{scratch}];
  const real* arg[{arguments}] = {{{given}}};
  real* res[{results}] = {{after}};
  {name}_equations(arg, res, 0, scratch, 0);{copies}
}}
"""
