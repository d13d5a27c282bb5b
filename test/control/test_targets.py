"""A rig is said to be at its target only where it was asked to be."""

import pytest
from bench import Bench

from cartpole_mpc import InputError, Target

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
