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
        text, count = re.subn(rf"(#define {name}) .*", rf"\1 {value}", text)
        assert count, name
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


def _longs(names):
    return [(name, ctypes.c_long) for name in names.split()]


class Wires(ctypes.Structure):
    _fields_ = (
        *_longs("first second angle steps longest_gap shortest_gap"),
        ("cycles", ctypes.c_long * 16),
        *_longs("levels reset watchdog stuck received"),
        ("bytes", ctypes.c_ubyte * 4096),
    )


class Uno:
    def __init__(self, **block):
        self._uno = _library().uno_open(bytes(build(**block)))
        self._two_pwm = block.get("MOTOR") == "TWO_PWM"
        self.wires = self._uno.contents
        self.switch(0)

    def run(self, seconds, counts=None):
        """Gives the bridge's mean duty, from -1 to 1."""
        counts = counts or (self.wires.first, self.wires.second)
        self.wires.cycles[:] = [0] * 16
        _library().uno_run(self._uno, *map(ctypes.c_long, (round(seconds * CLOCK), *counts)))
        if self._two_pwm:
            return self.mean(lambda pin: pin[9] - pin[10])
        return self.mean(lambda pin: pin[9] * (2 * pin[8] - 1))

    def mean(self, function):
        """Over the last run, of a function of the levels of the pins 7 to 10."""
        total = sum(
            cycles * function({7 + bit: levels >> bit & 1 for bit in range(4)})
            for levels, cycles in enumerate(self.wires.cycles)
            if cycles
        )
        return total / sum(self.wires.cycles)

    def switch(self, closed):
        _library().uno_set_pin(self._uno, 7 if self._two_pwm else 10, not closed & 1)
        _library().uno_set_pin(self._uno, 11, not closed & 2)

    def hang(self):
        _library().uno_hang(self._uno)

    def send(self, data):
        _library().uno_send(self._uno, data, ctypes.c_long(len(data)))

    def receive(self):
        data = bytes(self.wires.bytes[: self.wires.received])
        self.wires.received = 0
        return data
