import shutil

import pytest
from helpers import cli, edited, write

from cartpole_mpc import InputError, load_task
from cartpole_mpc.paths import bundled_tasks

LIMIT = '<limit lower="-1" upper="1" effort="5" velocity="10"/>'
SOFT = '<safety_controller soft_lower_limit="-0.8" soft_upper_limit="0.8" k_velocity="1"/>'
XACRO = '<robot xmlns:xacro="http://www.ros.org/wiki/xacro"'


def test_a_pole_with_its_mass_on_its_axis_gets_a_note(tmp_path):
    urdf = edited(tmp_path, '<origin xyz="0 0 0.5"/>', "")
    assert "gravity does not turn it" in load_task(urdf, {"joints.slider.max_effort": 5}).notes[-1]


def test_no_bundled_task_has_a_note():
    assert [note for name in bundled_tasks() for note in load_task(name).notes] == []


@pytest.mark.parametrize(
    ("limit", "keys", "note"),
    [
        (LIMIT, {"joints.slider.max_effort": 8}, "allows 8, but the URDF's effort limit is 5"),
        (LIMIT, {"joints.slider.max_velocity": 12}, "set joints.slider.max_velocity=10"),
        (LIMIT.replace("10", "0.2"), {}, "set joints.slider.max_velocity=0.2"),
        (LIMIT.replace("10", "0.2"), {"joints.slider.max_velocity": 0.2}, None),
        (LIMIT + SOFT, {}, "joints.slider.max_position=0.8"),
        (LIMIT.replace("5", "0").replace("10", "0"), {}, None),
        (LIMIT.replace("5", "0"), {"mrt.controller": "motor"}, "is 0, which ros2_control enforces"),
        (LIMIT.replace("10", "0"), {"mrt.controller": "motor"}, "velocity limit of 0"),
    ],
)
def test_asking_for_more_than_the_urdf_allows_gets_a_note(limit, keys, note, tmp_path):
    task = load_task(edited(tmp_path, LIMIT, limit), {"joints.slider.max_effort": 5} | keys)
    assert [note in each for each in task.notes] == [True] * bool(note)


def test_a_marker_on_a_moving_joint_is_named(tmp_path):
    marker = """<joint name="wobble" type="continuous"><parent link="pole"/><child link="dot"/>
      <dynamics damping="0.005"/></joint><link name="dot"><inertial><mass value="1e-4"/>
      <inertia ixx="1e-8" iyy="1e-8" izz="1e-8"/></inertial></link></robot>"""
    (note,) = load_task(edited(tmp_path, "</robot>", marker), {"joints.slider.max_effort": 5}).notes
    assert "'wobble'" in note and "make it fixed" in note


def test_a_package_is_found_by_the_name_in_its_package_xml(tmp_path):
    folder = tmp_path / "my_rig-main/urdf"
    folder.mkdir(parents=True)
    write(folder / "parts.xacro", "<robot/>")
    include = '<xacro:include filename="$(find my_rig)/urdf/parts.xacro"/></robot>'
    urdf = edited(folder, "<robot", XACRO, "</robot>", include)
    with pytest.raises(InputError, match="package 'my_rig' was not found; source the workspace"):
        load_task(urdf)
    write(folder.parent / "package.xml", "<package><name> my_rig </name></package>")
    assert load_task(urdf).actuated == ["slider"]


@pytest.mark.parametrize("default", ["0", "-1"])
def test_an_error_names_the_xacro_arguments_that_were_left_out(default, tmp_path):
    urdf = write(
        tmp_path / "rig.xacro",
        f"""{XACRO}><xacro:arg name="m" default="{default}"/><link name="a"/>
        <joint name="j" type="prismatic"><parent link="a"/><child link="b"/></joint>
        <link name="b"><inertial><mass value="$(arg m)"/></inertial></link></robot>""",
    )
    with pytest.raises(InputError, match=f"left at their defaults: m={default}"):
        load_task(urdf)


def test_a_written_task_survives_moving_its_folder(tmp_path):
    for name in "urdf", "config":
        (tmp_path / "rig" / name).mkdir(parents=True)
    cli("inspect", edited(tmp_path / "rig/urdf"), "--write-task", tmp_path / "rig/config/t.yaml")
    shutil.move(tmp_path / "rig", tmp_path / "moved")
    assert load_task(tmp_path / "moved/config/t.yaml").actuated == ["slider"]


def test_damping_is_no_trouble_to_a_stepper():
    def is_noted(name):
        notes = load_task(name, {"joints.slider.damping": 1e3, "mpc.steps": 30}).notes
        return any("so little inertia" in note for note in notes)

    assert is_noted("dc_cart") and not is_noted("stepper_cart")
