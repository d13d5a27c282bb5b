"""A two-wheeler's run, from its drives to its recording and its report."""

import csv
import math

import numpy as np
import pytest
from helpers import under
from rosbags.highlevel import AnyReader

from cartpole_mpc import Controller, load_task, simulate
from cartpole_mpc.identify.diagnosis import mismatches
from cartpole_mpc.recording.playback import read_run
from cartpole_mpc.simulation.loop import Loop
from cartpole_mpc.view.overlay import Overlay

DRIVES = under("plant", drive_times=[0.5, 2.5], drive_speeds=[0.3, 0], drive_turn_rates=[0.8, 0])
TASK = load_task("balancer", DRIVES | {"plant.joints.pitch.centre_shift": [0.007, 0, 0]})


@pytest.fixture(scope="module")
def driven(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driven") / "arc"
    return simulate(TASK, 5, out=folder), folder


@pytest.fixture(scope="module")
def recorded(driven):
    return read_run(driven[1], TASK, None)


def test_it_leans_for_good_and_settles_at_the_end_of_its_arc(driven):
    run, _ = driven
    assert run.verdict["settled"]
    assert not run.verdict["findings"]
    assert run.positions[-100:, 0].mean() == pytest.approx(-0.1, abs=0.02)
    floor, radius = run.verdict["floor"], 0.3 / 0.8
    arc = [radius * math.sin(1.6), radius * (1 - math.cos(1.6)), 1.6]
    assert [floor["x"], floor["y"], floor["heading"]] == pytest.approx(arc, abs=0.06)


def test_its_bag_and_its_table_have_the_imu_the_drives_and_the_place(driven):
    run, folder = driven
    with AnyReader([folder]) as bag:
        last = {c.topic: (data, c.msgtype) for c, _, data in bag.messages()}
        imu, odom, state = (bag.deserialize(*last[t]) for t in ("/imu", "/odom", "/joint_states"))
    assert "/cmd_vel" in last
    assert state.name == ["left", "right"]
    with (folder / "run.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [float(row["pitch.position"]) for row in rows] == run.positions[:, 0].tolist()
    assert float(rows[-1]["imu.az"]) == imu.linear_acceleration.z == pytest.approx(9.8, abs=1)
    assert float(rows[-1]["odom.y"]) == odom.pose.pose.position.y == run.verdict["floor"]["y"]
    assert float(rows[400]["cmd_vel.turn_rate"]) == 0.8


def test_its_recording_and_a_notebook_see_the_same_run(driven, recorded):
    run, _ = driven
    assert recorded.verdict.figures()["floor"] == run.verdict["floor"]
    played = run.tape.play(zip(*run[:4], strict=True))
    assert played.poses.values.tolist() == recorded.poses.values.tolist()


def test_the_plan_is_drawn_where_it_then_goes(recorded):
    run = recorded
    plan = next(plan for plan in run.plans if plan.times[0] > 1.6)
    t, later = plan.times[0], plan.times[0] + 0.7
    drawn = Overlay(TASK).way_ahead(plan, t, run.expected_speeds.at([t])[0])[:, 0]
    (x, y, heading), end = run.poses.at([t, later])
    way = complex(*(end[:2] - [x, y])) * np.exp(-1j * heading)
    ghost = [np.interp(later, plan.times[:-1], along) for along in drawn.T[:2]]
    assert ghost == pytest.approx([way.real, way.imag], abs=0.03)
    assert way.imag > 0.04


def test_the_report_draws_its_path_speed_and_turn(driven, browser):
    page = browser.new_page()
    trouble = []
    page.on("pageerror", trouble.append)
    text = (driven[1] / "report.html").read_text("utf-8")
    page.set_content(
        text.replace("<iframe", "<div", 1).replace("</iframe", "</div", 1)
    )  # for speed
    for title in "Path on the floor", "Speed", "Turn to the left":
        assert page.get_by_role("heading", name=title).count() == 1
    ends = page.evaluate("document.querySelector('.path').data.map((line) => line.y.at(-1))")
    assert ends[:2] == pytest.approx([0.39, 0.39], abs=0.05)
    assert not trouble
    page.close()


def test_a_fall_is_put_down_to_the_push_and_not_to_the_model():
    task = load_task("balancer", under("plant", push_times=[1], push_force=[20, 0, 0]))
    simulated = simulate(task, 2.5)
    run = simulated.tape.play(zip(*simulated[:4], strict=True))
    assert mismatches(run) is None
    assert run.verdict.failed
    assert "The rig was pushed, last at 1.00 s." in run.verdict.findings()


def test_a_controllers_own_drive_counts_as_asked_within_its_limits():
    task = load_task("balancer")
    controller = Controller(task, law="lqr")
    controller.drive(5.0, 0.0)
    loop = Loop(task, controller)
    list(loop.steps(3))
    assert loop.verdict.settled
    assert loop.verdict.journey.pose.x == pytest.approx(loop.simulator.plant.pose.x, rel=0.02)
    assert loop.verdict.findings()[0].startswith("It was asked for 5 m/s and 0 rad/s. Its limits")
