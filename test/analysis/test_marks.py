"""Tracking error, overshoot, effort, rescues and the limits of terms, against closed forms."""

import csv
import math

import casadi as ca
import numpy as np
import pytest
from helpers import UPRIGHT, cli_json, write

from cartpole_mpc import Controller, Limit, Target, load_task, simulate
from cartpole_mpc.analysis.ranking import best_run
from cartpole_mpc.analysis.verdict import Verdict
from cartpole_mpc.protocol.health import Health

W = math.tau * 0.4
AT_TOP = {"joints.hinge.initial_position": 0.0, "mrt.rate": 100}
WALL = """from cartpole_mpc import Limit
def terms(s):
    return [Limit(s.position("tip")[0], upper=s.parameter("wall", 0.1), name="wall")]
"""
LEANING = ["--set", "joints.hinge.initial_position=0.15", "--duration", 0.5]  # the tip is at 0.149


def sine(end=20.0):
    t = np.arange(0, end + 1e-9, 0.01)
    return Target(t, np.column_stack([0.12 * np.sin(W * t), 0 * t, 0 * t, 0 * t]))


def judged(motion, duration, target=None, keys=AT_TOP, command=lambda t: 0.0, terms=None):
    verdict = Verdict(load_task("cartpole", keys))
    verdict.hold_to(terms)
    if target:
        verdict.follow(verdict.settings.aimed(target))
    return go_on(verdict, motion, 0, duration, command)


def go_on(verdict, motion, start, end, command=lambda t: 0.0):
    for t in (np.arange(round(100 * start), round(100 * end)) / 100).tolist():
        verdict.measure(t, list(motion(t)))
        verdict.command([command(t)], t)
    return verdict


def step_response(t, zeta=0.3, w=4.0):
    damped = w * math.sqrt(1 - zeta**2)
    return 1 - math.exp(-zeta * w * t) * math.sin(damped * t + math.acos(zeta)) * w / damped


@pytest.mark.parametrize(("lag", "followed"), [(0.1, True), (0.85, False)])
def test_a_lagging_sine_has_its_closed_forms_and_the_pole_may_lean(lag, followed):
    def motion(t):
        return 0.12 * math.sin(W * t - lag), -0.08 * math.sin(W * t)

    verdict = judged(motion, 10, sine(), command=lambda t: 3 * math.cos(W * t))
    figures = verdict.figures()
    errors = {"slider": 0.12 * math.sqrt(2) * math.sin(lag / 2), "hinge": 0.08 / math.sqrt(2)}
    assert figures["tracking_error"] == pytest.approx(errors)
    assert figures["rms_effort"] == pytest.approx({"slider": 3 / math.sqrt(2)})
    assert (verdict.settled, verdict.failed) == (followed, not followed)
    missed = "its tracking error was 0.07 m RMS, for an amplitude of 0.12 m."
    assert [line[-len(missed) :] for line in figures["findings"]] == [missed] * (not followed)


def test_catching_up_with_a_sine_is_following_it_and_losing_it_is_not():
    assert judged(lambda t: (0.12 * math.sin(W * t) * (t > 3), 0.0), 7, sine()).findings() == []
    assert judged(lambda t: (0.12 * math.sin(W * t) * (t < 6), 0.0), 7, sine()).lagging


def test_a_sine_that_is_too_large_overshoots_and_after_its_end_the_pole_must_stand():
    def motion(t):
        return 0.13 * math.sin(W * min(t, 5)), 0.1 * math.sin(W * t - 0.3)

    verdict = judged(motion, 5.5, sine(5))
    assert verdict.figures()["overshoot"]["slider"] == pytest.approx(0.01, rel=0.01)
    assert verdict.settled and not go_on(verdict, motion, 5.5, 10.6).settled


