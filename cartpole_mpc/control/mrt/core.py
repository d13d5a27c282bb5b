"""runtime/mrt.c, compiled, with the vectors that it works on."""

from ctypes import c_bool
from functools import partial
from struct import Struct
from typing import Any

import numpy as np

from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.control.mrt.program import mrt_program
from cartpole_mpc.control.mrt.state import State, first_state
from cartpole_mpc.errors import Array
from cartpole_mpc.solver.cache import load_library
from cartpole_mpc.solver.vector import Vector, copy_parts, each_part, flatten


class Core:
    """Its functions are those of mrt.h, without the arguments that stay the same."""

    def __init__(
        self, numbers: Numbers, first: State | None = None, state: State | None = None
    ) -> None:
        self.numbers = numbers
        self._numbers = Vector(numbers)
        self._first = Vector(first or first_state(numbers))
        self._state = Vector(state or self._first.parts)
        self.state: Any = self._state.parts
        self.values = self._state.values
        places = Vector(self.state)
        places.values[:] = np.arange(len(self.values))
        self.places: Any = each_part(lambda part: part.astype(int), places.parts)  # in `values`
        self._library = library = load_library(mrt_program(numbers).files)
        library.mrt_may_follow.restype = c_bool
        self.addresses = both = self._numbers.address, self._state.address
        self.observe = partial(library.mrt_observe, *both)
        self.command = partial(library.mrt_command, *both)
        self.enable = partial(library.mrt_enable, *both, self._first.address)
        self.disable = partial(library.mrt_disable, *both)
        self.restart = partial(library.mrt_restart, *both, self._first.address)
        self.may_follow = partial(library.mrt_may_follow, self._numbers.address)
        # Takes the Readings' numbers, which come first in the state.
        readings = Struct(f"{len(flatten(self.state.readings))}d")
        self.read = partial(readings.pack_into, self._state.values.data, 0)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Core, (self.numbers, self._first.parts, self.state)

    def aim(self, target: Array) -> None:
        self._library.mrt_aim(self._state.address, target.tobytes())

    def load(self, numbers: Numbers) -> None:
        """Take other numbers, for the same structure."""
        for part, new, old in zip(self._numbers.parts, numbers, self.numbers, strict=True):
            if new is not old:
                copy_parts(part, new)
        self.numbers = numbers
