import numpy as np
import pytest
from helpers import random_tree, write
from numpy.testing import assert_allclose

from cartpole_mpc import Model, load_task
from cartpole_mpc.task.export import export
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.unknowns import Unknowns


def random_task(seed, folder):
    urdf = write(folder / "tree.urdf", random_tree(seed, joints=3, losses=True))
    return load_task(urdf, {f"joints.{Model.from_urdf(urdf).joint_names[0]}.max_effort": 10})


@pytest.mark.parametrize("seed", range(4))
def test_zero_is_the_stated_rig_and_every_theta_is_physical(seed, tmp_path):
    task = random_task(seed, tmp_path)
    rig = Rig.from_task(task)
    unknowns = Unknowns(task, rig)
    assert_allclose(unknowns.model(np.zeros(unknowns.size)).parameters.vector(), rig.p, atol=2e-5)
    for theta in np.random.default_rng(seed).normal(0, 3, (50, unknowns.size)):
        p = unknowns.model(np.maximum(theta, unknowns.lower)).parameters
        assert (p.mass > 0).all()
        assert (p.static_friction >= p.friction).all()
        assert np.min([p.friction, p.damping, p.armature, p.stiffness, p.dead_band, p.lag]) >= 0
        for i in range(rig.n):
            low, middle, high = np.linalg.eigvalsh(p.inertia_about_centre(i))
            assert low > 0
            assert low + middle >= high * (1 - 1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_the_exported_task_is_the_same_rig(seed, tmp_path):
    task = random_task(seed, tmp_path)
    unknowns = Unknowns(task, Rig.from_task(task))
    theta = np.random.default_rng(seed).uniform(0.1, 1, unknowns.size)
    model = unknowns.model(theta)
    export(tmp_path / "fit", task, model, unknowns.values(theta))
    read = Rig.from_task(load_task(tmp_path / "fit/task.yaml"))
    expected = model.changed(disturbance=np.zeros(3)).parameters.vector()
    assert_allclose(read.p, expected, rtol=1e-3, atol=1e-4)
