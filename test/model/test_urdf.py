import pytest
from helpers import CARTPOLE, edited, random_tree, write
from numpy.testing import assert_allclose

from cartpole_mpc import InputError, Model, load_task
from cartpole_mpc.simulation.mujoco_model import build

POINT = [0.3, 1.0], [0.5, -2.0], [1.0, 0.0]
EXPECTED = Model.from_urdf(CARTPOLE).forward_dynamics(*POINT)
HINGE = 'name="hinge" type="continuous">'
WELD = '<joint name="weld" type="fixed"><parent link="world"/><child link="rail"/></joint></robot>'
FORCE = {"joints.slider.max_effort": 5}


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        ("</robot>", WELD, "not declared"),
        ("</robot>", '<link name="world"><inertial/></link>' + WELD, "cannot matter"),
        ("<robot ", '<robot xmlns="http://example.com/urdf" ', "namespace"),
        ('type="continuous"', 'type="revolute"', "no <limit>"),
        (HINGE, 'name="hinge" type="revolute"><limit lower="-3.1416" upper="3.1416"/>', "one turn"),
        ('lower="-1" upper="1"', 'lower="1" upper="0"', "not below"),
        ('<axis xyz="0 1 0"/>', '<axis xyz="0 2 0"/>', "normalised"),
        ('<box size="0.3 0.12 0.12"/>', '<mesh filename="package://gone/cart.stl"/>', "not found"),
        ('izz="0"', 'izz="5"', "triangle"),
        (
            '<inertia ixx="0.005" iyy="0.018" izz="0.018" ixy="0" ixz="0" iyz="0"/>',
            "",
            "point mass",
        ),
    ],
)
def test_habits_are_repaired_reported_and_leave_the_dynamics_alone(old, new, note, tmp_path):
    task = load_task(edited(tmp_path, old, new), FORCE)
    assert [line for line in task.notes if note in line]
    assert_allclose(task.model.forward_dynamics(*POINT), EXPECTED, atol=1e-12)
    build(task, task.model, visible=True)  # raises if MuJoCo reads it differently


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('type="continuous"', 'type="floating"', "joint 'hinge'.*floating"),
        ('type="continuous"', 'type="planar"', "joint 'hinge'.*planar"),
        (HINGE, HINGE + '<mimic joint="slide"/>', "joint 'hinge'.*mimic.*Did you mean 'slider'"),
        (HINGE, HINGE + '<mimic joint="hinge"/>', "joint 'hinge'.*circle"),
        ('value="0.2"', 'value="0,2"', "link 'pole'.*'0,2'"),
        ('value="0.2"', 'value="nan"', "link 'pole'.*finite"),
        ('value="0.2"', 'value="-1"', "link 'pole'.*mass"),
        ('ixx="0.005" ', "", "link 'cart'.*ixx"),
        ('<child link="pole"/>', '<child link="poll"/>', "joint 'hinge'.*Did you mean 'pole'"),
        ('<link name="tip"/>', '<link name="tip"/><link name="tip"/>', "'tip' is declared 2 times"),
        ('<link name="tip"/>', '<link name="tip"/><link name="stray"/>', "one tree.*stray"),
        ('type="fixed"', 'type="continuous"', "singular.*joint 'tip_mount'"),
        ("</robot>", "", "not valid XML"),
        ("</robot>", "</robot>" + " " * 2_000_000, "larger than"),
    ],
    ids=lambda text: text[:20],
)
def test_what_cannot_be_supported_is_refused_by_name(old, new, message, tmp_path):
    with pytest.raises(InputError, match=f"rig.urdf.*{message}"):
        Model.from_urdf(edited(tmp_path, old, new))


def test_too_many_joints(tmp_path):
    with pytest.raises(InputError, match="9 moving joints, but the limit is 8"):
        Model.from_urdf(write(tmp_path / "r.urdf", random_tree(0, joints=9)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_with_accents(encoding, tmp_path):
    path = tmp_path / "mon modèle é.URDF"
    path.write_text(CARTPOLE.read_text().replace("hinge", "pivôt 1"), encoding, newline="\r\n")
    task = load_task(path, FORCE)
    assert list(task.joints) == ["slider", "pivôt 1"]
    assert_allclose(task.model.forward_dynamics(*POINT), EXPECTED, atol=1e-12)


def test_xacro_with_arguments_and_a_package_that_only_gazebo_needs(tmp_path):
    head = """<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="x">
      <xacro:arg name="mass" default="1"/><gazebo><plugin>$(find absent)/c.yaml</plugin></gazebo>"""
    path = edited(
        tmp_path, '<robot name="cartpole">', head, 'value="2"', 'value="${2 * $(arg mass)}"'
    )
    assert_allclose(Model.from_urdf(path).forward_dynamics(*POINT), EXPECTED)
    heavy = load_task(path, {"model.arguments.mass": 3}).model
    assert heavy.mass_matrix([0, 0])[0, 0] == pytest.approx(6.2)
    with pytest.raises(InputError, match="Did you mean 'mass'"):
        load_task(path, {"model.arguments.mas": 3})


def test_a_difference_between_the_libraries_is_refused(monkeypatch):
    task = load_task()
    monkeypatch.setattr(task.model, "gravity", 9.0)  # only MuJoCo reads it again
    with pytest.raises(InputError, match=r"differently.*'hinge'"):
        build(task, task.model)


@pytest.mark.parametrize("seed", range(3))
def test_any_tree_builds_in_mujoco(seed, tmp_path):
    path = write(tmp_path / "r.urdf", random_tree(seed, losses=True))
    task = load_task(path, {f"joints.{Model.from_urdf(path).joint_names[0]}.max_effort": 1})
    assert build(task, task.model, visible=True)[1].nv == 4


def test_a_file_that_an_unbuilt_package_lacks_is_told_from_other_missing_files(tmp_path):
    write(tmp_path / "package.xml", "<package><name>mine</name></package>")

    def message(included):
        include = f'<xacro:include xmlns:xacro="http://wiki.ros.org/xacro" filename="{included}"/>'
        with pytest.raises(InputError, match=r"gone\.xacro") as refusal:
            Model.from_urdf(edited(tmp_path, "</robot>", include + "</robot>"))
        return str(refusal.value)

    assert "colcon build" in message("$(find mine)/gone.xacro")
    assert "colcon build" not in message("gone.xacro")
