import ctypes.util

import numpy as np
import pytest

from cartpole_mpc import Controller, Plant, load_task, observation, simulate

pytest.importorskip("gymnasium")

import gymnasium
from gymnasium.utils.env_checker import check_env

RIG = "cartpole_mpc.gym:Rig-v0"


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


@pytest.mark.parametrize("task", ["cartpole", "dc_cart"])
def test_it_passes_gymnasiums_checks(task):
    check_env(gymnasium.make(RIG, task=task, randomize=0.1).unwrapped, skip_render_check=True)


def test_it_observes_what_a_law_would_and_draws_the_plant_afresh():
    env = gymnasium.make(RIG, task="cartpole", randomize=0.3)
    gained = set()
    for seed in 0, 1, 0:
        _, before = env.reset(seed=seed)
        seen, *_, after = env.step(np.ones(1, np.float32))
        assert seen == pytest.approx(observation(load_task(), after["state"]), abs=1e-5)
        gained.add(round(after["state"][2] - before["state"][2], 6))
    assert len(gained) == 2 and max(gained) / min(gained) > 1.02


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_it_works_in_vector_environments(mode):
    envs = gymnasium.make_vec(RIG, 2, mode, task="dc_cart")
    envs.reset(seed=0)
    seen, rewards, *_ = envs.step(np.ones((2, 1), np.float32))
    envs.close()
    assert seen.shape[0] == 2 and seen[0].tolist() != seen[1].tolist() and (rewards >= 0).all()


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
