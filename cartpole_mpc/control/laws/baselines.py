"""The usual controllers of a cart-pole, derived from the model with no tuning."""

import casadi as ca
import numpy as np

from cartpole_mpc.control.goal import NEAR, WIDEST_LEAN, Goal, holding_command, regulate
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.equilibrium import extreme_pose, stiffness
from cartpole_mpc.model.symbolic import Evaluator, Expr, clip, function
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.linear import linearized
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

PUMP = 0.3  # of the carrier's natural acceleration, if the drive has that much
EASING = 0.15  # of the pole's whole energy: nearer than this to the goal's, it pumps less
AT_REST = 0.999  # of that energy: lacking so much, the pole needs a first push
CENTRING = 0.35  # of the natural frequency


class Lqr:
    """u = u* - K (x - x*), with each state and command weighted by its natural size."""

    def __init__(self, task: Task) -> None:
        self._rig = task.rig
        self._design(Settings.initial(task).goal)

    def _design(self, goal: Goal) -> None:
        rig = self._rig
        self._pose = goal.state[: rig.n]
        Q = np.diag(rig.state_scale[: 2 * rig.n] ** -2.0)
        R = np.diag(rig.scales.gentle_command[rig.driven] ** -2.0)
        self._gain = linearized(rig, goal.state, goal.command).lqr(Q, R).gain

    def __call__(self, t: float, x: Array, target: Array) -> Array:
        rig = self._rig
        scales = rig.scales
        if (abs(target[: rig.n] - self._pose) * scales.swinging > NEAR).any():
            self._design(Goal(rig, target))
        feedback = regulate(self._gain, x - target, scales.position, scales.swinging)
        return holding_command(rig, target) - feedback


class Energy(Lqr):
    """Astrom and Furuta's swing-up, and then the LQR.

    The swing has the energy E, with the carrier's recoil in it. If the two accelerate at a,
    then dE/dt = -M_pj a v_p. So a brings E to that of the goal, beside a weak spring to the target.
    """

    def __init__(self, task: Task) -> None:
        rig = task.rig
        if rig.scales.swinging.sum() != 1 or rig.nu != 1 or rig.n > 2:
            raise InputError("the energy law is for a rig with one pole and one drive")
        super().__init__(task)
        self._pole = int(rig.scales.swinging.argmax())
        x, target = ca.SX.sym("x", 2 * rig.n), ca.SX.sym("target", 2 * rig.n)
        pump = _pump(Settings.initial(task).smoothed, x, target, self._pole)
        self._pump = Evaluator(function([x, target], pump))

    def __call__(self, t: float, x: Array, target: Array) -> Array:
        balancing = super().__call__(t, x, target)
        off = abs(x - target)[self._pole]
        in_reach = abs(balancing) < 2 * self._rig.command_limits.upper
        return balancing if off < WIDEST_LEAN and in_reach else self._pump(x, target)


def _pump(rig: Rig, x: Expr, target: Expr, pole: int) -> Expr:
    scales = rig.scales
    goal = target[: rig.n]
    (driven,) = rig.driven
    q, v = ca.vertsplit(x, rig.n)
    p = ca.SX(rig.p)
    everywhere = np.full(rig.n, UNLIMITED)
    depth = 2 * abs(stiffness(rig.model, extreme_pose(rig.model, -everywhere, everywhere, True)))

    terms = rig.dynamics.terms(q, v, p)
    at_goal = rig.dynamics.terms(goal, 0 * v, p)
    M = terms.mass_matrix
    recoils = driven != pole and not rig.prescribed[0]
    recoil = M[pole, driven] / M[driven, driven] if recoils else 0
    inertia = M[pole, pole] - recoil * M[pole, driven]
    energy = inertia * v[pole] ** 2 / 2 + terms.gravitational_energy - at_goal.gravitational_energy
    lacking = clip(-energy / (EASING * depth[pole, pole]), -1, 1)
    most = rig.command_limits.upper[0]
    if driven == pole:
        return most * lacking * ca.if_else(v[pole] * rig.gain[0] < 0, -1, 1)

    # Only the carrier's own losses are cancelled. The pole's pull would use up a weak motor.
    alone = ca.vertcat(*(x[i] if i % rig.n == driven else target[i] for i in range(4)))
    drift = rig.dynamics.affine_function(*ca.vertsplit(alone, rig.n), p)[driven, 0]
    response = rig.dynamics.affine_function(q, v, p)[driven, 1] * rig.gain[0]
    size = ca.fmin(PUMP * scales.velocity[driven] * scales.frequency, most * ca.fabs(response))
    coupling = M[pole, driven] / ca.fabs(at_goal.mass_matrix[pole, driven])
    hangs_still = energy < -AT_REST * depth[pole, pole]
    swing = clip(-5 * coupling * ca.if_else(hangs_still, 1, v[pole] / scales.frequency), -1, 1)
    w = CENTRING * scales.frequency
    offset = (q - goal)[driven] * (not scales.wheels[driven])
    acceleration = size * lacking * swing - w * w * offset - w * (v[driven] + recoil * v[pole])
    return (acceleration - drift) / response
