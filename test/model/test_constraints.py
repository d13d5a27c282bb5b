"""Locked joints and mimic joints, on a fixed base."""

import math

import casadi as ca
import mujoco
import numpy as np
import pytest
from helpers import assert_a_fit_is_written_whole, simulate, write

from cartpole_mpc import InputError, Model, load_task
from cartpole_mpc.control.learning.regression import Regression
from cartpole_mpc.identify.values import swing_rate
from cartpole_mpc.model.shapes import shapes
from cartpole_mpc.simulation.simulator import Simulator
from cartpole_mpc.task.unknowns import Unknowns

DRIVE = {"joints.rail.max_effort": 20}
# A parallelogram on a cart: two cranks, and a bar across their ends that stays level.
CRANK, BAR, CART, LENGTH = 0.1, 0.2, 1.0, 0.4


def part(name, parent, xyz, mass, z, more="", kind="continuous", axis="0 1 0"):
    return f"""<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{name}"/>
      <origin xyz="{xyz}"/><axis xyz="{axis}"/>{more}</joint><link name="{name}">
      <inertial><origin xyz="0 0 {z}"/><mass value="{mass}"/></inertial></link>"""


def on_a_cart(folder, *parts):
    stops = '<limit lower="-2" upper="2"/>'
    cart = part("rail", "base", "0 0 0", CART, 0, stops, "prismatic", "1 0 0")
    text = f'<robot name="r"><link name="base"/>{cart}{"".join(parts)}</robot>'
    return write(folder / "rig.urdf", text)


def parallelogram(folder):
    twin = '<mimic joint="crank"/><dynamics damping="0.001"/>'
    return on_a_cart(
        folder,
        part("crank", "rail", "0 0 0", CRANK, LENGTH / 2),
        part("a_twin", "rail", "0.2 0 0", CRANK, LENGTH / 2, twin),
        part("bar", "crank", f"0 0 {LENGTH}", BAR, 0, '<mimic joint="a_twin" multiplier="-1"/>'),
    )


def test_a_parallelogram_is_one_pole_and_swings_up(tmp_path):
    task = load_task(parallelogram(tmp_path), DRIVE)
    assert list(task.joints) == ["rail", "crank"] and task.joints["crank"].wrap
    assert task.joints["crank"].initial_position == math.pi
    moment, inertia = (CRANK + BAR) * LENGTH, (CRANK / 2 + BAR) * LENGTH**2
    angle, rate = 0.7, 3.0
    s, c = math.sin(angle), math.cos(angle)
    M = [[CART + 2 * CRANK + BAR, moment * c], [moment * c, inertia]]
    efforts = [2 + moment * s * rate**2, moment * 9.81 * s - 0.001 * rate]
    ours = task.model.forward_dynamics([0, angle], [1, rate], [2, 0])
    assert ours == pytest.approx(np.linalg.solve(M, efforts))
    assert task.model.link_poses([0, angle])["bar"][:3, :3] == pytest.approx(np.eye(3))
    assert {"a_twin", "bar"} <= {shape.link for shape in shapes(task.model)}
    saved = Model.from_urdf(write(tmp_path / "saved.urdf", task.model.tree.description.xml))
    assert saved.forward_dynamics([0, angle], [1, rate], [2, 0]) == pytest.approx(ours)
    assert swing_rate(task.rig, np.zeros(2)) == pytest.approx(math.sqrt(9.81 * moment / inertia))
    assert_a_fit_is_written_whole(task, tmp_path / "fit")
    assert simulate(parallelogram(tmp_path), DRIVE, 6)[0].settled


def test_learning_counts_the_followers(tmp_path):
    """Or it would take their mass for their leader's."""
    task = load_task(parallelogram(tmp_path), DRIVE)
    regression = Regression(task.rig, Unknowns(task, task.rig), np.zeros(1))
    q, v, a = [0, 0.7], [1, 3], [2, -4]
    features = np.array(regression.features(q, v, a))
    stated = ca.Function("c", [regression.theta], regression.c)(0)
    sums = [row @ c.full()[:-2, 0] for row, c in zip(features, stated, strict=True)]
    efforts = task.model.inverse_dynamics(q, v, a)
    assert sums == pytest.approx(efforts / task.model.mass_matrix([0, 0]).diagonal(), rel=0.01)


GEARED = """<mujoco><compiler angle="radian"/><option timestep="0.0005" integrator="RK4"/>
  <default><geom contype="0" conaffinity="0"/>
    <equality solref="0.001 1" solimp=".9999 .9999"/></default>
  <worldbody>
    <body><joint name="rack" type="slide" axis="1 0 1" damping="0.5"/><geom size="0.04"/>
      <body><joint name="pole" axis="0 1 0"/><geom size="0.03" pos="0 0 0.3"/></body></body>
    <body><joint name="pinion" axis="0 1 0" ref="0.2"/><geom size="0.05" pos="0.02 0 0"/>
      <body pos="0 0 0.1"><joint name="idler" axis="1 0 0" armature="0.001"/>
        <geom size="0.02" pos="0 0.05 0"/></body></body></worldbody>
  <equality><joint joint1="pinion" joint2="rack" polycoef="0.1 20 0 0 0"/>
    <joint joint1="idler" joint2="rack" polycoef="0.3 -30 0 0 0"/></equality>
  <actuator><motor joint="pinion" ctrlrange="-1 1"/></actuator></mujoco>"""


