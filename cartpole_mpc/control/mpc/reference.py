"""A target as the planner follows it: inside the limits, and with a command for each point."""

from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.goal import Goal, holding_command
from cartpole_mpc.control.target import Target, interpolate
from cartpole_mpc.errors import Array
from cartpole_mpc.task.rig import Rig


class Samples(NamedTuple):
    states: Array  # [2 n, times]; a set-point has one column for all times
    inputs: Array  # [nu, times] net commands, likewise


class Reference:
    def __init__(self, rig: Rig, target: Target) -> None:
        self.goal = Goal(rig, target.states[-1])
        self.moves = len(target.times) > 1
        self._times = target.times
        self._states = rig.planning_limits.clip(target.states)
        angles = self._states[:, : rig.n][:, rig.scales.swinging]
        self.swings = bool(np.ptp(angles, axis=0).any())  # it moves a swinging joint
        if target.inputs is None:
            self._inputs = np.array([holding_command(rig, state) for state in self._states])
        else:
            self._inputs = rig.net(target.inputs)

        outside = abs(target.states - rig.state_limits.clip(target.states)).max()
        in_margin = round(abs(target.states - self._states).max(), 9)
        # How far the target is out of reach, in the unit of whichever is the cause.
        self.shortfall = float(outside or in_margin or self.goal.lacking_effort)

    def at(self, times: Array, disturbance: Array | None) -> Samples:
        """With a steady `disturbance` [n], it moves to the equilibrium that this allows."""
        if self.moves:
            states = interpolate(times, self._times, self._states)
            inputs = interpolate(times, self._times, self._inputs)
        else:
            states = self._states.T
            inputs = self._inputs.T
        if disturbance is not None:
            states = states + self.goal.offsets.state @ disturbance[:, None]
            inputs = inputs + self.goal.offsets.command @ disturbance[:, None]
        return Samples(states, inputs)
