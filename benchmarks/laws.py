"""Laws of one's own: the limit keeper under random commands, the energy law, and Rig-v0's speed.

python benchmarks/laws.py [random [RUNS]] [energy] [gym]

Targets: no random run meets a stop, and the median one uses 90% of the travel. The energy law and
the MPC swing up from each start. Rig-v0 is a quarter as fast as InvertedPendulum-v5.
"""

import sys
from pathlib import Path
from time import perf_counter

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

import numpy as np
from bench import Bench, encoder_keys
from bench.laws import ONE_POLE, random_run
from checks import at_least, at_most, expect, finish

from cartpole_mpc import Controller, load_task


def random(runs):
    for name in ("dc_cart", "stepper_cart", "desktop_rotary"):
        traces = [random_run(name, seed) for seed in range(runs)]
        travel = [trace.travel.max() for trace in traces]
        print(
            f"{name}, of {runs}: {sum(bool(t.impact) for t in traces)} met a stop,"
            f" {sum(t.stop_time is not None for t in traces)} were stopped; the furthest travel was"
            f" {min(travel):.2f} to {max(travel):.2f}, and {np.median(travel):.2f} at the median",
            flush=True,
        )
        at_most("the number that met a stop", sum(bool(t.impact) for t in traces), 0)
        at_least("the median use of the travel", np.median(travel), 0.9)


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
    count = next((int(word) for word in sys.argv[1:] if word.isdigit()), 100)
    for word in [w for w in sys.argv[1:] if not w.isdigit()] or ("random", "energy", "gym"):
        {"random": random, "energy": energy, "gym": gym}[word](count)
    finish()
