"""The time of an update, beside the first release's in the same run."""

import sys

import numpy as np
from release import COMMIT, worker

SWING_UP = 6.0  # s
ROUNDS = 10


def against_the_release(names):
    with worker(release=False) as today, worker(release=True) as release:
        for name in names:
            # Interleaved, so that a slow moment of the machine slows both alike.
            rounds = [
                [np.median(side("swing_up", name, SWING_UP)["times"]) for side in (today, release)]
                for _ in range(ROUNDS)
            ]
            ours, theirs = np.median(rounds, axis=0) * 1e6
            costs = [side("swing_up", name, 10.0)["cost"] for side in (today, release)]
            print(
                f"{name}: median update {ours:.1f} us, {theirs / ours:.2f} x as fast as {COMMIT}'s"
                f" {theirs:.1f} us; closed-loop cost {costs[0] / costs[1] - 1:+.2%}"
            )


if __name__ == "__main__":
    against_the_release(sys.argv[1:] or ["ocs2_cartpole", "cartpole", "double_cartpole"])
