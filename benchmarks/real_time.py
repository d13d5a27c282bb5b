"""`cartpole-mpc up` on the wall clock: its start-up, and swing-ups that must miss no policy.

python benchmarks/real_time.py [TASK [OPTION ...]]

Targets: with a warm cache, --help takes 0.3 s and the shortest `up` 5 s. Each run swings up, and
never leaves tracking.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
from checks import at_least, at_most, finish

RUNS = 10
PRIVATE = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": "88"}


def command(*words):
    """The finished process, and its seconds."""
    began = perf_counter()
    done = subprocess.run(
        [Path(sys.executable).with_name("cartpole-mpc"), *words],
        env=os.environ | PRIVATE,
        capture_output=True,
        text=True,
    )
    return done, perf_counter() - began


def start_up():
    for words, limit in ("--help", 0.3), ("up --duration 0.1", 5.0):
        times = [command(*words.split())[1] for _ in range(4)]
        seconds = np.median(times[1:])  # the first warms the caches
        print(f"{words}: {seconds:.2f} s")
        at_most("that time (s)", seconds, limit)


def swing_ups(task):
    good = 0
    for _ in range(RUNS):
        done, _ = command("up", *task, "--duration", "8", "--json")
        tracked = not any(mode in done.stderr for mode in ("balancing", "braking"))
        settled = json.loads(done.stdout)["settle_time"]
        good += tracked and settled is not None
        print(f"  settled at {settled}{'' if tracked else ', but left tracking'}", flush=True)
    print(f"{task[0]}: {good} of {RUNS} swung up without leaving tracking")
    at_least("that number", good, RUNS)


if __name__ == "__main__":
    if not sys.argv[1:]:
        start_up()
    swing_ups(sys.argv[1:] or ["double_cartpole"])
    finish()
