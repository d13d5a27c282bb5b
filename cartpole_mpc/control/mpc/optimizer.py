"""The compiled planner, running: an Objective's numbers go in, and each update is one call."""

import ctypes
import math
from collections.abc import Callable, Iterator
from functools import partial
from struct import Struct
from time import perf_counter
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from cartpole_mpc.console import still_working
from cartpole_mpc.control.mpc.numbers import PlannerNumbers
from cartpole_mpc.control.mpc.objective import Objective
from cartpole_mpc.control.mpc.packed import PackedPolicy, Packing
from cartpole_mpc.control.mpc.program import Program, planner_program
from cartpole_mpc.control.policy import STATUSES, Policy, Status
from cartpole_mpc.errors import Array
from cartpole_mpc.model.dynamics import Dynamics
from cartpole_mpc.solver.c_text import runtime
from cartpole_mpc.solver.cache import load_library
from cartpole_mpc.solver.variables import Variables
from cartpole_mpc.solver.vector import LINE, Vector, copy_parts

WORK_RATE = 1.4e9  # the most operations for each second; a desktop's core does about 5e9
LIGHT_WORK = 4  # times that of the local model
PATIENCE = 5  # updates for which a part of the numbers may wait for one that is so light

_DERIVED = "segments", "offsets", "Q_f", "balancing_gain", "shortfall"  # from the model
_FAILED = STATUSES.index(Status.BAD_STATE)  # and all after it
_TIMES = Struct("2d").pack  # with which an Observation of planner.h begins
_new_policy = partial(object.__new__, PackedPolicy)


class Snapshot(NamedTuple):
    memory: Array
    numbers: Array
    segments: Array
    time: float
    stale: list[str]
    put_off: int


