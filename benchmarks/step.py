"""The time of Controller.step with the guard on.

python benchmarks/step.py [TASK ...] [ROUNDS]

Each round is a swing-up of 10 s in MuJoCo, and the MPC's updates are part of the steps. Lock step
repeats exactly, so each step counts with its least time in any round, which is free of the noise.
Targets: no step after the first takes over 15 times the mean, or with mrt.adapt twice the worst.
"""

import sys
from pathlib import Path
from time import perf_counter

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

import numpy as np
from bench import Bench
from checks import at_most, expect, finish

from cartpole_mpc import Controller, load_task

TASKS = ("cartpole_rig", "dc_cart", "desktop_rotary", "double_cartpole")
DURATION = 10.0  # s


class Timed(Controller):
    def __init__(self, task):
        super().__init__(task)
        self.times = []

    def step(self, t, position, velocity=None):
        began = perf_counter()
        command = super().step(t, position, velocity)
        self.times.append(perf_counter() - began)
        return command


def swing_up(name, adapt):
    """The microseconds of each step after the first."""
    keys = {"mrt.adapt": adapt}
    controller = Timed(load_task(name, keys))
    trace = Bench(name, keys, controller=controller).run(DURATION)
    expect(trace.up_since < DURATION and trace.stop_time is None, f"{name} swings up")
    return 1e6 * np.array(controller.times[1:])


def measure(name, rounds):
    # Interleaved, so that a slow moment slows both alike.
    plain, adapting = np.min([[swing_up(name, a) for a in (False, True)] for _ in range(rounds)], 0)
    print(
        f"{name}: mean step {plain.mean():.1f} us; worst {plain.max():.0f} us, and with mrt.adapt"
        f" {adapting.max():.0f} us (mean {adapting.mean():.1f} us)",
        flush=True,
    )
    at_most("the worst step over the mean", plain.max() / plain.mean(), 15)
    at_most("the worst with mrt.adapt over that without", adapting.max() / plain.max(), 2)


if __name__ == "__main__":
    count = next((int(word) for word in sys.argv[1:] if word.isdigit()), 5)
    for task_name in [word for word in sys.argv[1:] if not word.isdigit()] or TASKS:
        measure(task_name, count)
    finish()
