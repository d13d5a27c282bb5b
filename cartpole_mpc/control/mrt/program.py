"""The MRT's C for one structure of rig: mrt.c, and the step's equations that it calls."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.modes import Cause, Phase
from cartpole_mpc.control.mrt import step
from cartpole_mpc.control.mrt.numbers import Numbers, Structure
from cartpole_mpc.control.mrt.state import Source, first_state
from cartpole_mpc.solver.c_text import defines, enum, header, runtime, structs
from cartpole_mpc.solver.routine import Routine, routines_source

HEADER = "mrt_types.h"


class Program(NamedTuple):
    files: dict[str, str]
    operations: int  # of a usual step


def mrt_program(numbers: Numbers) -> Program:
    made = _made(numbers.structure)
    if not made:
        made.append(_make(numbers))
    return made[0]


@lru_cache(maxsize=16)
def _made(structure: Structure) -> list[Program]:
    """Empty until the first rig of this structure fills it."""
    return []


def _make(numbers: Numbers) -> Program:
    dynamics = numbers.structure.dynamics
    state = first_state(numbers)
    lean = step.Lean(np.zeros(dynamics.n), np.zeros(dynamics.n), 0.0)
    usual = step.observe, step.await_hand, step.track, step.actuate
    calls = [(each, state) for each in (*usual, step.fall_back, step.come_to_rest)]
    calls.append((step.lean, lean))
    routines = [Routine(f"step_{f.__name__}", f, numbers, *records) for f, *records in calls]
    types = header(
        defines({"JOINTS": dynamics.n, "NX": dynamics.nx, "NU": dynamics.nu}),
        *(enum(each, each.__name__, each.__name__.upper()) for each in (Phase, Cause, Source)),
        structs(numbers, state.request, state, lean),
        *(f"{routine.signature};" for routine in routines),
    )
    files = runtime("mrt.h", "mrt.c") | {HEADER: types, "step.c": routines_source(routines, HEADER)}
    return Program(files, sum(routine.operations for routine in routines[: len(usual)]))
