"""`cartpole-mpc up` on the wall clock: its start-up, and swing-ups that must miss no policy.

python benchmarks/real_time.py [TASK [OPTION ...]]
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
from release import COMMIT, ROOT, checkout

RUNS = 10
PRIVATE = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": "88"}


def command(source, *words):
    """The finished process, and its seconds."""
    began = perf_counter()
    done = subprocess.run(
        [Path(sys.executable).with_name("cartpole-mpc"), *words],
        env=os.environ | PRIVATE | {"PYTHONPATH": str(source)},
        cwd=source,
        capture_output=True,
        text=True,
    )
    return done, perf_counter() - began


def start_up():
    with checkout() as release:
        for words in ["--help"], ["up", "--duration", "0.1"]:
            rounds = [[command(source, *words)[1] for source in (ROOT, release)] for _ in range(4)]
            ours, theirs = np.median(rounds[1:], axis=0)  # the first warms the caches
            print(
                f"{' '.join(words)}: {ours:.2f} s, {ours / theirs:.2f} of {COMMIT}'s {theirs:.2f} s"
            )


def swing_ups(task):
    good = 0
    for _ in range(RUNS):
        done, _ = command(ROOT, "up", *task, "--duration", "8", "--json")
        tracked = not any(mode in done.stderr for mode in ("balancing", "braking"))
        settled = json.loads(done.stdout)["settle_time"]
        good += tracked and settled is not None
        print(f"  settled at {settled}{'' if tracked else ', but left tracking'}", flush=True)
    print(f"{task[0]}: {good} of {RUNS} swung up without leaving tracking")


if __name__ == "__main__":
    if not sys.argv[1:]:
        start_up()
    swing_ups(sys.argv[1:] or ["double_cartpole"])
