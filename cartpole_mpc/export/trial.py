"""Trying the exported C against the task's simulator, with plans as late as on a small chip."""

import ctypes
from collections import deque
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cartpole_mpc.analysis.verdict import Verdict
from cartpole_mpc.control.modes import Cause
from cartpole_mpc.errors import Array
from cartpole_mpc.export.onboard import Onboard
from cartpole_mpc.simulation.loop import Loop, default_duration
from cartpole_mpc.solver.cache import FLOAT, load_library
from cartpole_mpc.task.task import Task

CHIP = 84e6 / 1.5  # instructions a second, of a Cortex-M4F
# As measured with gcc for that chip.
INSTRUCTIONS = 2.3  # for each of the planner's operations
STEP_INSTRUCTIONS = 2.9  # for each of the step's
FLASH = 5.5  # bytes for each statement
STACK = 2500  # bytes
# What the sketch and its Arduino core add, in bytes, as linked for a Nucleo with an AS5600.
SKETCH_FLASH = 42_000
SKETCH_RAM = 3500

_IN_TWO_HALVES = """
int trial_size(void) { return sizeof(cartpole_mpc); }
int trial_update(Controller* c) { return update(c) ? 1 + (int)c->planner.solver.work : 0; }
void trial_publish(Controller* c) { publish(c); }
"""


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
        sources = {Path(name).name: text for name, text in files.items() if name.startswith("src/")}
        sources["cartpole_mpc.c"] += _IN_TWO_HALVES
        self.library = library = load_library(sources, FLOAT)
        self.memory = ctypes.create_string_buffer(library.trial_size())
        library.cartpole_mpc_init(self.memory)
        library.cartpole_mpc_enable(self.memory, True)
        self.operations = 0.0  # that the planner has for each step
        self._planning = False  # a plan is made, but on the chip it would not be ready yet
        self._credit = 0.0
        self._command = np.zeros(len(task.actuated), np.float32)

    def step(self, t: float, position: Array, velocity: Array | None = None) -> Array:
        library = self.library
        library.cartpole_mpc_step(
            self.memory, position.astype(np.float32).ctypes, self._command.ctypes
        )
        self._credit = min(self._credit, 0) + self.operations
        if self._credit > 0 and not self._planning:
            work = library.trial_update(self.memory)
            self._planning = work > 0
            self._credit -= work
        if self._credit > 0 and self._planning:
            library.trial_publish(self.memory)
            self._planning = False
        return self._command.astype(float)

    @property
    def cause(self) -> Cause:
        return Cause(self.library.cartpole_mpc_stopped_by(self.memory))


def try_out(onboard: Onboard, files: dict[str, str]) -> tuple[Verdict, Needs]:
    task = onboard.task
    exported = Exported(files, task)
    step = STEP_INSTRUCTIONS * onboard.mrt.operations
    exported.operations = max(CHIP / task.mrt.rate - step, 0) / INSTRUCTIONS
    loop = Loop(task, exported)
    deque(loop.steps(default_duration(task)), maxlen=0)
    if exported.cause:
        loop.verdict.fault = (
            f"The guard stopped it: {exported.cause.name.lower().replace('_', ' ')}."
        )
    update = onboard.planner.work.model
    code = "".join(text for name, text in files.items() if name.startswith("src/"))
    flash = round(FLASH * code.count(";") + 4 * code.count(", "))
    return loop.verdict, Needs(
        flash=flash + SKETCH_FLASH,
        ram=len(exported.memory) + SKETCH_RAM + STACK,
        library_flash=flash,
        library_ram=len(exported.memory),
        step_instructions=round(step),
        plan_instructions=round(INSTRUCTIONS * update),
        plan_rate=task.mrt.rate / onboard.steps_for_each_plan,
    )
