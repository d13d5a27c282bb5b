import copy
import ctypes.util
import math
import runpy

import numpy as np
import pytest
from helpers import ROOT

from cartpole_mpc import Controller, InputError, Plant, load_task, observation, simulate
from cartpole_mpc.errors import RunError
from cartpole_mpc.task.unknowns import Unknowns

pytest.importorskip("gymnasium")

import gymnasium
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

from cartpole_mpc.gym import RigEnv

RIG = "cartpole_mpc.gym:Rig-v0"
NOISY = {"plant.jitter": 0.2, "plant.joints.hinge.position_noise": 0.003}


def test_simulate_is_a_loop_round_the_plant():
    task = load_task("dc_cart", {"plant.jitter": 0.2, "plant.length_error": 0.1})
    plant, controller = Plant(task), Controller(task)
    reading = plant.reset()
    assert reading[2] is None
    positions = []
    for _ in range(100):
        positions.append(reading[1].tolist())
        reading = plant.step(controller.step(*reading))
    assert simulate(task, 1).positions[:100].tolist() == positions


def beside_mujoco(name, keys, randomize, built, seconds, shares):
    """States and observations: of an environment, and of a law on MuJoCo with the keys `built`."""
    keys = keys | {"mrt.guard": False}
    env = gymnasium.make(RIG, task=load_task(name, keys), randomize=randomize)
    task = load_task(name, keys | built)
    plant, seen = Plant(task), []

    def law(t, x):
        seen.append(observation(task, x))
        return shares(t) * task.rig.command_limits.upper

    controller, reading = Controller(task, law=law), plant.reset()
    ours, theirs = [], []
    observed, info = env.reset(seed=0, options={"state": plant.state})
    for _ in range(round(seconds * task.mrt.rate)):
        command = controller.step(*reading)
        ours.append([*info["state"] / task.rig.state_scale[:4], *observed])
        theirs.append([*plant.state / task.rig.state_scale[:4], *seen[-1]])
        observed, *_, info = env.step([shares(reading.time)])
        reading = plant.step(command)
    return np.array(ours), np.array(theirs)


