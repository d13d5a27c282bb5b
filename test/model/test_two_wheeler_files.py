"""One two-wheeler, written in the ways that people write them."""

import itertools
import math
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_a_fit_is_written_whole, cli_json, write

from cartpole_mpc import InputError, load_task
from cartpole_mpc.model.shapes import shapes
from cartpole_mpc.simulation.simulator import Simulator
from cartpole_mpc.task.file import task_file_text

PLAIN = (Path(__file__).parents[1] / "data/robots/two_wheeler.urdf").read_text()
MOTORS = {"joints.left.max_effort": 0.2, "joints.right.max_effort": 0.2}
TYRE = (
    '<collision><origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.04" length="0.02"/>'
    "</geometry></collision>"
)
AXIS = '<axis xyz="0 1 0"/>'
QUARTER = math.pi / 2
POINT = np.random.default_rng(0).uniform(-2, 2, (3, 3))


def joint(name, kind, parent, child, xyz="0 0 0", more="", rpy="0 0 0"):
    ends = f'<parent link="{parent}"/><child link="{child}"/><origin xyz="{xyz}" rpy="{rpy}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{more}</joint>'


def link(name, mass=0, xyz="0 0 0", more=""):
    moments = f'<inertia ixx="{mass / 1e3}" iyy="{mass / 1e3}" izz="{mass / 1e3}"/>'
    inertial = f'<inertial><origin xyz="{xyz}"/><mass value="{mass}"/>{moments}</inertial>'
    return f'<link name="{name}">{inertial if mass else ""}{more}</link>'


def urdf(*replacements, add=""):
    text = PLAIN
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text.replace("</robot>", f"{add}</robot>")


def under(root, kind="fixed", rpy="0 0 0"):
    return link(root) + joint("mount", kind, root, "body", "0.3 0 0.04", rpy=rpy)


def on_legs(joints, mass=0):
    """Each leg's joints are on the axle, so that its wheel stays in place."""
    moved, legs = [], ""
    for side in ("left", "right"):
        names = ["body", *(f"{side}_{i}" for i in range(joints))]
        child = f'<child link="{side}_tyre"/>'
        moved += [f'"body"/>{child}', f'"{names[-1]}"/>{child}']
        for parent, name in itertools.pairwise(names):
            more = f'{AXIS}<limit lower="-1" upper="1" effort="9"/>'
            legs += joint(name, "revolute", parent, name, more=more) + link(name, mass, "0 0 0.1")
    return urdf(*moved, add=legs)


def plugin(settings):
    return f'<gazebo><plugin name="drive" filename="diff_drive.so">{settings}</plugin></gazebo>'


def revolute(limit):
    return urdf('"continuous"', '"revolute"', AXIS, f"{AXIS}<limit {limit}/>")


def more_wheels(name, x, radius, z=0):
    tyre = TYRE.replace("0.04", str(radius))
    return "".join(
        joint(f"{name}{i}", "continuous", "body", f"{name}{i}", f"{x} {y} {z}", AXIS)
        + link(f"{name}{i}", more=tyre)
        for i, y in enumerate((0.09, -0.09))
    )


