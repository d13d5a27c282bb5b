"""Speed and memory of Mpc.solve on ocs2_cartpole, beside other solvers in the same run.

python benchmarks/solver.py [UPDATES]

Targets: a cold solve is 3 times as fast as any other solver's, and its cost within 0.1% of their
best. One iteration for each update costs 2% more than converging. Ten times the steps take 15 times
as long. Memory grows by 1 MB at most in all the UPDATES.
"""

import contextlib
import os
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import peers
from checks import at_least, at_most, finish

from cartpole_mpc import Mpc, load_task

TASK = "ocs2_cartpole"
SWING_UP, PERIOD = 6.0, 0.01  # s


def timed(function, *arguments):
    began = perf_counter()
    result = function(*arguments)
    return perf_counter() - began, result


def closed_loop(mpc, duration=SWING_UP):
    """The time of each warm update, and the effort cost paid plus the cost still planned."""
    system, x, times, cost = mpc.task.model.system(["slider"]), mpc.task.initial_state, [], 0.0
    mpc.reset()
    for k in range(round(duration / PERIOD)):
        seconds, policy = timed(mpc.solve, k * PERIOD, x)
        times.append(seconds)
        cost += peers.R * policy.inputs[0, 0] ** 2 / 2 * PERIOD
        x = system.step(x, policy.inputs[0], PERIOD)
    return times[1:], cost + policy.cost


def against_peers():
    mpc, urdf = Mpc(load_task(TASK)), Path(__file__).parents[1] / "urdf/cartpole.urdf"

    def cold():
        mpc.reset()
        return mpc.solve(0.0, peers.START).cost

    solvers = {"ours": cold, "FATROP": peers.nlp("fatrop"), "IPOPT": peers.nlp("ipopt")}
    solvers["Crocoddyl"] = peers.box_ddp(urdf.read_text())
    times, costs, updates = {name: [] for name in solvers}, {}, []
    for _ in range(20):  # interleaved, so that a slow moment of the machine slows all alike
        for name, solve in solvers.items():
            solve()
            seconds, costs[name] = timed(solve)
            times[name].append(seconds)
        updates += closed_loop(mpc)[0]
    median = {name: np.median(values) for name, values in times.items()}
    for name, seconds in median.items():
        print(
            f"cold {name}: {seconds * 1e3:.2f} ms,"
            f" {seconds / median['ours']:.1f} x ours, cost {costs[name]:.5f}"
        )
        if name != "ours":
            at_least(f"{name}'s time against ours", seconds / median["ours"], 3)
    at_most("our cost against the best", costs["ours"] / min(costs.values()), 1.001)
    for name, seconds in zip(
        ("median", "p99", "worst"), np.percentile(updates, [50, 99, 100]), strict=True
    ):
        print(
            f"update {name}: {seconds * 1e6:.0f} us,"
            f" 1/{median['FATROP'] / seconds:.0f} of FATROP's cold solve"
        )
    ours, converged = (
        closed_loop(m, 10.0)[1] for m in (mpc, Mpc(load_task(TASK, {"mpc.iterations": 1000})))
    )
    print(
        f"closed-loop cost: {ours:.4f}, {ours / converged - 1:+.2%} on converging at every update"
    )
    at_most("that ratio", ours / converged, 1.02)


def scaling():
    mpcs, builds = {}, {}
    for steps in (100, 1000):
        builds[steps], mpcs[steps] = timed(
            Mpc, load_task(TASK, {"mpc.steps": steps, "model.gravity": 9.8})
        )
    rounds = [[np.median(closed_loop(mpc)[0]) for mpc in mpcs.values()] for _ in range(5)]
    short, long = np.median(rounds, axis=0)
    print(f"10 x the steps: {long / short:.1f} x the update time")
    at_most("that ratio", long / short, 15)
    print(f"first build, with compiling: {builds[100]:.2f} s and {builds[1000]:.2f} s")


def memory(updates):
    def resident():
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGESIZE") / 1e6

    mpc, sizes = Mpc(load_task(TASK)), []
    for _ in range(updates // round(SWING_UP / PERIOD) + 1):
        closed_loop(mpc)
        sizes.append(resident())
    print(f"memory over {updates} updates: {sizes[0]:.1f} MB to {sizes[-1]:.1f} MB")
    at_most("its growth (MB)", sizes[-1] - sizes[0], 1)


if __name__ == "__main__":
    # An empty cache, to time compiling; and CasADi's JIT writes into the working folder.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["XDG_CACHE_HOME"] = scratch
        scaling()
        against_peers()
        memory(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
    finish()
