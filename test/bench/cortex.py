"""An exported library on an emulated Cortex-M4F, as a controller for the bench."""

import os
import select
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from cartpole_mpc import Mode

TOOLS = ("arm-none-eabi-gcc", "qemu-system-arm")
GCC = "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -Os"
STRICT = "-std=c99 -Wall -Wextra -Wdouble-promotion -Werror"
LAYOUT = "-nostartfiles --specs=nano.specs -Wl,--gc-sections,--entry=on_reset,-u,vectors"
LAYOUT += " -Wl,--section-start=.vectors=0,-Ttext=0x100,-Tdata=0x20000000"
LAYOUT += ",--section-start=.stack=0x20300000"
QEMU = "qemu-system-arm -M mps2-an386 -nographic -monitor none -serial none -semihosting"
QEMU += " -icount shift=0,sleep=off -kernel"


def build(library):
    """The program, and its flash in bytes."""
    source = Path(library, "src")
    folder = Path(library, "build")
    folder.mkdir(exist_ok=True)
    sources = sorted(source.glob("*.c"))
    subprocess.run([*GCC.split(), *STRICT.split(), "-c", *sources], cwd=folder, check=True)
    objects = sorted(folder.glob("*.o"))
    main = Path(__file__).with_suffix(".c")
    link = [*GCC.split(), *LAYOUT.split(), f"-I{source}", main, *objects, "-lm", "-o", "main.elf"]
    subprocess.run(link, cwd=folder, check=True)
    sizes = subprocess.check_output(["arm-none-eabi-size", "main.elf"], cwd=folder, text=True)
    return folder / "main.elf", int(sizes.splitlines()[1].split()[0])


class Cortex:
    """Its counts are of instructions."""

    def __init__(self, program):
        self._folder = tempfile.TemporaryDirectory()
        pipes = [Path(self._folder.name, name) for name in ("in", "out")]
        for pipe in pipes:
            os.mkfifo(pipe)
        self._process = subprocess.Popen(
            [*QEMU.split(), program],
            cwd=self._folder.name,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self._in = pipes[0].open("r+b", buffering=0)
        self._out = pipes[1].open("r+b", buffering=0)
        self._driving = 0, 0
        self.steps = []
        self.plans = []
        self.longest_pass = self.stack = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        self._in.close()
        self._out.close()
        self._folder.cleanup()

    def drive(self, speed, turn_rate):
        self._driving = speed, turn_rate

    def step(self, t, position, velocity=None, imu=(np.nan,) * 6):
        self._in.write(np.float32([*imu, *self._driving, *position]).tobytes())
        assert select.select([self._out], [], [], 10)[0], "the emulator has stopped"
        answer = np.frombuffer(self._out.read(512), np.float32).tolist()
        self.stack, speed, mode, cause, step, plan, self.longest_pass, *command = answer
        self.setpoint = SimpleNamespace(velocity=np.array(speed))
        self.mode = list(Mode)[int(mode)]
        self.reason = f"disabled: cause {cause:.0f}" if cause else ""
        self.steps.append(step)
        self.plans += [plan] * bool(plan)
        return np.array(command)
