"""Trying the exported C against the task's simulator, with plans as late as on a small chip."""

import ctypes
import re
from collections import deque
from typing import NamedTuple

import numpy as np

from cartpole_mpc.analysis.verdict import Verdict
from cartpole_mpc.control.modes import Cause
from cartpole_mpc.errors import Array, RunError
from cartpole_mpc.export.onboard import Onboard
from cartpole_mpc.export.tables import steps_for_each_plan
from cartpole_mpc.simulation.loop import Loop, default_duration
from cartpole_mpc.solver.cache import FOR_ONE_PASS, load_library
from cartpole_mpc.task.task import Task

CHIP = 84e6 / 1.5  # instructions a second, of a Cortex-M4F
# As measured with gcc for that chip.
INSTRUCTIONS = 2.3  # for each of the planner's operations
STEP_INSTRUCTIONS = 2.6  # for each of the step's
FLASH = 6.1  # bytes for each statement
STACK = 6000  # bytes
# What the sketch and its Arduino core add, in bytes, as linked for a Nucleo with an AS5600.
SKETCH_FLASH = 42_000
SKETCH_RAM = 3500

_SIZE = "unsigned long cartpole_mpc_size(void) { return sizeof(cartpole_mpc); }\n"


class Needs(NamedTuple):
    """Estimates for a Cortex-M4F."""

    flash: int  # bytes, with the sketch and its core
    ram: int  # likewise, and with the stack
    library_flash: int
    library_ram: int  # exactly, without the stack
    step_instructions: int
    plan_instructions: int  # the median
    plan_rate: float  # Hz


class Exported:
    """The library, built for this computer, as a controller."""

    def __init__(self, files: dict[str, str], task: Task) -> None:
        sources = [_included(files, name) for name in files if re.fullmatch(r"src/.*\.c", name)]
        sources = [text + _SIZE * ("void cartpole_mpc_init" in text) for text in sources]
        visible = "#define CARTPOLE_MPC_AS_BUILT\n#pragma GCC visibility push(default)\n"
        library = load_library(*(visible + text for text in sources), levels=FOR_ONE_PASS)
        if library is None:
            raise RunError(
                "export must compile its code to try it, and the warning above says why not"
            )
        self.library = library
        library.cartpole_mpc_plan_for.restype = ctypes.c_long
        self.memory = ctypes.create_string_buffer(library.cartpole_mpc_size())
        library.cartpole_mpc_init(self.memory)
        library.cartpole_mpc_enable(self.memory, True)
        self.operations = 0.0  # that the planner has for each step
        self.calls: list[int] = []  # the operations between two steps
        self._credit = 0.0
        self._command = np.zeros(len(task.actuated), np.float32)

    def step(self, t: float, position: Array, velocity: Array | None = None) -> Array:
        library = self.library
        library.cartpole_mpc_step(
            self.memory, position.astype(np.float32).ctypes, self._command.ctypes
        )
        self._credit = min(self._credit, 0) + self.operations
        if self._credit > 0:
            done = library.cartpole_mpc_plan_for(self.memory, ctypes.c_long(int(self._credit)))
            self._credit -= done
            self.calls += [done] * bool(done)
        return self._command.astype(float)

    @property
    def cause(self) -> Cause:
        return Cause(self.library.cartpole_mpc_stopped_by(self.memory))


def try_out(onboard: Onboard, files: dict[str, str]) -> tuple[Verdict, Needs]:
    task = onboard.task
    exported = Exported(files, task)
    step = STEP_INSTRUCTIONS * sum(routine.operations for routine in onboard.routines[:2])
    exported.operations = max(CHIP / task.mrt.rate - step, 0) / INSTRUCTIONS
    loop = Loop(task, exported)
    deque(loop.steps(default_duration(task)), maxlen=0)
    if exported.cause:
        loop.verdict.fault = (
            f"The guard stopped it: {exported.cause.name.lower().replace('_', ' ')}."
        )
    work = onboard.compiled.work
    update = sum(map(work, ("linearize", "backward", "linear_forward", "update_multipliers")))
    code = "".join(text for name, text in files.items() if name.startswith("src/"))
    flash = round(FLASH * code.count(";") + 4 * code.count(", "))
    return loop.verdict, Needs(
        flash=flash + SKETCH_FLASH,
        ram=len(exported.memory) + SKETCH_RAM + STACK,
        library_flash=flash,
        library_ram=len(exported.memory),
        step_instructions=round(step),
        plan_instructions=round(INSTRUCTIONS * update),
        plan_rate=task.mrt.rate / steps_for_each_plan(onboard),
    )


def _included(files: dict[str, str], name: str) -> str:
    """With the library's own headers pasted in, as the cache takes whole sources."""
    text = files[name].replace("#pragma once\n", "")
    return re.sub(r'#include "(.*)"', lambda line: _included(files, f"src/{line[1]}"), text)
