"""The controller as a small chip runs it: its sources, and the numbers that they start from."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from cartpole_mpc.control.mpc.mpc import pose
from cartpole_mpc.control.mpc.numbers import PlannerNumbers
from cartpole_mpc.control.mpc.objective import Objective
from cartpole_mpc.control.mpc.optimizer import Optimizer
from cartpole_mpc.control.mpc.program import planner_program
from cartpole_mpc.control.mpc.terms import Terms
from cartpole_mpc.control.mrt.numbers import longest_step_of, numbers_of
from cartpole_mpc.control.mrt.program import mrt_program
from cartpole_mpc.control.target import Target
from cartpole_mpc.errors import InputError
from cartpole_mpc.export.aim import Aim, aim_routine
from cartpole_mpc.solver.variables import Plan
from cartpole_mpc.task.schema import REHEARSAL
from cartpole_mpc.task.task import Task

MAX_JOINTS = 4
SLOTS = 12  # in the history of commands
DELAYS = 6  # that the guard weighs: few, as no adapter lies between a chip and its rig
UPDATE_WORK = 2.5e5  # operations, for a rig with one pole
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
# A two-wheeler has no swing to find and no rail to keep, and its feedback acts between plans.
STANDING_SIZES = ((20, 1, 1), (40, 2, 2))
STANDING_RATE = 25.0  # Hz, of its plans
STRETCH = 1.3  # of the MRT's longest step, which RK4 still takes stably
LONGEST_STEP = 0.45  # of the fastest time constant


def sizes(task: Task, fixed: Collection[str]) -> Iterator[Task]:
    """The task with ever more effort for the planner, but with the `fixed` keys as they are."""
    _check(task)
    task = _as_rehearsed(task)
    stands = task.model.tree.axle is not None and not task.mrt.swing_up
    on_a_board = {"plant.measure_velocity": False, "mrt.guard": task.given.get("mrt.guard", True)}
    for steps, guesses, iterations in STANDING_SIZES if stands else SIZES:
        grid = _standing_grid(task, steps) if stands else _swinging_grid(task, steps, fixed)
        chosen = grid | {
            "mpc.guesses": min(guesses, task.mpc.guesses),
            "mpc.iterations": min(iterations, task.mpc.iterations),
        }
        yield task.changed(on_a_board | {k: v for k, v in chosen.items() if k not in fixed})


def _swinging_grid(task: Task, steps: int, fixed: Collection[str]) -> dict[str, Any]:
    scales, mpc = task.rig.scales, task.mpc
    poles = max(int(scales.swinging.sum()), 1)
    steps = mpc.steps if "mpc.steps" in fixed else min(steps * poles, mpc.steps)
    longest = max(LONGEST_STEP / scales.frequencies[-1], mpc.horizon / mpc.steps)
    return {"mpc.steps": steps, "mpc.horizon": min(float(f"{steps * longest:.3g}"), mpc.horizon)}


def _standing_grid(task: Task, steps: int) -> dict[str, Any]:
    """The horizon stays, as a shorter one raises the gains until a small delay makes it shake."""
    mpc = task.mpc
    stable = math.ceil(mpc.horizon / (STRETCH * longest_step_of(task.rig)))
    return {
        "mpc.steps": min(max(steps, stable), mpc.steps),
        "mpc.rate": min(STANDING_RATE, mpc.rate),
    }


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
    if task.mpc.recovery_urgency is not None:
        raise InputError(
            "mpc.recovery_urgency cannot be exported, as a chip has one set of weights:"
            " leave it out, and choose mpc.urgency"
        )
    if len(task.joints) > MAX_JOINTS:
        raise InputError(
            f"{len(task.joints)} joints are too many to export; the limit is {MAX_JOINTS}"
        )


class Onboard:
    """Gains depend on how the poles stand, so each pose has its numbers. The task's is first."""

    def __init__(self, task: Task, terms: Terms | None) -> None:
        objective = pose(task, terms)
        self.settings = settings = objective.settings
        self.task = task = settings.task
        rig = settings.rig
        mpc = task.mpc
        own = task.column("target_position")
        equilibria = () if task.model.tree.axle else task.equilibria().values()  # a floor is there
        poses = [np.where(rig.scales.swinging, q, own) for q in equilibria]
        poses = [q for q in poses if abs(rig.difference(q, own)).max() > 1e-6]
        aimed = [settings, *(settings.following(Target.at_rest(q)) for q in poses)]

        self.mrt_numbers = [numbers_of(each, SLOTS, DELAYS) for each in aimed]
        self.mrt = mrt_program(self.mrt_numbers[0])
        self.planner = planner_program(objective, mpc.steps + 1, simd=False)
        self.planner_numbers = [
            self._numbers(Objective(each, {}, objective.user)) for each in aimed
        ]
        self.first_aim = Aim(settings.goal.state, settings.goal.command, 0.0)
        self.aim = aim_routine(self.mrt_numbers[0], [own, *poses], self.first_aim)
        self.first_plan = _first_plan(objective)
        self.steps_for_each_plan = max(round(task.mrt.rate / mpc.rate), 1)
        # Enough to last until the policy is too old.
        lasting = math.ceil(task.mrt.policy_timeout / mpc.horizon * mpc.steps) + 3
        self.policy_nodes = min(lasting, mpc.steps + 1)
        efforts = [numbers.effort for numbers in self.planner_numbers]
        self.spare_plans = 1 + max(max(e.search.guesses, e.recovery.guesses) for e in efforts)

    def _numbers(self, objective: Objective) -> PlannerNumbers:
        poles = max(int(self.settings.rig.scales.swinging.sum()), 1)
        numbers = objective.numbers(self.planner.work, UPDATE_WORK * poles**2)
        # Each guess takes RAM, and a chip begins with a stored plan.
        first = numbers.effort.first._replace(guesses=numbers.effort.recovery.guesses + 1)
        effort = numbers.effort._replace(first=first)
        return numbers._replace(solver=numbers.solver._replace(**SOLVER), effort=effort)


def _first_plan(objective: Objective) -> Plan:
    """From where the rig starts or is lifted to. It is searched for at leisure, so none waits."""
    task, rig = objective.settings.task, objective.settings.rig
    optimizer = Optimizer(objective)
    optimizer.numbers.parts.effort.first.tries[...] = TRIES  # type: ignore[index]
    start = task.initial_state if task.mrt.swing_up else objective.settings.goal.state
    optimizer.update(0.0, rig.full_state(start, np.zeros(rig.nu)), None)
    plan = optimizer.variables.plan
    nodes = task.mpc.steps + 1
    return plan._replace(x=plan.x[..., :nodes], u=plan.u[..., :nodes], K=plan.K[..., :nodes])