DRAWN = {
    "cart.mass": (0.6, "slider.mass_scale", 1.2),
    "pole.mass": (0.09, "hinge.mass_scale", 0.75),
    "pole.centre": (0.26, "hinge.length_scale", 1.3),
    "slider.damping": (2.0, "slider.damping", 2.0),
    "slider.friction": (1.0, "slider.friction", 1.0),
    "slider.breakaway": (0.5, "slider.static_friction", 1.5),
    "slider.armature": (0.1, "slider.armature", 0.1),
    "slider.stiffness": (2.0, "slider.stiffness", 2.0),
    "slider.steady_effort": (-0.5, "slider.steady_effort", -0.5),
    "slider.gain": (1.2, "slider.gain", 1.2),
    "slider.dead_band": (1.0, "slider.dead_band", 1.0),
    "slider.lag": (0.03, "slider.lag", 0.03),
    "hinge.zero": (0.05, "hinge.zero", 0.05),
}
PUSHED = {"plant.push_times": [0.3], "plant.joints.hinge.position_noise": 0}
CASES = {
    "a motor": ("dc_cart", {}, 0, {}, 1.1),
    "a stepper": ("stepper_cart", {}, 0, {}, 1.1),
    "a delay, a slew and a push": (
        "cartpole_rig",
        PUSHED | {"joints.slider.max_slew": 200},
        0,
        {},
        1.8,
    ),
    "drawn values": (
        "dc_cart",
        {},
        {name: (value, value) for name, (value, *_) in DRAWN.items()} | {"delay": (0.01, 0.01)},
        {f"plant.joints.{key}": value for _, key, value in DRAWN.values()} | {"plant.delay": 0.01},
        1.0,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_it_moves_and_observes_as_a_law_does_on_mujoco(case):
    """The action would run the cart off its rail, so the keeper takes part."""
    ours, theirs = beside_mujoco(*CASES[case], lambda t: 0.5 + 0.5 * math.sin(9 * t))
    assert 0.9 < theirs[:, 0].max() < 1
    assert abs(ours - theirs)[:, :4].max() < 0.01
    assert abs(ours - theirs)[:, 4:].max() < 0.03  # one count of an encoder may differ


def test_an_end_stop_holds_the_cart_and_throws_the_pole_as_in_mujoco():
    keys = {"joints.slider.initial_position": 0.9, "joints.slider.initial_velocity": 1.5}
    ours, theirs = beside_mujoco("cartpole", keys | {"plant.end_stops": True}, 0, {}, 0.2, np.cos)
    assert ours[:, 0].max() == 1 and abs(theirs[-1, 3]) > 0.3
    assert ours[-1, :4] == pytest.approx(theirs[-1, :4], abs=0.05)


def test_sensors_have_the_stated_noise():
    task = load_task("cartpole", {"plant.joints.slider.velocity_noise": 0.1})
    seen, _ = gymnasium.make_vec(RIG, 1000, task=task).reset(seed=0)
    speeds = seen[:, 3] * task.rig.state_scale[2]
    assert speeds.std() == pytest.approx(0.1, rel=0.1) and abs(speeds.mean()) < 0.01


@pytest.mark.parametrize("task", ["cartpole", "dc_cart"])
def test_it_passes_gymnasiums_checks(task):
    check_env(gymnasium.make(RIG, task=task, randomize=0.1).unwrapped, skip_render_check=True)


def masked(info):
    """Without the entries that Gymnasium marks as void."""
    return {
        key: masked(value) if isinstance(value, dict) else list(value[info[f"_{key}"]])
        for key, value in info.items()
        if not key.startswith("_")
    } | {key: value for key, value in info.items() if key.startswith("_")}


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_batch_gives_what_gymnasiums_own_loop_over_single_ones_gives(mode):
    given = {"task": load_task("dc_cart", NOISY), "randomize": 0.2, "duration": 0.03}
    both = [
        gymnasium.make_vec(RIG, 3, autoreset_mode=mode, **given),
        gymnasium.make_vec(RIG, 3, "sync", {"autoreset_mode": mode}, **given),
    ]
    assert type(both[0]).__name__ == "RigVectorEnv"

    def agreed(call):
        (*ours, our_info), (*theirs, their_info) = map(call, both)
        assert data_equivalence([*ours, masked(our_info)], [*theirs, masked(their_info)], True)
        return ours

    rng = np.random.default_rng(0)
    for seed in 5, None, [9, None, 9]:
        agreed(lambda envs, seed=seed: envs.reset(seed=seed))
        ends = 0
        for step in range(16):
            actions = rng.uniform(-1, 1, (3, 1))
            actions[1] += np.nan if step == 2 else 0
            _, _, terminated, truncated = agreed(lambda envs, a=actions: envs.step(a))
            ended = terminated | truncated
            ends += ended.sum()
            if mode is AutoresetMode.DISABLED and ended.any():
                agreed(lambda envs, mask=ended: envs.reset(options={"reset_mask": mask}))
        assert ends >= 6


def test_it_works_in_other_processes():
    envs = gymnasium.make_vec(RIG, 2, "async", task="dc_cart")
    envs.reset(seed=0)
    seen, rewards, *_ = envs.step(np.ones((2, 1), np.float32))
    envs.close()
    assert seen.shape[0] == 2 and seen[0].tolist() != seen[1].tolist() and (rewards >= 0).all()


def test_a_copy_goes_on_by_itself():
    env = gymnasium.make(RIG, task=load_task("dc_cart", NOISY), action_repeat=20)
    env.reset(seed=0)
    other = copy.deepcopy(env)
    assert data_equivalence(other.step([1.0]), env.step([1.0]), True)


def test_each_member_draws_its_own_values_and_tells_them():
    ranges = {"cart.mass": (1.0, 3.0), "pole.inertia": (0.01, 0.05)}
    envs = gymnasium.make_vec(RIG, 200, task="cartpole", randomize=ranges)
    envs.reset(seed=0, options={"state": [0, math.pi, 0, 0]})
    *_, info = envs.step(np.ones((200, 1)))
    cart, inertia = (info["drawn"][name] for name in ranges)
    assert 1 <= cart.min() < 1.1 and 2.9 < cart.max() <= 3
    felt = cart + 0.2 - (0.2 * 0.5) ** 2 / (inertia + 0.2 * 0.5**2)
    assert info["state"][:, 2] == pytest.approx(5 / felt / 400, rel=1e-4)


def test_a_share_draws_round_the_values_that_identify_names():
    task = load_task("dc_cart")
    unknowns = Unknowns(task, task.rig)
    stated = unknowns.values(np.zeros(unknowns.size))
    _, info = gymnasium.make_vec(RIG, 100, task=task, randomize=0.1).reset(seed=0)
    drawn = {name: values for name, values in info["drawn"].items() if name in stated}
    assert {"cart.mass", "pole.centre", "slider.friction", "slider.gain"} <= set(drawn)
    for name, values in drawn.items():
        assert 0.08 < abs(values / stated[name] - 1).max() <= 0.1
    assert set(stated) == {*DRAWN, "delay", "pole.inertia"} | {
        f"hinge.{leaf}" for leaf in ("damping", "friction", "breakaway", "armature")
    }


@pytest.mark.parametrize(
    ("randomize", "words"),
    [
        ({"cart.mas": (1, 2)}, "Did you mean 'cart.mass'"),
        ({"cart.mass": (2, 1)}, "from low to high"),
        ({"cart.mass": (0, 1)}, "above 0"),
        ({"cart.mass": 0.1}, "range of cart.mass must have shape"),
        ({"slider.friction": (-1, 1)}, "below 0"),
        ({"delay": (0, 20)}, "seconds"),
        (2, "randomize must be from 0"),
    ],
)
def test_a_bad_range_is_refused(randomize, words):
    with pytest.raises(InputError, match=words):
        gymnasium.make(RIG, randomize=randomize)


def test_reset_takes_a_start_and_refuses_the_unknown():
    env, envs = gymnasium.make(RIG), gymnasium.make_vec(RIG, 2)
    starts = [[0.1, 0.2, 0.3, 0.4], [0.0, 3.0, 0.0, 0.0]]
    seen, info = env.reset(options={"state": starts[0]})
    assert info["state"].tolist() == starts[0]
    assert seen == pytest.approx(observation(load_task(), starts[0]))
    assert envs.reset(options={"state": starts})[1]["state"].tolist() == starts
    for each in env, envs:
        for options in {"start": starts[0]}, {"state": [0, 0]}, {"state": [np.nan] * 4}:
            with pytest.raises(InputError, match="state"):
                each.reset(options=options)
    env.reset(options={"state": [0, 0, 0, 1e7]})
    with pytest.raises(RunError, match="blew up"):
        env.step([0.0])


def truncated_at(env, most=100):
    env.reset(seed=0)
    steps = range(1, most + 1)
    return next((k for k in steps if np.all(env.step(0 * env.action_space.low)[3])), None)


def test_the_registry_has_the_length_of_the_default_tasks_episode():
    gymnasium.make(RIG, task="dc_cart").reset()
    length = math.ceil(40 / load_task().rig.scales.frequency * 400)
    assert gymnasium.spec("Rig-v0").max_episode_steps == length
    assert gymnasium.make(RIG).spec.max_episode_steps == length


@pytest.mark.parametrize("mode", [None, "vector_entry_point", "sync"])
@pytest.mark.parametrize(
    ("given", "length"),
    [
        ({}, math.ceil(40 / load_task("dc_cart").rig.scales.frequency * 200 / 50)),
        ({"duration": 1}, 4),
        ({"max_episode_steps": 7}, 7),
        ({"max_episode_steps": 70}, 70),
        ({"max_episode_steps": -1}, None),
    ],
)
def test_an_episode_lasts_as_long_as_its_spec_says(mode, given, length):
    given = given | {"task": "dc_cart", "action_repeat": 50}
    env = gymnasium.make_vec(RIG, 1, mode, **given) if mode else gymnasium.make(RIG, **given)
    assert (env.envs[0] if mode == "sync" else env).spec.max_episode_steps == length
    assert truncated_at(env) == length
    assert truncated_at((gymnasium.make_vec if mode else gymnasium.make)(env.spec)) == length


def test_one_that_is_built_with_no_registry_ends_its_episodes_too():
    assert truncated_at(RigEnv("dc_cart", duration=0.05)) == 10


@pytest.mark.parametrize(("task", "repeat"), [("cartpole", 8), ("dc_cart", 2)])
def test_the_mpcs_actions_swing_each_member_up_in_each_episode(task, repeat):
    envs = gymnasium.make_vec(RIG, 2, task=task, action_repeat=repeat, randomize=0.05)
    for seed in 0, 2:
        envs.reset(seed=seed)
        for _ in range(envs.spec.max_episode_steps):
            actions = envs.mpc_action()
            assert actions in envs.action_space and (actions == envs.mpc_action()).all()
            _, rewards, *_ = envs.step(actions)
        assert rewards.min() > 0.9


def test_the_training_example_writes_a_law_that_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = runpy.run_path(str(ROOT / "examples/train.py"))
    example["train"](generations=1)
    task = load_task("dc_cart")
    act = example["law"](task)
    assert act(0.0, np.zeros(4)) == 0 and 0 < abs(act(1.0, np.ones(4))) <= 12


@pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="it needs libosmesa6")
def test_it_renders_the_rig_as_it_moves():
    env = gymnasium.make(RIG, render_mode="rgb_array", action_repeat=200)
    env.reset(seed=0)
    before = env.render()
    env.step(np.ones(1, np.float32))
    after = env.render()
    env.close()
    assert before.dtype == np.uint8 and before.shape[2] == 3 and (before != after).any()


def test_an_action_that_is_nan_ends_the_episode_with_no_reward():
    env = gymnasium.make("cartpole_mpc.gym:Rig-v0", task="cartpole").unwrapped
    env.reset(seed=0)
    seen, reward, terminated, *_ = env.step([np.nan])
    assert np.isfinite(seen).all() and reward == 0 and terminated


def test_a_two_wheeler_is_seen_by_its_imu_is_pushed_and_ends_when_it_falls():
    task = load_task("balancer", {"plant.push_times": [0.3], "plant.push_force": [3, 0, 0]})
    env = gymnasium.make(RIG, task=task, duration=2).unwrapped
    env.reset(seed=0, options={"state": [0.05, 0, 0, 0, 0, 0]})
    wheels = []
    for _ in range(300):
        seen, _, terminated, _, info = env.step(env.mpc_action())
        assert not terminated
        assert 0 < abs(seen[0] - np.sin(info["state"][0])) < 0.06
        wheels.append(info["state"][1])
    unpushed = gymnasium.make(RIG, task="balancer", duration=2).unwrapped
    unpushed.reset(seed=0, options={"state": [0.05, 0, 0, 0, 0, 0]})
    alone = [unpushed.step(unpushed.mpc_action())[4]["state"][1] for _ in range(100)]
    assert wheels[99] - alone[99] > 0.2
    while not terminated:
        _, _, terminated, _, info = env.step([1, 1])
    assert info["state"][0] == pytest.approx(-0.8, abs=0.15)
