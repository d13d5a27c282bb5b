"""What the MRT does with no policy: balance if it can, and otherwise bring the rig to rest."""

import math
from functools import lru_cache

import casadi as ca
import numpy as np

from cartpole_mpc.control.clock import longest_step
from cartpole_mpc.control.goal import Goal
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.model.dynamics import Dynamics
from cartpole_mpc.model.symbolic import Evaluator, clip

NEAR = 0.5  # rad from the goal: worth trying to catch
FALLEN = 0.8  # rad: given up
REHEARSAL = 6.0  # time constants for which a catch is tried on the model first
MAX_REHEARSAL_STEPS = 300
RETRY_PERIOD = 0.2  # time constants between rehearsals


class Fallback:
    """All that takes time is done here, so that its first command is as quick as any other."""

    def __init__(self, settings: Settings) -> None:
        task = settings.task
        self._rig = rig = settings.smoothed
        self._target = settings.target
        scales = rig.scales
        goal = Goal(rig, settings.target.states[-1])
        self._dt = max(1 / task.mrt.rate, 0.1 / scales.frequencies[-1])
        self._gain = goal.balancing_gain(self._dt, longest_step(task))
        self._offsets = goal.offsets
        # A far target is approached at a steady pace, as if it were only this far away.
        self._reach = np.full(rig.nx, math.inf)
        self._reach[: rig.n] = np.where(scales.swinging, math.inf, scales.position / 3)
        steps = min(math.ceil(REHEARSAL / (scales.frequency * self._dt)), MAX_REHEARSAL_STEPS)
        pieces = math.ceil(self._dt / (2 * longest_step(task)))
        rehearsal = _rehearsal(rig.dynamics, rig.wraps, steps, pieces)
        self._rehearse = Evaluator(rehearsal, matrix=True)
        self._affine = Evaluator(rig.dynamics.affine_function, matrix=True)
        self.release()

    def release(self) -> None:
        """A policy has taken over; decide afresh next time."""
        self.balancing = False
        self._try_at = -math.inf
        self._rest: Array | None = None  # where to come to rest
        self._allowance = 0.0  # how far past a limit it already was when balancing began

    def tilt(self, t: float, x: Array) -> float:
        """rad: the furthest that a swinging joint is from its target, in one state or many."""
        return self._tilt(x[..., : 2 * self._rig.n], self._target.state_at(t))

    def command(self, t: float, x: Array, disturbance: Array) -> Array:
        """The net command [nu]."""
        rig = self._rig
        target = Goal(rig, self._target.state_at(t))
        hold = target.command + self._offsets.command @ disturbance
        goal = rig.full_state(target.state + self._offsets.state @ disturbance, hold)
        tilt = self._tilt(x, goal)
        if self.balancing and (tilt > FALLEN or self._outside(x) > self._allowance):
            self.balancing = False
        if not self.balancing and tilt < NEAR and t >= self._try_at:
            self._allowance = self._outside(x) * 1.1
            self.balancing = self._can_catch(x, goal, hold, disturbance)
            self._try_at = t + RETRY_PERIOD / rig.scales.frequency
        if not self.balancing:
            return self.brake(x, disturbance)
        self._rest = None
        return hold + self._gain @ rig.difference(x, goal).clip(-self._reach, self._reach)

    def _can_catch(self, x: Array, goal: Array, hold: Array, disturbance: Array) -> bool:
        """Whether, on the model, the saturated LQR brings it home within the limits."""
        rig = self._rig
        law = goal, hold, self._gain.ravel("F"), self._reach, *rig.command_limits
        path = self._rehearse(x, *law, rig.disturbed(disturbance), self._dt).T
        stays = self._tilt(path, goal) < FALLEN and self._outside(path) <= self._allowance
        return stays and self._tilt(path[-1], goal) < NEAR / 2

    def brake(self, x: Array, disturbance: Array) -> Array:
        """Damp what swings freely, and hold the rest still by partial feedback linearisation."""
        rig = self._rig
        w = rig.scales.frequency
        q = x[: rig.n]
        v = x[rig.n : 2 * rig.n]
        if self._rest is None:
            lower, upper = (bound[: rig.n] for bound in rig.state_limits)
            room = np.minimum((upper - lower) / 4, rig.scales.position / 2)
            self._rest = (q + v / w).clip(lower + room, upper - room)
        wanted = (w * w * (self._rest - q) - 2 * w * v)[rig.driven]
        affine = self._affine(q, v, rig.disturbed(disturbance))[rig.driven]
        drift = affine[:, 0]
        mobility = affine[:, 1:]
        holding = np.linalg.solve(mobility, wanted - drift)
        damping = -w * v[rig.driven] / mobility.diagonal()
        free = (rig.scales.swinging & ~rig.limited | rig.scales.wheels)[rig.driven]
        return np.where(free, damping, holding) / rig.gain

    def _tilt(self, states: Array, goal: Array) -> float:
        """The furthest that a swinging joint is from the goal, in one state or in many."""
        rig = self._rig
        return float(abs(rig.difference(states, goal)[..., : rig.n] * rig.scales.swinging).max())

    def _outside(self, states: Array) -> float:
        positions = states[..., : self._rig.n]
        return float(abs(positions - self._rig.state_limits.clip(positions)).max())


@lru_cache(maxsize=8)
def _rehearsal(dynamics: Dynamics, wraps: tuple[bool, ...], steps: int, pieces: int) -> ca.Function:
    """The states [nx, steps] under the balancing law, with each command held for dt."""
    x, hold, p, dt = dynamics.symbols()
    goal = ca.SX.sym("goal", dynamics.nx)
    gain = ca.SX.sym("gain", dynamics.nu, dynamics.nx)
    reach = ca.SX.sym("reach", dynamics.nx)
    lower = ca.SX.sym("lower", dynamics.nu)
    upper = ca.SX.sym("upper", dynamics.nu)
    error = wrap(x - goal, wraps + (False,) * (dynamics.nx - dynamics.n))
    u = clip(hold + gain @ clip(error, -reach, reach), lower, upper)
    after = x
    for _ in range(pieces):
        after = dynamics.step_function(after, u, p, dt / pieces)
    inputs = [x, goal, hold, gain, reach, lower, upper, p, dt]
    chain = ca.Function("balance", inputs, [after]).mapaccum(steps)
    arguments = [ca.MX.sym("argument", *symbol.shape) for symbol in inputs]
    return ca.Function("rehearsal", arguments, [chain(*arguments)])
