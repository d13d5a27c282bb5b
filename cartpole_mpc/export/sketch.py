"""The library's example: the firmware's pins and sensors, homed and run by the controller."""

import numpy as np

from cartpole_mpc.board.homing import Stage, first_homing, first_sensed, home
from cartpole_mpc.board.lines import BITS, FULL_SCALE
from cartpole_mpc.board.numbers import homing_numbers, scale_of
from cartpole_mpc.errors import InputError
from cartpole_mpc.paths import share
from cartpole_mpc.solver.c_text import (
    GENERATED,
    defines,
    header,
    initializer,
    literal,
    string,
    structs,
)
from cartpole_mpc.solver.routine import Routine, routines_source
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

FOLDER = "examples/standalone"
LINES_LENGTH = 52  # bytes in the two lines of one period


def sketch_files(task: Task) -> dict[str, str]:
    firmware = share() / "firmware"
    sources = [*firmware.glob("cartpole_board/*.h"), *firmware.glob("standalone/*.h")]
    files = {path.name: path.read_text() for path in sorted(sources) if path.name != "serve.h"}
    files["standalone.ino"] = _top_block(
        task, (firmware / "cartpole_board/cartpole_board.ino").read_text()
    )
    if refusal := sketch_refusal(task):
        files["rig.h"] = f"#error {string(f'{refusal}. Then export again.')}\n"
    else:
        files |= _homing_files(task)
    return {f"{FOLDER}/{name}": text for name, text in files.items()}


def sketch_refusal(task: Task) -> str:
    """Why the sketch cannot be built, or "". The library itself needs none of that."""
    if len(task.joints) > 2 or len(task.actuated) > 1:
        return "the sketch has pins for one motor and two sensors"
    try:
        homing_numbers(task)
    except InputError as error:
        return str(error)
    return ""


def _top_block(task: Task, text: str) -> str:
    edits = {
        "The firmware for `cartpole-mpc up --port`": "The rig, with no computer",
        "BAUD 115200": f"BAUD {task.board.baud}",
        '\n#include "serve.h"': (
            "#define BUTTON_PIN 12       /* It closes to ground, to start or stop the rig. */\n"
            '\n#include <cartpole_mpc.h>\n\n#include "standalone.h"'
        ),
    }
    rig = Rig.from_task(task)
    if rig.prescribed.any():
        sensor = f"SENSOR_{rig.driven[0] + 1}"
        edits["MOTOR BRIDGE "] = "MOTOR STEPPER"
        edits[f"{sensor} QUADRATURE"] = f"{sensor} STEPS"
    if rig.n == 1:
        edits["SENSOR_2 QUADRATURE"] = "SENSOR_2 NO_SENSOR"
    for old, new in edits.items():
        text = text.replace(old, new)
    return text


def _homing_files(task: Task) -> dict[str, str]:
    rig = Rig.from_task(task)
    numbers = homing_numbers(task)
    scale = scale_of(task)
    first = first_homing(numbers)
    sensed = first_sensed(numbers)
    constants = {
        "COMMAND_SCALE": literal(scale.command.item()),
        "LINE_SCALE": literal(FULL_SCALE / abs(task.joints[task.actuated[0]].full_scale)),
        "STEPS_FOR_EACH_LINE": int(np.ceil(BITS * LINES_LENGTH * task.mrt.rate / task.board.baud)),
        "HOMED": int(Stage.HOMED),
        "FAILED": int(Stage.FAILED),
    }
    turns = abs(task.column("counts")) * rig.wraps
    arrays = {
        "count_sizes": scale.count_size,
        "counts_in_a_turn": turns * (turns == turns.round()),
        "zeros": rig.zero,
        "absolute": [keys.home == "none" for keys in task.joints.values()],
    }
    routine = Routine("cartpole_mpc_home", home, numbers, first, sensed)
    types = f"{structs(numbers, first, sensed)}\n{routine.signature};\n"
    parts = [
        f"{GENERATED}#pragma once\n#include <math.h>\n{defines(constants)}",
        *(f"static const float {name}[] = {literal(values)};" for name, values in arrays.items()),
        f'extern "C" {{\ntypedef float real;\n{types}',
        "extern const Numbers homing_numbers;\nextern Homing homing;\n}\n",
    ]
    source = routines_source([routine], "homing.h")
    source += f"const Numbers homing_numbers = {initializer(numbers)};\n"
    source += f"Homing homing = {initializer(first)};\n"
    return {"rig.h": "\n".join(parts), "homing.h": header(types), "homing.c": source}
