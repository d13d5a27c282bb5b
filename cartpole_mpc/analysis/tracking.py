"""How well a run follows its reference."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.goal import FALLEN, WIDEST_LEAN
from cartpole_mpc.control.target import Target
from cartpole_mpc.task.task import Task

DWELL = 1.5  # time constants: a pole that only passes through its target has not come up
FOLLOWED = 0.2  # of its amplitude: a moving reference that is missed by more, RMS, is not followed
LEANING = 10.0  # time constants before and after a move, in which the poles lean for it


class Reference:
    """The positions of a Target, in the form in which each measurement asks for them."""

    def __init__(self, target: Target, frequency: float) -> None:
        self._times = target.times
        self._positions = target.states[:, : target.states.shape[1] // 2].T.copy()  # [n, P]
        self._travel = abs(np.diff(self._positions, prepend=self._positions[:, :1])).cumsum(axis=1)
        self._leaning = LEANING / frequency
        self.lowest: list[float] = self._positions.min(axis=1).tolist()
        self.highest: list[float] = self._positions.max(axis=1).tolist()
        self.moves = self.lowest != self.highest
        # The stamp from which it is at rest.
        self.end: float = self._times.item(self._travel.sum(axis=0).argmax())

    def at(self, t: float) -> list[float]:
        if not self.moves:
            return self.lowest
        return [np.interp(t, self._times, row).item() for row in self._positions]

    def widened(self, t: float, sizes: dict[int, float], poles: np.ndarray) -> dict[int, float]:
        """The joints' tolerances around a move.

        Those that it moves get the peak error of a sine that is just followed. Other poles lean.
        """
        if not self.moves:
            return sizes
        window = t - self._leaning, t + self._leaning
        travels = (np.interp(window, self._times, row) for row in self._travel)
        moved = [after > before for before, after in travels]
        if not any(moved):
            return sizes
        peaks = math.sqrt(2) * FOLLOWED * np.subtract(self.highest, self.lowest) / 2
        wider = np.where(moved, peaks, WIDEST_LEAN * poles).tolist()
        return {i: max(size, wider[i]) for i, size in sizes.items()}


class Miss(NamedTuple):
    error: float  # RMS, over the later half of the time in which the reference moved
    amplitude: float  # half of its range


class JointTracking:
    """The marks of one joint, from the time when the poles came up."""

    def __init__(self, reference: float, error: float, commanded: bool) -> None:
        """A joint that is `commanded` is still on its way to a set-point."""
        self.overshoot = 0.0
        self._reference = reference
        # 1 if the reference has asked the joint to go up, and -1 if down.
        self.directions = {-math.copysign(1, error)} if commanded and error else set()
        self._count = self._moving_count = 0
        self._squares = self._moving_squares = 0.0
        self._earlier = deque([(0, 0.0)])  # those two for moving, as they were from half-way on
        self._range = math.inf, -math.inf  # of the reference, while it moved

    def add(self, reference: float, error: float, lowest: float, highest: float) -> None:
        """`lowest` and `highest` are the furthest that the present target goes."""
        self._count += 1
        self._squares += error**2
        if reference != self._reference:
            self.directions.add(math.copysign(1, reference - self._reference))
            self._reference = reference
            self._moving_count += 1
            self._moving_squares += error**2
            self._keep_half()
            self._range = min(self._range[0], reference), max(self._range[1], reference)
        for direction in self.directions:
            furthest = highest if direction > 0 else lowest
            self.overshoot = max(self.overshoot, direction * (reference + error - furthest))

    @property
    def rms_error(self) -> float:
        return math.sqrt(self._squares / self._count)

    def miss(self, least_count: float) -> Miss | None:
        """If it did not follow, once it had had time to catch up.

        A reference that changed at fewer measurements than `least_count` only made steps.
        """
        if self._moving_count < max(least_count, 2):
            return None
        count, squares = self._earlier[0]
        error = math.sqrt((self._moving_squares - squares) / (self._moving_count - count))
        amplitude = (self._range[1] - self._range[0]) / 2
        return Miss(error, amplitude) if error > FOLLOWED * amplitude else None

    def _keep_half(self) -> None:
        """The sums are noted ever more seldom, so that a long run needs no more memory."""
        if self._moving_count > 1.02 * self._earlier[-1][0]:
            self._earlier.append((self._moving_count, self._moving_squares))
        while self._earlier[1][0] <= self._moving_count / 2:
            self._earlier.popleft()


class Tracking:
    """The marks of all joints. They begin when the poles first come up to stay."""

    def __init__(self, task: Task) -> None:
        self.joints: list[JointTracking] = []  # empty until then
        self.since = math.inf  # the stamp of that time
        self.moved = False  # whether a reference has had waypoints that differ
        self._start = task.initial_state.tolist()
        self._poles = np.flatnonzero(task.rig.scales.swinging).tolist()
        self._time_constant = 1 / task.rig.scales.frequency
        self._rate = task.mrt.rate

    def add(
        self,
        t: float,
        course: Reference,
        reference: list[float],
        errors: list[float],
        poles_since: float | None,
    ) -> None:
        self.moved |= course.moves
        on_trial = t < self.since + DWELL * self._time_constant
        if on_trial and any(abs(errors[i]) > FALLEN for i in self._poles):
            self.joints, self.since = [], math.inf
        elif not self.joints and (poles_since is not None or not self._poles):
            self.since = t
            self.joints = [
                JointTracking(reference[i], errors[i], self._start[i] != low == high)
                for i, (low, high) in enumerate(zip(course.lowest, course.highest, strict=True))
            ]
        for i, joint in enumerate(self.joints):
            joint.add(reference[i], errors[i], course.lowest[i], course.highest[i])

    def retarget(self, old: Reference, new: Reference) -> None:
        """The move of a joint that is sent elsewhere is over, and the poles lean for the next."""
        sent = {
            i
            for i in range(len(self.joints))
            if (old.lowest[i], old.highest[i]) != (new.lowest[i], new.highest[i])
        }
        for i in sent and sent.union(self._poles):
            self.joints[i].directions.clear()

    @property
    def misses(self) -> dict[int, Miss]:
        """Of the joints that did not follow a moving reference."""
        found = (joint.miss(self._rate * self._time_constant) for joint in self.joints)
        return {i: miss for i, miss in enumerate(found) if miss}
