"""The time of Controller.step with the guard on, beside the second release's in the same run.

python benchmarks/step.py [TASK ...] [ROUNDS]

Each round is a swing-up of 10 s in MuJoCo, and the MPC's updates are part of the steps. Lock step
repeats exactly, so each step counts with its least time in any round, which is free of the noise.
"""

import json
import sys
from pathlib import Path
from time import perf_counter

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

import numpy as np
from bench import Bench
from release import worker

from cartpole_mpc import Controller, load_task

RELEASE = "62e069a"
TASKS = ("cartpole_rig", "dc_cart", "desktop_rotary")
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
    """The seconds of each step, and what went wrong, if anything did."""
    keys = {"mrt.guard": True, "mrt.adapt": adapt}
    controller = Timed(load_task(name, keys))
    trace = Bench(name, keys, controller=controller).run(DURATION)
    up = trace.up_since < DURATION and trace.stop_time is None
    return controller.times, "" if up else f"NOT UP: {trace.reason}"


def compare(name, rounds, today, release):
    sides = {"today": (today, False), RELEASE: (release, False), "mrt.adapt": (today, True)}
    times = {label: [] for label in sides}
    for turn in range(rounds):  # interleaved, so that a slow moment slows all alike
        for label, (side, adapt) in sides.items():
            seconds, failure = side("swing_up", name, adapt)
            times[label].append(seconds)
            if failure and not turn:
                print(f"{name}, {label}: {failure}")
    ours, theirs, adapting = (1e6 * np.min(runs, axis=0) for runs in times.values())
    worst = ours[1:].max()
    print(
        f"{name}: mean step {ours.mean():.1f} us, {theirs.mean() / ours.mean():.2f} x as fast as"
        f" {RELEASE}'s {theirs.mean():.1f} us; median {np.median(ours):.1f} us,"
        f" first {ours[0]:.0f} us\n"
        f"  worst after the first {worst:.0f} us, and {RELEASE}'s {theirs[1:].max():.0f} us;"
        f" with mrt.adapt {adapting[1:].max():.0f} us, which is {adapting[1:].max() / worst:.2f} x"
        f" that without (mean {adapting.mean():.1f} us)",
        flush=True,
    )


def main(words):
    rounds = next((int(word) for word in words if word.isdigit()), 5)
    script = ("step.py", "--serve")
    with worker(False, RELEASE, script) as today, worker(True, RELEASE, script) as release:
        for name in [word for word in words if not word.isdigit()] or TASKS:
            compare(name, rounds, today, release)


if __name__ == "__main__":
    if sys.argv[1:] == ["--serve"]:
        for line in sys.stdin:
            _, *arguments = json.loads(line)
            print(json.dumps(swing_up(*arguments)), flush=True)
    else:
        main(sys.argv[1:])
