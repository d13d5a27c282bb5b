import mujoco
import numpy as np
import pinocchio as pin
import pytest
from helpers import CARTPOLE, cartpole_rate, random_tree, write
from numpy.testing import assert_allclose

from cartpole_mpc import InputError, Model


def test_cartpole_matches_the_closed_form():
    model = Model.from_urdf(CARTPOLE)
    assert model.joint_names == ["slider", "hinge"]
    for *x, force in np.random.default_rng(0).uniform(-6, 6, (50, 5)):
        expected = cartpole_rate(x, force).full().ravel()[2:]
        assert_allclose(model.forward_dynamics(x[:2], x[2:], [force, 0]), expected, atol=1e-10)


@pytest.mark.parametrize("text", [CARTPOLE.read_text(), *map(random_tree, range(6))], ids=range(7))
def test_dynamics_match_pinocchio_and_mujoco(text, tmp_path):
    model = Model.from_urdf(write(tmp_path / "r.urdf", text))
    theirs = pin.buildModelFromXML(text)
    options = '<mujoco><compiler boundinertia="1e-13"/></mujoco></robot>'
    plant = mujoco.MjModel.from_xml_string(text.replace("</robot>", options))
    plant.opt.disableflags, plant.jnt_actfrclimited = mujoco.mjtDisableBit.mjDSBL_CONSTRAINT, 0
    data, dofs = mujoco.MjData(plant), [plant.joint(name).id for name in model.joint_names]
    for q, v, tau in np.random.default_rng(1).uniform(-2, 2, (10, 3, theirs.nv)):
        a = model.forward_dynamics(q, v, tau)
        configuration = pin.integrate(theirs, pin.neutral(theirs), q)
        assert_allclose(a, pin.aba(theirs, theirs.createData(), configuration, v, tau), 0, 1e-9)
        data.qpos[dofs], data.qvel[dofs], data.qfrc_applied[dofs] = q, v, tau
        mujoco.mj_forward(plant, data)
        assert_allclose(a, data.qacc[dofs], 0, 1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_inverse_undoes_forward_with_friction_and_a_wrench(seed, tmp_path):
    model = Model.from_urdf(write(tmp_path / "r.urdf", random_tree(seed, losses=True)))
    rng = np.random.default_rng(seed)
    (q, v, tau), wrenches = rng.normal(size=(3, 4)), {"l5": rng.normal(size=6)}
    a = model.forward_dynamics(q, v, tau, wrenches)
    assert_allclose(model.inverse_dynamics(q, v, a, wrenches), tau, atol=1e-10)
    assert_allclose(model.friction(v), 0.3 * v + 0.2 * np.sign(v))


def test_jacobian_matches_finite_differences(tmp_path):
    model = Model.from_urdf(write(tmp_path / "r.urdf", random_tree(3)))
    q, v = np.random.default_rng(0).normal(size=(2, 4))
    before, after = (pin.SE3(model.link_poses(q + h * v)["l5"]) for h in (0, 1e-7))
    twist = pin.log6(before.inverse() * after).vector / 1e-7
    assert_allclose(model.jacobian(q, "l5") @ v, twist, atol=1e-5)


def test_a_wrench_is_what_the_mechanism_exerts():
    zero, model = [0, 0], Model.from_urdf(CARTPOLE)
    assert_allclose(model.inverse_dynamics(zero, zero, zero, {"tip": [2, 0, 0, 0, 0, 0]}), [2, 2])


@pytest.mark.parametrize("seed", range(3))
def test_energy_is_conserved_only_without_friction(seed, tmp_path):
    x = np.random.default_rng(seed).normal(size=8)
    changes = []
    for losses in (False, True):
        model = Model.from_urdf(write(tmp_path / "r.urdf", random_tree(seed, losses=losses)))
        after = model.system().flow(x, np.zeros(4), 0.5)
        changes.append(model.energy(*after.reshape(2, 4)) - model.energy(*x.reshape(2, 4)))
    assert abs(changes[0]) < 1e-6
    assert changes[1] < -0.01


def test_bad_arguments_are_named():
    model = Model.from_urdf(CARTPOLE)
    with pytest.raises(InputError, match="tau must have shape"):
        model.forward_dynamics([0, 0], [0, 0], [1])
    with pytest.raises(InputError, match="q must be finite"):
        model.mass_matrix([0, np.nan])
    with pytest.raises(InputError, match="Did you mean 'pole'"):
        model.jacobian([0, 0], "poll")