@pytest.mark.parametrize("backend", ["dummy", "mujoco"])
def test_a_geared_rig_moves_as_in_mujocos_own_reading(tmp_path, backend):
    keys = {"joints.pinion.initial_position": 0.5, "joints.pole.initial_position": 1}
    task = load_task(write(tmp_path / "rig.xml", GEARED), keys | {"plant.backend": backend})
    assert sorted(task.joints) == ["pinion", "pole"] and not task.joints["pinion"].wrap
    simulator = Simulator(task)
    while simulator.time < 0.4999:
        simulator.step(np.array([0.05]))
    model = mujoco.MjModel.from_xml_string(GEARED)
    data = mujoco.MjData(model)
    data.qpos, data.ctrl = [0.01, 1, 0.5, 0], 0.05
    mujoco.mj_step(model, data, 1000)
    theirs = [data.joint(name).qpos[0] for name in task.joints]
    assert abs(data.qpos[2] - 0.5) > 0.3
    assert simulator.plant.state[:2] == pytest.approx(theirs, abs=2e-3)


@pytest.mark.parametrize("drive", ["max_effort", "max_acceleration"])
def test_links_with_no_mass_are_simulated_as_they_are_modelled(tmp_path, drive):
    """A pulley with no mass draws a crank, whose bar has none and carries a pole."""
    path = on_a_cart(
        tmp_path,
        part("pulley", "rail", "0 0 0", 0, 0),
        part("crank", "rail", "0 0 0", 0.1, 0.2, '<mimic joint="pulley" multiplier="0.2"/>'),
        part("bar", "crank", "0 0 0.4", 0, 0, '<mimic joint="crank" multiplier="-1"/>'),
        part("pole", "bar", "0 0 0", 0.1, 0.2, '<dynamics damping="0.01"/>'),
    )
    keys = {f"joints.pulley.{drive}": 1, "joints.pulley.initial_position": 5}
    states = []
    for backend in ("mujoco", "dummy"):
        simulator = Simulator(load_task(path, keys | {"plant.backend": backend}))
        while simulator.time < 0.5:
            simulator.step(np.array([0.02]))
        states.append(simulator.plant.state)
    assert states[0] == pytest.approx(states[1], rel=0.01, abs=1e-3)


def test_a_pole_whose_follower_turns_at_half_its_rate(tmp_path):
    half = '<mimic joint="pole" multiplier="0.5" offset="0.4"/><limit lower="-2" upper="1"/>'
    parts = (
        part("pole", "rail", "0 0 0", 0.1, 0.2),
        part("half", "rail", "0 0 0", 0.3, 0.2, half, "revolute"),
    )
    task = load_task(on_a_cart(tmp_path, *parts), DRIVE)
    pole = task.joints["pole"]
    assert (pole.min_position, pole.max_position) == pytest.approx((-4.8, 1.2)) and not pole.wrap
    angles = np.linspace(-4.8, 1.2, 60001)
    heights = np.cos(angles) + 3 * np.cos(angles / 2 + 0.4)
    assert pole.target_position == pytest.approx(angles[heights.argmax()], abs=1e-4)
    assert pole.initial_position == pytest.approx(angles[heights.argmin()], abs=1e-4)


def test_a_followers_keys_belong_to_its_leader(tmp_path):
    with pytest.raises(InputError, match="mimics 'crank'"):
        load_task(parallelogram(tmp_path), DRIVE | {"joints.bar.damping": 1})
    task = load_task(parallelogram(tmp_path), DRIVE | {"joints.crank.locked": True})
    assert list(task.joints) == ["rail"] and not task.model.tree.followers


def test_a_locked_joint_is_held_at_its_initial_position():
    free = load_task("double_cartpole")
    last = free.model.joint_names[-1]
    task = load_task(
        "double_cartpole", {f"joints.{last}.locked": True, f"joints.{last}.initial_position": 0.6}
    )
    assert list(task.joints) == list(free.joints)[:2]
    efforts = free.model.inverse_dynamics([0.1, 1, 0.6], [1, 2, 0], [3, 4, 0])
    assert task.model.inverse_dynamics([0.1, 1], [1, 2], [3, 4]) == pytest.approx(efforts[:2])
    assert task.tuned({"mpc.urgency": 0.6}).stated()[f"joints.{last}.initial_position"] == 0.6
    with pytest.raises(InputError, match="has that joint free"):
        free.changed({f"joints.{last}.locked": True})
