"""Laws of one's own: the limit keeper under random commands, the energy law, and Rig-v0's speed.

python benchmarks/laws.py [random [RUNS]] [energy] [gym]

Targets: no reckless law meets a stop or passes a speed limit by over 10%, and the median one uses
85% of the travel. The energy law and the MPC swing up from each start.
Rig-v0 is a quarter as fast as InvertedPendulum-v5.
"""

import multiprocessing
import sys
from pathlib import Path
from time import perf_counter

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

import numpy as np
from bench import Bench, encoder_keys
from bench.laws import ONE_POLE, reckless_run
from checks import at_least, at_most, expect, finish

from cartpole_mpc import Controller, load_task


def reckless(seed):
    trace, speed = reckless_run(seed)
    return bool(trace.impact), trace.stop_time is not None, trace.travel.max(), speed


def random(runs):
    with multiprocessing.Pool() as pool:
        met, stopped, travel, speed = np.transpose(pool.map(reckless, range(runs), 4))
    print(
        f"Of {runs} machines, {met.sum():.0f} met a stop and {stopped.sum():.0f} were stopped."
        f" The furthest travel was {np.median(travel):.2f} at the median and {travel.max():.2f} at"
        f" most, and the greatest speed {speed.max():.2f} of its limit.",
        flush=True,
    )
    expect(not met.any(), f"no stop is met, but seeds {np.flatnonzero(met)} do")
    at_most(f"the speed over its limit, with seed {speed.argmax()}", speed.max(), 1.1)
    at_least("the median use of the travel", np.median(travel), 0.85)


def energy(_):
    for name in ONE_POLE:
        line = f"{name}:"
        for law in ("energy", None):
            times = []
            for seed in range(3):
                keys = encoder_keys(name) | {"plant.seed": seed}
                keys["plant.joints.hinge.position_spread"] = 0.1 * seed
                controller = Controller(load_task(name, keys), law=law)
                bench = Bench(name, keys, controller=controller)
                times.append(bench.run(70 / bench.rig.scales.frequency).up_since)
            line += (
                f" {law or 'the MPC'} up in {np.median(times):.2f} s, {max(times):.2f} at worst;"
            )
            expect(np.isfinite(times).all(), f"{law or 'the MPC'} swings {name} up")
        print(line, flush=True)


def gym(_):
    import gymnasium

    made = {"InvertedPendulum-v5": gymnasium.make("InvertedPendulum-v5")}
    made |= {n: gymnasium.make("cartpole_mpc.gym:Rig-v0", task=n) for n in ("cartpole", "dc_cart")}
    best = dict.fromkeys(made, 0.0)
    for _ in range(5):
        for name, env in made.items():
            env.reset(seed=0)
            actions = [env.action_space.sample() for _ in range(1000)]
            began = perf_counter()
            for action in actions:
                if any(env.step(action)[2:4]):
                    env.reset()
            best[name] = max(best[name], len(actions) / (perf_counter() - began))
    for name, rate in best.items():
        print(f"{name}: {rate:.0f} steps a second, {rate / best['InvertedPendulum-v5']:.2f} x")
        at_least("that ratio", rate / best["InvertedPendulum-v5"], 0.25)


if __name__ == "__main__":
    count = next((int(word) for word in sys.argv[1:] if word.isdigit()), 1000)
    for word in [w for w in sys.argv[1:] if not w.isdigit()] or ("random", "energy", "gym"):
        {"random": random, "energy": energy, "gym": gym}[word](count)
    finish()
