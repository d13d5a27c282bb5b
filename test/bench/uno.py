"""The real sketch, built with Debian's AVR compiler and run in simavr."""

import ctypes
import functools
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SKETCH = ROOT / "firmware/cartpole_board"
ARDUINO = Path("/usr/share/arduino/hardware/arduino/avr")
TOOLS = ("avr-g++", ARDUINO, Path("/usr/include/simavr"))
CLOCK = 16_000_000  # Hz
FLAGS = "-mmcu=atmega328p -DF_CPU=16000000L -DARDUINO=10807 -DARDUINO_ARCH_AVR -DDECIMAL_DIG=17 -Os"
FLAGS += " -ffunction-sections -fdata-sections -fno-exceptions -fno-threadsafe-statics"
INCLUDES = [
    ARDUINO / "cores/arduino",
    ARDUINO / "variants/standard",
    ARDUINO / "libraries/Wire/src",
]
CORE = ("main.cpp", "wiring.c", "wiring_digital.c", "hooks.c", "abi.cpp", "new.cpp", "Print.cpp")
CORE += ("HardwareSerial.cpp", "HardwareSerial0.cpp")
STEPPER_WITH_AS5600 = {"MOTOR": "STEPPER", "SENSOR_1": "STEPS", "SENSOR_2": "AS5600"}

_folder = tempfile.TemporaryDirectory()


def compiler(*arguments):
    includes = [f"-I{folder}" for folder in INCLUDES]
    command = ["avr-gcc", *FLAGS.split(), *includes, *arguments]
    return subprocess.run(command, cwd=_folder.name, capture_output=True, text=True)


def configured(sketch, block):
    """The text of a sketch with its top block edited, as a user would."""
    text = sketch.read_text()
    for name, value in block.items():
        text, count = re.subn(rf"(#define {name}) \S+", rf"\1 {value}", text)
        assert count == 1, name
    return text


@functools.cache
def _core():
    wire = ARDUINO / "libraries/Wire/src"
    sources = [*(INCLUDES[0] / name for name in CORE), wire / "Wire.cpp", wire / "utility/twi.c"]
    built = compiler("-std=gnu++11", "-c", *sources)
    assert not built.returncode, built.stderr
    objects = [f"{source.stem}.o" for source in sources]
    subprocess.run(["avr-ar", "rcs", "core.a", *objects], cwd=_folder.name, check=True)
    return "core.a"


@functools.cache
def build(**block):
    folder = Path(tempfile.mkdtemp(dir=_folder.name))
    shutil.copytree(SKETCH, folder, dirs_exist_ok=True)
    (folder / "sketch.cpp").write_text(configured(SKETCH / "cartpole_board.ino", block))
    strict = ["-std=gnu++11", "-Wall", "-Wextra", "-Werror", "-Wl,--gc-sections"]
    built = compiler(*strict, folder / "sketch.cpp", _core(), "-o", folder / "sketch.elf")
    assert not built.returncode, built.stderr
    return folder / "sketch.elf"


@functools.cache
def _library():
    path = Path(_folder.name, "uno.so")
    source = Path(__file__).with_suffix(".c")
    flags = ["-O2", "-Wall", "-Werror", "-shared", "-fPIC", "-I/usr/include/simavr"]
    subprocess.run(["cc", *flags, source, "-o", path, "-lsimavr", "-lelf"], check=True)
    library = ctypes.CDLL(str(path))
    library.uno_open.restype = ctypes.POINTER(Wires)
    return library


class Wires(ctypes.Structure):
    _numbers = "first second angle steps longest_gap shortest_gap driven released received"
    _fields_ = (
        *((name, ctypes.c_long) for name in _numbers.split()),
        ("bytes", ctypes.c_ubyte * 4096),
    )


class Uno:
    def __init__(self, **block):
        self._uno = _library().uno_open(bytes(build(**block)))
        self.wires = self._uno.contents

    def run(self, seconds, counts=None):
        """Gives the bridge's mean duty, from -1 to 1."""
        counts = counts or (self.wires.first, self.wires.second)
        cycles = round(seconds * CLOCK)
        self.wires.driven = 0
        _library().uno_run(self._uno, *map(ctypes.c_long, (cycles, *counts)))
        return self.wires.driven / cycles

    def switch(self, closed):
        _library().uno_switch(self._uno, closed)

    def send(self, data):
        _library().uno_send(self._uno, data, ctypes.c_long(len(data)))

    def receive(self):
        data = bytes(self.wires.bytes[: self.wires.received])
        self.wires.received = 0
        return data
