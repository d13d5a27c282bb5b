"""`identify` on rigs whose lean comes from an IMU."""

import math

import numpy as np
import pytest
from bench.two_wheelers import GRAVITY, Flaws, Robot
from driving_logs import record, save, task_file
from helpers import write
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from cartpole_mpc import load_task
from cartpole_mpc.analysis.samples import ImuMeasurement, Step
from cartpole_mpc.cli.arguments import parse
from cartpole_mpc.cli.identify import command
from cartpole_mpc.errors import InputError, RunError
from cartpole_mpc.identify.diagnosis import mismatches
from cartpole_mpc.recording.playback import read_run
from cartpole_mpc.recording.recorder import Recorder
from cartpole_mpc.simulation.simulator import Simulator
from cartpole_mpc.task.unknowns import Unknowns

STATED = Robot()
TRUE = STATED._replace(armature=5.5e-4, free_speed=43.0, stall_torque=0.72 * 43 / 40)
FLAWS = Flaws(
    mass=1.3,
    centre=(0.006, 0, 0.015),
    gyro_bias=(0.03, -0.03, 0.03),
    noise=1.0,
    imu_lag=0.003,
    delay=0.015,
)


def identify(folder, rows, *options, robot=STATED):
    words = task_file(folder, robot), save(folder / "log.csv", rows), "--out", folder / "fit"
    return command(parse(["identify", *map(str, words), *options])).figures


@pytest.fixture(scope="module")
def rows():
    return record(TRUE, FLAWS, 10)


def test_a_drive_that_ends_in_a_hand_and_on_the_floor_gives_the_robot(tmp_path):
    def meddle(plant):
        lifted = 11 < plant.time < 11.3
        plant.force[2] = 1.1 * GRAVITY * plant.model.body_mass.sum() * lifted
        return plant.time > 11.3

    rows = record(TRUE, FLAWS, 14, meddle=meddle)
    assert abs(rows[-1, -1]) > 1
    askew = Rotation.from_rotvec([0.03, 0, 0.02])  # as no IMU is mounted quite true
    rows[:, 5:11] = askew.apply(rows[:, 5:11].reshape(-1, 3)).reshape(-1, 6)
    figures = identify(tmp_path, rows)
    assert figures["verdict"] == "good"
    assert "radius of 0.04 m and their track of 0.17 m are not fitted" in figures["remarks"][0]
    assert all(e["after"] < e["before"] / 10 for e in figures["held_out_error"].values())
    found = {name: value["after"] for name, value in figures["values"].items()}
    assert not [name for name in found if name.startswith("axle")]
    scale = found["left.gain"] / (43 / 40)  # which motion does not show
    assert scale == pytest.approx(1, abs=0.15)
    assert found["body.mass"] == pytest.approx(scale * 1.3 * 0.9, rel=0.07)
    assert found["body.centre"] == pytest.approx(0.085, rel=0.07)
    assert found["body.centre_ahead"] == pytest.approx(0.006, abs=7e-4)
    assert found["body.inertia"] == pytest.approx(scale * 1.3 * TRUE.moments[1], rel=0.15)
    assert found["right.armature"] == pytest.approx(scale * 5.5e-4, rel=0.1)
    assert found["delay"] + found["left.lag"] == pytest.approx(0.015, abs=0.002)

    fitted = load_task(tmp_path / "fit/task.yaml")
    assert fitted.model.tree.axle[:3] == ("body", 0.04, 0.17)
    assert fitted.plant.delay == pytest.approx(found["delay"], abs=1e-6)
    assert fitted.mrt.delay - fitted.plant.delay == pytest.approx(FLAWS.imu_lag, abs=0.002)
    assert fitted.joints["pitch"].target_position == pytest.approx(-0.006 / 0.085, abs=0.01)


def test_standing_still_changes_nothing(tmp_path):
    figures = identify(tmp_path, record(TRUE, FLAWS._replace(centre=(0.001, 0, 0)), 5, 0, 0))
    assert figures["verdict"] == "fair"
    assert "only balances" in figures["reason"] and "driving about" in figures["reason"]
    assert all(value["after"] == value["before"] for value in figures["values"].values())


