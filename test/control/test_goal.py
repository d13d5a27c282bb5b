import numpy as np
import pytest
from numpy.testing import assert_allclose

from cartpole_mpc import Target, load_task
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.model.equilibrium import stiffness
from cartpole_mpc.task.linear import linearized


@pytest.fixture(scope="module", params=["cartpole", "desktop_rotary", "stepper_cart", "acrobot"])
def believed(request):
    """With a learnt model, and a target at which gravity loads the joints."""
    settings = Settings.initial(load_task(request.param, {"mrt.adapt": True}))
    theta = np.random.default_rng(0).uniform(-1, 1, len(settings.learnt))
    return settings.following(Target.at_rest(np.array([0.05, 0.2]))).believing(theta)


def test_the_quick_numbers_of_a_learnt_model_are_those_of_its_rig(believed):
    assert_allclose(believed.p.smoothed, believed.smoothed.p, rtol=1e-14)
    assert (believed.p.real != believed.nominal.p).any()


def test_a_goal_holds_the_learnt_rig_against_gravity_and_disturbances(believed):
    rig, goal = believed.rig, believed.goal
    q = goal.state[: rig.n]
    assert_allclose(goal.command, rig.command_against(rig.model.gravity_effort(q)), atol=1e-12)
    efforts = rig.selection @ (rig.gain[:, None] * goal.offsets.command)
    unbalanced = stiffness(rig.model, q) @ goal.offsets.state[: rig.n] - efforts - np.eye(rig.n)
    steppers = np.compress(rig.prescribed, rig.driven)
    assert_allclose(np.delete(unbalanced, steppers, axis=0), 0, atol=1e-7)


def test_the_cost_to_go_is_scipys_for_the_learnt_rig(believed):
    upright = believed.following(Target.at_rest(believed.task.column("target_position")))
    goal, dt = upright.goal, 0.002
    Q, R = np.diag([1.0, 2.0, 0.3, 0.4]), np.array([[0.5]])
    expected = linearized(upright.rig, goal.state, goal.command).discretize(dt).lqr(Q, R).cost
    assert_allclose(goal.cost_to_go(Q, R, dt), dt * expected, rtol=2e-3)
