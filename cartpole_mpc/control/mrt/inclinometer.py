"""The MRT's angle from an IMU, for all who only listen to a rig or read its recording."""

import math
from collections.abc import Sequence

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt import tilt
from cartpole_mpc.control.mrt.numbers import Numbers, by_structure, numbers_of
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Evaluator, function
from cartpole_mpc.solver.vector import Vector, column, flatten, symbols_like
from cartpole_mpc.task.task import Task


class Inclinometer:
    """For a task that has an IMU."""

    def __init__(self, task: Task) -> None:
        assert task.imu
        numbers = numbers_of(Settings.initial(task))
        self._joint = task.imu.joint
        self._take = _equations(numbers)
        self._numbers = flatten(numbers)
        self._first = flatten(tilt.first_tilt(numbers))
        self._tilt = Vector(tilt.first_tilt(numbers))
        self._time = math.inf

    @property
    def rate(self) -> float:
        """rad/s of the IMU's joint, less the gyro's bias."""
        return float(self._tilt.parts.rate)

    @property
    def bias(self) -> float:
        """rad/s of the gyro, about that joint."""
        return float(self._tilt.parts.bias)

    def complete(self, t: float, position: Sequence[float], imu: Sequence[float]) -> Array:
        """The readings [n], with the IMU's angle in place of NaN. An earlier `t` begins anew."""
        state = self._tilt
        if t < self._time:
            state.values[:] = self._first
        if t != self._time:
            elapsed = max(t - self._time, 0.0)
            state.values[:] = self._take(self._numbers, state.values, position, imu, elapsed)
        self._time = t
        q = np.array(position, float)
        if math.isnan(q[self._joint]) and state.parts.started:
            q[self._joint] = state.parts.position[self._joint]
        return q


@by_structure
def _equations(like: Numbers) -> Evaluator:
    numbers, last = symbols_like(like), symbols_like(tilt.first_tilt(like))
    given = ca.SX.sym("position", like.structure.n), ca.SX.sym("imu", 6), ca.SX.sym("dt")
    after = tilt.take(numbers, last, *given)
    return Evaluator(function([column(numbers), column(last), *given], column(after)))
