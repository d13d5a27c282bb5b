"""`identify` on logs of a plant whose values are known. All share one compiled structure."""

import math
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
from cart_logs import HEADER, Cart, save
from helpers import CARTPOLE, cli_json, edited, write

from cartpole_mpc import load_task, simulate
from cartpole_mpc.cli.arguments import parse
from cartpole_mpc.errors import InputError, RunError
from cartpole_mpc.simulation.loop import Loop

pytest.importorskip("rosbags")

from rosbags.rosbag2 import Writer

from cartpole_mpc.cli.identify import command
from cartpole_mpc.recording.recorder import STORE

TRUE = Cart(mass=4, length=0.7, damping=1, delay=0.02, zero=0.1, steady_force=0.2)
SWING = Cart(length=0.7, hinge_damping=0.002)
DEGREES = [1, 1, 180 / math.pi, 1]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def identify(*words, task="cartpole"):
    result = command(parse(["identify", *map(str, [task, *words]), "--out", "fit"]))
    return {name: value["after"] for name, value in result.figures["values"].items()}


def pendulum_length(values):
    """Of the point mass that swings as fast. Motion shows this, whatever the pole weighs."""
    moment = values["pole.mass"] * values["pole.centre"]
    return values["pole.centre"] + values["pole.inertia"] / moment


def wrapped(rows):
    rows[:, 2] = np.remainder(rows[:, 2] + math.pi, math.tau) - math.pi
    return rows


def test_known_values_are_found_from_several_untidy_files():
    uneven = np.random.default_rng(0).random(500) < 0.9
    rows = wrapped(TRUE.record(seconds=10))
    rows[500:][~uneven, 1:3] = np.nan
    rows[:, 0] += 1.7e9
    header = HEADER.replace("hinge.position", "theta")
    files = [save("a.csv", rows[:500], header), save("<b>.csv", rows[500:], header)]
    options = ["--column", "hinge.position=theta", "--out", "fit"]
    figures = cli_json("identify", "cartpole", *files, *options)

    values = {name: value["after"] for name, value in figures["values"].items()}
    assert values["cart.mass"] + values["pole.mass"] == pytest.approx(4.2, rel=0.01)
    assert values["pole.mass"] * values["pole.centre"] == pytest.approx(0.07, rel=0.02)
    assert pendulum_length(values) == pytest.approx(0.7 * 2 / 3, rel=0.005)
    assert values["slider.damping"] == pytest.approx(1, rel=0.03)
    assert values["slider.steady_effort"] == pytest.approx(0.2, rel=0.03)
    assert values["slider.friction"] == values["slider.dead_band"] == 0
    assert "cannot separate" in figures["values"]["slider.gain"]["remark"]
    assert figures["held_out_error"]["hinge"]["after"] < 2e-4
    task = load_task(figures["task"])
    assert task.mrt.delay + task.joints["slider"].lag == pytest.approx(0.02, abs=0.002)
    assert task.joints["hinge"].zero == pytest.approx(0.1, abs=1e-3)
    with pytest.raises(InputError, match="not overwritten"):
        identify(*files)


def test_with_a_weighed_mass_a_wrong_gain_is_found():
    values = identify(save("a.csv", Cart(gain=0.6).record()), "--keep", "cart.mass")
    assert values["cart.mass"] == 2
    assert values["slider.gain"] == pytest.approx(0.6, rel=0.02)


@pytest.mark.parametrize("held", [False, True])
def test_a_free_swing_needs_no_drive_and_no_commands(held, tmp_path):
    cart = SWING._replace(mass=1e6) if held else SWING
    log = save("a.csv", cart.record(force=0, swing=2)[:, :3], HEADER.rpartition(",")[0])
    values = identify(log, task=edited(tmp_path, 'effort="5"', 'effort="0"'))
    assert pendulum_length(values) == pytest.approx(0.7 * 2 / 3, rel=0.005)
    assert values["cart.mass"] == pytest.approx(2, rel=0.3)
    assert "max_effort" not in (tmp_path / "fit/task.yaml").read_text()
    assert (
        load_task("fit/task.yaml", {"joints.slider.max_effort": 5}).joints["slider"].armature == 0
    )


