import math
from dataclasses import replace

import casadi as ca
import mujoco
import numpy as np
import pytest
from helpers import (
    edited,
    random_tree,
    write,
)
from numpy.testing import assert_allclose

from cartpole_mpc import Model, load_task
from cartpole_mpc.task.rig import Rig


def tree_rig(seed, folder):
    """A random tree whose first and third joints are driven, and its URDF."""
    text = random_tree(seed)
    path = write(folder / "tree.urdf", text)
    joints = Model.from_urdf(path).joint_names
    keys = {f"joints.{joint}.max_effort": 10 for joint in joints[::2]}
    return Rig.from_task(load_task(path, keys)), text


def step(rig, x, u, p, h=0.01):
    symbols = rig.dynamics.symbols()
    return ca.Function("step", symbols, [rig.step(*symbols)])(x, u, p, h).full().ravel()


@pytest.mark.parametrize("seed", range(3))
def test_a_step_matches_mujoco_with_numbers_given_at_run_time(seed, tmp_path):
    rig, text = tree_rig(seed, tmp_path)
    rng = np.random.default_rng(seed)
    scale = rng.uniform(0.5, 2, 4)
    gain = rng.uniform(0.5, 2, 4)
    q, v, disturbance = rng.uniform(-1, 1, (3, 4))
    u = rng.uniform(-5, 5, 2)
    own = rig.parameters
    changed = replace(
        own,
        mass=scale * own.mass,
        first_moment=scale[:, None] * own.first_moment,
        inertia=scale[:, None] * own.inertia,
        gravity=np.full(4, 3.7),
        gain=gain,
    )
    ours = step(rig, np.append(q, v), u, rig.disturbed(disturbance, changed.vector()))

    options = '<mujoco><compiler boundinertia="1e-13"/></mujoco></robot>'
    plant = mujoco.MjModel.from_xml_string(text.replace("</robot>", options))
    plant.opt.disableflags = mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    plant.opt.integrator = mujoco.mjtIntegrator.mjINT_RK4
    plant.opt.timestep = 0.01
    plant.opt.gravity = [0, 0, -3.7]
    dofs = [plant.joint(name).id for name in rig.model.joint_names]
    bodies = plant.jnt_bodyid[dofs]
    plant.body_mass[bodies] *= scale
    plant.body_inertia[bodies] *= scale[:, None]
    data = mujoco.MjData(plant)
    mujoco.mj_setConst(plant, data)
    data.qpos[dofs] = q
    data.qvel[dofs] = v
    data.qfrc_applied[dofs] = gain * [u[0], 0, u[1], 0] + disturbance
    mujoco.mj_step(plant, data)
    assert_allclose(ours, np.append(data.qpos[dofs], data.qvel[dofs]), 0, 1e-9)


def test_one_rigs_equations_serve_another_that_differs_only_in_its_numbers(tmp_path):
    path = edited(tmp_path, '"2"/>', '"3.1"/>', 'xyz="0 0 0.5"', 'xyz="0 0 0.8"')
    other_task = load_task("cartpole", {"model.urdf": str(path), "model.gravity": 3.7})
    other = Rig.from_task(other_task)
    rig = Rig.from_task(load_task())
    x = [0.1, 1.0, -0.3, 0.5]
    expected = other_task.model.system(["slider"]).step(x, [1.5], 0.01)
    assert_allclose(step(rig, x, 1.5, other.p), expected, 0, 1e-13)
    assert abs(step(rig, x, 1.5, rig.p) - expected).max() > 0.01


def test_a_disturbance_adds_to_the_command_and_leaves_the_rig_alone():
    rig = Rig.from_task(load_task())
    x = [0.1, 1.0, -0.3, 0.5]
    pushed = step(rig, x, 1.0, rig.disturbed(np.array([0.5, 0])))
    assert_allclose(pushed, step(rig, x, 1.5, rig.p), 0, 1e-13)


def test_a_difference_drops_the_turns_of_angles_only():
    rig = Rig.from_task(load_task())
    assert_allclose(rig.difference(np.full(4, 7.0), np.zeros(4)), [7, 7 - math.tau, 7, 7])
    assert_allclose(rig.difference(np.full(2, 7.0), np.zeros(2)), [7, 7 - math.tau])


def test_plans_keep_a_margin_inside_the_limits():
    keys = {"joints.slider.min_position": 0, "mpc.limit_margin": 0.1}
    rig = Rig.from_task(load_task("cartpole", keys))
    assert [bound[0] for bound in rig.state_limits] == [0, 1]
    assert [bound[0] for bound in rig.planning_limits] == pytest.approx([0.05, 0.95])
