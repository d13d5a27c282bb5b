"""The MRT's C for one structure of rig: mrt.c, and the step's equations that it calls."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cartpole_mpc.control.modes import Cause, Phase
from cartpole_mpc.control.mrt import keeper, step
from cartpole_mpc.control.mrt.estimator import Transition
from cartpole_mpc.control.mrt.faults import Answer
from cartpole_mpc.control.mrt.numbers import Numbers, by_structure
from cartpole_mpc.control.mrt.state import Source, first_state
from cartpole_mpc.solver.c_text import defines, enum, header, runtime, structs
from cartpole_mpc.solver.routine import Routine, routines_source
from cartpole_mpc.task.rig import Bounds

HEADER = "mrt_types.h"


class Program(NamedTuple):
    files: dict[str, str]
    operations: int  # of a step, without the limit keeper
    keeping: int  # the keeper's


@by_structure
def mrt_program(numbers: Numbers) -> Program:
    dynamics = numbers.structure.dynamics
    state = first_state(numbers)
    joints, x, nz = np.zeros(dynamics.n), state.seen.predicted, len(state.filter.z)
    lean = step.Lean(joints, joints, 0.0)
    imus = int(numbers.imu is not None)
    transition = Transition(
        0.0,
        x,
        np.zeros((dynamics.nx, nz)),
        np.zeros(nz),
        np.zeros((imus * dynamics.nu, dynamics.nx)),
    )
    drives = state.sent.command
    answer = Answer(Bounds(drives, drives), drives, 0.0)
    interval = step.Interval(np.zeros((3, (1 + dynamics.nx) * (1 + dynamics.nu))))
    scenario, backup = keeper.blanks(numbers)

    def routine(equations: Callable[..., Any], *records: Any) -> Routine:
        return Routine(f"step_{equations.__name__}", equations, numbers, *(records or [state]))

    model = routine(step.model, x, drives, joints, 0.0)
    usual = [
        *map(routine, (step.read, step.measure, step.believe, step.check, step.watch)),
        *map(routine, (step.observe, step.await_hand)),
        routine(step.track, drives, interval, state),
        routine(step.transition, transition, state),
        *map(routine, (step.ask, step.send)),
        routine(step.answer, answer, state),
        routine(step.weigh_delay, 0.0, drives, answer),
    ]
    rare = [*map(routine, (step.reset_filter, step.fall_back, step.come_to_rest))]
    back_up = routine(keeper.back_up, backup, scenario)
    keeping = [routine(step.scenario, scenario, state), routine(keeper.hold, backup, scenario)]
    routines = [model, back_up, *usual, *keeping, *rare, routine(step.lean, lean)]
    sizes = {"JOINTS": dynamics.n, "NX": dynamics.nx, "NU": dynamics.nu, "NZ": nz, "IMUS": imus}
    types = header(
        defines(
            sizes
            | {
                "ROLLS": int(numbers.driving is not None),
                "SLOTS": numbers.structure.slots,
                "DELAYS": numbers.structure.delays,
                "NODES": keeper.NODES,
            }
        ),
        *(enum(each, each.__name__, each.__name__.upper()) for each in (Phase, Cause, Source)),
        structs(
            numbers,
            state.request,
            state.seen,
            state.history,
            state.guard,
            state.motion,
            state.filter.measurement,
            state.filter,
            state,
        ),
        structs(transition, interval, answer, scenario, backup.excess, backup, lean),
        *(f"{routine.signature};" for routine in routines),
    )
    files = runtime("mrt.h", "mrt.c", "history.c", "kalman.c", "keeper.c", "guard.c") | {
        HEADER: types
    }
    files["step.c"] = routines_source(routines, HEADER)
    matrices = 4 * dynamics.nx * nz**2
    return Program(
        files,
        operations=matrices + sum(each.operations for each in [*usual, model, model]),
        keeping=sum(each.operations for each in keeping + keeper.NODES * [model, back_up]),
    )
