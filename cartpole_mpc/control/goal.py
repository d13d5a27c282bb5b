"""The nearest state to a target that the rig can hold, and the LQR that holds it."""

import math
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.dynamics import Dynamics
from cartpole_mpc.model.equilibrium import gravity_loads, stiffness
from cartpole_mpc.model.linear import LinearSystem, Lqr
from cartpole_mpc.model.memo import per_object
from cartpole_mpc.model.parameters import Parameters
from cartpole_mpc.model.symbolic import Evaluator, Expr, beyond, clip, function, solve_positive
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.solver.riccati import discrete_lqr
from cartpole_mpc.task.linear import linearized
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

FALLEN = 0.8  # rad from the goal: no longer balancing
WIDEST_LEAN = 0.5  # rad: past this, the linear theory of balancing does not hold
NEAR = 0.05  # rad for a pole; m or rad on a rig with no pole
ARRIVED = 0.1  # m or rad for a joint that carries poles, or this share of its size if that is less
SLIGHT = 0.02  # of the most that gravity asks of a joint


class Offsets(NamedTuple):
    """How an equilibrium moves for each unit of a steady disturbance."""

    state: Array  # [2 n, n]
    command: Array  # [nu, n]


class Statics(NamedTuple):
    """Each is (q, p, the commands' limits) -> what Goal gives by that name."""

    command: Evaluator
    lacking: Evaluator
    offsets: Evaluator


def holding_command(rig: Rig, state: Array, p: Array | None = None) -> Array:
    """[nu] the net command that balances gravity on the driven joints, as far as it can.

    For states [P, at least n], it is [P, nu].
    """
    p = rig.p if p is None else p
    command = _statics(rig.dynamics).command
    if state.ndim == 1:
        return command(state[: rig.n], p, *rig.command_limits)
    return command.function(state[:, : rig.n].T, p, *rig.command_limits).full().T


def regulate(gain: Expr, error: Expr, size: Expr, swinging: Iterable[bool]) -> Expr:
    """K (x - x*), on numbers or symbols. `size` [n] is the natural one of each position.

    A far target is approached at a steady speed, as if it were only a third of that away.
    """
    for i, swings in enumerate(swinging):
        if not swings:
            error[i] = clip(error[i], -size[i] / 3, size[i] / 3)
    return gain @ error


def tolerances(task: Task, rig: Rig) -> Array:
    """[n] how near its target each joint must be. One whose position has no weight has none."""
    swinging = rig.scales.swinging
    weighted = task.column("position_weight") + task.column("final_position_weight") > 0
    sizes = np.where(swinging | ~swinging.any(), NEAR, ARRIVED * np.minimum(rig.scales.position, 1))
    if axle := rig.model.tree.axle:
        sizes[rig.scales.rolls] = ARRIVED / 2 / axle.radius
    return np.where(weighted | swinging, sizes, UNLIMITED)


class Goal:
    """A target state [q, v], moved inside the limits that plans keep.

    A learnt `p` may replace the rig's own, in all but `topples`, `hangs` and `linear_model`.
    """

    def __init__(self, rig: Rig, target: Array, p: Array | None = None) -> None:
        self._rig = rig
        self._p = rig.p if p is None else p
        self.state = rig.planning_limits.clip(target)  # [2 n]
        self._point = self.state[: rig.n], self._p, *rig.command_limits

    @cached_property
    def command(self) -> Array:
        """[nu] that holds the rig here."""
        return holding_command(self._rig, self.state, self._p)

    @property
    def offsets(self) -> Offsets:
        both = _statics(self._rig.dynamics).offsets(*self._point)
        return Offsets(both[: len(self.state)], both[len(self.state) :])

    @property
    def lacking_effort(self) -> float:
        """The most effort that any joint is short of, to rest here; 0 if that is slight."""
        lacking = _statics(self._rig.dynamics).lacking(*self._point)
        if lacking.max() < 1e-9:
            return 0.0
        return float((lacking * (lacking > SLIGHT * gravity_loads(self._rig.model))).max())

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
        command = holding_command(self._rig, self.state)
        return bool((abs(command) < 1e-3 * self._rig.command_scale).all()) and not self.topples

    def linear_model(self) -> LinearSystem:
        return linearized(self._rig, self.state, self.command)

    def balancing_gain(self, dt: float, longest_step: float) -> Array:
        """K [nu, nx] of u = u* + K (x - x*) for commands `dt` apart; zeros if there is none.

        The weights come from the rig's scales, not the task's, so no tuning can spoil it.
        """
        return self.gain(*_balancing_weights(self._rig), dt, math.ceil(dt / longest_step))

    def gain(self, Q: Array, R: Array, dt: float, pieces: int = 1) -> Array:
        """The same for any running weights."""
        return -self._lqr(Q, R, dt, pieces).gain

    def cost_to_go(self, Q: Array, R: Array, dt: float) -> Array:
        """P [2 n, 2 n] of the LQR with the running weights Q and R; zeros if there is none."""
        return dt * self._lqr(Q, R, dt, 1).cost[: len(Q), : len(Q)]

    def _lqr(self, Q: Array, R: Array, dt: float, pieces: int) -> Lqr:
        rig = self._rig
        weights = Q.ravel(), R.ravel(), rig.state_scale, rig.command_scale
        problem = _lqr_problem(_smooth_dynamics(rig), pieces)
        ABQ, nx = problem(self.state, self.command, self._p, dt, *weights), rig.nx
        return discrete_lqr(ABQ[:, :nx], ABQ[:, nx:-nx], ABQ[:, -nx:], np.asarray(R, float))


