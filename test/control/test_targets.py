"""A rig follows its target, and is said to be there only where it was asked to be."""

import numpy as np
import pytest
from bench import Bench

from cartpole_mpc import InputError, Target, load_task
from cartpole_mpc.control.mpc.following import followed
from cartpole_mpc.control.settings import Settings

UPRIGHT = {"joints.hinge.initial_position": 0.0, "mrt.rate": 100, "mpc.rate": 50}
BEYOND = [
    lambda controller: controller.set_target(Target.set_point([1.5, 0, 0, 0])),
    lambda controller: controller.set_target(Target([0, 9], [[-1.5, 0, 0, 0], [0, 0, 0, 0]])),
    lambda controller: controller.tune({"joints.slider.target_position": 0.99}),
]


@pytest.mark.parametrize("ask", BEYOND)
def test_a_target_out_of_reach_is_refused_and_the_rig_is_not_at_it(ask):
    bench = Bench("cartpole", UPRIGHT)
    controller = bench.controller
    bench.run(1)
    assert controller.at_target
    with pytest.raises(InputError, match=r"'slider'.* out of reach.* -0.97 to 0.97 m"):
        ask(controller)
    assert not controller.at_target
    controller.tune({"joints.slider.position_weight": 3})
    assert abs(bench.run(2).position[:, 0]).max() < 0.01 and not controller.at_target

    controller.tune({"joints.slider.target_position": 0.0})
    assert not controller.at_target
    bench.run(3)
    assert controller.at_target


def test_a_task_whose_own_target_is_beyond_the_rail_is_never_at_it():
    keys = {"joints.slider.initial_position": 0.96, "joints.slider.target_position": 1.5}
    bench = Bench("cartpole", UPRIGHT | keys)
    assert bench.run(2).position[-1, 0] > 0.9
    assert not bench.controller.at_target


def sine(size, hertz, with_velocities):
    times = np.arange(0, 7, 0.02)
    rate = 2 * np.pi * hertz
    states = np.zeros((len(times), 4))
    states[:, 0] = size * np.sin(rate * times)
    states[:, 2] = with_velocities * size * rate * np.cos(rate * times)
    return Target(times + 0.5, states)


@pytest.mark.parametrize(("name", "with_velocities"), [("dc_cart", True), ("stepper_cart", False)])
def test_a_sine_is_followed_with_no_tuning(name, with_velocities):
    keys = {"joints.hinge.initial_position": 0.0, "plant.mass_error": 0.1}
    bench = Bench(name, keys)
    target = sine(0.12, 0.4, with_velocities)
    bench.controller.set_target(target)
    trace = bench.run(7).since(2)
    wanted = np.interp(trace.time, target.times, target.states[:, 0])
    assert abs(trace.position[:, 0] - wanted).max() < 0.012


def test_the_reference_leans_as_a_pole_must():
    """For x = X sin(w t), a pole whose own frequency is W leans by x'' / g / (1 + (w / W)^2)."""
    settings = Settings.initial(load_task("stepper_cart"))
    target = sine(0.1, 0.4, True)
    fast = np.full(2, 10.0)
    reference = followed(settings.smoothed, settings.goal, target.times, target.states, fast, 0.02)
    x, lean = reference.states[abs(reference.times - 4) < 1.25, :2].T
    w, W = 0.8 * np.pi, settings.rig.scales.frequency
    assert lean == pytest.approx(-(w**2) * x / 9.81 / (1 + (w / W) ** 2), abs=0.002)


def test_a_jump_between_waypoints_is_as_calm_as_a_new_set_point():
    def widest_lean(target):
        bench = Bench("stepper_cart", {"joints.hinge.initial_position": 0.0})
        bench.controller.set_target(target)
        return bench.run(4).tilt.max()

    there = [0.15, 0, 0, 0]
    assert widest_lean(Target([1, 1.01], [[0] * 4, there])) <= widest_lean(Target.set_point(there))


def test_a_sine_that_is_too_much_for_the_motor_does_not_drop_the_pole():
    bench = Bench("pendulum", {"joints.hinge.initial_position": 0.0})
    target = sine(0.3, 0.4, True)
    bench.controller.set_target(Target(target.times, target.states[:, ::2]))
    assert bench.run(7).tilt.max() < 0.4
