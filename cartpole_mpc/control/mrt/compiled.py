"""The step, ready to run, with the vectors that it works on."""

from functools import lru_cache
from typing import Any

import numpy as np

from cartpole_mpc.control.mrt.numbers import Numbers, Structure
from cartpole_mpc.control.mrt.state import first_inputs, first_state
from cartpole_mpc.control.mrt.step import command, observe
from cartpole_mpc.solver.routine import Routine, Routines
from cartpole_mpc.solver.vector import Vector, each_part, flatten


class CompiledStep:
    """Fill in `readings` and call `observe`; then fill in `request` and call `command`."""

    def __init__(self, numbers: Numbers) -> None:
        self._loaded = numbers
        self._numbers = Vector(numbers)
        self._state = Vector(first_state(numbers))
        self._first = self._state.values.copy()
        self._readings, self.request_vector = map(Vector, first_inputs(numbers))
        self._bind()

    def __getstate__(self) -> dict[str, Any]:
        bound = "state", "readings", "request", "observe", "command"
        return {name: value for name, value in vars(self).items() if name not in bound}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()

    def _bind(self) -> None:
        self.state: Any = self._state.parts
        self.readings: Any = self._readings.parts
        self.request: Any = self.request_vector.parts
        routines = Routines(routines_of(self._loaded))
        self.observe = routines.bind("observe", self._numbers, self._state, self._readings)
        self.command = routines.bind("command", self._numbers, self._state, self.request_vector)

    def load(self, numbers: Numbers) -> None:
        """Take other numbers, for the same structure."""
        for part, new, old in zip(self._numbers.parts, numbers, self._loaded, strict=True):
            if new is not old:
                each_part(np.copyto, part, new)
        self._loaded = numbers

    def restart(self) -> None:
        self._state.values[:] = self._first

    def rearm(self) -> None:
        """Start again, but keep the clock, the count of turns and the last measurement."""
        kept = len(flatten((self.state.timing, self.state.encoders, self.state.seen)))
        self._state.values[kept:] = self._first[kept:]


def routines_of(numbers: Numbers) -> list[Routine]:
    traced = _traced(numbers.structure)
    if not traced:
        readings, request = first_inputs(numbers)
        state = first_state(numbers)
        traced += (
            Routine(observe, numbers, state, readings),
            Routine(command, numbers, state, request),
        )
    return traced


@lru_cache(maxsize=16)
def _traced(structure: Structure) -> list[Routine]:
    """Empty until the first rig of this structure fills it."""
    return []
