"""The headers that describe one rig: its names and sizes, and its numbers."""

import ctypes
from collections.abc import Iterable

from cartpole_mpc.control.modes import PHASES, Cause, Mode, Phase
from cartpole_mpc.control.mrt.state import first_state
from cartpole_mpc.export.onboard import Onboard
from cartpole_mpc.model.symbolic import ABSURD
from cartpole_mpc.solver.c_text import (
    GENERATED,
    defines,
    enum,
    header,
    initializer,
    literal,
    string,
    structs,
)
from cartpole_mpc.solver.cache import FLOAT, load_library

BLIND = 0.2  # time constants for which a rig may go with no step or no reading


def chip_types(onboard: Onboard) -> str:
    sizes = {
        "POLICY_NODES": onboard.policy_nodes,
        "SPARE_PLANS": onboard.spare_plans,
        "TWO_WHEELER": int(onboard.task.model.tree.axle is not None),
    }
    aim = f'#include "mrt_types.h"\n\n{structs(onboard.first_aim)}{onboard.aim.signature};\n'
    return header(defines(sizes), aim)


def rig_header(onboard: Onboard, headers: dict[str, str]) -> str:
    """The controller's size is measured here, where a pointer is at least as large as on a chip."""
    task = onboard.task
    measure = '#include "controller.h"\nconst int size = sizeof(Controller);\n'
    constants = {
        "RATE": literal(task.mrt.rate),
        "JOINTS": len(task.joints),
        "DRIVES": len(task.actuated),
        "JOINT_NAMES": _braces(map(string, task.joints)),
        "DRIVE_NAMES": _braces(map(string, task.actuated)),
        "SIZE": ctypes.c_int.in_dll(load_library(headers | {"a.c": measure}, FLOAT), "size").value,
    }
    parts = [
        f"{GENERATED}#pragma once\n",
        defines({f"CARTPOLE_MPC_{name}": value for name, value in constants.items()}),
        enum(Mode, "cartpole_mpc_mode", "CARTPOLE_MPC"),
        enum(Cause, "cartpole_mpc_cause", "CARTPOLE_MPC_CAUSE"),
    ]
    return "\n".join(parts)


def tables_header(onboard: Onboard) -> str:
    rate = onboard.task.mrt.rate
    joints = enumerate(onboard.task.joints.values())
    constants = {
        "ABSURD": literal(ABSURD),
        "NO_ENCODER": next((i for i, keys in joints if not keys.encoder), -1),
        "LONGEST_BLIND": literal(max(BLIND / onboard.settings.rig.scales.frequency, 1.5 / rate)),
        "STEPS_FOR_EACH_PLAN": f"{onboard.steps_for_each_plan}u",
    }
    modes = (f"CARTPOLE_MPC_{PHASES[phase][0].name}" for phase in Phase)
    tables = {
        "cartpole_mpc_mode modes[]": _braces(modes),
        "Numbers mrt_numbers[]": _braces(map(initializer, onboard.mrt_numbers)),
        "PlannerNumbers planner_numbers[]": _braces(map(initializer, onboard.planner_numbers)),
        "State first_state": initializer(first_state(onboard.mrt_numbers[0])),
        "Aim first_aim": initializer(onboard.first_aim),
        "Plan first_plan": initializer(onboard.first_plan),
    }
    return header(defines(constants), *(f"static const {k} = {v};\n" for k, v in tables.items()))


def _braces(entries: Iterable[str]) -> str:
    return "{" + ", ".join(entries) + "}"
