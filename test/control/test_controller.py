import math

import pytest
from bench import CARTPOLE, Bench, faults
from helpers import UPRIGHT, simulate, tilt
from numpy.testing import assert_allclose

from cartpole_mpc import Controller, InputError, Mode, Target, load_task
from cartpole_mpc.simulation.loop import Loop

DELAYED = {"plant.delay": 0.03, "mrt.delay": 0.03, "mrt.guard": False}


@pytest.mark.parametrize("backend", ["mujoco", "dummy"])
def test_the_cartpole_is_up_by_5_9_seconds_inside_its_limits(backend):
    _, steps = simulate("cartpole", {"plant.backend": backend}, 10)
    assert max(tilt(s.measurement.position[1]) for s in steps if s.measurement.time >= 5.9) < 0.05
    assert max(abs(s.measurement.position[0]) for s in steps) < 1
    assert max(abs(s.effort[0]) for s in steps) == 5
    assert sum(s.policy is not None for s in steps) == 1001


@pytest.mark.parametrize(
    "name", ["ocs2_cartpole", "pendulum", "double_cartpole", "acrobot", "furuta", "cartpole_rig"]
)
def test_each_bundled_task_swings_up(name):
    verdict, _ = simulate(name, {}, 14)
    assert verdict.settled
    assert not verdict.findings()


@pytest.mark.parametrize("seed", range(4))
def test_random_starts_settle(seed):
    spread = {
        "slider.position": 0.5,
        "hinge.position": 3.14,
        "slider.velocity": 0.5,
        "hinge.velocity": 4,
    }
    overrides = {f"plant.joints.{name}_spread": value for name, value in spread.items()}
    verdict, _ = simulate("cartpole", overrides | {"plant.seed": seed}, 9.5)
    assert verdict.settled
    assert not verdict.findings()


@pytest.mark.parametrize(
    "option", [{"mpc.feedback": False}, {"mpc.warm_start": False, "mpc.guesses": 1, "mpc.rate": 20}]
)
def test_feedforward_only_and_cold_starts_balance(option):
    verdict, steps = simulate("cartpole", option | {"joints.hinge.initial_position": 0.1}, 3)
    assert verdict.settled
    assert steps[0].policy.gains.any() == ("mpc.feedback" not in option)


def test_waypoints_are_anticipated():
    loop = Loop(load_task("cartpole", UPRIGHT))
    loop.controller.set_target(
        Target([0, 2.013, 4.013], [[x, 0, 0, 0] for x in (0, -0.5, 0.5)], events=[2.013, 4.013])
    )
    cart = {round(s.measurement.time, 4): s.measurement.position[0] for s in loop.steps(7)}
    assert [cart[2.0125], cart[4.0125]] == pytest.approx([-0.5, 0.5], abs=0.07)
    assert cart[7] == pytest.approx(0.5, abs=0.01)


class TurnsAndEpoch(faults.Fault):
    def misread(self, bench, readings):
        readings[1] += math.tau * bench.rng.integers(-2, 3)

    def stamp(self, bench, t):
        return t + 1.8e9


def test_wrapped_angles_and_epoch_stamps_change_nothing():
    plain = Bench("cartpole").run(7)
    odd = Bench("cartpole", faults=[TurnsAndEpoch()]).run(7)
    assert_allclose(odd.position, plain.position, atol=0.01)


def test_an_unreachable_target_is_reported_and_approached():
    verdict, steps = simulate("cartpole", UPRIGHT | {"joints.slider.target_position": 3}, 6)
    assert steps[-1].policy.message == "the target is out of reach by 2"
    assert 0.9 < steps[-1].measurement.position[0] < 1
    assert verdict.poles_since is not None and not verdict.settled
    assert verdict.findings()[1:] == ["The target of 'slider', 3, is outside its limits."]


@pytest.mark.parametrize("masses", [(0.85, 0.85), (0.85, 1.15), (1.15, 0.85), (1.15, 1.15)])
def test_encoders_delay_wrong_masses_and_a_steady_force_at_once(masses):
    trace = Bench(CARTPOLE, DELAYED, [faults.Masses(masses), faults.Pull(0, 0.4)]).run(15)
    assert trace.travel.max() < 1
    assert abs(trace.since(13).position[:, 0]).max() < 0.01
    assert trace.since(13).tilt.max() < 0.05


@pytest.mark.parametrize("pole", [-0.3, 0.3])
@pytest.mark.parametrize("cart", [-0.3, 0.0, 0.3])
def test_a_heavy_cart_that_strays_from_its_plan_keeps_to_the_rail(cart, pole):
    keys = {"joints.slider.initial_position": cart, "joints.hinge.initial_position": math.pi + pole}
    wrong = [faults.Masses((1.15, 1.15)), faults.Pull(0, 0.4)]
    trace = Bench(CARTPOLE, DELAYED | keys | {"mrt.rate": 200}, wrong).run(10)
    assert trace.travel.max() < 1
    assert trace.up_since < 9


def test_controller_input_faults():
    controller = Controller("cartpole")
    with pytest.raises(InputError, match="position must have shape"):
        controller.step(0, [0], [0, 0])
    with pytest.raises(InputError, match="seconds"):
        controller.step(1.8e18, [0, 0], [0, 0])
    first = controller.step(0, [0, 0.1], [0, 0])
    assert controller.step(0.0025, [0, math.nan], [0, 0]) == [0]
    assert controller.mode is Mode.STOPPED
    assert controller.step(0.005, [0, 0.1], [0, 0]) > 1
    assert controller.step(0, [0, 0.1], [0, 0]) == first  # a new run


def test_tuning_moves_the_clamp_and_the_target():
    bench = Bench("cartpole", UPRIGHT)
    controller = bench.controller
    controller.tune({"joints.slider.max_effort": 2, "joints.slider.target_position": 0.4})
    assert bench.run(7).position[-1, 0] == pytest.approx(0.4, abs=0.01)
    assert abs(controller.step(0, [0, -0.3], [0, 0])) == [2]
    with pytest.raises(InputError, match="cannot change"):
        controller.tune({"mpc.steps": 5})
