import math

import numpy as np
import pytest
from helpers import simulate, under
from numpy.testing import assert_allclose

from cartpole_mpc import Controller, Cost, InputError, Mpc, load_task

WEIGHT = "joints.hinge.velocity_weight"


def weights(task):
    return {key: value for key, value in task.values.items() if key.endswith("_weight")}


def test_a_weak_motor_gets_a_longer_horizon():
    horizons = [
        load_task("pendubot", {"joints.shoulder.max_effort": limit}).mpc.horizon
        for limit in (0.5, 2, 6)
    ]
    assert horizons[0] > horizons[1] > horizons[2]


def test_a_limit_on_a_joint_leaves_the_weights_alone():
    sway = under("joints.hinge", min_position=-0.03, max_position=0.03, initial_position=0)
    rail = under("joints.slider", min_position=-0.1, max_position=0.1)
    assert weights(load_task("cartpole", sway | rail)) == weights(load_task("cartpole"))


def test_urgency_buys_speed_with_effort():
    runs = [simulate("pendubot", {"mpc.urgency": u, "mrt.rate": 200}, 4) for u in (0, 1)]
    gentle, hurried = (verdict.figures()["settle_time"] for verdict, _ in runs)
    assert hurried < gentle
    gentle, hurried = (sum(step.effort[0] ** 2 for step in steps) for _, steps in runs)
    assert gentle < hurried


def test_live_urgency_shifts_what_is_derived_and_keeps_what_is_stated():
    stated = {"joints.hinge.velocity_weight": 0.7}
    tuned = load_task("dc_cart", stated).tuned({"mpc.urgency": 1})
    assert weights(tuned) == weights(load_task("dc_cart", stated | {"mpc.urgency": 1}))
    assert weights(tuned) != weights(load_task("dc_cart", stated))
    assert tuned.joints["hinge"].velocity_weight == 0.7


def test_a_tuned_task_still_knows_what_was_derived():
    task = load_task("dc_cart")
    assert WEIGHT in task.derived
    assert task.tuned({WEIGHT: 0.7}).derived == task.derived - {WEIGHT}
    assert task.tuned({"mpc.urgency": 1}).notes == ()


@pytest.mark.parametrize("change", [{"joints.slider.max_voltage": 6}, {WEIGHT: 0.7}])
def test_changes_do_the_same_together_as_in_either_order(change):
    task, hurry = load_task("dc_cart"), {"mpc.urgency": 1}
    together = task.tuned(change | hurry).values
    assert task.tuned(change).tuned(hurry).values == together
    assert task.tuned(hurry).tuned(change).values == together


def test_urgency_is_live_beside_a_term_with_a_parameter():
    mpc = Mpc("pendubot", lambda s: [Cost(s.v[0], s.parameter("calm", 1))])
    mpc.tune({"mpc.urgency": 1})
    assert weights(mpc.task) == weights(load_task("pendubot", {"mpc.urgency": 1}))


def test_the_plan_follows_a_live_change_of_horizon():
    controller = Controller("pendubot")
    controller.step(0.0, [0, 0], [0, 0])
    controller.tune({"mpc.urgency": 1})
    controller.step(0.01, [0, 0], [0, 0])
    hurried = load_task("pendubot", {"mpc.urgency": 1}).mpc.horizon
    assert hurried < load_task("pendubot").mpc.horizon
    assert np.ptp(controller.policy.times) == pytest.approx(hurried)


def test_each_equilibrium_is_at_rest_and_its_name_says_which_links_stand():
    task = load_task("triple_cartpole")
    links = [joint.link for joint in task.model.tree.joints[1:]]
    assert len(task.equilibria()) == 8
    for name, q in task.equilibria().items():
        assert_allclose(task.model.gravity_effort(q), 0, atol=1e-9)
        poses = task.model.link_poses(q)
        assert name == "-".join("up" if poses[link][2, 2] > 0 else "down" for link in links)


def test_a_task_chooses_an_equilibrium_by_name():
    task = load_task("double_cartpole", {"mpc.equilibrium": "up-down"})
    assert_allclose(abs(task.column("target_position")), [0, 0, math.pi])
    with pytest.raises(InputError, match="up-down"):
        load_task("double_cartpole", {"mpc.equilibrium": "up-dwn"})
    both = load_task("cartpole", {"mpc.equilibrium": "down", "joints.hinge.target_position": 0})
    assert both.notes == ("joints.hinge.target_position does nothing, as mpc.equilibrium is down",)


def test_an_imperfect_rig_keeps_further_from_its_limits_and_a_quick_one_further_still():
    names = "cartpole", "cartpole_rig", "desktop_rotary"
    assert [load_task(name).mpc.limit_margin for name in names] == [0.03, 0.1, 0.2]


def test_urgency_moves_a_task_that_states_all_its_weights():
    stated = load_task("cartpole")
    live = stated.tuned({"mpc.urgency": 1})
    assert live.joints["slider"].effort_weight < stated.joints["slider"].effort_weight
    assert weights(live) == weights(load_task("cartpole", {"mpc.urgency": 1}))
    assert weights(live.tuned({"mpc.urgency": 0.5})) == pytest.approx(weights(stated), rel=1e-5)
