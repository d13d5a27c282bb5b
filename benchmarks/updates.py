"""The time of an update: at the median, at its worst, and on longer chains.

python benchmarks/updates.py [median] [worst] [chains]

Targets: the median takes a hundredth of FATROP's cold solve of `ocs2_cartpole` for each pole.
The worst takes less than that solve, and each rig is up at the end. A chain's time grows by less
than the cube of its joints.
"""

import contextlib
import os
import sys
import tempfile
from pathlib import Path
from time import perf_counter, thread_time
from timeit import timeit

import numpy as np
import peers
from checks import at_most, expect, finish
from robustness import cart_pole_urdf

from cartpole_mpc import Mpc, Target, load_task
from cartpole_mpc.paths import bundled_tasks
from cartpole_mpc.simulation.loop import Loop
from cartpole_mpc.task.rig import Rig

SWING_UP = 6.0  # s
ROUNDS = 10


def swing_up(mpc):
    """The seconds of each warm update, in closed loop with the model."""
    system = mpc.task.model.system(mpc.task.actuated)
    x = mpc.task.initial_state
    times = []
    mpc.reset()
    for k in range(round(SWING_UP * 100)):
        began = perf_counter()
        policy = mpc.solve(k / 100, x)
        times.append(perf_counter() - began)
        x = system.step(x, policy.inputs[0], 0.01)
    return times[1:]


def median():
    fatrop = peers.nlp("fatrop")
    for name, poles in ("ocs2_cartpole", 1), ("cartpole", 1), ("double_cartpole", 2):
        mpc = Mpc(name)
        # Interleaved, so that a slow moment of the machine slows both alike.
        rounds = [(np.median(swing_up(mpc)), timeit(fatrop, number=1)) for _ in range(ROUNDS)]
        ours, theirs = np.median(rounds, axis=0)
        print(f"{name}: median update {ours * 1e6:.1f} us, 1/{theirs / ours:.0f} of FATROP's solve")
        at_most("that share", ours / theirs, poles / 100)


def eventful_run(name):
    """The CPU time of each update after the first, and the verdict.

    It swings up, is knocked over by hard pushes, and has its target moved and moved back.
    """
    task = load_task(name, {"mrt.rate": min(load_task(name).mrt.rate, 200)})
    rig = Rig.from_task(task)
    loop = Loop(task)
    horizon = task.mpc.horizon
    home = task.column("target_position")
    away = home + np.where(
        rig.scales.swinging, np.pi * (np.arange(rig.n) == rig.n - 1), 0.2 * rig.scales.position
    )
    pole = int(np.flatnonzero(rig.scales.swinging)[-1])

    def push(share):
        q = loop.simulator.plant.state[: rig.n]
        link = rig.model.tree.joints[pole].link
        impulse = (
            share * rig.scales.velocity[pole] / np.linalg.inv(rig.model.mass_matrix(q))[pole, pole]
        )
        loop.simulator.push(link, rig.model.jacobian(q, link)[:, pole] * impulse / 0.1)

    events = [
        (0.5, lambda: push(-1.0)),
        (1.6, lambda: push(2.0)),
        (2.8, lambda: loop.controller.set_target(Target.at_rest(away))),
        (3.6, lambda: loop.controller.set_target(Target.at_rest(home))),
    ]
    times = []
    solve = Mpc.update

    def timed(*arguments):
        began = thread_time()
        policy = solve(*arguments)
        times.append(thread_time() - began)
        return policy

    Mpc.update = timed
    for step in loop.steps(6 * horizon):
        if events and step.measurement.time >= events[0][0] * horizon:
            events.pop(0)[1]()
    Mpc.update = solve
    return times[1:], loop.verdict


def worst():
    fatrop = peers.nlp("fatrop")
    for name in sorted(bundled_tasks().keys() - {"balancer"}):  # which has no swing-up
        cold = []
        runs = []
        for _ in range(2):  # lock step repeats exactly, so the lesser time is free of the noise
            times, verdict = eventful_run(name)
            runs.append(times)
            for _ in range(5):
                began = thread_time()
                fatrop()
                cold.append(thread_time() - began)
        times = np.min(runs, axis=0) * 1e6
        print(
            f"{name}: median {np.median(times):.0f} us, worst {times.max():.0f} us, which is"
            f" {times.max() / 1e6 / np.median(cold):.2f} of FATROP's cold solve;"
            f" {'up' if verdict.at_target else 'NOT up'} at the end"
            f"{', but it passed a limit' if verdict.overruns else ''}",
            flush=True,
        )
        at_most("that share", times.max() / 1e6 / np.median(cold), 1)
        expect(verdict.at_target, f"{name} is up at the end")


def chains():
    first = None
    for joints in range(2, 9):
        path = Path(f"chain{joints}.urdf")
        path.write_text(cart_pole_urdf(2.0, 3.0, [(0.2, 0.3)] * (joints - 1)))
        keys = {f"joints.hinge{i}.initial_position": 0.001 for i in range(joints - 1)}
        keys |= {"joints.rail.max_effort": 100, "mpc.guesses": 1}
        began = perf_counter()
        mpc = Mpc(load_task(path, keys))
        build = perf_counter() - began
        # Each update here is one iteration. The rig stands still, so that all chains do the same.
        x = np.zeros(2 * joints)
        times = [mpc.solve(k / 100, x).solve_time for k in range(40)]
        node = np.median(times) / (mpc.task.mpc.steps + 1)
        first = first or node
        print(
            f"{joints} joints: built in {build:.1f} s; {node * 1e9:.0f} ns for each node, which is"
            f" {node / first:.1f} x that of 2, where the cube is {(joints / 2) ** 3:.1f}",
            flush=True,
        )
        at_most("that growth", node / first, (joints / 2) ** 3)


if __name__ == "__main__":
    # An empty cache, to time compiling; and CasADi's JIT writes into the working folder.
    for word in sys.argv[1:] or ("median", "worst", "chains"):
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            os.environ["XDG_CACHE_HOME"] = scratch
            {"median": median, "worst": worst, "chains": chains}[word]()
    finish()
