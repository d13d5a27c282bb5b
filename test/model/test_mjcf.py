"""MJCF files, against MuJoCo's own reading of them, and the files that are not taken."""

import mujoco
import numpy as np
import pytest
from helpers import write

from cartpole_mpc import InputError, load_task, simulate

POLE = """<mujoco>
  <compiler angle="degree"/>
  <default><joint damping="0.01" armature="0.002"/><geom density="600" contype="0"/></default>
  <include file="bodies.xml"/>
  <actuator><motor joint="rail" gear="12" ctrlrange="-1 1"/></actuator>
  MORE
</mujoco>"""
BODIES = """<mujoco><worldbody><body name="cart" pos="0 0 1">
  <joint name="rail" type="slide" axis="1 0 0" range="-0.5 0.5"/>
  <geom type="box" size=".05 .03 .02" mass="0.6"/>
  <body name="pole" euler="0 10 0"><joint name="pivot" axis="0 1 0" pos="0 0 -0.02"/>
    <geom type="capsule" fromto="0 0 0 0 0 0.4" size=".01"/></body>
</body></worldbody></mujoco>"""


def saved(folder, more=""):
    write(folder / "bodies.xml", BODIES)
    return write(folder / "pole.xml", POLE.replace("MORE", more))


def test_the_model_moves_as_mujocos_own_and_swings_up(tmp_path):
    task = load_task(saved(tmp_path))
    assert task.joints["rail"].max_effort == 12 and task.joints["rail"].max_position == 0.5
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "pole.xml"))
    data = mujoco.MjData(model)
    data.qpos, data.qvel, data.ctrl = [0.1, 0.8], [0.3, -2.0], [0.25]
    mujoco.mj_forward(model, data)
    ours = task.model.forward_dynamics(data.qpos, data.qvel, [3.0, 0.0])
    assert np.ravel(ours) == pytest.approx(data.qacc)
    assert simulate(task, 5).verdict["settled"]


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ('<equality><joint joint1="rail" joint2="pivot"/></equality>', "equality"),
        ('<worldbody><body><freejoint name="ball"/><geom size="1"/></body></worldbody>', "ball"),
        ('<actuator><position name="servo" joint="pivot"/></actuator>', "servo"),
    ],
)
def test_what_cannot_be_modelled_is_refused_by_name(tmp_path, more, named):
    with pytest.raises(InputError, match=named):
        load_task(saved(tmp_path, more))


def test_an_sdf_file_is_called_that(tmp_path):
    with pytest.raises(InputError, match="SDF"):
        load_task(write(tmp_path / "pole.sdf", '<sdf version="1.9"><model name="m"/></sdf>'))
