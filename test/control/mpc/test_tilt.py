"""A balanced pole stays up, whatever the weights. The plant is MuJoCo."""

import math

import numpy as np
import pytest
from helpers import drive, tilt, under

from cartpole_mpc import Controller, Status, load_task

BALANCED = {"joints.hinge.initial_position": 0.0, "mrt.rate": 100}


@pytest.mark.parametrize(
    ("start", "end", "slider"),
    [
        (-0.95, 0.95, {}),
        (-0.75, 0.75, {"max_effort": 4, "position_weight": 50}),
        (0.9, -0.9, {"max_effort": 30, "position_weight": 3000, "effort_weight": 1e-4}),
    ],
)
def test_a_long_move_never_trades_a_fall_for_a_quicker_arrival(start, end, slider):
    keys = under("joints.slider", initial_position=start, target_position=end, **slider)
    task = load_task("cartpole", BALANCED | keys)
    controller = Controller(task)
    q = drive(controller, task, 8)
    assert abs(q[:, 1]).max() < 0.5
    assert q[-1, 0] == pytest.approx(end, abs=0.05)
    assert controller.policy.status in (Status.CONVERGED, Status.IMPROVING)


def test_a_pole_that_is_knocked_over_is_swung_up_again():
    push = under("plant", push_force=[8, 0, 0], push_times=[0.5])
    task = load_task("cartpole", BALANCED | push)
    q = drive(Controller(task), task, 12)
    assert max(map(tilt, q[:, 1])) > 2
    assert tilt(q[-1, 1]) < 0.05
    assert abs(q[:, 0]).max() < 1


def test_down_lowers_the_pole_with_no_loop():
    task = load_task("cartpole", BALANCED)
    controller = Controller(task)
    controller.tune({"mpc.equilibrium": "down"})
    q = drive(controller, task, 10)
    assert np.ptp(q[:, 1]) < 1.8 * math.pi
    assert tilt(q[-1, 1] - math.pi) < 0.05
    assert abs(q[:, 0]).max() < 1


def test_a_motor_on_the_pole_lowers_it_far_slower_than_it_would_fall():
    keys = {"joints.hinge.max_effort": 20, "joints.hinge.initial_position": 0, "mrt.rate": 100}
    task = load_task("package://cartpole_mpc/urdf/pendulum.urdf", keys)
    controller = Controller(task)
    controller.tune({"mpc.equilibrium": "down"})
    q = drive(controller, task, 6)
    free_fall = 2 * math.sqrt(1.5 * 9.81)  # rad/s at the bottom, for a rod of 1 m
    assert abs(np.diff(q[:, 0])).max() * 100 < free_fall / 2
    assert tilt(q[-1, 0] - math.pi) < 0.05


def test_down_means_every_pole():
    short, full = (
        load_task("double_cartpole", {"mpc.equilibrium": n}) for n in ("down", "down-down")
    )
    assert short.joints == full.joints
