"""A law in the MPC's place, copies of a controller, and `at_target`."""

import copy
import math
import pickle

import numpy as np
import pytest
from bench.laws import random_run
from helpers import UPRIGHT, cli_json, tilt, write
from scipy.linalg import solve_continuous_are

from cartpole_mpc import Controller, InputError, Mode, Mpc, Plant, Target, load_task, simulate


def go(controller, plant, reading, steps):
    for _ in range(steps):
        reading = plant.step(controller.step(*reading))
    return reading


@pytest.mark.parametrize("name", ["dc_cart", "stepper_cart", "desktop_rotary"])
def test_random_full_commands_use_the_travel_and_meet_no_stop(name):
    runs = [random_run(name, seed) for seed in range(2)]
    assert 0.7 < max(run.travel.max() for run in runs) < 1.01


@pytest.mark.parametrize("name", ["cartpole", "furuta", "pendulum", "dc_cart", "stepper_cart"])
def test_the_energy_law_swings_up(name):
    task = load_task(name)
    run = simulate(task, 20, Controller(task, law="energy"))
    assert all(tilt(angle) < 0.1 for angle in run.positions[-200:, -1])


def test_an_lqr_from_the_linearisation_balances_a_cart_with_dry_friction():
    task = load_task("dc_cart", UPRIGHT)
    system = task.linearize()
    assert abs(system.poles).max() < 50
    cost = solve_continuous_are(system.A, system.B, np.diag([100, 100, 1, 1]), [[0.1]])
    gain = 10 * system.B.T @ cost
    run = simulate(task, 3, Controller(task, law=lambda t, x: -gain @ x))
    assert abs(run.positions[:, 1]).max() < 0.1


@pytest.mark.parametrize(
    ("law", "words"),
    [
        (lambda t, x: 1 / 0, "division by zero"),
        (lambda t, x: [math.nan], "NaN"),
        (lambda t, x: [1.0, 2.0], "its command"),
    ],
)
def test_a_law_that_fails_stops_the_rig_with_its_own_error(law, words):
    controller = Controller("cartpole", law=law)
    commands = [controller.step(k / 400, [0, 3], [0, 0]) for k in range(3)]
    assert not np.any(commands)
    assert controller.mode is Mode.STOPPED and words in controller.reason


def test_compare_ranks_laws_and_names_them(tmp_path):
    law = write(tmp_path / "idle.py", "def law(task):\n    return lambda t, x: [0.0]\n")
    options = ["--law", "mpc", "--law", law, "--seeds", 2, "--duration", 4]
    figures = cli_json("compare", "dc_cart", *options, "--out", tmp_path / "out")
    assert [figures["laws"][name]["settled"] for name in ("mpc", "idle")] == [2, 0]
    assert "idle.py" in (tmp_path / "out/comparison.html").read_text()


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize(
    ("name", "keys", "law"),
    [("cartpole_rig", {}, None), ("dc_cart", {"mrt.adapt": True}, None), ("dc_cart", {}, "energy")],
)
def test_a_copy_made_in_mid_swing_goes_on_identically(copied, name, keys, law):
    task = copied(load_task(name, keys))
    controller, plant = Controller(task, law=law), Plant(task)
    reading = go(controller, plant, plant.reset(seed=1), 151)
    twin, its_plant = copied((controller, plant))
    go(controller, plant, reading, 150)
    go(twin, its_plant, reading, 150)
    assert its_plant.state.tolist() == plant.state.tolist()


def test_a_copy_of_an_mpc_plans_identically():
    mpc = Mpc("cartpole")
    x = mpc.solve(0.0, mpc.task.initial_state).states[1]
    twin = pickle.loads(pickle.dumps(mpc))
    assert twin.solve(0.05, x).inputs.tolist() == mpc.solve(0.05, x).inputs.tolist()


def test_a_script_can_move_wait_and_move_again():
    task = load_task("cartpole", UPRIGHT)
    controller, plant = Controller(task), Plant(task)
    reading = plant.reset()
    for place in 0.4, -0.3:
        controller.tune({"joints.slider.target_position": place})
        assert not controller.at_target
        while not controller.at_target:
            reading = go(controller, plant, reading, 10)
            assert reading[0] < 20
        assert plant.state[0] == pytest.approx(place, abs=0.1)


def test_a_limit_that_moves_past_the_rig_brings_it_back():
    task = load_task("cartpole", UPRIGHT | {"joints.slider.initial_position": 0.6})
    controller, plant = Controller(task), Plant(task)
    reading = go(controller, plant, plant.reset(), 10)
    controller.tune({"joints.slider.max_position": 0.3})
    leans = []
    for _ in range(50):
        reading = go(controller, plant, reading, 40)
        leans.append(tilt(plant.state[1]))
    assert plant.state[0] < 0.3 and max(leans) < 0.4


def test_the_lqr_waits_for_a_hand_to_lift_its_pole():
    controller = Controller("dc_cart", law="lqr")
    angles = np.append(np.linspace(math.pi, 0.05, 400), np.full(40, 0.05))
    commands = [controller.step(k / 200, [0, angle]).item() for k, angle in enumerate(angles[:380])]
    assert not any(commands)
    assert controller.reason == "lift the pole to the top, as the law 'lqr' only balances"
    assert any(controller.step(k / 200, [0, angles[k]]).item() for k in range(380, 440))