@pytest.mark.parametrize("size", [0.3, -0.02])
def test_a_step_has_the_overshoot_and_the_error_of_a_second_order_system(size):
    verdict = judged(lambda t: (0.0, 0.0), 2)
    verdict.follow(verdict.settings.tuned({"joints.slider.target_position": size}))
    figures = go_on(verdict, lambda t: (size * step_response(t - 2), 0.0), 2, 10).figures()
    overshoot = abs(size) * math.exp(-math.pi * 0.3 / math.sqrt(1 - 0.3**2))
    assert figures["overshoot"] == pytest.approx({"slider": overshoot, "hinge": 0}, rel=1e-3)
    integral = size**2 * (1 + 4 * 0.3**2) / (4 * 0.3 * 4.0)
    assert figures["tracking_error"]["slider"] == pytest.approx(math.sqrt(integral / 10), rel=0.01)
    assert figures["settled"] and not figures["findings"]


def test_going_the_wrong_way_first_is_no_overshoot():
    ramp = Target([0, 1, 2], [[0, 0, 0, 0], [0, 0, 0, 0], [0.3, 0, 0, 0]])
    for target in ramp, Target.set_point([0.3, 0, 0, 0]):
        verdict = judged(lambda t: (np.interp(t, [0, 1.1, 2], [0.001, -0.05, 0.3]), 0.0), 3, target)
        assert verdict.figures()["overshoot"]["slider"] == pytest.approx(0)


def test_the_marks_begin_when_the_pole_comes_to_stay_and_a_later_fall_counts():
    def motion(t):
        return (0.5, 10 * (t - 1)) if t < 1.3 else (0.5, 3.0) if t < 2 else (0.02, 0.0)

    verdict = judged(motion, 2, keys={})
    assert verdict.figures()["tracking_error"] == {"slider": None, "hinge": None}
    assert go_on(verdict, motion, 2, 5).figures()["tracking_error"]["slider"] == pytest.approx(0.02)
    fallen = go_on(verdict, lambda t: (0.02, 2.0), 5, 6).figures()
    assert fallen["tracking_error"]["hinge"] == pytest.approx(1.0)


def test_set_points_sent_one_after_another_are_a_moving_reference():
    verdict = Verdict(load_task("cartpole", AT_TOP))
    for t in np.arange(0, 2.5, 0.02):
        verdict.follow(
            verdict.settings.following(Target.set_point([math.sin(W * t) / 20, 0, 0, 0]))
        )
        go_on(verdict, lambda t: (0.0, 0.0), t, t + 0.02)
    assert "did not follow" in verdict.findings()[0]


def test_a_repeated_step_counts_once():
    verdict = judged(lambda t: (t, 0.0), 0.02, command=lambda t: 100 * t)
    figures = go_on(verdict, lambda t: (t, 0.0), 0.01, 0.02, lambda t: 100 * t).figures()
    assert figures["rms_effort"]["slider"] == pytest.approx(math.sqrt(0.5))
    assert figures["tracking_error"]["slider"] == pytest.approx(0.01 * math.sqrt(0.5))


@pytest.mark.parametrize("unit", [1.0, 1e-3, 1e3])
@pytest.mark.parametrize(("depth", "fails"), [(0.043, True), (0.004, False)])
def test_a_tip_in_an_obstacle_is_named_and_fails_whatever_the_limits_unit(unit, depth, fails):
    def terms(s):
        apart = s.position("tip")[[0, 2]] - ca.vertcat(0.3, 1.0)
        return [Limit(unit * ca.sumsqr(apart), lower=unit * 0.1**2, name="ball")]

    verdict = judged(lambda t: ((0.2 + depth) * (t == 0.5), 0.0), 2, terms=terms)
    assert (verdict.failed, verdict.settled) == (fails, not fails)
    excess = unit * (0.1**2 - (0.1 - depth) ** 2)
    assert verdict.findings()[-1].endswith(f"(Limit 'ball'), by {excess:.3g} at 0.50 s.")


