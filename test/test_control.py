import math

import numpy as np
import pytest
from helpers import UPRIGHT, simulate, tilt
from numpy.testing import assert_allclose

from cartpole_mpc import Controller, InputError, Mode, Mpc, Status, Target, load_task
from cartpole_mpc.control.mrt import Mrt
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.protocol.wire import PolicyFormat
from cartpole_mpc.simulation.loop import Loop
from cartpole_mpc.simulation.simulator import Simulator


def drive(controller, task, duration, measure=lambda t, q, v: (t, q, v)):
    simulator, positions = Simulator(task), []
    while simulator.time < duration:
        simulator.step(controller.step(*measure(*simulator.measurement)))
        positions.append(simulator.plant.state[:2])
    return np.array(positions)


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


def test_wrapped_angles_and_epoch_stamps_change_nothing():
    task, rng = load_task(), np.random.default_rng(0)
    plain = drive(Controller(task), task, 7)
    odd = drive(
        Controller(task),
        task,
        7,
        lambda t, q, v: (t + 1.8e9, q + np.array([0, math.tau]) * rng.integers(-2, 3), v),
    )
    assert_allclose(odd, plain, atol=0.01)


def test_the_mpc_takes_a_jump_of_a_whole_turn_in_its_stride():
    first, second = Mpc(load_task()), Mpc(load_task())
    for mpc in (first, second):
        mpc.solve(0, [0, 3, 0, 0])
    jumped = second.solve(0.01, [0, 3 - math.tau, 0, 0])
    assert_allclose(jumped.inputs, first.solve(0.01, [0, 3, 0, 0]).inputs, atol=1e-6)


@pytest.mark.parametrize(
    ("x", "status"),
    [
        ([0, math.nan, 0, 0], Status.BAD_STATE),
        ([0, 0, 0, 1e200], Status.DIVERGED),
        ([1.4, 0, 0, 0], Status.LIMITS_VIOLATED),
    ],
)
@pytest.mark.parametrize("warm", [False, True])
def test_a_bad_state_gives_a_safe_policy_and_the_next_update_recovers(x, status, warm):
    mpc = Mpc(load_task())
    if warm:
        mpc.solve(0, [0, 0.05, 0, 0])
    policy = mpc.solve(0.01, x)
    assert policy.status is status
    assert policy.times[0] == 0.01  # or the MRT could not tell which observation it answers
    assert np.isfinite(PolicyFormat(mpc.task).encode(policy)).all()
    assert abs(policy.inputs).max() <= 5
    if status is Status.LIMITS_VIOLATED:
        assert policy.violation == pytest.approx(0.4, abs=0.02)
    after = mpc.solve(0.02, [0, 0.05, 0, 0])
    assert after.status in (Status.CONVERGED, Status.IMPROVING)
    assert after.cost < 1


def test_an_unreachable_target_is_reported_and_approached():
    verdict, steps = simulate("cartpole", UPRIGHT | {"joints.slider.target_position": 3}, 6)
    assert steps[-1].policy.message == "the target is out of reach by 2"
    assert 0.9 < steps[-1].measurement.position[0] < 1
    assert verdict.settled
    assert verdict.findings() == ["The target of 'slider', 3, is outside its limits."]


@pytest.mark.parametrize("seed", range(4))
def test_encoders_delay_wrong_masses_and_a_steady_force_at_once(seed):
    faults = {"measure_velocity": False, "delay": 0.03, "mass_error": 0.15, "seed": seed}
    faults |= {
        "joints.slider.resolution": 1e-4,
        "joints.hinge.resolution": math.tau / 4096,
        "joints.slider.steady_effort": 0.4,
    }
    plant = load_task("cartpole", {f"plant.{key}": value for key, value in faults.items()})
    positions = drive(Controller(load_task("cartpole", {"mrt.delay": 0.03})), plant, 15)
    assert abs(positions[:, 0]).max() < 1
    assert abs(positions[-800:, 0]).max() < 0.01
    assert max(map(tilt, positions[-800:, 1])) < 0.05


def test_a_heavy_cart_that_strays_from_its_plan_keeps_to_the_rail():
    faults = {"measure_velocity": False, "delay": 0.03, "mass_error": 0.15, "seed": 10}
    faults |= {f"joints.{joint}.position_spread": 0.3 for joint in ("slider", "hinge")}
    faults |= {"joints.slider.steady_effort": 0.4}
    keys = {f"plant.{key}": value for key, value in faults.items()} | {"mrt.delay": 0.03}
    verdict, _ = simulate("cartpole", keys, 9)
    assert verdict.settled and not verdict.findings()


def test_a_target_in_the_margin_is_reported():
    policy = Mpc(load_task("cartpole", {"joints.slider.target_position": 0.99})).solve(0, [0] * 4)
    assert policy.message == "the target is out of reach by 0.02"