@per_object
def _balancing_weights(rig: Rig) -> tuple[Array, Array]:
    scales = rig.scales
    # A stiff gain would make a two-wheeler shake or slip.
    commands = np.where(scales.rolls, scales.gentle_command / 2, 2 * scales.command)[rig.driven]
    return np.diag(rig.state_scale[: 2 * rig.n] ** -2), np.diag(commands**-2)


@lru_cache(maxsize=32)
def _statics(dynamics: Dynamics) -> Statics:
    n, drives = dynamics.n, dynamics.structure.drives
    q, p = ca.SX.sym("q", n), dynamics.symbols()[2]
    limits = ca.SX.sym("lower", len(drives)), ca.SX.sym("upper", len(drives))
    driven = [drive.joint for drive in drives]
    pushes = ca.DM([not drive.prescribes for drive in drives])  # a stepper needs no command
    named, terms = dynamics.named(p), dynamics.terms(q, 0 * q, p)
    gain, dead_band = named.gain[driven], named.dead_band[driven]

    load = terms.gravity + terms.spring
    net_limits = (beyond(limit, -dead_band, dead_band) for limit in limits)
    command = clip(pushes * load[driven] / gain, *net_limits)
    lacking = ca.SX(load)
    lacking[driven] = pushes * (load[driven] - gain * command)

    # Passive joints lean, and driven ones push back, so that dg/dq dq = S effort + d. It is solved
    # by least squares, as a joint that gravity does not load cannot lean.
    passive = np.diag([float(i not in driven) for i in range(n)])
    K = ca.jacobian(load, q) @ passive
    own = passive @ K
    lean = solve_positive(own.T @ own + 1e-14 * (1 + ca.sumsqr(own)) * np.eye(n), own.T)
    pushing = ca.diag(pushes / gain) @ (K @ lean - np.eye(n))[driven, :]
    offsets = ca.vertcat(lean, 0 * lean, pushing)

    parts = command, ca.fabs(lacking), offsets
    return Statics(*(Evaluator(function([q, p, *limits], y), y is offsets) for y in parts))


@per_object
def _smooth_dynamics(rig: Rig) -> Dynamics:
    return rig.smoothed(0.0).dynamics


@lru_cache(maxsize=32)
def _lqr_problem(dynamics: Dynamics, pieces: int) -> Evaluator:
    """([q, v], u, p, dt, Q, R, the natural sizes) -> [A, B, Q] for the whole state."""
    n, nx, nu = dynamics.n, dynamics.nx, dynamics.nu
    _, u, p, dt = dynamics.jacobian_function.mx_in()
    state, Q, R = ca.MX.sym("state", 2 * n), ca.MX.sym("Q", 2 * n, 2 * n), ca.MX.sym("R", nu, nu)
    x_size, u_size = ca.MX.sym("x_size", nx), ca.MX.sym("u_size", nu)
    # A trace of weight on every state keeps the Riccati equation solvable.
    full = ca.diag(1e-6 * ca.dot(ca.diag(R), u_size**2) / x_size**2)
    full[: 2 * n, : 2 * n] += Q
    drives = enumerate(dynamics.structure.drives)
    x = ca.vertcat(state, *(u[i] for i, drive in drives for _ in range(drive.state_size)))
    frictionless = p * np.isin(range(p.numel()), Parameters.places(n).friction, invert=True)
    piece = dynamics.jacobian_function(x, u, frictionless, dt / pieces)
    held = ca.mpower(ca.vertcat(piece, np.eye(nx + nu)[nx:]), pieces)  # the map of [x, u]
    inputs = state, u, p, dt, Q, R, x_size, u_size
    return Evaluator(function(inputs, ca.horzcat(held[:nx, :], full)).expand(), matrix=True)
