import casadi as ca
import numpy as np
import pytest
from helpers import random_tree, write
from numpy.testing import assert_allclose

from cartpole_mpc import load_task
from cartpole_mpc.model.model import Model
from cartpole_mpc.task.rig import Rig


@pytest.mark.parametrize("joints", [2, 5])
@pytest.mark.parametrize("integrator", ["rk4", "semi_implicit_euler"])
def test_the_chained_jacobian_matches_finite_differences(joints, integrator, tmp_path):
    path = write(tmp_path / "tree.urdf", random_tree(joints, joints, losses=True))
    first, second, *_ = Model.from_urdf(path).joint_names
    keys = {f"joints.{first}.{leaf}": value for leaf, value in [("max_effort", 5), ("lag", 0.05)]}
    keys |= {f"joints.{second}.max_acceleration": 5, f"joints.{first}.armature": 0.3}
    rig = Rig.from_task(load_task(path, keys)).smoothed(0.02)
    x, u, p, h = rig.dynamics.symbols()
    z = ca.vertcat(x, u)
    step = ca.Function("step", [z, p, h], [rig.step(x, u, p, h, integrator)])
    jacobian = ca.Function("J", [z, p, h], [rig.dynamics.step_jacobian(x, u, p, h, integrator)])
    point = np.random.default_rng(0).uniform(-1, 1, z.numel())
    columns = [
        (step(point + d, rig.p, 0.02) - step(point - d, rig.p, 0.02)).full().ravel() / 2e-6
        for d in 1e-6 * np.eye(len(point))
    ]
    computed = jacobian(point, rig.p, 0.02).full()[:, : len(point)]
    assert_allclose(computed, np.transpose(columns), atol=1e-7)
