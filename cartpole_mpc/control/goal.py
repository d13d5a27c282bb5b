"""The nearest state to a target that the rig can hold, and the LQR that holds it."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.equilibrium import gravity_loads, stiffness
from cartpole_mpc.model.linear import LinearSystem, discrete_lqr
from cartpole_mpc.model.symbolic import Evaluator
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.linear import FRICTIONLESS, linearized
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

FALLEN = 0.8  # rad from the goal: no longer balancing
NEAR = 0.05  # rad for a pole; m or rad on a rig with no pole
ARRIVED = 0.1  # m or rad for a joint that carries poles, or this share of its size if that is less
SLIGHT = 0.02  # of the most that gravity asks of a joint


class Offsets(NamedTuple):
    """How an equilibrium moves for each unit of a steady disturbance."""

    state: Array  # [2 n, n]
    command: Array  # [nu, n]


def holding_command(rig: Rig, state: Array) -> Array:
    """[nu] the net command that balances gravity on the driven joints, as far as it can."""
    needed = rig.command_against(rig.model.gravity_effort(state[: rig.n]))
    return needed.clip(*map(rig.net, rig.command_limits))


def tolerances(task: Task, rig: Rig) -> Array:
    """[n] how near its target each joint must be. One whose position has no weight has none."""
    swinging = rig.scales.swinging
    weighted = task.column("position_weight") + task.column("final_position_weight") > 0
    sizes = np.where(swinging | ~swinging.any(), NEAR, ARRIVED * np.minimum(rig.scales.position, 1))
    return np.where(weighted | swinging, sizes, UNLIMITED)


class Goal:
    """A target state [q, v], moved inside the limits that plans keep."""

    def __init__(self, rig: Rig, target: Array) -> None:
        self._rig = rig
        self.state = rig.planning_limits.clip(target)  # [2 n]
        self.command = holding_command(rig, self.state)  # [nu]

    @property
    def lacking_effort(self) -> float:
        """The most effort that any joint is short of, to rest here; 0 if that is slight."""
        rig = self._rig
        load = rig.model.gravity_effort(self.state[: rig.n])
        held = np.where(rig.prescribed, load[rig.driven], rig.gain * self.command)
        lacking = abs(load - rig.selection @ held)
        if lacking.max() < 1e-9:
            return 0.0
        return float((lacking * (lacking > SLIGHT * gravity_loads(rig.model))).max())

    @property
    def topples(self) -> bool:
        """Whether gravity would take the rig away from here."""
        rig = self._rig
        swings = rig.scales.swinging
        K = stiffness(rig.model, self.state[: rig.n])[np.ix_(swings, swings)]
        return bool((np.linalg.eigvalsh(K) < 0).any())

    @property
    def hangs(self) -> bool:
        """Whether the rig would rest here with no command."""
        return bool((abs(self.command) < 1e-3 * self._rig.command_scale).all()) and not self.topples

    @cached_property
    def offsets(self) -> Offsets:
        """Passive joints lean, and driven ones push back, so that dg/dq dq = S effort + d."""
        rig = self._rig
        passive = np.diag(1 - rig.selection.sum(axis=1))
        leaning = stiffness(rig.model, self.state[: rig.n]) @ passive
        shift = np.linalg.pinv(np.hstack([leaning, -rig.selection]), 1e-7)
        lean = shift[: rig.n]
        efforts = rig.selection @ shift[rig.n :]
        commands = np.array([rig.command_against(effort) for effort in efforts.T]).T
        return Offsets(np.vstack([lean, np.zeros_like(lean)]), commands)

    def linear_model(self) -> LinearSystem:
        return linearized(self._rig, self.state, self.command)

    def balancing_gain(self, dt: float, longest_step: float) -> Array:
        """K [nu, nx] of u = u* + K (x - x*) for commands `dt` apart; zeros if there is none.

        The weights come from the rig's scales, not the task's, so no tuning can spoil it.
        """
        rig = self._rig
        Q = np.diag(rig.state_scale**-2.0 * (np.arange(rig.nx) < 2 * rig.n))
        R = np.diag(rig.command_scale**-2.0) / 4
        A, B = self._discrete_model(dt, longest_step)
        return -discrete_lqr(A, B, Q, R).gain

    def cost_to_go(self, Q: Array, R: Array, dt: float) -> Array:
        """P [2 n, 2 n] of the LQR with the running weights Q and R; zeros if there is none."""
        rig = self._rig
        tracked = 2 * rig.n
        # A trace of weight on every state keeps the Riccati equation solvable.
        full = np.diag(1e-6 * (R.diagonal() @ rig.command_scale**2) / rig.state_scale**2)
        full[:tracked, :tracked] += Q
        A, B = self._discrete_model(dt, dt)
        P = discrete_lqr(A, B, dt * full, dt * R).cost
        return P[:tracked, :tracked]

    @cached_property
    def _frictionless(self) -> Rig:
        return self._rig.smoothed(FRICTIONLESS)

    def _discrete_model(self, dt: float, longest_step: float) -> list[Array]:
        """A and B, with the drives' own states, for commands `dt` apart."""
        rig = self._frictionless
        pieces = math.ceil(dt / longest_step)
        x = rig.full_state(self.state, self.command)
        jacobian = Evaluator(rig.dynamics.jacobian_function, matrix=True)
        held = np.eye(rig.nx + rig.nu)  # the map of [x, u] over one piece
        held[: rig.nx] = jacobian(x, self.command, rig.p, dt / pieces)
        return np.hsplit(np.linalg.matrix_power(held, pieces)[: rig.nx], [rig.nx])
