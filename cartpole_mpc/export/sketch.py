"""The library's example: the firmware's pins and sensors, homed and run by the controller."""

import numpy as np

from cartpole_mpc.board.homing import Stage, first_homing, first_sensed, home
from cartpole_mpc.board.lines import BITS, FULL_SCALE
from cartpole_mpc.board.numbers import homing_numbers, scale_of
from cartpole_mpc.errors import InputError
from cartpole_mpc.export.single import in_single_precision, literal, string
from cartpole_mpc.export.tables import GENERATED, declaration, defines, floats
from cartpole_mpc.paths import share
from cartpole_mpc.solver.routine import Routine
from cartpole_mpc.solver.vector import flatten, places_in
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
    places = places_in(first)
    constants = {
        "COMMAND_SCALE": literal(scale.command.item()),
        "LINE_SCALE": literal(FULL_SCALE / abs(task.joints[task.actuated[0]].full_scale)),
        "STEPS_FOR_EACH_LINE": int(np.ceil(BITS * LINES_LENGTH * task.mrt.rate / task.board.baud)),
        "HOMING_OFFSET": places.offset,
        "HOMING_COMMAND": places.command,
        "HOMING_STAGE": places.stage,
        "HOMING_TROUBLE": places.trouble,
        "HOMED": int(Stage.HOMED),
        "FAILED": int(Stage.FAILED),
    }
    turns = abs(task.column("counts")) * rig.wraps
    parts = [
        GENERATED + "#include <math.h>\n" + defines(constants),
        floats("homing_numbers", flatten(numbers)),
        floats("homing", flatten(first)).replace("const ", ""),
        floats("count_sizes", scale.count_size),
        floats("counts_in_a_turn", turns * (turns == turns.round())),
        floats("zeros", rig.zero),
        floats("absolute", np.array([keys.home == "none" for keys in task.joints.values()], float)),
        f'extern "C" {declaration("home")}',
    ]
    source = Routine(home, numbers, first, first_sensed(numbers)).source()
    return {"rig.h": "".join(parts), "homing.c": in_single_precision(source)}
