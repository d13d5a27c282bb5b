"""The planner's chart, running: an Objective's numbers go in, and each update is one call."""

import math
from collections.abc import Sequence
from functools import partial
from struct import Struct
from time import perf_counter
from typing import NamedTuple

import numpy as np

from cartpole_mpc.console import still_working
from cartpole_mpc.control.mpc.formulation import Formulation
from cartpole_mpc.control.mpc.objective import Objective
from cartpole_mpc.control.mpc.packed import PackedPolicy, Packing
from cartpole_mpc.control.mpc.planner import Planner, planner_numbers
from cartpole_mpc.control.mpc.reference import segments
from cartpole_mpc.control.mpc.search import Work
from cartpole_mpc.control.policy import STATUSES, Policy, Status
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array
from cartpole_mpc.solver.chart import START
from cartpole_mpc.solver.compiled import CompiledChart
from cartpole_mpc.solver.machine import Machine

# In operations, of which a desktop's core does about 5e9 a second.
UPDATE_WORK = 14e6
WORK_RATE = 2e9  # for each second, if updates are so frequent that this is less
REMEMBERED = 32  # charts

_FAILED = STATUSES.index(Status.BAD_STATE)  # and all after it


class Snapshot(NamedTuple):
    memory: Array
    time: float
    origin: float
    stale: list[str]


class Optimizer:
    """All that it remembers of the plan is in `machine.memory.data`."""

    def __init__(
        self,
        planner: Planner,
        compiled: CompiledChart,
        objective: Objective,
        budget: float = UPDATE_WORK,
    ) -> None:
        self._budget = budget  # operations in an update
        task = objective.settings.task
        rig = objective.settings.smoothed
        self.planner = planner
        result = planner.result
        self.machine = Machine(compiled)
        self.compiled = compiled
        self.objective = objective
        self._time = 0.0  # s, of the last update
        self._origin = 0.0  # s, of the planner's clock
        self._stale: list[str] = []  # the parts of the objective that are still an older model's
        self._undisturbed = (0.0,) * rig.n
        self._feedback = task.mpc.feedback
        layout = compiled.layout
        limits = result.rows[-1].numel()
        self._packing = Packing(layout.nodes, layout.stride, rig.nx, rig.nu, limits, rig.wraps)
        self._inputs = Struct(f"{1 + sum(each.numel() for each in planner.inputs)}d")
        self._span = slice(layout.span(result.numbers[0]).start, layout.span(result.rows[-1]).stop)
        self._memory = self._result = self.machine.memory.data.data
        self.pursue(objective)

    def snapshot(self) -> Snapshot:
        return Snapshot(
            self.machine.memory.data.copy(), self._time, self._origin, list(self._stale)
        )

    def resume(self, objective: Objective, snapshot: Snapshot) -> None:
        self.pursue(objective)
        memory, self._time, self._origin, self._stale = snapshot
        self.machine.load(memory)
        self._view_memory()

    def reset(self) -> None:
        self.machine.write({"afresh": True})

    def pursue(self, objective: Objective) -> None:
        """Work toward `objective` from the next update on. If it raises, nothing has changed."""
        machine = self.machine
        settings = objective.settings
        keys = settings.task.mpc
        period = 1 / min(keys.rate, settings.task.mrt.rate)
        budget = min(self._budget, WORK_RATE * period)
        work = Work(
            self.compiled.work("linearize") + self.compiled.work("backward"),
            self.compiled.work("forward"),
        )
        numbers = {
            **objective.model(),
            **objective.equilibrium(),
            **objective.reach(),
            **objective.guesses(),
            **objective.weights(),
            **objective.limits(),
            **self.planner.solver.scales(
                objective.natural_cost, objective.limit_sizes, keys.horizon
            ),
            **planner_numbers(settings.smoothed, keys, period, budget, work),
            "call_work": 10 * UPDATE_WORK,  # so that Ctrl-C can stop a long first solve
            "clock": 0.0,
        }
        if settings.target is not self.objective.settings.target:
            numbers["retargeted"] = True
        if keys.horizon != self.objective.settings.task.mpc.horizon:
            numbers["resized"] = True
        machine.write(numbers)
        self.objective = objective
        self._feedback = keys.feedback
        self._stale.clear()
        self._origin = self._time
        machine.stock("aside", 1)
        machine.stock("candidates", keys.guesses + 1)
        machine.stock("merits", keys.guesses + 1)
        machine.stock("events", np.append(settings.target.events - self._origin, math.inf))
        self._refresh("segments")

    def believe(self, objective: Objective) -> None:
        """The same, if only the model is new. What follows from it takes the next few updates."""
        self.objective = objective
        self._refresh("model")  # or the MRT would refuse a plan that its model cannot follow
        parts = "segments", "equilibrium", "weights", "guesses", "reach"
        self._stale += [part for part in parts if part not in self._stale]

    def update(self, t: float, x: Sequence[float], disturbance: Sequence[float]) -> Policy | Status:
        """The policy, or why there is none."""
        began = perf_counter()
        if self._stale:
            self._refresh(self._stale.pop(0))
        efforts = disturbance or self._undisturbed
        self._inputs.pack_into(self._memory, 0, START, t, t - self._time, *x, *efforts)
        if self.machine.run():
            self._time = t
            remark = still_working("searching for a first plan")
            while self.machine.run():
                remark()
        if (code := self._result[1]) >= _FAILED:
            status = STATUSES[int(code)]
            if status is Status.DIVERGED:
                self._time = t
            return status
        self._time = t
        policy = _new_policy()
        policy.packed = bytearray(self._result)
        policy.packing = self._packing
        if not self._feedback:
            policy.gains[:] = 0.0
        policy.solve_time = perf_counter() - began
        return policy

    def _refresh(self, part: str) -> None:
        machine = self.machine
        if part != "segments":
            machine.write(getattr(self.objective, part)())
            return
        settings = self.objective.settings
        machine.stock("segments", segments(settings.rig, settings.target, self._origin))
        machine.write({"reference.stale": True})
        self._view_memory()

    def _view_memory(self) -> None:
        self._memory = self.machine.memory.data.data
        self._result = self._memory[self._span]


def compile_planner(formulation: Formulation, settings: Settings) -> tuple[Planner, CompiledChart]:
    """Drawing a chart takes a while, so rigs of one structure with no terms share one."""
    rig = settings.smoothed
    keys = settings.task.mpc
    user = formulation.user_terms
    shareable = not (user.costs or user.limits or user.tunables)
    structure = rig.dynamics, rig.wraps, keys.integrator, keys.steps
    if shareable and structure in _drawn:
        return _drawn[structure]
    planner = Planner(formulation, rig)
    result = planner.result
    compiled = CompiledChart(planner.chart, keys.steps, planner.inputs, result.numbers, result.rows)
    if shareable:
        _drawn[structure] = planner, compiled
        if len(_drawn) > REMEMBERED:
            del _drawn[next(iter(_drawn))]
    return planner, compiled


_drawn: dict[object, tuple[Planner, CompiledChart]] = {}
_new_policy = partial(object.__new__, PackedPolicy)
