"""The MPC: the newest state and the target in, a policy out."""

import math
import os
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.console import log
from cartpole_mpc.control.clock import MAX_TIME, as_time
from cartpole_mpc.control.goal import NEAR
from cartpole_mpc.control.mpc.objective import Objective
from cartpole_mpc.control.mpc.optimizer import Optimizer
from cartpole_mpc.control.mpc.recovery import Poles, Recovery
from cartpole_mpc.control.mpc.terms import Terms, UserTerms
from cartpole_mpc.control.policy import Policy, Status
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.control.target import Target, interpolate
from cartpole_mpc.errors import Array, InputError, as_array
from cartpole_mpc.model.system import positive_semidefinite
from cartpole_mpc.task.load import as_task
from cartpole_mpc.task.schema import TERMS
from cartpole_mpc.task.task import Task

_FLOAT = np.dtype(float)


class Mpc:
    """Solves the task's control problem, and any `terms`, over a horizon that moves with time."""

    def __init__(self, task: Task | str | os.PathLike[str], terms: Terms | None = None) -> None:
        objective = pose(as_task(task), terms)
        self._terms = terms
        self._user = objective.user
        self._optimizer = Optimizer(objective)
        self.settings = objective.settings
        self._shape = (objective.settings.rig.nx,)
        self._learnt = b"" if self.settings.learnt is None else self.settings.learnt.tobytes()
        self._last: Policy | None = None
        self._matrices: Mapping[str, Array] = {}  # of set_weights
        self._poles = Poles.RISING
        self._recovery = self._recovery_for(objective)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is built anew, and then given this one's numbers."""
        optimizer = self._optimizer
        numbers = optimizer.objective.settings.learnt, optimizer.snapshot()
        state = self.settings, self._matrices, self._poles, self._learnt, self._last, numbers
        return Mpc, (self.settings.base, self._terms), state

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        settings, matrices, self._poles, self._learnt, self._last, (learnt, snapshot) = state
        self.settings, self._matrices = settings, matrices
        objective = Objective(settings.believing(learnt), matrices, self._user)
        self._recovery = self._recovery_for(objective)
        if self._recovery:
            objective = self._recovery.objective(self._poles)
        self._optimizer.resume(objective, snapshot)

    @property
    def task(self) -> Task:
        return self.settings.task

    @property
    def target(self) -> Target:
        return self.settings.target

    def reset(self) -> None:
        """Forget the plan, so that the next call solves afresh. The target stays."""
        self._optimizer.reset()
        self._last = None
        self._note(Poles.RISING)

    def configure(self, settings: Settings, tuned: Collection[str] = ()) -> None:
        """Take new settings for the same rig, in which the keys `tuned` have just been set."""
        if tuned:
            self._user.check_names(settings.changes)
        weighs = any(k.startswith("joints.") and k.endswith("_weight") for k in tuned)
        self._pursue(settings, {} if weighs or "mpc.urgency" in tuned else self._matrices)

    def believe(self, learnt: Array | None) -> None:
        """Plan with the model that the MRT has learnt, which comes with each observation."""
        if learnt is not None and learnt.tobytes() != self._learnt:
            self._learnt = learnt.tobytes()
            self._optimizer.believe(learnt)

    def set_target(self, target: Target) -> None:
        self.configure(self.settings.aimed(target))

    def set_weights(
        self, Q: ArrayLike | None = None, R: ArrayLike | None = None, Q_f: ArrayLike | None = None
    ) -> None:
        """Use full matrices in place of the task's diagonal weights. None leaves one as it is."""
        rig = self.settings.rig
        sizes = {"Q": 2 * rig.n, "R": rig.nu, "Q_f": 2 * rig.n}
        given = {
            name: positive_semidefinite(name, matrix, sizes[name])
            for name, matrix in {"Q": Q, "R": R, "Q_f": Q_f}.items()
            if matrix is not None
        }
        if "R" in given and np.linalg.eigvalsh(given["R"])[0] <= 0:
            raise InputError("R must be positive definite")
        self._pursue(self.settings, {**self._matrices, **given})

    def tune(self, changes: Mapping[str, Any]) -> None:
        """Change live keys, such as weights, limits and target positions. Nothing recompiles.

        Tuning a weight or the urgency drops the matrices of `set_weights`, which would hide it.
        """
        self.configure(self.settings.tuned(changes), changes or ())

    def solve(self, t: float, x: ArrayLike, disturbance: ArrayLike | None = None) -> Policy:
        """The policy from state `x` at time `t`, with a known effort [n] on each joint.

        The first call solves to convergence; later ones improve the last solution.
        """
        if type(t) is not float or not abs(t) < MAX_TIME:
            t = as_time(t)
        if not (type(x) is np.ndarray and x.shape == self._shape and x.dtype is _FLOAT):
            x = self._as_state(t, x)
        if disturbance is not None:
            disturbance = as_array("disturbance", disturbance, self.settings.rig.n)
        return self.update(t, x, disturbance)

    def update(self, t: float, x: Array, disturbance: Array | None) -> Policy:
        """`solve`, for a whole state and arguments that are known to have the right form."""
        if self._recovery and np.isfinite(x).all():
            self._note(self._recovery.judge(self._poles, x))
        policy = self._optimizer.update(t, x, disturbance)
        if policy is None:
            return self._failure(t, self._optimizer.failure)
        self._last = policy
        return policy

    def _as_state(self, t: float, x: ArrayLike) -> Array:
        """If `x` is only [q, v], the drives are taken to have followed the last plan."""
        rig = self.settings.rig
        state = as_array("x", x, None, finite=False)
        if len(state) == 2 * rig.n < rig.nx:
            last = self._last
            known = last is not None and t >= last.times[0]
            planned = (
                interpolate(t, last.times, last.states) if last and known else np.zeros(rig.nx)
            )
            state = np.append(state, planned[2 * rig.n :])
        return as_array("x", state, rig.nx, finite=False)

    def _pursue(self, settings: Settings, matrices: Mapping[str, Array]) -> None:
        believed = settings.believing(self._optimizer.objective.settings.learnt)
        objective = Objective(believed, matrices, self._user)
        poles = self._poles
        if recovery := self._recovery_for(objective):
            if self._recovery and self._recovery.tilt(recovery.pose) > NEAR:
                poles = Poles.RISING
            objective = recovery.objective(poles)
        self._optimizer.pursue(objective)
        self.settings, self._matrices = settings, matrices
        self._recovery, self._poles = recovery, poles

    def _recovery_for(self, usual: Objective) -> Recovery | None:
        if usual.settings.task.mpc.recovery_urgency is None:
            return None
        recovery = Recovery(usual)
        self._optimizer.numbers_of(recovery.objective(Poles.KNOCKED_DOWN))  # to fill the caches now
        return recovery

    def _note(self, poles: Poles) -> None:
        recovery = self._recovery
        if recovery and recovery.objective(poles) is not recovery.objective(self._poles):
            learnt = self._optimizer.objective.settings.learnt
            self._optimizer.pursue(recovery.objective(poles).believing(learnt))
        self._poles = poles

    def _failure(self, t: float, status: Status) -> Policy:
        """What is left of the last good plan, and after that no effort."""
        objective = self._optimizer.objective
        last = self._last
        if not math.isfinite(t):
            t = 0.0 if last is None else max(last.times.item(0), 0.0)
        rig = objective.settings.rig
        nodes = self.task.mpc.steps + 1
        times = t + np.linspace(0, self.task.mpc.horizon, nodes)
        shapes = (rig.nx,), (rig.nu,), (rig.nu, rig.nx), objective.limits.margin.shape
        states, inputs, gains, multipliers = (np.zeros((nodes, *shape)) for shape in shapes)
        states[:, : 2 * rig.n] = objective.settings.goal.state
        if last is not None and t >= last.times[0]:
            left = times[times < last.times[-1]]
            held = last.times.searchsorted(left, "right") - 1
            states[: len(left)] = interpolate(left, last.times, last.states).T
            inputs[: len(left)] = last.inputs[held]
            gains[: len(left)] = last.gains[held]
        cost = 0.0 if last is None else last.cost
        plan = times, states, inputs, gains, multipliers
        return Policy(*plan, cost, status, 0.0, 0, 0.0, rig.wraps)


def check_terms(task: Task, terms: Terms | None) -> None:
    """Raise what Mpc would, without compiling anything."""
    if terms is not None:
        _ = pose(task, terms).limits


def pose(task: Task, terms: Terms | None) -> Objective:
    user = UserTerms(terms, Settings.initial(task).smoothed)
    if terms is not None:
        user.check_names(task.values)
    elif idle := [key for key in task.values if key.startswith(TERMS)]:
        log.warning("%s does nothing, as no terms are given", ", ".join(idle))
    if unset := {key: value for key, value in user.defaults.items() if key not in task.values}:
        task = task.tuned(unset)
    return Objective(Settings.initial(task), {}, user)
