"""MJCF files, against MuJoCo's own reading of them, and the files that are not taken."""

import mujoco
import numpy as np
import pytest
from helpers import write

from cartpole_mpc import InputError, Plant, load_task, simulate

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
        (
            '<equality><joint joint1="rail" joint2="pivot" polycoef="0 1 1 0 0"/></equality>',
            "equality",
        ),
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


MOTOR = '<motor name="drive" joint="rail" gear="10" ctrlrange="-1 1" {}/>'
SERVO = '<position name="drive" joint="rail" kp="900" kv="60" forcerange="-5 5"/>'
DC_MOTOR = '<general joint="rail" gear="2" biastype="affine" biasprm="0 0 -3" ctrlrange="-12 12"/>'
FILTERED = '<general joint="rail" gear="10" ctrlrange="-1 1" dyntype="filter" dynprm="0.03"/>'
LOSSY = 'damping="0.02" stiffness="0.05" frictionloss="0.01"'


def cart(folder, actuator=None, pivot="", option=""):
    return write(
        folder / "cart.xml",
        f"""<mujoco><option timestep="0.0005" integrator="RK4" {option or "/>"}
        <worldbody><body name="cart"><joint name="rail" type="slide" axis="1 0 0" range="-1 1"/>
          <geom type="box" size=".1 .05 .05" mass="1" contype="0"/>
          <body name="pole"><joint name="pivot" axis="0 1 0" {pivot}/>
            <geom type="capsule" fromto="0 0 0 0 0 .6" size=".01" mass=".1" contype="0"/>
        </body></body></worldbody><actuator>{actuator or MOTOR.format("")}</actuator></mujoco>""",
    )


def off(flag):
    return f'><flag {flag}="disable"/></option>'


@pytest.mark.parametrize(
    "file",
    [
        {"actuator": MOTOR.format('armature=".01"')},
        {"actuator": MOTOR.format('damping=".05"')},
        {"actuator": MOTOR.format('delay=".05" nsample="200"')},
        {"actuator": DC_MOTOR},
        {"actuator": FILTERED},
        {"option": 'gravity="1e-5 0 -9.81"/>'},
        *({"pivot": LOSSY, "option": off(flag)} for flag in ("spring", "damper", "frictionloss")),
        {"pivot": LOSSY + ' range="-5 5"', "option": off("constraint")},
    ],
    ids=str,
)
def test_the_plant_moves_as_mujoco_does_under_a_full_control(tmp_path, file):
    path = cart(tmp_path, **file)
    start = {"joints.pivot.initial_position": 0.3, "mrt.rate": 200}
    plant = Plant(load_task(path, start))
    for _ in range(60):
        plant.step([1e3])
    model = mujoco.MjModel.from_xml_path(str(path))
    data = mujoco.MjData(model)
    data.qpos[1], data.ctrl = 0.3, 1e3
    mujoco.mj_step(model, data, 600)
    assert plant.state == pytest.approx([*data.qpos, *data.qvel], rel=0.005, abs=0.002)


@pytest.mark.parametrize(
    "file",
    [
        {"pivot": 'damping="0.01 0.002"'},
        {"pivot": 'stiffness="0 0 0.01"'},
        {"actuator": MOTOR.format('damping="0 0.01"')},
    ],
    ids=str,
)
def test_a_difference_from_mujoco_is_refused(tmp_path, file):
    with pytest.raises(InputError, match=r"MuJoCo moves '(pivot|rail)' otherwise"):
        load_task(cart(tmp_path, **file))


@pytest.mark.parametrize("option", [off("actuation"), off("clampctrl")])
def test_a_motor_that_a_flag_switches_off_or_frees_gives_no_limit(tmp_path, option):
    with pytest.raises(InputError, match="which joint is driven"):
        load_task(cart(tmp_path, option=option))


def test_a_drive_in_the_task_takes_the_place_of_any_actuator(tmp_path):
    with pytest.raises(InputError, match=r"'drive' cannot be .*joints\.rail\.max_acceleration"):
        load_task(cart(tmp_path, SERVO))
    for actuator in (SERVO, DC_MOTOR, FILTERED):
        rail = load_task(cart(tmp_path, actuator), {"joints.rail.max_acceleration": 10}).joints[
            "rail"
        ]
        assert (rail.max_acceleration, rail.max_effort, rail.max_voltage, rail.lag) == (10, 0, 0, 0)


def test_a_lower_limit_keeps_the_rest_of_the_motor(tmp_path):
    rail = load_task(cart(tmp_path, FILTERED), {"joints.rail.max_effort": 4}).joints["rail"]
    assert (rail.min_effort, rail.max_effort, rail.lag) == (-4, 4, 0.03)