def test_driving_straight_is_not_good(tmp_path):
    figures = identify(tmp_path, record(TRUE, FLAWS, 7, turn=0))
    assert figures["verdict"] == "fair"
    assert "hardly turns" in figures["reason"]
    assert figures["values"]["body.turn_inertia"]["remark"]


def test_the_gyro_shows_a_wrong_track(rows, tmp_path):
    figures = identify(tmp_path, rows, robot=STATED._replace(track=0.17 * 1.3))
    assert figures["verdict"] == "fair"
    assert " times as far as by its wheels" in figures["reason"]


@pytest.mark.parametrize(
    ("columns", "factor", "finding"),
    [
        (slice(5, 8), 180 / math.pi, "degrees a second"),
        (slice(5, 8), -1, "the gyro, the accelerometer and the encoders disagree"),
        ([5, 6, 8, 9], -1, "axes are those of the link 'imu'"),
        (slice(8, 11), 1 / GRAVITY, "must be in m/s²"),
        (slice(3, 5), 0, "never stands by itself"),
    ],
)
def test_a_wrong_column_is_named(rows, columns, factor, finding, tmp_path):
    rows = rows.copy()
    rows[:, columns] *= factor
    with pytest.raises((InputError, RunError), match=finding):
        identify(tmp_path, rows)


def test_a_table_with_no_imu_says_what_it_lacks(tmp_path):
    table = write(tmp_path / "a.csv", "time,left.position,right.position,imu.gy\n0,0,0,0\n")
    with pytest.raises(InputError, match=r"needs the IMU's imu\.gx, imu\.gz,"):
        command(parse(["identify", "balancer", str(table), "--out", str(tmp_path / "fit")]))


def test_no_change_is_the_stated_two_wheeler():
    task = load_task("balancer")
    unknowns = Unknowns(task, task.rig)
    assert_allclose(unknowns.p(np.zeros(unknowns.size)), task.rig.p, atol=2e-5)


@pytest.mark.parametrize("key", ["mrt.excite", "mrt.adapt"])
def test_a_two_wheeler_is_neither_shaken_nor_learnt_as_it_runs(key):
    with pytest.raises(InputError, match=f"{key} .* Record it driving about"):
        load_task("balancer", {key: True})


def test_a_stick_with_no_encoder_is_fitted_from_its_bag(tmp_path):
    keys = {"model.imu": "pole", "joints.hinge.encoder": False}
    task = load_task("reaction_wheel", keys | {"plant.joints.hinge.extra_damping": 0.002})
    simulator = Simulator(task)
    with Recorder(tmp_path / "run", task) as recorder:
        while (t := simulator.time) < 8:
            effort = 0.03 * np.array([math.cos(7 * t) + math.cos(5 * t * t)])
            recorder.write_step(Step(simulator.measurement, effort, None))
            simulator.step(effort)
    words = tmp_path / "run/task.yaml", tmp_path / "run", "--out", tmp_path / "fit"
    figures = command(parse(["identify", *map(str, words)])).figures
    assert figures["verdict"] == "good"
    assert figures["values"]["hinge.damping"]["after"] == pytest.approx(0.0022, rel=0.1)
    assert not load_task(tmp_path / "fit/task.yaml").joints["hinge"].encoder


@pytest.mark.parametrize(("delay", "finding"), [(0.015, None), (0.04, "after about 0.01")])
def test_a_two_wheelers_diagnosis_names_only_what_is_wrong(rows, delay, finding, tmp_path):
    task = load_task(
        task_file(tmp_path, TRUE._replace(mass=1.1, height=0.08)), {"mrt.delay": delay}
    )
    with Recorder(tmp_path / "run", task) as recorder:
        for row in rows:
            read = ImuMeasurement(row[0], np.append(math.nan, row[1:3]), None, row[5:11])
            recorder.write_step(Step(read, row[3:5], None))
    found = mismatches(read_run(tmp_path / "run", task, None))
    assert [finding in line for line in found] == ([True] if finding else []), found
