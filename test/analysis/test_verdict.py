"""Motions are written here by hand, so that what a person would say of each is plain."""

import math

import numpy as np
import pytest
from helpers import cli_json, edited, simulate

from cartpole_mpc import load_task
from cartpole_mpc.analysis.verdict import Verdict
from cartpole_mpc.control.modes import Cause, Stop
from cartpole_mpc.protocol.health import Health


def judged(motion, keys=None, duration=12.0, command=0.0, velocity=None, verdict=None):
    verdict = verdict or Verdict(load_task("cartpole", keys))
    start = verdict.duration
    for t in np.arange(start + 0.02 * bool(start), start + duration + 1e-9, 0.02).tolist():
        verdict.measure(t, list(motion(t)), velocity)
        verdict.command([command])
    return verdict


def test_the_cart_is_judged_too_and_settle_time_is_the_poles():
    away = judged(lambda t: (0.5, 0.0))
    assert away.failed and away.figures()["settle_time"] is None
    assert "'slider' ended 0.5 m from its target." in away.findings()
    assert "try joints.slider.position_weight=20" in away.findings()[0]
    arrived = judged(lambda t: (0.5 * (t < 3), 0.5 * (t < 1)))
    assert arrived.figures()["settle_time"] == 1 and "Settled in 3.00 s" in arrived.headline()


def test_a_joint_with_no_weight_has_no_target():
    free = {f"joints.slider.{leaf}position_weight": 0 for leaf in ("", "final_")}
    assert judged(lambda t: (0.5, 0.0), free).settled


def test_with_wrap_off_a_turn_counts_even_if_the_driver_wraps():
    keys = {"joints.hinge.wrap": False, "joints.hinge.target_position": math.tau}
    assert not judged(lambda t: (0.0, 0.0), keys).settled
    assert judged(lambda t: (0.0, math.remainder(min(t, math.tau), math.tau)), keys).settled


@pytest.mark.parametrize(("excess", "settled"), [(0.005, True), (0.05, False)])
def test_passing_a_position_limit_is_named_and_beyond_a_tolerance_fails(excess, settled):
    verdict = judged(lambda t: (-(1 + excess) * (t < 0.5), 0.0), duration=2)
    assert (verdict.settled, verdict.failed) == (settled, not settled)
    assert f"joints.slider.min_position, by {excess} m" in verdict.findings()[-1]


def test_a_limit_that_is_moved_past_a_joint_is_not_its_fault():
    verdict = judged(lambda t: (0.8, 0.0), duration=1)
    verdict.follow(verdict.settings.tuned({"joints.slider.max_position": 0.5}))
    assert judged(lambda t: (0.8 * (t < 2), 0.0), verdict=verdict).settled
    assert judged(lambda t: (0.8, 0.0), verdict=verdict, duration=1).overruns == [0]


@pytest.mark.parametrize("velocity", [None, [-0.9, 0.0], [math.nan, 0.0]])
def test_a_passed_speed_limit_is_named_whether_it_is_measured_or_not(velocity):
    keys = {"joints.slider.max_velocity": 0.5}
    verdict = judged(lambda t: (-0.9 * t, 0.0), keys, duration=1, velocity=velocity)
    assert (
        "reached -0.9 m/s, past its speed limit: joints.slider.min_velocity"
        in verdict.findings()[-1]
    )


def test_a_passed_speed_limit_is_quoted_as_it_was_at_the_time():
    verdict = judged(lambda t: (0.8 * t, 0.0), {"joints.slider.max_velocity": 0.3}, duration=1)
    verdict.follow(verdict.settings.tuned({"joints.slider.max_velocity": 5}))
    assert verdict.findings()[-1].endswith("joints.slider.max_velocity was 0.3.")


def test_a_target_in_the_margin_gets_a_margin_that_leaves_it_free():
    keys = {"joints.slider.target_position": 0.95, "mpc.limit_margin": 0.2}
    verdict = judged(lambda t: (0.8, 0.0), keys)
    assert any(line.endswith("try mpc.limit_margin=0.05.") for line in verdict.findings())


def test_what_a_fit_found_is_told_after_a_stop_too():
    verdict = judged(lambda t: (0.0, 3.0), duration=1)
    verdict.disabled, verdict.mismatches = Stop(Cause.USER, "by request"), ["Too heavy."]
    assert "Too heavy." in verdict.findings()


def test_the_motor_is_blamed_only_after_long_enough_and_not_for_late_policies():
    def hanging(t):
        return 0.0, 3.0

    assert "try --duration" in judged(hanging, duration=2, command=5).findings()[0]
    assert "max_effort" not in str(judged(hanging, duration=6, command=5).findings())
    verdict = judged(hanging, command=5)
    assert "joints.slider.max_effort may be too low: try 10." in verdict.findings()[0]
    verdict.hear(Health("mrt_node", 0, "tracking", {"late_time": "1.5"}))
    assert "late for 1.5 s" in verdict.findings()[0] and "max_effort" not in str(verdict.findings())


def test_a_pole_whose_stops_keep_it_from_hanging_is_told_a_start_that_works(tmp_path):
    stops = '"revolute"><limit lower="-0.6" upper="0.6" effort="0" velocity="0"/>'
    urdf = edited(tmp_path, '"continuous">', stops)
    keys = {"joints.slider.max_effort": 20, "mrt.rate": 100}
    verdict, _ = simulate(urdf, keys, 2)
    assert verdict.failed and "keep it from hanging" in verdict.findings()[0]
    key, value = verdict.findings()[0].partition("with ")[2].partition(". ")[0].split("=")
    assert simulate(urdf, keys | {key: value}, 6)[0].settled


def test_a_pole_that_stands_has_settled_although_its_encoder_is_off():
    verdict, _ = simulate("dc_cart", {"plant.joints.hinge.zero": 0.06}, 12)
    assert verdict.settled


def test_a_run_that_survived_an_unstated_delay_names_it():
    verdict = cli_json("run", "--set", "plant.delay=0.09")
    assert "delay" in " ".join([*verdict["findings"], str(verdict["remarks"])])
