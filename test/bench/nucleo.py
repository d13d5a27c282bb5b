"""An exported sketch, built for this computer on a stand-in for a Nucleo's pins and clock."""

import ctypes
import os
import shutil
import subprocess
import tty
from pathlib import Path

from cartpole_mpc.board.listener import Listener

CORE = Path(__file__).parents[1] / "export/arduino"
STRICT = ["-Wall", "-Wextra", "-Wdouble-promotion", "-Werror"]


def includes(library):
    return [f"-I{CORE}", f"-I{library}/src"]


def build(library):
    flags = ["-shared", "-fPIC", *STRICT, "-DCARTPOLE_MPC_AS_BUILT", "-DARDUINO_NUCLEO_F401RE"]
    example = library / "examples/standalone"
    sources = ["-xc", *library.glob("src/*.c"), example / "homing.c"]
    sources += ["-xc++", example / "standalone.ino"]
    path = library / "sketch.so"
    subprocess.run(["cc", *flags, *includes(library), *sources, "-o", path], check=True)
    return path


class Nucleo:
    """It runs the sketch, with two encoders and a button, and is watched through a port."""

    def __init__(self, program, task, folder):
        self.sketch = ctypes.CDLL(shutil.copy(program, folder))  # a copy has its own memory
        self.levels = (ctypes.c_int * 16).in_dll(self.sketch, "levels")
        self.duties = (ctypes.c_int * 16).in_dll(self.sketch, "duties")
        self.levels[10:16] = [1] * 6
        self.ends = os.openpty()
        tty.setraw(self.ends[1])
        self.listener = Listener(task.changed({"board.port": os.ttyname(self.ends[1])}))
        self.steps = []
        self._counts = [0, 0]
        self.sketch.setup()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.close()
        for end in self.ends:
            os.close(end)

    def number(self, name):
        return ctypes.c_int.in_dll(self.sketch, name)

    def duty(self, pwm, forward, backward):
        """From -1 to 1, of the bridge on those pins."""
        way = self.levels[forward] - self.levels[backward]
        return way * self.duties[pwm] / (2 ** self.number("pwm_bits").value - 1)

    def tick(self, counts, button=False, hangs=False):
        """One period of 5 ms."""
        self.levels[12] = not button
        for joint, count in enumerate(counts):
            while self._counts[joint] != count:
                self._counts[joint] += 1 if count > self._counts[joint] else -1
                self.sketch.turn(2 + 2 * joint, self._counts[joint])
        self.number("now").value += 5000
        for _ in range(0 if hangs else 30):
            self.sketch.loop()
        printed = self.number("printed")
        os.write(self.ends[0], (ctypes.c_char * printed.value).in_dll(self.sketch, "text").raw)
        printed.value = 0
        self.steps += self.listener.steps()
