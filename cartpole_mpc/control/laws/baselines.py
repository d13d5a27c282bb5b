"""The usual controllers of a cart-pole, derived from the model with no tuning."""

import casadi as ca
import numpy as np

from cartpole_mpc.control.goal import WIDEST_LEAN, regulate
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.equilibrium import extreme_pose, stiffness
from cartpole_mpc.model.symbolic import Evaluator, Expr, clip, function
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.linear import linearized

PUMP = 0.3  # of the carrier's natural acceleration, if the drive has that much
EASING = 0.15  # of the pole's whole energy: nearer than this to the goal's, it pumps less
AT_REST = 0.999  # of that energy: lacking so much, the pole needs a first push
CENTRING = 0.35  # of the natural frequency


class Lqr:
    """u = u* - K (x - x*), with each state and command weighted by its natural size."""

    def __init__(self, settings: Settings) -> None:
        self.aim(settings)

    def aim(self, settings: Settings) -> None:
        self._rig = rig = settings.rig
        self._goal = goal = settings.goal
        Q = np.diag(rig.state_scale[: 2 * rig.n] ** -2.0)
        R = np.diag(rig.scales.gentle_command[rig.driven] ** -2.0)
        self._gain = linearized(rig, goal.state, goal.command).lqr(Q, R).gain

    def __call__(self, t: float, x: Array) -> Array:
        scales = self._rig.scales
        error = self._rig.difference(x, self._goal.state)
        return self._goal.command - regulate(self._gain, error, scales.position, scales.swinging)


class Energy(Lqr):
    """Astrom and Furuta's swing-up, and then the LQR.

    The swing has the energy E, with the carrier's recoil in it. If the two accelerate at a,
    then dE/dt = -M_pj a v_p. So a brings E to that of the goal, beside a weak spring to the target.
    """

    def aim(self, settings: Settings) -> None:
        rig = settings.rig
        if rig.scales.swinging.sum() != 1 or rig.nu != 1 or rig.n > 2:
            raise InputError("the energy law is for a rig with one pole and one drive")
        super().aim(settings)
        self._pole = int(rig.scales.swinging.argmax())
        x = ca.SX.sym("x", 2 * rig.n)
        self._pump = Evaluator(function([x], _pump(settings, x, self._pole)))

    def __call__(self, t: float, x: Array) -> Array:
        balancing = super().__call__(t, x)
        off = abs(self._rig.difference(x, self._goal.state)[self._pole])
        in_reach = abs(balancing) < 2 * self._rig.command_limits.upper
        return balancing if off < WIDEST_LEAN and in_reach else self._pump(x)


def _pump(settings: Settings, x: Expr, pole: int) -> Expr:
    rig = settings.smoothed
    scales = rig.scales
    goal = settings.goal.state[: rig.n]
    (driven,) = rig.driven
    q, v = ca.vertsplit(x, rig.n)
    p = ca.SX(rig.p)
    everywhere = np.full(rig.n, UNLIMITED)
    depth = 2 * abs(stiffness(rig.model, extreme_pose(rig.model, -everywhere, everywhere, True)))

    terms = rig.dynamics.terms(q, v, p)
    at_goal = rig.dynamics.terms(ca.SX(goal), 0 * v, p).gravitational_energy
    M = terms.mass_matrix
    recoils = driven != pole and not rig.prescribed[0]
    recoil = M[pole, driven] / M[driven, driven] if recoils else 0
    inertia = M[pole, pole] - recoil * M[pole, driven]
    energy = inertia * v[pole] ** 2 / 2 + terms.gravitational_energy - at_goal
    lacking = clip(-energy / (EASING * depth[pole, pole]), -1, 1)
    most = rig.command_limits.upper[0]
    if driven == pole:
        return most * lacking * ca.if_else(v[pole] * rig.gain[0] < 0, -1, 1)

    # Only the carrier's own losses are cancelled. The pole's pull would use up a weak motor.
    alone = ca.vertcat(*(x[i] if i % rig.n == driven else settings.goal.state[i] for i in range(4)))
    drift = rig.dynamics.affine_function(*ca.vertsplit(alone, rig.n), p)[driven, 0]
    response = rig.dynamics.affine_function(q, v, p)[driven, 1] * rig.gain[0]
    size = ca.fmin(PUMP * scales.velocity[driven] * scales.frequency, most * ca.fabs(response))
    coupling = M[pole, driven] / abs(rig.model.mass_matrix(goal)[pole, driven])
    hangs_still = energy < -AT_REST * depth[pole, pole]
    swing = clip(-5 * coupling * ca.if_else(hangs_still, 1, v[pole] / scales.frequency), -1, 1)
    w = CENTRING * scales.frequency
    offset = rig.difference(q, ca.SX(goal))[driven] * (not scales.wheels[driven])
    acceleration = size * lacking * swing - w * w * offset - w * (v[driven] + recoil * v[pole])
    return (acceleration - drift) / response