def test_logged_commands_give_a_bare_urdf_its_drive(tmp_path):
    identify(save("a.csv", TRUE.record()), task=edited(tmp_path, 'effort="5"', 'effort="0"'))
    assert load_task("fit/task.yaml").joints["slider"].max_effort == 4


def test_a_bag_needs_only_joint_states():
    kind = "sensor_msgs/msg/JointState"
    types = STORE.types
    with Writer("bag", version=8) as writer:
        connection = writer.add_connection("/lab/joint_states", kind, typestore=STORE)
        for t, position, angle, force in Cart(mass=4).record():
            nanoseconds = round(1e9 * t) + 1_700_000_000 * 10**9
            stamp = types["builtin_interfaces/msg/Time"](*divmod(nanoseconds, 10**9))
            message = types[kind](
                header=types["std_msgs/msg/Header"](stamp, ""),
                name=["hinge", "gripper", "slider"],
                position=np.array([angle, 0, position]),
                velocity=np.empty(0),
                effort=np.array([np.nan, 0, force]),
            )
            writer.write(connection, nanoseconds, STORE.serialize_cdr(message, kind))
    assert identify("bag")["cart.mass"] == pytest.approx(4, rel=0.02)


def test_names_stay_text(tmp_path):
    name = "<b>$a&b$"
    escaped = "&lt;b&gt;$a&amp;b$"
    urdf = write(tmp_path / "rig.urdf", CARTPOLE.read_text().replace('"hinge"', f'"{escaped}"'))
    identify(save("<b>.csv", Cart().record(), HEADER.replace("hinge", name)), task=urdf)
    report = (tmp_path / "fit/report.html").read_text()
    assert escaped in report
    assert "<b>" not in report
    assert name in [joint.get("name") for joint in ET.parse("fit/robot.urdf").iter("joint")]
    assert name in load_task("fit/task.yaml").joints


REFUSALS = {
    "too short.*Record": lambda: Cart().record(seconds=1),
    "fewer than 10 samples.*Record": lambda: Cart().record(seconds=0.05),
    "moves too little.*Record": lambda: Cart().record(5, force=0),
    "no model of this rig.*Record": lambda: Cart().record(5)[:, [0, 2, 1, 3]],
    "in degrees": lambda: wrapped(Cart().record(5, force=0, swing=0.05, noise=1e-5)) * DEGREES,
    "in mm": lambda: Cart().record(5, force=0.2, noise=1e-5) * [1, 1e3, 1, 1],
    "units of the commands": lambda: Cart().record(5) * [1, 1, 1, 51],
    "'hinge' never changes": lambda: Cart().record(5) * [1, 1, 0, 1],
    r"joints\.hinge\.zero=-?3\.14": lambda: Cart(zero=-math.pi).record(5),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_poor_recording_is_refused_with_the_cause(message, tmp_path):
    with pytest.raises((InputError, RunError), match=message):
        identify(save("a.csv", REFUSALS[message]()))
    assert not (tmp_path / "fit").exists()


@pytest.mark.parametrize(("scale", "message"), [(1 / 12, "a duty"), (255 / 12, "PWM counts")])
def test_commands_that_are_not_in_volts_are_named(scale, message):
    run = simulate(load_task("dc_cart", {"mrt.excite": True}), 8)
    rows = np.column_stack([run.times, run.positions, scale * run.commands])
    with pytest.raises(InputError, match=message):
        identify(save("a.csv", rows), task="dc_cart")


def test_a_recording_of_volts_is_not_fitted_as_one_of_newtons():
    task = load_task("dc_cart", {"mrt.excite": True})
    loop = Loop(task)
    list(loop.recorded(loop.steps(1), Path("shaken")))
    with pytest.raises(InputError, match="driven by voltage, but this task drives it by effort"):
        identify("shaken")


def test_a_wrong_name_to_keep_is_refused():
    with pytest.raises(InputError, match=r"Did you mean 'cart\.mass'"):
        identify(save("a.csv", Cart().record(seconds=1)), "--keep", "crat.mass")
