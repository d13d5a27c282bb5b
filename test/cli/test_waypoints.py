"""A reference from a file, for the commands that mark a controller by it."""

import csv

import numpy as np
import pytest
from helpers import cli, cli_json, write

from cartpole_mpc import InputError
from cartpole_mpc.recording.waypoints import read_waypoints

RAMP = "time,slider.position\n0.1,0\n0.6,0.05\n"
AT_TOP = ["dc_cart", "--duration", 0.8, "--set", "joints.hinge.initial_position=0"]
AT_TOP += [f"--set=plant.joints.{joint}.position_spread=0" for joint in ("slider", "hinge")]


def test_run_sweep_and_compare_follow_it_and_give_the_same_error(tmp_path):
    given = [*AT_TOP, "--waypoints", write(tmp_path / "ramp.csv", RAMP)]
    ran = cli_json("run", *given)
    assert abs(ran["final_error"]["slider"]) < 0.02 and ran["tracking_error"]["slider"] > 0.001
    error = pytest.approx(ran["tracking_error"]["slider"])

    cli("sweep", *given, "--out", tmp_path / "sweep")
    (row,) = csv.DictReader((tmp_path / "sweep/sweep.csv").read_text().splitlines())
    assert float(row["slider.tracking_error"]) == error

    laws = ["--law", "mpc", "--law", "lqr", "--seeds", 1]
    compared = cli_json("compare", *given, *laws, "--out", tmp_path / "laws")["laws"]
    assert compared["mpc"]["tracking_error"]["slider"] == error
    assert compared["lqr"]["tracking_error"]["slider"] > ran["tracking_error"]["slider"]


def test_a_sweep_that_could_follow_it_in_no_run_makes_none(tmp_path):
    path = write(tmp_path / "ramp.csv", RAMP.replace("slider", "slidr"))
    said = cli("sweep", "--waypoints", path, "--out", tmp_path / "sweep", status=2).stderr
    assert "Did you mean 'slider'" in said and not (tmp_path / "sweep").exists()


def test_a_spreadsheets_file_reads_as_a_clean_one(tmp_path):
    text = "\ufeffTime; arm.velocity; arm.position\r\ns;rad/s;rad\r\n0;0,5;0\r\n1,5;0;0,25\r\n\r\n"
    waypoints = read_waypoints(write(tmp_path / "saved.csv", text))
    assert waypoints.joints == ["arm"]
    assert np.column_stack(waypoints[1:]).tolist() == [[0, 0, 0.5], [1.5, 0.25, 0]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0,0\n1,1\n", "no header with a column 'time' is in its first 100 lines.$"),
        ("time,slider\n0,0\n", "a column <joint>.position"),
        ("time,a.position,b.velocity\n0,0,0\n", "This has time, a.position, b.velocity"),
        ("time,a.position,a.position\n0,0,0\n", "two columns"),
        ("time,a.position\n", "0 rows"),
        ("time,a.position\n0,0\n1,\n", "empty cell"),
        ("time,a.position\n0,0\n1,far\n", "line 3"),
        ("time,a.position\n1,0\n1,1\n", "must increase"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(text, words, tmp_path):
    with pytest.raises(InputError, match=words):
        read_waypoints(write(tmp_path / "bad.csv", text))
