"""mrt.assist, on plants that share no code with the controller."""

import copy
import math
import pickle

import numpy as np
import pytest
from bench import faults
from bench.laws import (
    CLASS_RIGS,
    class_bench,
    feedback,
    hand_over,
    lqr_gain,
    rescues,
    run_steps,
    wrong_gain,
)

from cartpole_mpc import Controller, InputError, Mode, Target, load_task
from cartpole_mpc.protocol.health import OK, Health

each_rig = pytest.mark.parametrize("name", CLASS_RIGS)


def good_law(name="dc_cart"):
    return feedback(lqr_gain(name, 1))


def assert_safe(trace):
    assert trace.tilt.max() < 0.5 and trace.travel.max() < 1
    assert trace.stop_time is None, trace.reason


@pytest.mark.parametrize("law", ["lqr", None], ids=["bundled", "ours"])
def test_the_mpc_swings_up_and_hands_over_at_the_target(law):
    bench = class_bench("dc_cart", law or good_law(), {"joints.hinge.initial_position": math.pi})
    bench.run(0.5)
    health = Health.of_mrt(bench.controller.condition)
    assert (health.level, health.values["mode"]) == (OK, "assisting")
    trace = bench.run(5)
    handed = trace.modes.index(Mode.TRACKING)
    assert trace.tilt[handed] < 0.05 and abs(trace.position[handed, 0]) < 0.03
    assert set(trace.modes[handed:]) == {Mode.TRACKING}
    assert trace.reason.startswith("following the law")


@each_rig
def test_a_wrong_gain_costs_a_wobble_and_gets_the_rig_again(name):
    traces = [class_bench(name, feedback(wrong_gain(name, seed))).run(5) for seed in range(3)]
    for trace in traces:
        assert_safe(trace)
    assert max(map(rescues, traces)) > 1


@each_rig
@pytest.mark.parametrize("command", [0.0, 1e9])
def test_it_is_in_time_with_a_delay_that_was_not_stated(name, command):
    trace = class_bench(name, lambda t, x: [command], {"plant.delay": 0.015}).run(3)
    assert_safe(trace)
    assert rescues(trace) > 0


@each_rig
@pytest.mark.parametrize(("seed", "angle"), [(1, 0.0), (13, math.pi)], ids=["soft", "stiff"])
def test_a_good_gain_follows_steps_and_is_never_interrupted(name, seed, angle):
    bench = class_bench(
        name, feedback(lqr_gain(name, seed)), {"joints.hinge.initial_position": angle}
    )
    hand_over(bench)
    handed_at = bench.time
    trace = run_steps(bench, [0.25, -0.25], 1.5).since(handed_at)
    assert set(trace.modes) == {Mode.TRACKING}
    assert trace.position[:, 0].max() > 0.15 * CLASS_RIGS[name].travel


@pytest.mark.parametrize(
    ("name", "angle", "places"),
    [("dc_cart", math.pi, [0.25, -0.25]), ("desktop_rotary", 0, [0.25])],
)
def test_a_gain_that_saturates_the_motor_but_turns_back_in_time_keeps_the_rig(name, angle, places):
    law = feedback(lqr_gain(name, 16))
    bench = class_bench(name, law, {"joints.hinge.initial_position": angle})
    hand_over(bench)
    trace = run_steps(bench, places, 1.5)
    assert rescues(trace) == 0 and trace.tilt[-1] < 0.05


def test_a_stepper_is_taken_back_before_it_runs_faster_than_the_mpc_may():
    law, masses = feedback(wrong_gain("stepper_cart", 81)), faults.Masses((1.07, 0.965))
    assert_safe(class_bench("stepper_cart", law, {"plant.delay": 0.015}, [masses]).run(7))


@pytest.mark.parametrize(
    ("seed", "motor"), [(1, 0.9), (3, 0.85)], ids=["a false effort", "the MPC gives up"]
)
def test_a_late_and_weak_motor_does_not_mislead_a_rescue(seed, motor):
    law = feedback(-lqr_gain("dc_cart", seed))
    trace = class_bench("dc_cart", law, {"plant.delay": 0.02}, [faults.Motor(motor)]).run(2.6)
    assert_safe(trace)
    assert rescues(trace) > 0


