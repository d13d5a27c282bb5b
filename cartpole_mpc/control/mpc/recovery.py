"""mpc.recovery_urgency: poles that have been up, and are knocked down, get another objective."""

from dataclasses import replace
from enum import Enum, auto

import numpy as np

from cartpole_mpc.control.goal import FALLEN, NEAR, WIDEST_LEAN
from cartpole_mpc.control.mpc.objective import Objective
from cartpole_mpc.errors import Array
from cartpole_mpc.model.memo import per_object
from cartpole_mpc.task.task import Task


class Poles(Enum):
    RISING = auto()  # for the first time, to this pose
    UP = auto()
    KNOCKED_DOWN = auto()


class Recovery:
    """What goes with one `usual` objective. It never changes, as that does not."""

    def __init__(self, usual: Objective) -> None:
        settings = usual.settings
        self._usual = usual
        self._urgent = Objective(replace(settings, task=_recovering(settings.task)), {}, usual.user)
        self._rig = rig = settings.nominal
        self._poles = np.flatnonzero(rig.scales.swinging)
        self.pose = settings.goal.state[: rig.n]

    def objective(self, poles: Poles) -> Objective:
        return self._urgent if poles is Poles.KNOCKED_DOWN else self._usual

    def tilt(self, x: Array) -> float:
        """rad: the furthest that a pole is from the pose."""
        error = self._rig.difference(x[: self._rig.n], self.pose)
        return abs(error[self._poles]).max(initial=0)

    def judge(self, poles: Poles, x: Array) -> Poles:
        """Once they have fallen, the hurry lasts until they stand still."""
        tilt = self.tilt(x)
        if poles is Poles.RISING:
            return Poles.UP if tilt < WIDEST_LEAN else poles
        if poles is Poles.UP:
            return Poles.KNOCKED_DOWN if tilt > FALLEN else poles
        speed = abs(x[self._rig.n + self._poles]).max()
        return Poles.UP if tilt < NEAR and speed < NEAR * self._rig.scales.frequency else poles


@per_object  # each new target asks again
def _recovering(task: Task) -> Task:
    """With the weights that are derived for that urgency. A stated horizon is kept."""
    anew = ("_weight", "mpc.final_lqr", *task.derived & {"mpc.horizon"})
    keys = {key: value for key, value in task.stated().items() if not key.endswith(anew)}
    keys["mpc.urgency"] = task.mpc.recovery_urgency
    if task.mpc.recovery_horizon is not None:
        keys["mpc.horizon"] = task.mpc.recovery_horizon
    return Task(task.model, keys)
