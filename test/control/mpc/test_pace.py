"""Moves under a standing pole, at a speed from which the rig can stop. Plants are closed-form."""

import math
from dataclasses import replace

import numpy as np
import pytest
from bench import CARTPOLE, DC_CART, ROTARY, SMALL_CART, STEPPER, Bench
from helpers import under
from numpy.testing import assert_allclose

from cartpole_mpc import Mpc, Target, load_task

STANDING = {"joints.hinge.initial_position": 0.0, "mrt.rate": 200}


@pytest.mark.parametrize(
    ("machine", "end", "limit", "urgency", "duration"),
    [
        (CARTPOLE, 0.7, 0.2, 0.5, 8),
        (DC_CART, 0.3, 0.1, 0.5, 8),
        (STEPPER, -0.15, 0.1, 1, 4),
        (ROTARY, 1.1, 0.8, 1, 4),
        (replace(DC_CART, bundled="", travel=3.0), 2.5, math.inf, 1, 6),  # back-EMF is the limit
        (replace(SMALL_CART, travel=8.0), -6.0, math.inf, 1, 6),  # and here the short horizon
    ],
)
def test_a_move_stops_at_its_target_with_the_pole_up(machine, end, limit, urgency, duration):
    keys = {"target_position": end} | ({"max_velocity": limit} if limit < math.inf else {})
    keys = under(f"joints.{machine.joint}", **keys) | {"mpc.urgency": urgency}
    trace = Bench(machine, STANDING | keys).run(duration)
    progress = trace.position[:, 0] / end
    assert trace.tilt.max() < 0.4
    assert progress.max() < 1.06 and progress[-1] > 0.94
    assert abs(trace.since(0.2).velocity[:, 0]).max() < limit  # once the filter has settled


def test_waypoints_that_are_too_fast_are_followed_late():
    bench = Bench(CARTPOLE, STANDING | {"joints.slider.max_velocity": 0.2})
    bench.controller.set_target(Target([0.5, 1], [[0, 0, 1.4, 0], [0.7, 0, 0, 0]]))
    trace = bench.run(9)
    assert trace.tilt.max() < 0.1
    assert trace.position[:, 0].max() == pytest.approx(0.7, abs=0.04)


def test_a_limit_that_a_move_stays_far_from_changes_nothing():
    keys = {"joints.slider.target_position": 0.7}
    plans = []
    for limit in {}, {"joints.slider.max_velocity": 3.0}:
        mpc = Mpc(load_task("cartpole", keys | limit))
        plans.append([mpc.solve(k / 100, np.zeros(4)).states for k in range(3)])
    assert_allclose(*plans, atol=1e-3)


@pytest.mark.parametrize("warm", [True, False])
def test_plans_after_the_first_leave_room_below_the_limit(warm):
    keys = under("joints.slider", target_position=0.7, max_velocity=0.2)
    mpc = Mpc(load_task("cartpole", keys | {"mpc.warm_start": warm, "mpc.guesses": 1}))
    *_, policy = (mpc.solve(k / 100, np.zeros(4)) for k in range(10))
    assert 0.1 < policy.states[:, 2].max() < 0.18 and policy.states[-1, 0] < 0.65


def test_an_arm_that_has_made_whole_turns_is_paced_alike():
    keys = under("joints.shoulder", max_velocity=1.0, target_position=2.5)
    inputs = []
    for turns in 0, 3:
        mpc = Mpc(load_task("furuta", keys))
        x = [turns * math.tau, 0, 0, 0]
        *_, policy = (mpc.solve(k / 100, x) for k in range(30))
        assert 0.3 < policy.states[:, 2].max() < 0.9
        inputs.append(policy.inputs)
    assert_allclose(*inputs, atol=1e-4)
