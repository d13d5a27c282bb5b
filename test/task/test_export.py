import xml.etree.ElementTree as ET

import numpy as np
import pytest
from helpers import edited, write

from cartpole_mpc import load_task
from cartpole_mpc.task.export import export
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.unknowns import Unknowns

TIP = """<link name="tip"><!-- a bolt -->
  <inertial><mass value="MASS"/><inertia ixx="0" iyy="0" izz="0"/></inertial>
  <visual><geometry><mesh filename="meshes/bolt.stl"/></geometry></visual>
  <collision><geometry><mesh filename="meshes/bolt.stl"/></geometry></collision></link>
<gazebo reference="tip"><mu1>0.2</mu1></gazebo>
<drake:note xmlns:drake="http://drake.mit.edu"/>
<ros2_control name="rig" type="system">
  <joint name="slider"><command_interface name="effort"/></joint></ros2_control>"""


def exported(task, folder):
    unknowns = Unknowns(task, Rig.from_task(task))
    theta = np.full(unknowns.size, 0.5)
    export(folder, task, unknowns.model(theta), unknowns.values(theta))
    return unknowns.values(theta)


@pytest.mark.parametrize("xacro", [False, True])
def test_the_urdf_keeps_all_that_is_not_learnt(xacro, tmp_path, monkeypatch):
    (tmp_path / "meshes").mkdir()
    mesh = write(tmp_path / "meshes/bolt.stl", "solid bolt\nendsolid bolt\n")
    tip = TIP.replace("MASS", "${0.1 / 2}" if xacro else "0.05")
    source = edited(tmp_path, '<link name="tip"/>', tip)
    original = source.read_bytes()
    monkeypatch.chdir(tmp_path)
    values = exported(load_task(source.name), tmp_path / "far/away")
    assert source.read_bytes() == original

    text = (tmp_path / "far/away/robot.urdf").read_text()
    for kept in ("A cart of 2 kg", "a bolt", "<mu1>0.2</mu1>", "<drake:note", "<ros2_control"):
        assert kept in text
    robot = ET.fromstring(text)
    assert len(robot.findall("link/visual")) == original.count(b"<visual>")
    assert [element.get("filename") for element in robot.iter("mesh")] == [f"file://{mesh}"] * 2
    assert robot.find("link[@name='tip']/inertial") is None

    monkeypatch.chdir(tmp_path / "meshes")
    task = load_task("../far/away/task.yaml")
    assert task.model.parameters.mass[1] == pytest.approx(values["pole.mass"])
    assert not [note for note in task.notes if "taken as driven" not in note]


def test_the_simulator_keeps_its_sensors_but_not_its_mismatches(tmp_path):
    exported(load_task("cartpole_rig", {"mrt.excite": True}), tmp_path)
    task = load_task(tmp_path / "task.yaml")
    slider = task.plant_joints[0]
    assert (slider.resolution, slider.steady_effort, task.plant.delay) == (1e-4, 0.4, 0.03)
    assert not (task.plant.mass_error or slider.extra_friction or task.mrt.excite)
