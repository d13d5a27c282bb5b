"""Trying the exported C against the task's simulator, with plans as late as on a small chip."""

import ctypes
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cartpole_mpc.control.modes import Cause, Mode
from cartpole_mpc.control.mrt.driving_limits import DrivingLimits
from cartpole_mpc.errors import Array
from cartpole_mpc.export.course import run_course
from cartpole_mpc.export.onboard import Onboard
from cartpole_mpc.simulation.loop import Loop, default_duration
from cartpole_mpc.solver.cache import FLOAT, load_library
from cartpole_mpc.task.task import Task

CHIP = 84e6 / 1.5  # instructions a second, of a Cortex-M4F
# As measured with gcc for that chip.
INSTRUCTIONS = 2.4  # for each of the planner's operations
STEP_INSTRUCTIONS = 2  # for each of the step's
STEP_LOOPS = 3500  # more instructions
FLASH = 6.5  # bytes for each statement
STACK = 700  # bytes
STACK_EACH = 42  # more for each entry of the planner's Hessian, with the gradient
# What the sketch and its Arduino core add, in bytes, as linked for a Nucleo with an AS5600.
SKETCH_FLASH = 42_000
SKETCH_RAM = 3500

_MODES = list(Mode)
_IN_TWO_HALVES = """
int trial_size(void) { return sizeof(cartpole_mpc); }
int trial_update(Controller* c) { return update(c) ? 1 + (int)c->planner.solver.work : 0; }
void trial_publish(Controller* c) { publish(c); }
"""


class Outcome(NamedTuple):
    passed: bool
    lines: list[str]
    figures: dict[str, Any]


class Needs(NamedTuple):
    """Estimates for a Cortex-M4F."""

    flash: int  # bytes, with the sketch and its core
    ram: int  # likewise, and with the stack
    library_flash: int
    library_ram: int  # exactly, without the stack
    stack: int
    step_instructions: int  # at worst
    plan_instructions: int  # the median
    plan_rate: float  # Hz


class Exported:
    """The library, built for this computer, as a controller."""

    def __init__(self, files: dict[str, str], task: Task) -> None:
        sources = {Path(name).name: text for name, text in files.items() if name.startswith("src/")}
        sources["cartpole_mpc.c"] += _IN_TWO_HALVES
        self.library = library = load_library(sources, FLOAT)
        self.memory = ctypes.create_string_buffer(library.trial_size())
        library.cartpole_mpc_drive.restype = ctypes.c_bool
        library.cartpole_mpc_init(self.memory)
        library.cartpole_mpc_enable(self.memory, True)
        self.operations = 0.0  # that the planner has for each step
        self.mode = Mode.STOPPED
        self.updates: list[int] = []  # the operations of each
        self._planning = False  # a plan is made, but on the chip it would not be ready yet
        self._credit = 0.0
        self._command = np.zeros(len(task.actuated), np.float32)

    def drive(self, speed: float, turn_rate: float) -> bool:
        asked = map(ctypes.c_float, (speed, turn_rate))
        return bool(self.library.cartpole_mpc_drive(self.memory, *asked))

    def step(
        self, t: float, position: Array, velocity: Array | None = None, imu: Array | None = None
    ) -> Array:
        library = self.library
        if imu is not None:
            library.cartpole_mpc_imu(self.memory, imu.astype(np.float32).ctypes)
        read = position.astype(np.float32)
        self.mode = _MODES[
            library.cartpole_mpc_step(self.memory, read.ctypes, self._command.ctypes)
        ]
        self._credit = min(self._credit, 0) + self.operations
        if self._credit > 0 and not self._planning:
            work = library.trial_update(self.memory)
            self._planning = work > 0
            self._credit -= work
            self.updates += [work] * self._planning
        if self._credit > 0 and self._planning:
            library.trial_publish(self.memory)
            self._planning = False
        return self._command.astype(float)

    @property
    def cause(self) -> Cause:
        return Cause(self.library.cartpole_mpc_stopped_by(self.memory))

    @property
    def complaint(self) -> str:
        cause = self.cause.name.lower().replace("_", " ")
        return f"The guard stopped it: {cause}." if self.cause else ""


def try_out(onboard: Onboard, files: dict[str, str]) -> tuple[Outcome, Needs]:
    task = onboard.task
    exported = Exported(files, task)
    needs = _needs(onboard, files, len(exported.memory))
    exported.operations = max(CHIP / task.mrt.rate - needs.step_instructions, 0) / INSTRUCTIONS
    limits = onboard.mrt_numbers[0].driving
    if limits or not task.mrt.swing_up:  # there is no hand to lift it
        targets = {joint: keys.target_position for joint, keys in task.joints.items()}
        task = task.changed({f"joints.{j}.initial_position": q for j, q in targets.items()})
    return _drive(task, limits, exported) if limits else _settle(task, exported), needs


def _settle(task: Task, exported: Exported) -> Outcome:
    loop = Loop(task, exported)
    deque(loop.steps(default_duration(task)), maxlen=0)
    verdict = loop.verdict
    verdict.fault = exported.complaint or verdict.fault
    if verdict.settled:
        done = "swung up" if task.mrt.swing_up else "balanced"
    else:
        done = "failed to swing up" if task.mrt.swing_up else "failed to balance"
    headline = f"The exported C {done} in the simulator. {verdict.headline()}."
    findings = [] if verdict.settled else verdict.findings()
    return Outcome(verdict.settled, [headline, *findings], verdict.figures())


def _drive(task: Task, limits: DrivingLimits, exported: Exported) -> Outcome:
    course = run_course(task, limits, exported)
    findings = [text for text in (course.failure, exported.complaint) if text]
    done = (
        f"stood, took a push of {course.push:.2g} N s, and drove at {course.speed:.2g} m/s"
        f" and {course.turn_rate:.2g} rad/s"
    )
    headline = f"The exported C {'failed' if findings else done} in the simulator."
    figures = {"settled": not findings, "findings": findings, "push": course.push}
    figures |= {"speed": course.speed, "turn_rate": course.turn_rate}
    return Outcome(not findings, [headline, *findings], figures)


def _needs(onboard: Onboard, files: dict[str, str], ram: int) -> Needs:
    task, mrt = onboard.task, onboard.mrt
    code = "".join(text for name, text in files.items() if name.startswith("src/"))
    flash = round(FLASH * code.count(";") + 4 * files["src/tables.h"].count(", "))
    stack = STACK + STACK_EACH * (task.rig.nx + task.rig.nu + 1) ** 2
    rollouts = 2 * onboard.mrt_numbers[0].keeps  # of the limit keeper, when it acts
    return Needs(
        flash=flash + SKETCH_FLASH,
        ram=ram + SKETCH_RAM + stack,
        library_flash=flash,
        library_ram=ram,
        stack=stack,
        step_instructions=STEP_LOOPS
        + STEP_INSTRUCTIONS * (mrt.operations + rollouts * mrt.keeping),
        plan_instructions=round(INSTRUCTIONS * onboard.planner.work.model),
        plan_rate=task.mrt.rate / onboard.steps_for_each_plan,
    )