WELDED_TYRES = "".join(
    joint(f"{side}_weld", "fixed", f"{side}_tyre", f"{side}_rubber")
    + link(f"{side}_rubber", more=TYRE)
    for side in ("left", "right")
)
CASTER = (
    joint("swivel", "continuous", "body", "fork", "-0.1 0 0", '<axis xyz="0 0 1"/>')
    + joint("roll", "continuous", "fork", "ball", "-0.01 0 0", AXIS)
    + link("fork")
    + link("ball", more=TYRE)
)
MJCF = """<mujoco><worldbody><geom type="plane" size="1 1 1"/><geom pos="1 0 0" size="0.2"/>
  <body name="body" pos="0 0 0.5" euler="0 0 30"><freejoint/>
    <inertial pos="0 0 0.08" mass="0.9" diaginertia="0.004 0.003 0.002"/>
    <site name="board" pos="0 0 0.1" euler="180 0 0"/>{}</body></worldbody>
  <actuator><motor joint="left" gear="0.3" ctrlrange="-1 1"/>
    <motor joint="right" gear="0.3" ctrlrange="-1 1"/></actuator>
  <sensor><accelerometer site="board"/><gyro site="board"/></sensor></mujoco>""".format(
    "".join(
        f"""<body name="{name}_tyre" pos="0 {y} 0"><joint name="{name}" axis="0 1 0"/>
        <inertial pos="0 0 0" mass="0.04" diaginertia="2e-5 3e-5 2e-5"/>
        <geom type="ellipsoid" size="0.04 0.01 0.04"/></body>"""
        for name, y in (("right", -0.09), ("left", 0.09))
    )
)
PLANAR = MJCF.replace(
    "<freejoint/>",
    '<joint name="x" type="slide" axis="1 0 0"/><joint name="z" type="slide" axis="0 0 1"/>'
    '<joint name="tilt" axis="0 1 0"/>',
)
SAME = {
    "under a footprint": urdf(add=under("base_footprint")),
    "under the world": urdf(add=under("world")),
    "floating": urdf(add=under("world", "floating")),
    "facing y": urdf(add=under("base_link", rpy=f"0 0 {QUARTER}")),
    "facing back": urdf(add=under("base_link", rpy=f"0 0 {math.pi}")),
    "y is up": urdf(add=under("base_link", rpy=f"{-QUARTER} 0 0")),
    "on its back": urdf(add=under("base_link", rpy=f"0 {-QUARTER} 0")),
    "with our names": urdf(
        '"body"',
        '"axle"',
        add=joint("pitch", "revolute", "axle", "base_footprint") + link("base_footprint"),
    ),
    "no bounds": revolute('effort="1"'),
    "huge bounds": revolute('lower="-1e16" upper="1e16"'),
    "infinite bounds": revolute('lower="-inf" upper="inf"'),
    "a few turns": revolute('lower="-20" upper="20"'),
    "hubs": urdf('0.04" length', '0.03" length', add=WELDED_TYRES),
    "visuals": urdf("collision", "visual"),
    "a diameter": urdf(TYRE, "", add=plugin("<wheelDiameter>0.08</wheelDiameter>")),
    "tyres set off": urdf(
        *("0.09 0", "0.06 0"),
        *('left_tyre"><inertial>', 'left_tyre"><inertial><origin xyz="0 0.03 0"/>'),
        *('right_tyre"><inertial>', 'right_tyre"><inertial><origin xyz="0 -0.03 0"/>'),
        *(TYRE, ""),
        add=WELDED_TYRES.replace("0 0 0", "0 0.03 0", 1).replace('xyz="0 0 0"', 'xyz="0 -0.03 0"'),
    ),
    "a caster": urdf(add=CASTER),
    "training wheels": urdf(add=more_wheels("small", 0.1, 0.01, -0.02)),
    "a gear on the axle": urdf(
        add=joint("gear", "continuous", "body", "gear", more=f'{AXIS}<mimic joint="left"/>')
        + link("gear")
    ),
    "twelve joints": on_legs(5),
    "MJCF": MJCF,
    "MJCF with a loose ball": MJCF.replace(
        "<worldbody>", '<worldbody><body pos="0 1 0"><freejoint/><geom size="0.1"/></body>'
    ),
    "MJCF with a ball caster": MJCF.replace(
        "<site",
        '<body pos="0.1 0 0"><joint type="ball"/><geom size="0.01" mass="1e-9"/></body><site',
    ),
}


def load(folder, text, keys=MOTORS):
    return load_task(write(folder / "robot.xml", text), keys)


def saved(folder, task):
    """As a recording holds it."""
    write(folder / "saved.urdf", task.model.tree.description.xml)
    keys = dict(task.values) | {"model.urdf": "saved.urdf"}
    return write(folder / "saved.yaml", task_file_text(keys))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return load(tmp_path_factory.mktemp("plain"), PLAIN)


