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
BALANCER = {"MOTORS": 2, "IMU": "MPU6050"}
TWO_STEPPERS = {"MOTOR": "STEPPER", "SENSOR_1": "STEPS", "SENSOR_2": "STEPS"}
OUTPUTS = (7, 8, 9, 10, 11, 6, 3)  # the pins that are watched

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
    subprocess.run(["cc", *flags, source, "-o", path, "-lsimavr", "-lelf", "-lm"], check=True)
    library = ctypes.CDLL(str(path))
    library.uno_open.restype = ctypes.POINTER(Wires)
    return library


def _longs(names):
    return [(name, ctypes.c_long) for name in names.split()]


class Wires(ctypes.Structure):
    _fields_ = (
        ("counts", ctypes.c_long * 3),
        ("pins", ctypes.c_long * 6),
        *_longs("angle steps second_steps longest_gap shortest_gap"),
        ("cycles", ctypes.c_long * 128),
        *_longs("levels reset watchdog stuck held bus_bytes imu_address"),
        ("imu", ctypes.c_double * 6),
        ("registers", ctypes.c_ubyte * 128),
        *_longs("received"),
        ("bytes", ctypes.c_ubyte * 4096),
    )


class Uno:
    """It is wired as docs/board.md says for its top block."""

    def __init__(self, **block):
        self._two_pwm = block.get("MOTOR") == "TWO_PWM"
        two = block.get("MOTORS") == 2
        pins = [2, 7 if two and self._two_pwm else 3, 4, 5]
        pins += [block.get("SENSOR_3_A", 0), block.get("SENSOR_3_B", 0)]
        self._uno = _library().uno_open(bytes(build(**block)), (ctypes.c_long * 6)(*pins))
        self.wires = self._uno.contents
        self._switches = (14, 15, 16, 17) if two else (7 if self._two_pwm else 10, 11)
        self.switch(0)
        self.wires.imu_address = 0x68
        self.reset_imu()

    def run(self, seconds, counts=()):
        """Gives the first bridge's mean duty."""
        goal = (ctypes.c_long * 3)(*counts, *self.wires.counts[len(counts) :])
        ctypes.memset(self.wires.cycles, 0, ctypes.sizeof(self.wires.cycles))
        _library().uno_run(self._uno, ctypes.c_long(round(seconds * CLOCK)), goal)
        return self.duty(0)

    def duty(self, motor):
        """From -1 to 1, over the last run."""
        if self._two_pwm:
            first, second = (11, 3) if motor else (9, 10)
            return self.mean(lambda pin: pin[first] - pin[second])
        pulse, forward = (10, 11) if motor else (9, 8)
        return self.mean(lambda pin: pin[pulse] * (2 * pin[forward] - 1))

    def mean(self, function):
        """Over the last run, of a function of the levels of the OUTPUTS."""
        spent = self.wires.cycles[:]
        total = sum(
            cycles * function({pin: levels >> bit & 1 for bit, pin in enumerate(OUTPUTS)})
            for levels, cycles in enumerate(spent)
            if cycles
        )
        return total / sum(spent)

    def switch(self, closed):
        for bit, pin in enumerate(self._switches):
            _library().uno_set_pin(self._uno, pin, not closed >> bit & 1)

    def reset_imu(self, who_am_i=0x68, power=0x40):
        """An MPU-6050 resets into sleep. An MPU-6500, which is 0x70, resets to a power of 1."""
        self.wires.registers[:] = [0] * 128
        self.wires.registers[117], self.wires.registers[107] = who_am_i, power

    def hang(self):
        _library().uno_hang(self._uno)

    def send(self, data):
        _library().uno_send(self._uno, data, ctypes.c_long(len(data)))

    def receive(self):
        data = bytes(self.wires.bytes[: self.wires.received])
        self.wires.received = 0
        return data
