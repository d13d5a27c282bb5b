"""`identify` says only what a log shows."""

from pathlib import Path

import hobby_logs
import pytest
from cart_logs import Cart, save
from helpers import ROOT

from cartpole_mpc import load_task
from cartpole_mpc.cli.arguments import parse
from cartpole_mpc.cli.identify import command
from cartpole_mpc.errors import InputError
from cartpole_mpc.identify.values import Remark, Value, surprises
from cartpole_mpc.task.rig import Rig

LOGS = ROOT / "test/data/logs"
MOTOR = {"max_voltage": 12, "torque_constant": 0.04, "resistance": 8, "gear_ratio": 200}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def identify(*words):
    result = command(parse(["identify", *map(str, words), "--out", "fit"]))
    return result, {name: value["after"] for name, value in result.figures["values"].items()}


def step_and_swing(log, *options):
    motor = (f"--set=joints.rail.{key}={value}" for key, value in MOTOR.items())
    return identify(LOGS / "rough_cart.urdf", LOGS / log, *motor, *options)


def test_one_step_gives_the_cart_but_does_not_check_its_motor():
    result, values = step_and_swing("short_push.csv")
    assert values["cart.mass"] == pytest.approx(0.6, rel=0.1)
    assert values["rail.friction"] == pytest.approx(1, rel=0.1)
    assert values["rail.damping"] == pytest.approx(4, rel=0.15)
    assert not result.figures["remarks"]
    assert result.figures["verdict"] == "fair"
    assert "motor of 'rail' is uncertain" in result.figures["reason"]


def test_a_motor_that_no_model_fits_stays_as_stated_and_the_pole_is_fitted():
    result, values = step_and_swing("held_cart.csv")
    assert result.figures["verdict"] == "fair"
    assert "motor is uncertain" in result.figures["reason"]
    assert values["cart.mass"] == 0.5
    assert result.figures["held_out_error"]["pivot"]["after"] < 2e-3
    assert result.figures["values"]["rail.dead_band"]["unit"] == "V"
    assert load_task("fit/task.yaml").joints["rail"].max_voltage == 12


def test_a_flipped_pole_is_not_hidden_by_a_long_swing():
    with pytest.raises(InputError, match=r"^'pivot' seems to be measured in the wrong direction.$"):
        step_and_swing("held_cart.csv", "--column", "pivot.position=3*-1")


def test_a_log_that_only_balances_keeps_the_model():
    result, _ = identify("dc_cart", LOGS / "balance_only.csv")
    assert "only balances" in result.figures["reason"]
    assert "URDF" not in result.figures["reason"]
    assert all(value["after"] == value["before"] for value in result.figures["values"].values())
    kept, stated = (Rig.from_task(load_task(task)).p for task in ("fit/task.yaml", "dc_cart"))
    assert kept == pytest.approx(stated)
    assert '<tr class="changed' not in Path("fit/report.html").read_text()


def test_a_poor_fit_shows_no_values(monkeypatch):
    monkeypatch.setattr("cartpole_mpc.identify.grade.FAIR", -1.0)
    result, _ = identify("cartpole", save("a.csv", Cart(mass=6).record(seconds=5)))
    assert result.figures["values"]["cart.mass"]["remark"] == "from a poor fit"
    assert "cart.mass" not in "".join(result.lines) + Path("fit/report.html").read_text()


def test_a_change_within_its_uncertainty_is_no_surprise():
    rig = Rig.from_task(load_task("cartpole"))
    loose, firm = (Value("cart.mass", "kg", 2, 5, spread, Remark.FOUND) for spread in (3, 0.5))
    assert not list(surprises([loose], rig))
    assert list(surprises([firm], rig))


@pytest.mark.parametrize("seed", [59, 116])  # a wrong wiring fits one, and a wrong motor the other
def test_balancing_shows_neither_a_fault_nor_a_good_model(seed):
    log = hobby_logs.trial(seed)
    Path("rig.urdf").write_text(log.sketch.urdf())
    motor = (f"--set={key}={value}" for key, value in log.sketch.keys().items())
    result, _ = identify("rig.urdf", save("a.csv", log.rows, hobby_logs.HEADER), *motor)
    assert "only balances" in result.figures["reason"]
