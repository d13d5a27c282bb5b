"""The library's example: the firmware's pins and sensors, homed and run by the controller."""

from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from cartpole_mpc.board.homing import Stage, first_homing, first_sensed, home
from cartpole_mpc.board.lines import BITS, FULL_SCALE, encode
from cartpole_mpc.board.numbers import homing_numbers, layout_of, scale_of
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
from cartpole_mpc.task.task import Task

FOLDER = "examples/standalone"
STEER = """
/* Drive it here, in m/s ahead and rad/s to the left. This is called at each step while it stands,
   with the seconds since it was stood up, and must not wait. */
void steer(cartpole_mpc* robot, float seconds) {
  (void)seconds;
  cartpole_mpc_drive(robot, 0, 0);
}
"""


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
    if len(task.actuated) > 2 or len(set(task.rig.prescribed)) > 1:
        return "the sketch has pins for one motor, or two of one kind"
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
    edits["MOTORS 1"] = f"MOTORS {len(task.actuated)}"
    if task.rig.prescribed.any():
        edits["MOTOR BRIDGE "] = "MOTOR STEPPER"
    if task.reads_imu:
        edits["IMU NO_SENSOR"] = "IMU MPU6050  "
    counted = [keys for keys in task.joints.values() if keys.encoder]
    kinds = ["STEPS" if keys.max_acceleration else "QUADRATURE" for keys in counted]
    for number, kind in enumerate([*kinds, "NO_SENSOR"], 1):
        for usual in "QUADRATURE", "NO_SENSOR":
            edits[f"SENSOR_{number} {usual}"] = f"SENSOR_{number} {kind}"
    for old, new in edits.items():
        text = text.replace(old, new)
    return text + STEER * bool(task.model.tree.axle)


def _homing_files(task: Task) -> dict[str, str]:
    rig, layout = task.rig, layout_of(task)
    numbers = homing_numbers(task)
    scale = scale_of(task)
    first = first_homing(numbers)
    sensed = first_sensed(numbers)
    # Of the two lines of one period, with room for long counts.
    length = layout.usual_length + len(encode("s", 0, 99, *[-FULL_SCALE] * rig.nu)) + 3
    constants = {
        "ENCODERS": layout.encoders,
        "READS_IMU": int(layout.imu),
        "TWO_WHEELER": int(task.model.tree.axle is not None),
        "STEPS_FOR_EACH_LINE": int(np.ceil(BITS * length * task.mrt.rate / task.board.baud)),
        "HOMED": int(Stage.HOMED),
        "FAILED": int(Stage.FAILED),
    }
    # Behind gears, it may take several turns to make a whole number of counts.
    counts = abs(task.column("counts")) * np.logical_or(rig.wraps, rig.scales.rolls)
    integers: dict[str, Iterable[int]] = {
        "sensor_of": np.where(scale.counted, np.cumsum(scale.counted) - 1, -1),
        "rolls": rig.scales.rolls,
        "counts_in_whole_turns": [Fraction(c).limit_denominator(1000).numerator for c in counts],
    }
    arrays = {
        "command_scales": scale.command,
        "line_scales": FULL_SCALE / abs(task.column("full_scale")[rig.driven]),
        "count_sizes": scale.count_size,
        "zeros": rig.zero,
        "absolute": [keys.home == "none" for keys in task.joints.values()],
    }
    routine = Routine("cartpole_mpc_home", home, numbers, first, sensed)
    types = f"{structs(numbers, first, sensed)}\n{routine.signature};\n"
    parts = [
        f"{GENERATED}#pragma once\n#include <math.h>\n{defines(constants)}",
        *(f"static const float {name}[] = {literal(values)};" for name, values in arrays.items()),
        *(
            f"static const int32_t {name}[] = {{{', '.join(str(int(v)) for v in values)}}};"
            for name, values in integers.items()
        ),
        f'extern "C" {{\ntypedef float real;\n{types}',
        "extern const Numbers homing_numbers;\nextern Homing homing;\n}\n",
    ]
    source = routines_source([routine], "homing.h")
    source += f"const Numbers homing_numbers = {initializer(numbers)};\n"
    source += f"Homing homing = {initializer(first)};\n"
    return {"rig.h": "\n".join(parts), "homing.h": header(types), "homing.c": source}
