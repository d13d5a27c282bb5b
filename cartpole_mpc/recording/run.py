"""A recorded run, as series in time."""

import math
from array import array
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cartpole_mpc.analysis.metrics import InControl
from cartpole_mpc.analysis.verdict import Verdict
from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array
from cartpole_mpc.model.angles import short_way
from cartpole_mpc.task.task import Task

PLAN_PERIOD = 0.25  # s between the policies that are kept whole


class Series:
    """Rows of numbers, each at a stamp. They are packed, as an hour has millions."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._times = array("d")
        self._values = array("d")

    def __len__(self) -> int:
        return len(self._times)

    def add(self, t: float, row: Iterable[float]) -> None:
        self._times.append(t)
        self._values.extend(row)

    @property
    def times(self) -> Array:
        return np.array(self._times)

    @property
    def values(self) -> Array:
        """[rows, width]."""
        return np.array(self._values).reshape(len(self), self._width)

    def at(self, times: Array) -> Array:
        """[len(times), width] the row in force at each time; NaN before the first."""
        rows = np.vstack([np.full(self._width, np.nan), self.values])
        return rows[np.maximum.accumulate(self.times).searchsorted(times, "right")]


class Mark(NamedTuple):
    time: float  # a stamp
    kind: str  # settled, push, target, limits, tuning, mode or warning
    text: str


class Run:
    def __init__(self, task: Task) -> None:
        self.settings = Settings.initial(task)  # as they were at the end
        self.verdict = Verdict(task)
        self.clear()

    def clear(self) -> None:
        rig = self.settings.rig
        unknowns = self.settings.unknowns
        self.readings = Series(rig.n)  # positions, as the encoders gave them, or else the IMU
        self.imu = Series(6)  # [gx, gy, gz, ax, ay, az], at its own stamps
        # A two-wheeler's, at each reading. Speeds are ahead and to the left, in m/s and rad/s.
        self.poses = Series(3)  # FloorPose
        self.speeds = Series(2)
        self.asked_speeds = Series(2)
        self.expected_speeds = Series(2)  # within its limits
        self.velocities = Series(rig.n)  # NaN where not measured
        self.references = Series(rig.n)  # the positions asked for at each reading
        self.commands = Series(rig.nu)
        self.reported_efforts = Series(rig.nu)  # as joint_states has them
        self.learnt = Series(unknowns.size if unknowns else 0)  # theta
        self.deviations: dict[str, float] = {}  # of the learnt values at the end, if recorded
        self.solves = Series(2)  # seconds, cost
        self.plans: list[Policy] = []  # one every so often
        self.history: dict[float, Settings] = {}  # from when -> those in force
        self.marks: list[Mark] = []
        self.control: list[tuple[float, InControl]] = []  # under mrt.assist: from when, and who

    @property
    def now(self) -> float:
        """The last stamp."""
        return self.verdict.start + self.verdict.duration

    def positions(self) -> Array:
        """[rows, n], with the jumps taken out of angles that a driver wrapped."""
        rig = self.settings.rig
        q = self.readings.values - rig.zero
        wrapped = (np.ptp(q, axis=0) < 1.01 * math.tau) & rig.angles
        return short_way(q, wrapped)

    def settings_at(self, times: Array) -> list[Settings]:
        in_order = list(self.history.values())
        places = np.searchsorted(list(self.history), times, "right") - 1
        return [in_order[max(place, 0)] for place in places]

    def all_marks(self) -> list[Mark]:
        """With those that the verdict knows of, in the order of time."""
        verdict = self.verdict
        marks = list(self.marks)
        for t, link, wrench in verdict.pushes:
            force, torque = np.linalg.norm(wrench.reshape(2, 3), axis=1)
            size = f"{force:.3g} N" if force else f"{torque:.3g} N m"
            marks.append(Mark(t, "push", f"A push of {size} on '{link}'"))
        for t, reason in verdict.journey.interruptions if verdict.journey else ():
            marks.append(Mark(t, "warning", f"It stopped balancing: {reason}"))
        for name, (_, excess, t) in verdict.breaches.items():
            marks.append(Mark(t, "limits", f"It passed {name} by {excess:.3g}"))
        if verdict.settled:
            marks.append(Mark(verdict.start + verdict.settled_since, "settled", "Settled"))
        return sorted(marks, key=lambda mark: mark.time)