@pytest.mark.parametrize("turns", [-1, 1, 3])
def test_a_law_gets_its_angles_within_half_a_turn_of_the_target(turns):
    seen = []
    task = load_task("cartpole", {"mrt.guard": False})
    controller = Controller(task, law=lambda t, x: seen.append(x[1]) or [0.0])
    for k, angle in enumerate(np.linspace(math.pi, turns * math.tau + 0.1, 300)):
        controller.step(k / 400, [0, angle], [0, 0])
    assert max(map(abs, seen)) <= math.pi and seen[-1] == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("cartpole", "joints.slider.position_weight", 3),
        ("cartpole", "joints.hinge.min_velocity", -1),
        ("cartpole", "mpc.urgency", 1),
        ("cartpole", "terms.wall", 1),
        ("stepper_cart", "joints.hinge.max_velocity", 1),
    ],
)
def test_under_a_law_a_change_that_would_do_nothing_is_refused(name, key, value):
    controller = Controller(name, law="energy")
    with pytest.raises(InputError, match=f"{key} would do nothing, as the law 'energy'"):
        controller.tune({"joints.slider.max_position": 0.2, key: value})
    assert not controller.settings.changes


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("cartpole", "joints.slider.max_effort", 2),
        ("cartpole", "joints.slider.target_position", 0.2),
        ("cartpole", "mpc.equilibrium", "down"),
        ("cartpole", "joints.slider.max_velocity", 0.1),
        ("stepper_cart", "joints.slider.max_velocity", 0.1),
    ],
)
def test_under_a_law_a_change_that_is_taken_acts(name, key, value):
    task = load_task(name)
    plain, tuned = Controller(task, law="energy"), Controller(task, law="energy")
    tuned.tune({key: value})
    ends = [simulate(task, 1, controller).positions[-1] for controller in (plain, tuned)]
    assert abs(ends[0] - ends[1]).max() > 0.01


@pytest.mark.parametrize(
    ("law", "sees"),
    [
        (lambda t, x, target: target[:1], True),
        (lambda t, x, reference, /: reference[:1], True),
        (lambda t, x, gain=1, *, target=None: gain * target[:1], True),
        (lambda t, x, gain=0.0: [gain], False),
        (lambda *given: [len(given) - 2], False),
    ],
)
def test_a_law_is_given_the_target_only_if_it_asks_for_it(law, sees):
    task = load_task("cartpole", {"joints.slider.target_position": 0.5})
    assert Controller(task, law=law).step(0, [0, 3], [0, 0]) == pytest.approx(0.5 * sees)


def test_a_law_sees_waypoints_and_set_points_and_cannot_spoil_them():
    seen = []

    def law(t, x, target):
        seen.append((target.tolist(), x[1]))
        target[:] = 9
        return [0.0]

    controller = Controller(load_task("cartpole", {"mrt.guard": False, "mrt.delay": 0.01}), law=law)
    controller.set_target(Target([0, 0.01], [[0, 0, 1, 0], [0.4, 0, 1, 0]]))
    for t in 0, 0.0025:
        controller.step(t, [0, -3], [0, 0])
    controller.tune({"joints.hinge.target_position": math.pi})
    for t in 0.005, 0.0075:
        controller.step(t, [0, -3], [0, 0])
    targets, angles = zip(*seen, strict=True)
    hanging = [0.4, math.pi, 0, 0]
    np.testing.assert_allclose(targets, [[0, 0, 1, 0], [0.1, 0, 1, 0], hanging, hanging])
    assert angles == pytest.approx([-3, -3, math.tau - 3, math.tau - 3], abs=0.01)


def test_a_bundled_law_follows_waypoints_in_their_time():
    task = load_task("dc_cart", UPRIGHT)
    controller = Controller(task, law="lqr")
    controller.set_target(Target([2, 3], [[0, 0, 0, 0], [0.2, 0, 0, 0]]))
    cart = simulate(task, 6, controller).positions[:, 0]
    assert cart[[len(cart) // 3, -1]] == pytest.approx([0, 0.2], abs=0.03)


def test_a_law_that_cannot_see_the_target_has_only_that_of_its_task():
    task = load_task("cartpole", {"joints.hinge.initial_position": 0.0, "mrt.guard": False})
    controller, plant = Controller(task, law=lambda t, x: [0.0]), Plant(task)
    reading = plant.reset()
    asks = (
        lambda: controller.tune({"joints.slider.target_position": 0.5}),
        lambda: controller.tune({"mpc.equilibrium": "down"}),
        lambda: controller.set_target(Target([0, 1], [[0.5, 0, 0, 0], [0, 0, 0, 0]])),
    )
    for ask in asks:
        controller.tune({"joints.slider.target_position": 0.0, "joints.slider.max_effort": 3})
        reading = go(controller, plant, reading, 300)
        assert controller.at_target
        with pytest.raises(InputError, match="cannot see a new target"):
            ask()
        assert not controller.at_target and not controller.settings.target.states.any()
