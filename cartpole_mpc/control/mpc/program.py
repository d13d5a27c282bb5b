"""The planner's C for one structure of rig: the runtime, and the passes that are made for it."""

from typing import NamedTuple

from cartpole_mpc.control.mpc.effort import FIRST_ROUND, Work
from cartpole_mpc.control.mpc.formulation import formulate
from cartpole_mpc.control.mpc.guesses import guess
from cartpole_mpc.control.mpc.objective import Objective
from cartpole_mpc.control.policy import Status
from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.solver.c_text import defines, enum, header, runtime, structs
from cartpole_mpc.solver.equations import Equations
from cartpole_mpc.solver.passes import Loop, blank, pass_files
from cartpole_mpc.solver.routine import Routine, routines_source
from cartpole_mpc.solver.variables import Variables
from cartpole_mpc.solver.vector import symbols_like

HEADER = "planner_types.h"
BY_HAND = (
    "ilqr.h",
    "ilqr.c",
    "grid.c",
    "planner.h",
    "planner.c",
    "reference.c",
    "search.c",
    "progress.c",
    "limits.c",
)


class Program(NamedTuple):
    files: dict[str, str]
    variables: Variables  # as zeros
    work: Work


def planner_program(objective: Objective, room: int, simd: bool = True) -> Program:
    """With `room` for so many nodes."""
    rig = objective.settings.smoothed
    keys = objective.settings.task.mpc
    numbers = objective.numbers(Work(1, 1), budget=1)
    symbols = symbols_like(numbers)
    problem, x_ref, u_ref = formulate(rig, keys.integrator, symbols, objective.user)
    equations = Equations(problem, symbols.solver, simd)
    v = equations.variables
    law = guess(rig, symbols.guessing, v, problem.input_bounds, x_ref, u_ref)
    loops = {each.name: Loop(each, symbols, v) for each in (*equations.passes, law)}

    def subtract(other: Expr, x: Expr) -> Expr:
        return rig.difference(x, other)

    state: Array = rig.state_scale
    subtraction = Routine("state_subtract", subtract, state, state)
    zeros = blank(v, room)
    sizes = {"JOINTS": rig.n, "NX": rig.nx, "NU": rig.nu, "LIMITS": len(zeros.penalty)}
    types = header(
        defines(sizes | {"MAX_NODES": room, "FIRST_ROUND": FIRST_ROUND}),
        enum(Status, "Status", "STATUS"),
        structs(numbers.effort.first, numbers.limits, numbers.pace, numbers.solver, numbers),
        structs(zeros.trial, zeros.plan, zeros.given, zeros),
        "typedef int Pass(const PlannerNumbers* numbers, Variables* v, int nodes);",
        *(f"{loop.signature};" for loop in loops.values()),
        f"{subtraction.signature};",
    )
    files = runtime(*BY_HAND) | {HEADER: types} | pass_files(loops.values(), HEADER, room)
    files["subtract.c"] = routines_source([subtraction], HEADER)
    model = sum(loops[name].work for name in ("linearize", "add_up", "backward"))
    rollout = loops["forward"].work
    return Program(files, zeros, Work(model * (keys.steps + 1), rollout * (keys.steps + 1)))
