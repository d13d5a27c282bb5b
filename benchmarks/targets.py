"""Changes of target, in lock step: moves of a balanced pole, and between equilibria.

python benchmarks/targets.py [moves] [paced] [transitions] [triple]

`paced` moves are on random closed-form rigs with encoders, each with a tight speed limit or a long
way to go, and any urgency. The rest are in MuJoCo.

Targets: no move drops the pole or passes the rail. A paced one arrives, and passes neither its
target by 10% of the way, nor its speed limit by 10%.
Each transition and swing-up arrives; but the triple is chaotic, so of its runs 95% do.
"""

import itertools
import math
import multiprocessing
import sys
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

import numpy as np
from bench import Bench, random_machine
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


def paced_move(seed):
    """Gives the furthest lean; and as shares, the overshoot, the last error and the top speed."""
    rng = np.random.default_rng([seed, 4])
    machine = random_machine(seed)
    far = rng.random() < 0.3
    if far:
        machine = replace(machine, travel=machine.travel * (3 if machine.arm_length else 10))
    frequency = math.sqrt(1.5 * 9.81 / machine.pole_length)
    natural = frequency * machine.pole_length / (machine.arm_length or 1)  # of the joint's speed
    start, end = rng.choice([-1, 1]) * machine.travel * rng.uniform([-0.75, 0.2], [-0.2, 0.75])
    joint = f"joints.{machine.joint}"
    keys = {f"{joint}.initial_position": start, f"{joint}.target_position": start}
    keys |= {"joints.hinge.initial_position": 0.0, "mpc.urgency": rng.choice([0, 0.5, 0.75, 1])}
    limit = min(machine.max_speed, math.inf if far else natural * 10 ** rng.uniform(-1.3, -0.4))
    if limit < math.inf:
        keys[f"{joint}.max_velocity"] = limit
    bench = Bench(machine, keys)
    bench.run(0.5)
    bench.controller.tune({f"{joint}.target_position": end})
    trace = bench.run(0.5 + 2.5 * abs(end - start) / min(limit, natural / 2) + 25 / frequency)
    beyond = (trace.position[:, 0] - end) / (end - start)
    return trace.tilt.max(), beyond.max(), abs(beyond[-1]), abs(trace.velocity[:, 0]).max() / limit


def paced(count=200):
    lean, overshoot, error, speed = np.transpose(in_parallel(paced_move, zip(range(count))))
    print(f"{count} paced moves: {(lean > FALLEN).sum()} falls; overshoot {overshoot.max():.1%};")
    print(f"  top speed {speed.max():.0%} of the limit; last error {error.max():.1%}")
    at_most("the furthest lean (rad)", lean.max(), FALLEN)
    at_most("the overshoot, as a share of the way", overshoot.max(), 0.1)
    at_most("the last error, as a share of the way", error.max(), 0.1)
    at_most("the top speed, as a share of the limit", speed.max(), 1.1)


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
    parts = {"moves": moves, "paced": paced, "transitions": transitions, "triple": triple}
    for part in sys.argv[1:] or parts:
        parts[part]()
    finish()
