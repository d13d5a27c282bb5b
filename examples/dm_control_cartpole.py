"""Drive dm_control's cartpole swingup. Needs `pip install dm_control`."""

import os
import sys
from pathlib import Path

import numpy as np

from cartpole_mpc import Controller, load_task

os.environ.setdefault("MUJOCO_GL", "disable")  # nothing is rendered
from dm_control import suite

HERE = Path(__file__).parent
FORCE = 10.0  # N for an action of 1


def episode(controller, seed):
    env = suite.load("cartpole", "swingup", task_kwargs={"random": seed})
    step, data, total = env.reset(), env.physics.data, 0.0
    while not step.last():
        step = env.step(controller.step(data.time, data.qpos, data.qvel) / FORCE)
        total += step.reward
    return total


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 20)
    untuned = load_task(HERE / "dm_control_cartpole.urdf", {"joints.slider.max_effort": FORCE})
    tuned = load_task(HERE / "dm_control_cartpole.yaml")
    for name, task in ("untuned", untuned), ("tuned", tuned):
        controller = Controller(task)
        returns = [episode(controller, seed) for seed in seeds]
        print(f"{name}: mean return over {len(seeds)} seeds: {np.mean(returns):.1f}")
