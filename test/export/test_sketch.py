"""The exported library's sketch."""

import ctypes
import os
import subprocess
import tty
from pathlib import Path

import pytest
from bench import DC_CART, uno
from bench.boards import PERIOD, Wired
from helpers import ROOT, needs, tilt

from cartpole_mpc import load_task
from cartpole_mpc.board.listener import Listener
from cartpole_mpc.export.library import library_files, write_library
from cartpole_mpc.export.onboard import Onboard, sizes
from cartpole_mpc.export.sketch import sketch_files

HERE = Path(__file__).parent
KEYS = {"joints.slider.home": "ends"}
STRICT = ["-Wall", "-Wextra", "-Wdouble-promotion", "-Werror"]


def onboard_of(keys=None):
    return Onboard(next(sizes(load_task("dc_cart", KEYS | (keys or {})), ())), None)


@pytest.fixture(scope="module")
def onboard():
    return onboard_of()


@pytest.fixture(scope="module")
def library(onboard, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    write_library(folder, library_files(onboard) | sketch_files(onboard.task))
    return folder


def test_the_sketch_tells_an_uno_to_use_the_port(library):
    needs(*uno.TOOLS)
    sketch = library / "examples/standalone/standalone.ino"
    refused = uno.compiler("-xc++", "-fsyntax-only", f"-I{library}/src", sketch).stderr
    assert all("#error" in line for line in refused.splitlines() if "error:" in line)
    assert "too small" in refused and "--port" in refused


def test_the_sketch_homes_swings_up_and_can_be_watched(library, onboard, tmp_path):
    """It is built as C++ for this computer, on a stand-in for Arduino's pins and clock."""
    flags = ["-shared", "-fPIC", *STRICT, "-DCARTPOLE_MPC_AS_BUILT", f"-I{HERE}/arduino"]
    example = library / "examples/standalone"
    sources = [*library.glob("src/*.c"), example / "homing.c"]
    command = [
        "cc",
        *flags,
        f"-I{library}/src",
        "-xc",
        *sources,
        "-xc++",
        example / "standalone.ino",
    ]
    subprocess.run([*command, "-o", tmp_path / "sketch.so"], check=True)
    served = [
        "cc",
        *flags,
        "-fsyntax-only",
        "-xc++",
        ROOT / "firmware/cartpole_board/cartpole_board.ino",
    ]
    subprocess.run(
        [*served, f"-I{library}/src", library / "src/cartpole_mpc_observe.c"], check=True
    )
    sketch = ctypes.CDLL(str(tmp_path / "sketch.so"))
    now, duty, printed = (ctypes.c_int.in_dll(sketch, name) for name in ("now", "duty", "printed"))
    levels = (ctypes.c_int * 16).in_dll(sketch, "levels")
    board, computer = os.openpty()
    tty.setraw(computer)
    listener = Listener(onboard.task.changed({"board.port": os.ttyname(computer)}))
    rig = Wired(DC_CART, -0.35, 0.0, PERIOD)
    counts = [0, 0]
    steps = []
    sketch.setup()
    while rig.time < 20:
        for joint, count in enumerate(rig.counts):
            while counts[joint] != count:
                counts[joint] += 1 if count > counts[joint] else -1
                sketch.turn(2 + 2 * joint, counts[joint])
        now.value += 5000
        for _ in range(60):
            sketch.loop()
        rig.advance(duty.value / 255 * (levels[8] - levels[7]))
        os.write(board, (ctypes.c_char * printed.value).in_dll(sketch, "text").raw)
        printed.value = 0
        steps += listener.steps()
    assert tilt(rig.plant.q[1]) < 0.05 and abs(rig.plant.q[0]) < 0.05
    assert rig.impact < 0.16
    assert tilt(steps[-1].measurement.position[1]) < 0.05
    assert max(abs(step.effort.item()) for step in steps) == pytest.approx(12)
