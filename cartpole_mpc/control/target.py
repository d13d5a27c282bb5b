"""The reference that the MPC follows: a set-point, or waypoints in time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cartpole_mpc.errors import Array, InputError, as_array, unknown

MAX_WAYPOINTS = 10_000


class Target:
    """A reference that is linear between its points and held before and after them.

    times [P] s of plant time, increasing; states [P, 2n], positions and then velocities;
    inputs [P, nu], by default the command that holds each pose; events [E] s, the ends of
    phases, at which the final weights apply.
    """

    def __init__(
        self,
        times: ArrayLike,
        states: ArrayLike,
        inputs: ArrayLike | None = None,
        events: ArrayLike = (),
    ) -> None:
        self.times = as_array("the target's times", times, None)
        if not 1 <= (count := len(self.times)) <= MAX_WAYPOINTS:
            raise InputError(f"a target has from 1 to {MAX_WAYPOINTS} points, not {count}")
        if (np.diff(self.times) <= 0).any():
            raise InputError("the target's times must increase")
        self.states = as_array("the target's states", states, count, None)
        self.inputs: Array | None = None
        if inputs is not None:
            self.inputs = as_array("the target's inputs", inputs, count, None)
        self.events = np.unique(as_array("the target's events", events, None))
        if abs(self.states).max(initial=0) > 1e6:
            raise InputError("the target's states must be within 1e6")

    @classmethod
    def set_point(cls, state: ArrayLike) -> "Target":
        return cls([0.0], [as_array("the target", state, None)])

    @classmethod
    def at_rest(cls, position: Array) -> "Target":
        return cls.set_point(np.append(position, np.zeros(len(position))))

    def state_at(self, t: float) -> Array:
        return interpolate(t, self.times, self.states)


def interpolate(at: float | Array, times: Array, rows: Array) -> Array:
    """[columns] at one time, or [columns, len(at)]."""
    return np.array([np.interp(at, times, column) for column in rows.T])


class Waypoints(NamedTuple):
    """A target as users send it: for some joints by name, and timed from its own start."""

    joints: list[str]
    times: Array  # [P] s
    positions: Array  # [P, len(joints)]
    velocities: Array

    def target(self, names: list[str], present: Target, now: float, start: float) -> Target:
        """One point is a set-point. Several go on from where the `present` target is `now`.

        Of the rig's joints `names`, the others keep their targets.
        """
        for name in self.joints:
            if name not in names:
                raise unknown("joint", name, names)
        n = len(names)
        columns = np.array([names.index(name) for name in self.joints])
        states = np.tile(np.append(present.states[-1, :n], np.zeros(n)), (len(self.times), 1))
        states[:, columns] = self.positions
        states[:-1, n + columns] = self.velocities[:-1]  # the last point is held
        if len(states) == 1:
            return Target.set_point(states[0])
        times = start + self.times
        if times[0] <= now:
            return Target(times, states, events=times)
        return Target([now, *times], [present.state_at(now), *states], events=times)
