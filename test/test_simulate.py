import csv
import re
import runpy
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ROOT, UPRIGHT, cli_json, edited

from cartpole_mpc import Controller, InputError, load_task, simulate
from cartpole_mpc.recording.table import read_table


def test_it_gives_what_run_prints_and_writes(tmp_path):
    urdf = edited(tmp_path, '"hinge"', '"=1+1"')
    run = simulate(urdf, duration=0.5)
    figures = cli_json("run", urdf, "--duration", 0.5, "--out", tmp_path / "run")
    assert figures == run.verdict | {"report": str(tmp_path / "run/report.html")}
    header, *rows = csv.reader((tmp_path / "run/run.csv").read_text().splitlines())
    assert header[:3] == ["time", "slider.position", "'=1+1.position"]
    assert np.array(rows, float)[:, :-2].tolist() == np.column_stack(run[:4]).tolist()
    (log,) = read_table(tmp_path / "run/run.csv", ["slider", "=1+1"], {})
    assert log.positions.tolist() == run.positions.tolist()


def test_an_lqr_of_ones_own_balances_but_cannot_swing_up_and_gets_no_advice_on_the_mpc():
    lqr = runpy.run_path(ROOT / "examples/own_controller.py")["Lqr"](load_task())
    assert simulate(load_task("cartpole", UPRIGHT), 3, lqr).verdict["settled"]
    hanging = simulate("cartpole", 3, lqr)
    assert not hanging.verdict["settled"] and abs(hanging.commands).max() == 5
    assert not re.search(r"try|mpc\.", str(hanging.verdict["findings"]))


@pytest.mark.parametrize(
    ("controller", "message"),
    [
        (SimpleNamespace(step=lambda *_: [1, 2]), "must have shape"),
        (SimpleNamespace(step=lambda *_: np.nan), "must be finite"),
        (lambda *_: 0.0, "an object with a method step"),
        (Controller, "an object with a method step"),
    ],
)
def test_a_bad_controller_gets_a_message(controller, message):
    with pytest.raises(InputError, match=message):
        simulate("cartpole", 1, controller)


def test_our_controller_is_judged_by_its_own_target_and_gives_its_estimate():
    task = load_task("cartpole", UPRIGHT | {"plant.measure_velocity": False, "mrt.rate": 100})
    controller = Controller(task)
    assert controller.estimate is None
    controller.tune({"joints.slider.target_position": 0.5})
    run = simulate(task, 1, controller)
    assert run.verdict["final_error"]["slider"] == pytest.approx(run.positions[-1, 0] - 0.5)
    assert abs(run.velocities[-1, 0]) > 0.1
    assert controller.estimate == pytest.approx([*run.positions[-1], *run.velocities[-1]], abs=0.01)


def test_set_weights_reaches_the_mpc():
    task = load_task("cartpole", UPRIGHT)
    gentle = Controller(task)
    gentle.set_weights(R=[[100.0]])
    usual, soft = (simulate(task, 0.1, each).commands[0, 0] for each in (None, gentle))
    assert 0 < soft / usual < 0.8
