"""The controller as a small chip runs it: its sources, and the numbers that they start from."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from cartpole_mpc.control.mpc.mpc import pose
from cartpole_mpc.control.mpc.objective import Objective
from cartpole_mpc.control.mpc.optimizer import Optimizer
from cartpole_mpc.control.mpc.planner import Planner
from cartpole_mpc.control.mpc.search import Size
from cartpole_mpc.control.mpc.terms import Terms
from cartpole_mpc.control.mrt.compiled import routines_of
from cartpole_mpc.control.mrt.numbers import numbers_of
from cartpole_mpc.control.target import Target
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.export.aim import aim_routine
from cartpole_mpc.solver.compiled import CompiledChart
from cartpole_mpc.solver.vector import flatten
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.schema import REHEARSAL
from cartpole_mpc.task.task import Task

MAX_JOINTS = 4
UPDATE_WORK = 2.5e5  # operations, for a rig with one pole
CALL_WORK = 3e5  # after which `plan` returns, to go on in its next call
# Single precision, and a first plan within a fraction of a second.
TRIES = 300  # laws from which the stored first plan is picked
SOLVER: dict[str, Any] = {
    "tolerance": 1e-4,
    "limit_tolerance": 1e-3,
    "max_outer": 3,
    "max_inner": 15,
}
# To try in turn: the steps for each pole, the guesses and the iterations.
SIZES = ((36, 4, 1), (48, 6, 2), (64, 12, 4))
LONGEST_STEP = 0.45  # of the fastest time constant


def sizes(task: Task, fixed: Collection[str]) -> Iterator[Task]:
    """The task with ever more effort for the planner, but with the `fixed` keys as they are."""
    _check(task)
    task = _as_rehearsed(task)
    scales = Rig.from_task(task).scales
    poles = max(int(scales.swinging.sum()), 1)
    for steps, guesses, iterations in SIZES:
        steps = task.mpc.steps if "mpc.steps" in fixed else min(steps * poles, task.mpc.steps)
        longest = max(LONGEST_STEP / scales.frequencies[-1], task.mpc.horizon / task.mpc.steps)
        chosen: dict[str, Any] = {
            "mpc.steps": steps,
            "mpc.horizon": min(float(f"{steps * longest:.3g}"), task.mpc.horizon),
            "mpc.guesses": min(guesses, task.mpc.guesses),
            "mpc.iterations": min(iterations, task.mpc.iterations),
        }
        on_a_board = {
            "plant.measure_velocity": False,
            "mrt.guard": task.given.get("mrt.guard", True),
        }
        yield task.changed(on_a_board | {k: v for k, v in chosen.items() if k not in fixed})


def _as_rehearsed(task: Task) -> Task:
    """As over a port, but with only a stated delay, since a chip waits for no serial line."""
    rehearsed = task.changed({"board.port": REHEARSAL}).values
    keys = {key: rehearsed[key] for key in ("mrt.rate", "mpc.limit_margin")}
    return task.changed(keys | {"plant.delay": task.given.get("plant.delay", task.mrt.delay)})


def _check(task: Task) -> None:
    if task.mrt.adapt or task.mrt.excite:
        raise InputError(
            "learning stays on the computer, so mrt.adapt and mrt.excite cannot be exported:"
            " export the task that `identify` wrote, or the one that a run learnt"
        )
    if not task.mpc.warm_start:
        raise InputError("mpc.warm_start=false cannot be exported: no small chip solves so quickly")
    if len(task.joints) > MAX_JOINTS:
        raise InputError(
            f"{len(task.joints)} joints are too many to export; the limit is {MAX_JOINTS}"
        )


class Onboard:
    """Gains depend on how the poles stand, so there is a set for each pose. The task's is first."""

    def __init__(self, task: Task, terms: Terms | None) -> None:
        formulation, objective = pose(task, terms)
        self.settings = settings = objective.settings
        self.task = task = settings.task
        rig = settings.rig
        self.planner = planner = Planner(formulation, settings.smoothed)
        result = planner.result
        steps = task.mpc.steps
        self.compiled = CompiledChart(
            planner.chart, steps, planner.inputs, result.numbers, result.rows, stride=steps + 1
        )
        own = task.column("target_position")
        poses = [own, *(np.where(rig.scales.swinging, q, own) for q in task.equilibria().values())]
        aimed = [settings, *(settings.following(Target.at_rest(q)) for q in poses[1:])]
        self.numbers = numbers_of(settings)
        self.routines = [*routines_of(self.numbers), aim_routine(self.numbers, poses)]
        self.pose_numbers = np.array([flatten(numbers_of(each)) for each in aimed])
        optimizers = [
            self._optimizer(Objective(each, {}, formulation.user_terms)) for each in aimed
        ]
        self.machine = optimizers[0].machine
        self.pose_memory: Array = np.array([each.machine.memory.data for each in optimizers])
        self.first_memory = self._with_first_plan(optimizers[0])

    @property
    def policy_nodes(self) -> int:
        """Enough to last until the policy is too old."""
        mpc = self.task.mpc
        return min(
            math.ceil(self.task.mrt.policy_timeout / mpc.horizon * mpc.steps) + 3, mpc.steps + 1
        )

    def _optimizer(self, objective: Objective) -> Optimizer:
        poles = max(int(self.settings.rig.scales.swinging.sum()), 1)
        return Optimizer(self.planner, self.compiled, objective, UPDATE_WORK * poles**2)

    def _with_first_plan(self, optimizer: Optimizer) -> Array:
        """From the task's initial state, and searched for at leisure, so the rig need not wait.

        It is interpreted, which gives the same numbers on any computer.
        """
        machine = optimizer.machine
        layout = self.compiled.layout
        rig = self.settings.rig
        usual = machine.read("first_size").copy()
        machine.interpret()
        machine.write({"first_size": Size(self.task.mpc.guesses, TRIES, 0)})
        optimizer.update(
            0.0, rig.full_state(self.task.initial_state, np.zeros(rig.nu)).tolist(), ()
        )
        machine.write(SOLVER | {"first_size": usual, "reference.stale": True})

        memory = machine.memory.data
        kept = np.arange(len(memory)) < layout.table_start  # the rest is found again
        for start, length in layout.runs(
            [*self.planner.solver.aside.record, self.planner.chart.index]
        ):
            kept[start : start + length] = True
        kept[layout.size :] = self.pose_memory[0, layout.size :] != 0
        return np.where(kept, memory, 0.0)
