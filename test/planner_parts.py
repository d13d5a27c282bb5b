"""Looking into the planner's C, and running single parts of it."""

import ctypes

import numpy as np

from cartpole_mpc.solver.cache import load_library
from cartpole_mpc.solver.vector import each_part, parts_of


def optimizer(mpc):
    return mpc._optimizer  # noqa: SLF001


def built_beside(mpc, source, *parts):
    """A library of `source` and some of the runtime's files, on the structs of `mpc`."""
    files = optimizer(mpc).program.files
    kept = {name: text for name, text in files.items() if name.endswith(".h") or name in parts}
    return load_library(kept | {"test.c": f'#include "planner.h"\n{source}'})


def read(mpc, member):
    """A member of the struct Planner."""
    peek = built_beside(mpc, f"double peek(Planner* p) {{ return p->{member}; }}").peek
    peek.restype = ctypes.c_double
    return peek(optimizer(mpc).memory.ctypes)


def variables_in(memory, mpc):
    """Views of the Variables with which `memory` begins, with no padding after the last node."""
    record = optimizer(mpc).program.variables
    pieces = iter(np.split(memory, np.cumsum([part.size for part in parts_of(record)])))
    room, nodes = len(record.t), mpc.task.mpc.steps + 1

    def view(part):
        whole = next(pieces).reshape(part.shape)
        return whole[..., :nodes] if part.shape[-1:] == (room,) else whole

    return each_part(view, record)
