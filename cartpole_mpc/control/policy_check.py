"""Telling a policy for this rig from one that is damaged, or was made for another."""

import numpy as np

from cartpole_mpc.control.objective import planning_rig
from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Evaluator, function

LEEWAY = 0.25  # of a step's own size, and of what the drives could do in that time


class PolicyCheck:
    def __init__(self, settings: Settings) -> None:
        self._rig = rig = planning_rig(settings)
        symbols = rig.dynamics.symbols()
        self._step = Evaluator(function(symbols, rig.step(*symbols, settings.task.mpc.integrator)))
        acceleration = rig.model.mobility @ rig.scales.effort
        self._natural_rate = np.append(rig.scales.velocity, acceleration)  # of [q, v]

    def is_plausible(self, policy: Policy, disturbance: Array | None) -> bool:
        """Whether its first input leads to its second state, give or take a little effort."""
        first, second = policy.states[:2]
        h = policy.times.item(1) - policy.times.item(0)
        expected = self._step(first, policy.inputs[0], self._rig.disturbed(disturbance), h)
        error = abs(second - expected) - LEEWAY * abs(second - first)
        return bool((error[: 2 * self._rig.n] <= LEEWAY * h * self._natural_rate).all())