@pytest.mark.parametrize("name", SAME)
def test_each_way_gives_the_same_robot_and_is_saved_as_it(tmp_path, plain, name):
    task = load(tmp_path, SAME[name])
    assert list(task.joints) == ["pitch", "left", "right"]
    assert task.model.tree.axle[1:3] == pytest.approx((0.04, 0.18))
    expected = plain.model.forward_dynamics(*POINT)
    assert task.model.forward_dynamics(*POINT) == pytest.approx(expected, rel=1e-6)
    assert not task.rig.limited.any()
    again = load_task(saved(tmp_path, task))
    assert again.model.tree.description.xml == task.model.tree.description.xml
    assert again.imu == task.imu
    assert dict(again.values) == dict(task.values) | {"model.urdf": again.values["model.urdf"]}
    assert_a_fit_is_written_whole(task, tmp_path / "fit")
    assert_a_fit_is_written_whole(again, tmp_path / "fit of the saved")


@pytest.mark.parametrize("name", ["y is up", "with our names", "tyres set off", "MJCF"])
def test_it_rolls_in_the_simulator_as_in_the_model(tmp_path, name):
    states = []
    for backend in ("mujoco", "dummy"):
        simulator = Simulator(load(tmp_path, SAME[name], MOTORS | {"plant.backend": backend}))
        while simulator.time < 0.2:
            simulator.step(np.array([0.006, -0.002]))
        states.append(simulator.plant.state)
    assert states[0] == pytest.approx(states[1], rel=0.03)


@pytest.mark.parametrize(
    ("text", "keys", "left"),
    [
        (urdf('"left', '"a', '"right', '"b'), {}, "a"),
        (urdf('"left', '"b', '"right', '"a'), {}, "b"),
        (urdf('"left', '"aR', '"right', '"aL'), {}, "aL"),
        (PLAIN, {"model.wheels": "right, left"}, "right"),
        (
            urdf(
                '"left',
                '"a',
                '"right',
                '"b',
                add=plugin("<leftJoint>b</leftJoint><rightJoint>a</rightJoint>"),
            ),
            {},
            "b",
        ),
    ],
    ids=["by place", "by place, reversed", "by name", "by key", "by plugin"],
)
def test_the_left_wheel(tmp_path, text, keys, left):
    model = load(tmp_path, text.replace(AXIS, f'{AXIS}<limit effort="1"/>'), keys).model
    assert model.joint_names[1] == left
    assert model.link_poses(np.zeros(3))[f"{left}_tyre"][:3, 3] == pytest.approx([0, 0.09, 0.04])


def test_legs_are_locked_at_their_initial_positions(tmp_path):
    bent = {f"joints.{side}_0.initial_position": 0.5 for side in ("left", "right")}
    task = load(tmp_path, on_legs(1, mass=0.2), MOTORS | bent)
    moment = [0.04 * math.sin(0.5), 0, 0.9 * 0.08 + 0.04 * math.cos(0.5)]
    assert task.model.parameters.first_moment[0] == pytest.approx(moment)
    assert_a_fit_is_written_whole(task, tmp_path / "fit")
    assert task.joints["pitch"].target_position == pytest.approx(-math.atan2(*moment[::2]))
    path = saved(tmp_path, task)
    assert load_task(path).model.tree.locked == {"left_0": 0.5, "right_0": 0.5}
    with pytest.raises(InputError, match=r"locked at 0\.5"):
        load_task(path, {"joints.left_0.initial_position": 0.1})


def test_an_mjcf_gives_its_motors_and_its_imu(tmp_path):
    text = MJCF.replace('axis="0 1 0"', 'axis="0 1 0" armature="0.002" damping="0.01"')
    task = load(tmp_path, text, {})
    right = task.joints["right"]
    assert (right.max_effort, right.armature, right.damping) == pytest.approx((0.3, 0.002, 0.01))
    pose = task.model.link_poses(np.zeros(3))[task.imu.link]
    assert pose[:3] == pytest.approx(np.column_stack([np.diag([1, -1, -1]), [0, 0, 0.14]]))


