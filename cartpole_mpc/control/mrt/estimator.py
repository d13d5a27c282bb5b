"""The state and the steady disturbance, from encoders and past commands."""

import math
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt.commands import Commands
from cartpole_mpc.control.mrt.noise import Noise
from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Evaluator, function
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

# How far the model is trusted, in the rig's own scales of length and time.
ACCELERATION_NOISE = 0.05
MODEL_ERROR = 0.03  # more, as a share of the acceleration itself
HAND_NOISE = 10.0  # a factor on the first while a hand may be on the rig
DRIFT_DRIVEN = 0.01
DRIFT_PASSIVE = 0.001
FRICTION_ERROR = 0.15  # of a joint's static friction and dead band, which are never known well
ZERO_ERROR = 0.02  # rad: how far a pole's encoder may be from its stated zero
ZERO_DRIFT = 0.001
# While the readings follow the model, it is trusted more, so that their noise is smoothed away.
CALM = 0.05  # the least factor on the acceleration's noise and the disturbance's drift
# While they do not, it is trusted less, or a push would pass for a zero or a steady force.
ALARM = 30.0  # the greatest factor on the acceleration's noise
SURPRISE_TIME = 0.3  # time constants over which innovations are averaged
SURPRISE = 2.0  # a mean innovation of this many standard deviations makes that factor 1
MAX_GLITCHES = 3  # impossible measurements in a row that are passed over


class Estimate(NamedTuple):
    state: Array  # [nx]
    disturbance: Array  # [n]
    zero_error: Array  # [n] what each encoder reads too much