def test_a_tuned_weight_replaces_earlier_matrices():
    plain, other = Mpc("cartpole"), Mpc("cartpole")
    other.set_weights(Q=np.eye(4))
    for mpc in (plain, other):
        mpc.tune({"joints.slider.position_weight": 30})
    assert other.solve(0, [0.2, 0, 0, 0]).cost == plain.solve(0, [0.2, 0, 0, 0]).cost


def test_a_known_delay_is_predicted_exactly():
    task = load_task("cartpole", {"plant.backend": "dummy", "plant.delay": 0.05, "mrt.delay": 0.05})
    _, steps = simulate("cartpole", dict(task.stated()), 1)
    assert_allclose(
        steps[200].policy.states[0], np.concatenate(steps[220].measurement[1:]), atol=1e-8
    )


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
    task = load_task("cartpole", UPRIGHT)
    controller = Controller(task)
    controller.tune({"joints.slider.max_effort": 2, "joints.slider.target_position": 0.4})
    assert drive(controller, task, 7)[-1, 0] == pytest.approx(0.4, abs=0.01)
    assert abs(controller.step(0, [0, -0.3], [0, 0])) == [2]
    with pytest.raises(InputError, match="cannot change"):
        controller.tune({"mpc.steps": 5})


def alone(task, target, duration):
    """The MRT with no MPC."""
    simulator, mrt, states = Simulator(task), Mrt(task), []
    mrt.configure(mrt.settings.aimed(Target.set_point(target)))
    while simulator.time < duration:
        t, q, v = simulator.measurement
        mrt.observe(t, q.tolist(), None if v is None else v.tolist())
        mrt.command()
        simulator.step(mrt.effort)
        states.append(simulator.plant.state)
    return mrt, np.array(states)


@pytest.mark.parametrize(
    "name", ["cartpole", "cartpole_rig", "furuta", "acrobot", "double_cartpole", "pendulum"]
)
def test_alone_near_the_goal_the_mrt_balances_at_the_target(name):
    joints = list(load_task(name).joints)
    task = load_task(name, {f"joints.{joint}.initial_position": 0.003 for joint in joints})
    settings = Settings.initial(task)
    goal = settings.target.states[-1].copy()
    goal[0] += 0.0 if settings.rig.scales.swinging[0] else 0.8
    mrt, states = alone(task, goal, 9)
    assert mrt.mode is Mode.BALANCING
    assert_allclose(states[-1, : len(joints)], goal[: len(joints)], atol=0.02)


@pytest.mark.parametrize(
    "start", [(0.5, 2.0, 0.8, 3.0), (-0.6, 0.3, -0.5, 4.0), (0.9, 0.9, 0.2, 0.0)]
)
def test_alone_far_from_the_goal_the_mrt_stops_the_cart_on_the_rail(start):
    names = [
        f"joints.{j}.initial_{part}"
        for part in ("position", "velocity")
        for j in ("slider", "hinge")
    ]
    _, states = alone(load_task("cartpole", dict(zip(names, start, strict=True))), np.zeros(4), 5)
    assert abs(states[:, 0]).max() < 1
    assert abs(states[-400:, 2]).max() < 0.05


def test_no_corruption_of_a_policy_gets_a_bad_effort_out():
    task, rng = load_task(), np.random.default_rng(0)
    wire = PolicyFormat(task)
    good = wire.encode(Mpc(task).solve(0, [0, 0.1, 0, 0]))
    mrt = Mrt(task)
    refused = 0
    for _ in range(300):
        data = good.copy()
        data[rng.integers(0, 30, 2)] = rng.choice([math.nan, math.inf, 1e300, 1e90, -7.0, 0.0])
        mrt.restart()
        mrt.observe(0, [0, 0.1], [0, 0])
        try:
            mrt.accept(wire.decode(data).policy)
        except InputError:
            refused += 1
        mrt.observe(0.0025, [0, 0.11], [0, 0.1])
        assert abs(mrt.command()[0]) <= 5
    assert refused > 200


@pytest.mark.parametrize("glitch", [[1, 0], [0, 1], [0, 3]])
def test_one_wild_encoder_reading_is_passed_over(glitch):
    task = load_task("cartpole", UPRIGHT)
    positions = drive(
        Controller(task), task, 3, lambda t, q, v: (t, q + np.array(glitch) * (t == 1), None)
    )
    assert abs(positions[:, 1]).max() < 0.05


def test_a_policy_whose_inputs_do_not_give_its_states_is_refused():
    task = load_task()
    policy, mrt = Mpc(task).solve(0, [0, 0.01, 0, 0]), Mrt(task)
    mrt.observe(0, [0, 0.01], [0, 0])
    policy.inputs[:] = 5
    with pytest.raises(InputError, match="first step"):
        mrt.accept(policy)


def test_alone_the_mrt_holds_a_driven_arm_inside_its_stops():
    keys = {"max_effort": 20, "min_position": -2, "max_position": 2, "initial_position": 1.2}
    task = load_task("pendulum", {f"joints.hinge.{leaf}": value for leaf, value in keys.items()})
    _, states = alone(task, np.zeros(2), 3)
    assert abs(states[:, 0]).max() < 1.5
    assert abs(states[-1, 1]) < 0.01
