"""Changes of target, in MuJoCo and lock step: moves of a balanced pole, and between equilibria.

python benchmarks/targets.py [moves] [transitions] [triple]

Targets: no move drops the pole or passes the rail. Each transition and swing-up arrives; but the
triple is chaotic, so of its runs 95% do.
"""

import itertools
import math
import multiprocessing
import sys

import numpy as np
from checks import at_least, at_most, finish

from cartpole_mpc import Controller, load_task
from cartpole_mpc.simulation.simulator import Simulator

FALLEN = 0.8  # rad
NEAR = 0.05  # rad
HELD = 2.0  # s
CHAOTIC = 0.95  # the share of the triple's runs that must arrive


def positions(task, duration, changes=None):
    """The time and the plant's true positions at each step. `changes` are tuned at 0.2 s."""
    simulator = Simulator(task)
    controller = Controller(task)
    while simulator.time < duration:
        if changes and simulator.time >= 0.2:
            controller.tune(changes)
            changes = None
        simulator.step(controller.step(*simulator.measurement))
        yield simulator.time, simulator.plant.state[: len(task.joints)]


def in_parallel(function, arguments):
    with multiprocessing.get_context("fork").Pool() as pool:
        return pool.starmap(function, arguments, chunksize=1)


def move(seed):
    """Gives the furthest lean, the furthest travel, and the cart's error at the end."""
    rng = np.random.default_rng(seed)
    keys = load_task("cartpole").values
    weights = {k: v * 10 ** rng.uniform(-1.5, 1.5) for k, v in keys.items() if "_weight" in k}
    start, end = rng.uniform(-0.95, 0.95, 2)
    given = {
        "joints.slider.max_effort": math.exp(rng.uniform(math.log(2), math.log(40))),
        "joints.slider.initial_position": start,
        "joints.slider.target_position": start,
        "joints.hinge.initial_position": 0.0,
        "mrt.rate": 100,
    }
    run = positions(
        load_task("cartpole", weights | given), 6.0, {"joints.slider.target_position": end}
    )
    q = np.array([q.copy() for _, q in run])
    return abs(q[:, 1]).max(), abs(q[:, 0]).max(), abs(q[-1, 0] - end)


def moves(count=1000):
    lean, travel, error = np.transpose(in_parallel(move, zip(range(count))))
    print(f"{count} moves: {(lean > FALLEN).sum()} falls, {(travel > 1).sum()} past the rail;")
    print(f"  furthest lean {lean.max():.2f} rad; median error after 6 s {np.median(error):.3f} m")
    at_most("the furthest lean (rad)", lean.max(), FALLEN)
    at_most("the furthest travel (m)", travel.max(), 1)


def settling_time(task, duration, changes=None):
    """From when all poles stay near the target for HELD. Infinite if the rail is passed."""
    target = task.tuned(changes or {}).column("target_position")
    since = 0.0
    for t, q in positions(task, duration + HELD, changes):
        if abs(q[0]) > task.joints["slider"].max_position:
            break
        if max(abs(math.remainder(error, math.tau)) for error in (q - target)[1:]) > NEAR:
            since = t
        elif t > since + HELD:
            return since
    return math.inf


def transition(name, start, end):
    task = load_task(name, {"mpc.equilibrium": start})
    pose = zip(task.joints, task.equilibria()[start], strict=True)
    keys = {f"joints.{joint}.initial_position": q for joint, q in pose}
    return settling_time(load_task(name, task.given | keys), 20.0, {"mpc.equilibrium": end}) - 0.2


def transitions():
    for name in "cartpole", "double_cartpole", "triple_cartpole":
        pairs = list(itertools.permutations(load_task(name).equilibria(), 2))
        times = in_parallel(transition, [(name, *pair) for pair in pairs])
        summarise(f"{name}, transitions", times, CHAOTIC if name == "triple_cartpole" else 1)
        for (start, end), time in zip(pairs, times, strict=True):
            if time == math.inf:
                print(f"  failed: {start} to {end}")


def triple_swing_up(seed):
    keys = {"plant.seed": seed, "plant.delay": 0.005, "mrt.delay": 0.005}
    keys |= {"plant.measure_velocity": False, "plant.joints.slider.resolution": 2e-5}
    for joint in "hinge", "elbow", "wrist":
        keys[f"plant.joints.{joint}.resolution"] = math.tau / 8192
        keys[f"plant.joints.{joint}.position_spread"] = 0.05
    return settling_time(load_task("triple_cartpole", keys), 6.0)


def triple(seeds=range(100, 120)):
    times = in_parallel(triple_swing_up, zip(seeds))
    summarise("triple_cartpole with encoders, in 6 s", times, CHAOTIC)


def summarise(name, times, share):
    good = [time for time in times if time < math.inf] or [math.nan]
    print(f"{name}: {np.isfinite(times).sum()} of {len(times)};", end=" ")
    print(f"median {np.median(good):.2f} s, slowest {max(good):.2f} s", flush=True)
    at_least("the share that arrived", np.isfinite(times).mean(), share)


if __name__ == "__main__":
    parts = {"moves": moves, "transitions": transitions, "triple": triple}
    for part in sys.argv[1:] or parts:
        parts[part]()
    finish()