class Optimizer:
    """`memory` holds the struct Planner of planner.h, and then its spare plans."""

    def __init__(self, objective: Objective) -> None:
        keys = objective.settings.task.mpc
        rig = objective.settings.smoothed
        self.program = _shared_program(objective)
        self.objective = objective
        self._library = library = load_library(self.program.files | runtime("computer.c"))
        self._budget = WORK_RATE * objective.period
        self.numbers = Vector(self.numbers_of(objective))
        self._time = 0.0  # s, of the last update
        self._stale: list[str] = []  # the parts of the numbers that are still an older model's
        self._put_off = 0  # updates since one of them was refreshed
        self.failure = Status.BAD_STATE
        self._interrupt: BaseException | None = None

        planner, plan = (
            ctypes.c_int.in_dll(library, f"{k}_size").value for k in ("planner", "plan")
        )
        size = (planner + (keys.guesses + 1) * plan) // 8
        room = np.zeros(size + LINE)
        self.memory = room[-(room.ctypes.data // 8) % LINE :][:size]  # aligned for SIMD
        self._planner = ctypes.c_void_p(self.memory.ctypes.data)
        self._spare = ctypes.c_void_p(self.memory.ctypes.data + planner), keys.guesses + 1
        self._between = ctypes.CFUNCTYPE(None)(self._stay_responsive())
        self._answer = library.planner_answer
        self._undisturbed = np.zeros(rig.n).tobytes()
        limits = len(self.program.variables.penalty)
        self._packing = Packing(keys.steps + 1, rig.nx, rig.nu, limits, rig.wraps)
        self._buffer = ctypes.c_double * self._packing.size
        self._attach(objective.segments)

    @property
    def variables(self) -> Variables:
        """A copy. They come first in the memory."""
        vector = Vector(self.program.variables)
        vector.values[:] = self.memory[: len(vector.values)]
        return vector.parts

    def numbers_of(self, objective: Objective) -> PlannerNumbers:
        return objective.numbers(self.program.work, self._budget)

    def snapshot(self) -> Snapshot:
        arrays = self.memory.copy(), self.numbers.values.copy(), self._segments
        return Snapshot(*arrays, self._time, list(self._stale), self._put_off)

    def resume(self, objective: Objective, snapshot: Snapshot) -> None:
        self.objective = objective
        self.memory[:], self.numbers.values[:], segments, self._time = snapshot[:4]
        self._stale, self._put_off = snapshot.stale, snapshot.put_off
        self._attach(segments)

    def reset(self) -> None:
        self._library.planner_reset(self._planner)

    def pursue(self, objective: Objective) -> None:
        """Work toward `objective` from the next update on. If it raises, nothing has changed."""
        numbers = self.numbers_of(objective)
        is_new = objective.settings.target is not self.objective.settings.target
        segments = objective.segments
        copy_parts(self.numbers.parts, numbers)
        self.objective = objective
        self._stale.clear()
        self._attach(segments, is_new)

    def believe(self, learnt: Array) -> None:
        """The same, if only the model is new. What follows from it is refreshed after updates.

        The model itself cannot wait, or the MRT would refuse a plan that its own cannot follow.
        """
        self.objective = self.objective.believing(learnt)
        self._refresh("model")
        self._stale += [part for part in _DERIVED if part not in self._stale]

    def update(self, t: float, x: Array, disturbance: Array | None) -> Policy | None:
        """The policy. If there is none, `failure` says why."""
        began = perf_counter()
        efforts = self._undisturbed if disturbance is None else disturbance.tobytes()
        seen = _TIMES(t, t - self._time) + x.tobytes() + efforts
        policy = _new_policy()
        policy.packed = packed = self._buffer()
        code = self._answer(self._planner, seen, packed)
        if code >= _FAILED or self._interrupt:
            self._fail(t, STATUSES[code])
            return None
        self._time = t
        policy.status = STATUSES[code]
        policy.packing = self._packing
        policy.solve_time = perf_counter() - began
        if self._stale:
            self._catch_up(policy.work)
        return policy

    def _catch_up(self, work: float) -> None:
        """Refresh one part, if the update that took so much `work` has left time for that."""
        self._put_off += 1
        if work < LIGHT_WORK * self.program.work.model or self._put_off > PATIENCE:
            self._put_off = 0
            self._refresh(self._stale.pop(0))

    def _fail(self, t: float, status: Status) -> None:
        self.failure = status
        if status is Status.DIVERGED:
            self._time = t
        if interrupt := self._interrupt:
            self._interrupt = None
            self.reset()
            raise interrupt

    def _refresh(self, part: str) -> None:
        new = getattr(self.objective, part)
        if part != "segments":
            numbers = self.numbers.parts
            owner = {"Q_f": numbers.weights, "balancing_gain": numbers.guessing}.get(part, numbers)
            copy_parts(getattr(owner, part), new)
        elif new is not self._segments:
            self._attach(new)

    def _attach(self, segments: Array, is_new: bool = False) -> None:
        """Give C its pointers, and keep alive what they point to."""
        library, planner = self._library, self._planner
        self._segments = segments
        self._events = events = self.objective.events
        library.planner_attach(planner, self.numbers.address, *self._spare)
        library.planner_aim(planner, segments.ctypes, len(segments), is_new)
        library.planner_set_events(planner, events.ctypes, len(events))
        # Python has a turn after each update's worth of work, so Ctrl-C can stop a long solve.
        library.planner_call_between(planner, self._between, ctypes.c_double(self._budget))

    def _stay_responsive(self) -> Callable[[], None]:
        """C cannot pass an exception on. A generator is inside its `try` when a signal's comes."""

        def turns() -> Iterator[None]:
            time, remark = math.nan, still_working("")
            while True:
                try:
                    yield
                    if time != self._time:
                        time, remark = self._time, still_working("searching for a first plan")
                    remark()
                except GeneratorExit:
                    return
                except BaseException as interrupt:
                    self._interrupt = interrupt
                    self._library.planner_abandon(self._planner)

        next(running := turns())
        return running.__next__


def _shared_program(objective: Objective) -> Program:
    """Making one takes a while, so rigs of one structure with no terms share it."""
    rig = objective.settings.smoothed
    keys = objective.settings.task.mpc
    # Horizons of similar length share a library. The room is off a power of two, or all rows
    # would compete for one set of the CPU's cache.
    room = max(128, 2 ** math.ceil(math.log2(keys.steps))) + LINE
    if not objective.user.is_empty:
        return planner_program(objective, room)
    programs = _programs.setdefault(rig.dynamics, {})
    structure = rig.wraps, keys.integrator, keys.steps
    if structure not in programs:
        programs[structure] = planner_program(objective, room)
    return programs[structure]


_programs: WeakKeyDictionary[Dynamics, dict[object, Program]] = WeakKeyDictionary()
