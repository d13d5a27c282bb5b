"""Drive Gymnasium's Pendulum-v1 with the bundled pendulum task. Needs `pip install gymnasium`."""

import math
import sys

import gymnasium
import numpy as np

from cartpole_mpc import Controller, load_task


def episode(env, controller, seed):
    (cos, sin, rate), _ = env.reset(seed=seed)
    total = 0.0
    for step in range(env.spec.max_episode_steps):
        torque = controller.step(step * env.unwrapped.dt, [math.atan2(sin, cos)], [rate])
        (cos, sin, rate), reward, *_ = env.step(torque)
        total += reward
    return total


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 100)
    env, controller = gymnasium.make("Pendulum-v1"), Controller(load_task("pendulum"))
    returns = [episode(env, controller, seed) for seed in seeds]
    print(f"mean return over {len(seeds)} seeds: {np.mean(returns):.1f}")