def test_a_sloppy_law_that_holds_the_pole_keeps_the_rig():
    law, rng = good_law(), np.random.default_rng(0)
    bench = class_bench("dc_cart", lambda t, x, target: law(t, x, target) + rng.normal(1.5, 2, 1))
    trace = bench.run(4).since(1)
    assert set(trace.modes) == {Mode.TRACKING} and trace.travel.max() > 0.1


@each_rig
def test_a_law_that_drifts_to_the_end_loses_the_rig_there(name):
    law, end = good_law(name), CLASS_RIGS[name].travel
    bench = class_bench(name, lambda t, x: law(t, x, np.array([t * end / 4, 0, 0, 0])))
    trace = bench.run(5.5)
    assert_safe(trace)
    assert rescues(trace) > 0 and trace.travel.max() > 0.7


def test_after_a_push_that_knocks_the_pole_over_the_law_gets_it_back_upright():
    bench = class_bench("dc_cart", good_law(), wrong=[faults.Push(1, 0.05, at=1)])
    assert rescues(bench.run(2)) == 0
    bench.add(faults.Push(1, 1.5))
    trace = bench.run(8)
    assert trace.tilt.max() > 2 and not trace.impact
    assert rescues(trace) == 1 and trace.modes[-1] is Mode.TRACKING


def test_it_hands_over_while_the_target_moves():
    bench = class_bench("dc_cart", good_law())
    t, w = np.linspace(0, 6, 121), 0.8 * math.pi
    states = np.transpose([0.1 * np.sin(w * t), 0 * t, 0.1 * w * np.cos(w * t), 0 * t])
    bench.controller.set_target(Target(t, states))
    assert set(bench.run(5).since(1.5).modes) == {Mode.TRACKING}


def test_the_mpc_takes_the_rig_to_another_equilibrium():
    bench = class_bench("dc_cart", "lqr")
    bench.run(1)
    bench.controller.tune({"mpc.equilibrium": "down", "mpc.urgency": 0.6})
    trace = bench.run(8)
    assert trace.modes[-1] is Mode.TRACKING and trace.tilt[-1] > 3


@pytest.mark.parametrize(
    ("failure", "words"), [(lambda: 1 / 0, "division by zero"), (lambda: [math.nan], "NaN")]
)
def test_a_law_that_fails_loses_the_rig_and_its_error_is_told(failure, words):
    law = good_law()
    bench = class_bench("dc_cart", lambda t, x: failure() if 1 < t < 1.1 else law(t, x, 0))
    trace = bench.run(2)
    assert_safe(trace)
    assert rescues(trace) == 1 and trace.modes[-1] is Mode.TRACKING
    assert words in trace.reason
    assert words in Health.of_mrt(bench.controller.condition).values["law_error"]


def test_once_it_is_enabled_again_the_mpc_has_the_rig_first():
    bench = class_bench("dc_cart", good_law())
    assert bench.run(1).modes[-1] is Mode.TRACKING
    bench.controller.enable(False)
    bench.controller.enable(True)
    assert bench.run(1.1).modes[-1] is Mode.ASSISTING


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("time", [0.2, 1.0], ids=["assisting", "tracking"])
def test_a_copy_goes_on_identically(copied, time):
    bench = class_bench("dc_cart", "lqr")
    bench.run(time)
    twin = copied(bench)
    assert twin.run(1.5).command.tolist() == bench.run(1.5).command.tolist()


def test_the_key_does_nothing_without_a_law():
    assert set(class_bench("dc_cart", None).run(1).modes) == {Mode.TRACKING}


def test_a_law_that_cannot_see_the_target_is_given_no_new_one():
    controller = Controller(load_task("dc_cart", {"mrt.assist": True}), law=lambda t, x: [0.0])
    with pytest.raises(InputError, match="cannot see a new target"):
        controller.tune({"joints.slider.target_position": 0.1})
