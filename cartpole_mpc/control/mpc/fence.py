"""What keeps a balanced pole up, whatever the weights.

A cart arrives sooner if it lets its pole fall and swings it up again on the way, and some weights
would choose that. So while the pole is up, plans must keep it inside a fence about its target.
"""

import operator

import numpy as np

from cartpole_mpc.control.mpc.reference import Reference
from cartpole_mpc.errors import Array
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.task.rig import Bounds, Rig

SHARE = 0.6  # of the lean that the drives can hold; the rest is left for feedback
WIDEST_LEAN = 0.5  # rad: past this, the linear theory of that lean does not hold


class Fence:
    """Bounds on the swinging joints. It has none unless the rig can travel while it balances."""

    def __init__(self, rig: Rig, reference: Reference) -> None:
        scales = rig.scales
        self._rig = rig
        self._goal = reference.goal.state[: rig.n]
        self._target = self._goal.tolist()
        self._width = SHARE * min(scales.lean, WIDEST_LEAN)
        travels = (~scales.swinging & ~scales.wheels).any()
        needed = travels and reference.goal.topples and not reference.swings
        self._joints: list[int] = np.flatnonzero(scales.swinging & needed).tolist()

    def applies(self, state: list[float]) -> bool:
        """Whether there is a fence, and `state` is near it. Each update asks, so it uses floats."""
        if not self._joints:
            return False
        tilts = wrap(list(map(operator.sub, state, self._target)), self._rig.wraps)
        return all(abs(tilts[i]) < 2 * self._width for i in self._joints)

    def is_far(self, state: list[float]) -> bool:
        """Whether there is a fence, and the poles have yet to get there."""
        return bool(self._joints) and not self.applies(state)

    def surrounds(self, states: Array) -> bool:
        """Whether all of `states` [N + 1, nx] are inside."""
        tilts = self._rig.difference(states[..., : self._rig.n], self._goal)[..., self._joints]
        return bool(abs(tilts).max() < self._width)

    def bounds(self, state: list[float]) -> Bounds:
        """The rig's planning limits, narrowed to the fence in the turn that `state` is in."""
        position = np.array(state[: self._rig.n])
        centre = (position - self._rig.difference(position, self._goal))[self._joints]
        lower, upper = (bound.copy() for bound in self._rig.planning_limits)
        lower[self._joints] = np.maximum(lower[self._joints], centre - self._width)
        upper[self._joints] = np.minimum(upper[self._joints], centre + self._width)
        return Bounds(lower, upper)

    def is_broken(self, excess: list[float]) -> bool:
        """Whether a plan that passes its bounds by `excess` has given up staying inside."""
        return any(excess[i] > self._width for i in self._joints)

    def without(self, excess: list[float], states: Array) -> list[float]:
        """`excess` of the plan with `states` [N + 1, nx], had there been no fence."""
        real = list(excess)
        for i in self._joints:
            if excess[i]:
                lower, upper = (bound[i] for bound in self._rig.planning_limits)
                real[i] = float(abs(states[:, i] - states[:, i].clip(lower, upper)).max())
        return real