class Estimator:
    """An extended Kalman filter on z = [x, d, e], whose x has the positions as read: q + e.

    d is a steady effort on each joint, and e the error of its encoder's zero. Only gravity can
    reveal that error, so it stays at 0 for a joint that does not swing.
    """

    def __init__(self, rig: Rig, task: Task, commands: Commands) -> None:
        self._commands = commands
        n = rig.n
        # A driver's velocity is usually a difference of positions, so it is trusted no further.
        self._differenced = task.mrt.rate / 4
        self._least_velocity_noise = self._differenced * task.column("encoder_noise")
        scales = rig.scales
        drift = scales.natural_effort * np.where(scales.effort, DRIFT_DRIVEN, DRIFT_PASSIVE)
        drift[rig.driven] *= ~rig.prescribed
        drives = np.zeros(rig.nx - 2 * n)
        poles = scales.swinging & (scales.effort == 0)
        # The variance that each entry gains in a second.
        motion = [np.zeros(n), ACCELERATION_NOISE * scales.velocity, drives]
        self._wander = np.concatenate([*motion, drift, ZERO_DRIFT * poles]) ** 2 * scales.frequency
        self._spread = np.concatenate(
            [np.zeros(n), scales.velocity, drives, drift, ZERO_ERROR * poles]
        )
        self._H = np.eye(2 * n, len(self._spread))
        self._largest_jump = scales.position / 10
        self._fastest = 4 * scales.velocity

        x, u, p, h = rig.dynamics.symbols()
        d = ca.SX.sym("d", n)
        e = ca.SX.sym("e", n)
        z = ca.vertcat(x, d, e)
        offset = ca.vertcat(e, np.zeros(rig.nx - n))
        after = rig.step(x - offset, u, rig.disturbed(d, p), h) + offset
        # Friction has no useful derivative: a joint that it holds would never be seen to move.
        none = np.zeros(n)
        free = rig.model.changed(friction=none, static_friction=none).dynamics(rig.drives, True)
        jacobian = ca.jacobian(free.step(x - offset, u, rig.disturbed(d, p), h) + offset, z)
        linearized = function([z, u, p, h], ca.horzcat(after, jacobian))
        self._linearized_step = Evaluator(linearized, matrix=True)
        self.use(rig)
        self.clear()

    def use(self, rig: Rig) -> None:
        """Take other numbers, for the same structure."""
        self._rig = rig
        parameters = rig.parameters
        rough = parameters.static_friction + abs(parameters.gain) * parameters.dead_band
        rough[rig.driven] *= ~rig.prescribed
        # The variance that it adds to d in a second.
        self._roughness = (FRICTION_ERROR * rough) ** 2 * rig.scales.frequency

    def clear(self) -> None:
        self._z: Array | None = None
        self._P = np.diag(self._spread**2)
        self._time = -math.inf
        self._glitches = 0
        self._velocity_noise = Noise(self._least_velocity_noise, range(self._rig.n))
        self._surprise = np.full(self._rig.n, SURPRISE)  # the recent mean innovation, in deviations

    def update(self, t: float, y: Array, noise: Array, learn: bool = True) -> Estimate:
        """Take a measurement at time `t`, whose positions have the RMS `noise` [n].

        A velocity that is not measured is NaN, or they are all left out.

        If not to `learn`, as while a hand may be on the rig or the model is in doubt,
        d and e are left as they are.
        """
        n = self._rig.n
        nx = self._rig.nx
        if len(y) > n:
            self._velocity_noise.add(y[n:].tolist())
        velocity_noise = np.maximum(self._differenced * noise, self._velocity_noise.rms)
        measured = np.flatnonzero(~np.isnan(y))
        V = np.diag(np.append(noise, velocity_noise)[measured] ** 2)
        H = self._H[measured]
        if self._z is None:
            z, P = self._begin(np.nan_to_num(y), V)
        else:
            z, P = self._predict(self._z, self._P, t, learn)
            innovation = y[measured] - H @ z
            possible = self._largest_jump + self._fastest * (t - self._time)
            if (abs(innovation[:n]) < possible).all():
                z, P = self._correct(z, P, innovation, H, V, t - self._time, learn)
                self._glitches = 0
            else:
                self._glitches += 1
            if self._glitches > MAX_GLITCHES or not abs(z).max() < 1e6:  # it is we who are lost
                self.clear()
                return self.update(t, y, noise, learn)
        self._time = t
        self._z = z.copy()
        self._P = (P + P.T) / 2
        z[:n] -= z[-n:]
        return Estimate(z[:nx], z[nx:-n], z[-n:])

    def _begin(self, y: Array, V: Array) -> tuple[Array, Array]:
        n = self._rig.n
        P = self._P.copy()
        P[:n, :n] += V[:n, :n]
        return np.append(y, np.zeros(len(P) - len(y))), P

    def _predict(self, z: Array, P: Array, t: float, learn: bool) -> tuple[Array, Array]:
        n = self._rig.n
        nx = self._rig.nx
        wander = self._process_noise(by_hand=not learn)
        F = np.eye(len(z))
        for command, h in self._commands.between(self._time, t):
            step = self._linearized_step(z, command, self._rig.p, h)
            acceleration = (step[n : 2 * n, 0] - z[n : 2 * n]) / h
            z[:nx] = step[:, 0]
            F[:nx] = step[:, 1:]
            if not learn:  # d and e then count as known
                F[:nx, nx:] = 0.0
            gained = wander.copy()
            gained[n : 2 * n] += (MODEL_ERROR * acceleration) ** 2 / self._rig.scales.frequency
            P = F @ P @ F.T + np.diag(gained * h)
        return z, P

    def _process_noise(self, by_hand: bool) -> Array:
        """The variance that each entry of z gains in a second, given the recent innovations."""
        n = self._rig.n
        nx = self._rig.nx
        factor = min(max((abs(self._surprise).max() / SURPRISE) ** 2, CALM), ALARM)
        wander = self._wander.copy()
        wander[:nx] *= max(factor, HAND_NOISE * by_hand) ** 2
        wander[nx:-n] *= min(factor, 1.0) ** 2
        wander[nx:-n] += self._roughness
        return wander

    def _correct(
        self, z: Array, P: Array, innovation: Array, H: Array, V: Array, elapsed: float, learn: bool
    ) -> tuple[Array, Array]:
        n = self._rig.n
        HP = H @ P
        S = HP @ H.T + V
        K = np.linalg.solve(S, HP).T
        if not learn:
            K[self._rig.nx :] = 0.0
        share = min(elapsed * self._rig.scales.frequency / SURPRISE_TIME, 1.0)
        self._surprise += share * (innovation[:n] / np.sqrt(V.diagonal()[:n]) - self._surprise)
        KHP = K @ HP
        return z + K @ innovation, P - KHP - KHP.T + K @ S @ K.T  # which holds for any gain