def test_a_limit_on_power_pairs_each_command_with_its_state_and_a_tuned_limit_waits():
    def terms(s):
        return [Limit(s.u * s.v[0], upper=1), Limit(s.q[0], upper=s.parameter("wall", 1))]

    verdict = judged(None, 0, terms=terms)
    for t, v in (0, 2.0), (0.01, 0.1):
        verdict.measure(t, [0.5, 0.0], [v, 0.0])
    verdict.command([1.5], 0)
    verdict.command([4.0], 0.01)
    verdict.follow(verdict.settings.tuned({"terms.wall": 0.2}))
    go_on(verdict, lambda t: (0.5 * (t < 1), 0.0), 0.02, 2)
    assert [breach.excess for breach in verdict.breaches.values()] == pytest.approx([2.0])
    go_on(verdict, lambda t: (0.3, 0.0), 2, 3)
    assert [breach.excess for breach in verdict.breaches.values()] == pytest.approx([2.0, 0.1])


def test_a_recording_has_the_reference_and_gives_the_same_marks(tmp_path):
    task = load_task("cartpole", UPRIGHT | {"mrt.rate": 100})
    controller = Controller(task)
    controller.set_target(sine(3))
    verdict = simulate(task, 2, controller, out=tmp_path / "run").verdict
    table = np.genfromtxt(tmp_path / "run/run.csv", delimiter=",", names=True, deletechars="")
    assert table["slider.target"] == pytest.approx(0.12 * np.sin(W * table["time"]), abs=1e-9)
    error = table["slider.position"] - table["slider.target"]
    assert verdict["tracking_error"]["slider"] == pytest.approx(np.sqrt(np.mean(error**2)))
    effort = np.sqrt(np.mean(table["slider.command"] ** 2))
    assert verdict["rms_effort"]["slider"] == pytest.approx(effort)
    stored = cli_json("report", tmp_path / "run")
    for mark in "tracking_error", "overshoot", "rms_effort":
        assert stored[mark] == pytest.approx(verdict[mark])
    assert "Overshoot of slider" in (tmp_path / "run/report.html").read_text()


@pytest.mark.parametrize("command", ["run", "up"])
def test_a_passed_limit_fails_and_is_told_by_report_without_the_file(command, tmp_path, request):
    if command == "up":
        request.getfixturevalue("rig")
    terms = write(tmp_path / "wall.py", WALL)
    ran = cli_json(command, "--terms", terms, *LEANING, "--out", tmp_path / "run", status=1)
    (finding,) = [line for line in ran["findings"] if "'wall'" in line]
    terms.unlink()
    assert finding in cli_json("report", tmp_path / "run")["findings"]
    assert "Failed: it passed a limit" in (tmp_path / "run/report.html").read_text()


def test_a_rescue_is_a_change_from_the_law_to_the_mpc_and_counts_against_it():
    def heard(modes, **more):
        verdict = judged(lambda t: (0.0, 0.0), 1, keys=AT_TOP | {"mrt.assist": True})
        for mode in modes.split():
            verdict.hear(Health("mrt_node", 0, mode, {"mode": mode, "law": "mine"} | more))
        return verdict

    twice = heard("waiting assisting tracking tracking assisting assisting tracking balancing")
    never = heard("assisting tracking stopped assisting tracking")
    assert (twice.figures()["rescues"], never.figures()["rescues"]) == (2, 0)
    assert best_run({"a": twice, "b": never}, True).startswith("b is better")
    assert heard("tracking balancing", law="").rescues == 0
    assert heard("assisting", law_error="it gave NaN").failed


def test_compare_holds_a_law_to_the_terms_too_and_gives_its_marks(tmp_path):
    terms = write(tmp_path / "wall.py", WALL)
    options = ["--terms", terms, "--set", "terms.wall=-0.5", "--seeds", 1, "--duration", 0.2]
    options += ["--set", "joints.hinge.initial_position=0", "--set", "plant.initial_noise=0"]
    laws = cli_json("compare", "--law", "mpc", "--law", "lqr", *options, "--out", tmp_path / "out")
    rows = list(csv.DictReader((tmp_path / "out/compare.csv").read_text().splitlines()))
    assert [(row["settled"], row["passed_terms"]) for row in rows] == [
        ("False", "term 1 (Limit 'wall')")
    ] * 2
    for row, law in zip(rows, laws["laws"].values(), strict=True):
        assert (law["passed_terms"], law["rescues"]) == (1, 0)
        assert law["rms_effort"]["slider"] == float(row["slider.rms_effort"])
