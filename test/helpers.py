import json
import math
import os
import shutil
import subprocess
import sys
from collections import Counter
from itertools import compress
from pathlib import Path

import casadi as ca
import numpy as np
import pytest
from forked import FORKED, run_forked

from cartpole_mpc import Target, load_task
from cartpole_mpc.simulation.loop import Loop
from cartpole_mpc.simulation.simulator import Simulator
from cartpole_mpc.task.export import export
from cartpole_mpc.task.unknowns import Unknowns

ROOT = Path(__file__).resolve().parents[1]
CARTPOLE = ROOT / "urdf/cartpole.urdf"
UPRIGHT = {"joints.hinge.initial_position": 0.02}


def cartpole_rate(x, force):
    """The closed form, on numbers or CasADi symbols."""
    M, m, l, I, g = 2.0, 0.2, 0.5, 0.2 / 12, 9.81
    a, b, c = M + m, m * l * ca.cos(x[1]), I + m * l * l
    push, turn = force + m * l * ca.sin(x[1]) * x[3] ** 2, m * g * l * ca.sin(x[1])
    return ca.vertcat(
        x[2], x[3], (c * push - b * turn) / (a * c - b * b), (a * turn - b * push) / (a * c - b * b)
    )


def cartpole_step(x, force, h):
    k1 = cartpole_rate(x, force)
    k2 = cartpole_rate(x + h / 2 * k1, force)
    k3 = cartpole_rate(x + h / 2 * k2, force)
    return x + h / 6 * (k1 + 2 * k2 + 2 * k3 + cartpole_rate(x + h * k3, force))


def tilt(angle):
    return abs(math.remainder(angle, math.tau))


def random_tree(seed, joints=4, losses=False):
    """URDF of a branching tree with skew axes, offset inertias and a welded link."""
    rng = np.random.default_rng(seed)

    def triple(size):
        return " ".join(map(str, rng.uniform(-size, size, 3)))

    text = '<robot name="tree"><link name="l0"/>'
    kinds = [*rng.choice(["prismatic", "revolute", "continuous"], joints), "fixed"]
    for i, kind in enumerate(kinds, start=1):
        axis = rng.normal(size=3)
        text += f"""<joint name="j{rng.integers(99)}_{i}" type="{kind}">
          <parent link="l{rng.integers(max(i - 2, 0), i)}"/><child link="l{i}"/>
          <origin xyz="{triple(0.5)}" rpy="{triple(3)}"/>
          <axis xyz="{" ".join(map(str, axis / np.linalg.norm(axis)))}"/>
          <limit lower="-2" upper="2" effort="1" velocity="1"/>
          <dynamics damping="{0.3 * losses}" friction="{0.2 * losses}"/></joint>
        <link name="l{i}"><inertial><origin xyz="{triple(0.3)}" rpy="{triple(3)}"/>
          <mass value="{rng.uniform(0.5, 2)}"/>
          <inertia ixx="0.03" iyy="0.04" izz="0.05" ixy="0.002" ixz="-0.003" iyz="0.001"/>
        </inertial></link>"""
    return text + "</robot>"


def block(folder, interface=None):
    """URDF of 2 kg on a level rail, which may take one kind of command from ros2_control."""
    control = f"""<ros2_control name="rig" type="system">
      <joint name="slider"><command_interface name="{interface}"/></joint></ros2_control>"""
    text = f"""<robot name="block"><link name="rail"/>
      <joint name="slider" type="prismatic"><parent link="rail"/><child link="block"/>
        <axis xyz="1 0 0"/><limit lower="-50" upper="50" effort="20" velocity="50"/></joint>
      <link name="block"><inertial><mass value="2"/>
        <inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
      {control if interface else ""}</robot>"""
    return write(folder / "block.urdf", text)


def under(prefix, **leaves):
    return {f"{prefix}.{leaf}": value for leaf, value in leaves.items()}


def write(path, text):
    path.write_text(text, "utf-8")
    return path


def edited(folder, *replacements):
    """The cart-pole's URDF with some text replaced."""
    text = CARTPOLE.read_text()
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return write(folder / "rig.urdf", text)


def assert_a_fit_is_written_whole(task, folder):
    """Any fit, but of a two-wheeler's wheels, reads back as the same rig."""
    wheels = [joint.link for joint in compress(task.model.tree.joints, task.rig.scales.rolls)]
    unknowns = Unknowns(task, task.rig, frozenset(f"{wheel}.mass" for wheel in wheels))
    theta = np.random.default_rng(0).uniform(0.1, 1, unknowns.size)
    model = unknowns.model(theta)
    export(folder, task, model, unknowns.values(theta))
    read = load_task(folder / "task.yaml")
    expected = model.changed(disturbance=np.zeros(task.rig.n)).parameters.vector()
    assert read.rig.p == pytest.approx(expected, rel=1e-3, abs=2e-5)
    assert read.imu == task.imu
    loads = read.model.gravity_effort(read.column("target_position"))
    assert loads == pytest.approx(0, abs=1e-3), "its target is no longer where it balances"


def simulate(source, overrides, duration):
    loop = Loop(load_task(source, overrides))
    return loop.verdict, list(loop.steps(duration))


def drive(controller, task, duration, measure=lambda t, q, v: (t, q, v)):
    simulator, positions = Simulator(task), []
    while simulator.time < duration:
        simulator.step(controller.step(*measure(*simulator.measurement)))
        positions.append(simulator.plant.state[:2])
    return np.array(positions)


def long_target():
    """As many waypoints for the cart-pole as a message may have."""
    times = 0.01 * np.arange(9999)
    return Target(times, np.outer(np.sin(times), [0.5, 0, 0, 0]))


def calls(action):
    """How often `action` calls each Python function: a measure of work that no load can change."""
    counts = Counter()

    def count(frame, event, _):
        if event == "call":
            counts[frame.f_code.co_qualname] += 1

    before = sys.getprofile()
    sys.setprofile(count)
    try:
        action()
    finally:
        sys.setprofile(before)
    return counts


def executable(name):
    """As pip installed it, or as colcon did."""
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    folders = [Path(sys.executable).parent, *(Path(p, "lib/cartpole_mpc") for p in prefixes if p)]
    return shutil.which(name, path=os.pathsep.join(map(str, folders))) or name


def cli(*arguments, status=0, **options):
    command = [executable("cartpole-mpc"), *map(str, arguments)]
    if options or not set(command[1:2]) & FORKED:
        done = subprocess.run(command, capture_output=True, text=True, timeout=180, **options)
    else:
        done = run_forked(command)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def cli_json(*arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)


def needs(*tools):
    """Skip a test that lacks a program or a folder. In CI, which installs them, it fails."""
    if lacking := [str(t) for t in tools if not (shutil.which(t) or Path(t).is_dir())]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"it needs {', '.join(lacking)}")