@pytest.mark.parametrize(
    ("name", "found"), [("myimu_link", True), ("MPU6050", True), ("simulated_camera", False)]
)
def test_the_imu_is_found_by_its_name(tmp_path, name, found):
    task = load(tmp_path, urdf(add=link(name) + joint("screw", "fixed", "body", name)))
    assert task.imu.link == (name if found else "body")


def test_an_mjcfs_imu_may_be_a_site_with_no_sensors(tmp_path):
    text = re.sub("<sensor>.*</sensor>", "", MJCF).replace('"board"', '"body_IMU"')
    task = load(tmp_path, text, {})
    assert task.model.link_poses(np.zeros(3))[task.imu.link][2, 2] == pytest.approx(-1)


def test_one_that_is_kept_to_a_plane_is_set_free_once_its_wheels_are_named(tmp_path, plain):
    task = load(tmp_path, PLANAR, {"model.wheels": "left,right"})
    expected = plain.model.forward_dynamics(*POINT)
    assert task.model.forward_dynamics(*POINT) == pytest.approx(expected, rel=1e-6)
    assert load_task(saved(tmp_path, task)).model.tree.axle
    fixed = load(tmp_path, PLANAR, {"model.wheels": "none"})
    assert len(load_task(saved(tmp_path, fixed)).joints) == 5


def test_effort_limits_drive_both_wheels_but_not_the_legs(tmp_path):
    text = on_legs(1).replace(f"{AXIS}</joint>", f'{AXIS}<limit effort="0.4"/></joint>')
    assert load(tmp_path, text, {}).column("max_effort").tolist() == [0, 0.4, 0.4]


@pytest.mark.parametrize(
    "hub", ["", '<visual><geometry><sphere radius="0.01"/></geometry></visual>']
)
def test_wheels_with_no_tyre_are_drawn_on_the_floor(tmp_path, hub):
    model = load(tmp_path, urdf(TYRE, hub), MOTORS | {"model.wheel_radius": 0.05}).model
    tyres = [each for each in shapes(model) if each.kind == "cylinder" and "tyre" in each.link]
    assert [each.size[0] for each in tyres] == [0.1, 0.1]
    for tyre in tyres:
        pose = model.link_poses(np.ones(3))[tyre.link] @ tyre.pose
        assert (abs(pose[1, 2]), pose[2, 3]) == pytest.approx((1, 0.05))


BOX = '<collision><geometry><box size="0.1 0.1 0.3"/></geometry></collision>'
STAND = ('<link name="body">', f'<link name="body">{BOX}')
POLE = joint("hinge", "continuous", "body", "pole", "0 0 0.2", AXIS) + link("pole", 0.1, "0 0 0.2")
RAIL = link("rail") + joint("slider", "prismatic", "rail", "body")


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (PLAIN, {}, r"both limits:\s+--set joints.left.max_effort=LIMIT --set joints.right"),
        (urdf(TYRE, ""), MOTORS, "model.wheel_radius"),
        (PLAIN.replace('radius="0.04"', 'radius="0.05"', 1), MOTORS, "0.04 m for one and 0.05"),
        (urdf(*STAND), MOTORS, "'body' reaches below.*model.wheels=left,right"),
        (SAME["y is up"].replace('"left', '"a').replace('"right', '"b'), {}, "not level"),
        (urdf(add=POLE), {}, "is it a two-wheeler.*model.wheels=none"),
        (PLANAR, {}, "held by 'x', 'z' and 'tilt'.*model.wheels=left,right"),
        (urdf(add=RAIL), MOTORS, "held by 'slider'"),
        (PLAIN, {"joints.left.max_effort": 1}, "'right' has none"),
        (urdf("0 0 0.08", "0 0 -0.01"), MOTORS, "0.01 m below the axle"),
        (urdf(add=more_wheels("rear", -0.2, 0.04)), MOTORS, "4 wheels"),
        (PLAIN.replace(AXIS, f'{AXIS}<mimic joint="right"/>', 1), {}, "its own motor"),
        (PLAIN, MOTORS | {"joints.pitch.max_effort": 1}, "joints.pitch.max_effort.*lean"),
        (PLAIN, MOTORS | {"joints.pitch.friction": 1}, "joints.pitch.friction.*lean"),
        (PLAIN, MOTORS | {"joints.left.locked": True}, "needs that joint"),
        (PLAIN, MOTORS | {"joints.right.min_position": -9}, "no position limits"),
        (PLAIN, MOTORS | {"mpc.equilibrium": "down"}, "under the floor"),
        (urdf('value="0.04"', 'value="0"'), MOTORS, "'left' has no mass"),
        (PLAIN, {"model.wheels": "left"}, "two joints"),
        (PLAIN, {"model.wheels": "left,rihgt"}, "Did you mean 'right'"),
        (urdf("0 0.09 0", "0.05 0.09 0"), {"model.wheels": "left,right"}, "on one axis"),
        (on_legs(1), MOTORS | {"joints.left_0.locked": False}, "'left_0' carries a wheel"),
        (on_legs(1), MOTORS | {"joints.left_0.initial_position": 2}, "from -1 to 1"),
        (MJCF.replace("<motor", "<position"), {}, "cannot be modelled.*both limits"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_what_is_unclear_or_cannot_balance_is_named(tmp_path, text, keys, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text, keys)


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (urdf(add=RAIL), {"joints.slider.max_effort": 1}),
        (urdf(add=POLE), {"joints.hinge.max_effort": 1}),
        (urdf(*STAND, add=POLE), MOTORS),
        (urdf(*STAND, add=under("world")), MOTORS),
        (PLAIN, MOTORS | {"model.wheels": "none"}),
        (MJCF.replace("<freejoint/>", ""), {}),
    ],
    ids=["on a rail", "idle wheels", "on a stand", "bolted down", "by key", "MJCF"],
)
def test_a_fixed_base_with_two_wheels_is_no_two_wheeler(tmp_path, text, keys):
    task = load(tmp_path, text, keys)
    again = load_task(saved(tmp_path, task))
    assert task.model.tree.axle is again.model.tree.axle is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('left="left"', 'left="port"'),
        ('left="left" right="right"', 'left="right" right="left"'),
        ('right="right"', 'right="left"'),
        (' body="body"', ""),
        ('body="body"', 'body="left_tyre"'),
        ('"pitch"', '"lean"'),
        ("0.0 0.0 0.04", "0.0 0.0 0.0"),
        ("0.0 0.09 0.0", "0.03 0.09 0.0"),
        ("</robot>", "<two_wheeler/></robot>"),
    ],
)
def test_an_edit_that_breaks_a_saved_robot_is_named(tmp_path, plain, old, new):
    xml = plain.model.tree.description.xml
    assert old in xml
    with pytest.raises(InputError, match="<two_wheeler>"):
        load(tmp_path, xml.replace(old, new))


def test_a_saved_robot_takes_another_radius(tmp_path, plain):
    task = load_task(saved(tmp_path, plain), {"model.wheel_radius": 0.05})
    assert task.model.tree.axle.radius == 0.05


def test_inspect_describes_it_and_writes_files_that_load(tmp_path):
    source = write(tmp_path / "robot.xml", MJCF)
    task, mjcf = tmp_path / "task.yaml", tmp_path / "written.xml"
    figures = cli_json("inspect", source, "--write-task", task, "--write-mjcf", mjcf)
    wheels, imu = figures["two_wheeler"], figures["imu"]
    assert (wheels["wheel_radius"], wheels["track"]) == pytest.approx((0.04, 0.18))
    assert wheels["centre_of_mass"] == pytest.approx([0, 0, 0.08])
    assert imu["accelerometer"] + imu["gyro"] == pytest.approx([0, 0, -9.81, 0, -1, 0])  # face down
    expected = load_task(source).model.forward_dynamics(*POINT)
    for again in load_task(task), load_task(mjcf, MOTORS):
        assert again.model.forward_dynamics(*POINT) == pytest.approx(expected, rel=1e-4)
