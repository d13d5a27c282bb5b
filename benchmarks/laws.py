"""Laws of one's own: the limit keeper under random commands, the energy law, and Rig-v0's speed.

python benchmarks/laws.py [random [RUNS]] [energy] [gym]

Targets: no reckless law meets a stop or passes a speed limit by over 10%, and the median one uses
85% of the travel. The energy law and the MPC swing up from each start.
One Rig-v0 is as fast as InvertedPendulum-v5, and 256 take 10 times its steps.
"""

import multiprocessing
import sys
from pathlib import Path
from time import process_time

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


def steps_a_second(env, steps):
    """Of CPU time, under random actions, with the resets that those lead to."""
    count = getattr(env, "num_envs", None)
    actions = [env.action_space.sample() for _ in range(steps)]
    began = process_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if not count and (terminated or truncated):
            env.reset()
    return steps * (count or 1) / (process_time() - began)


def gym(_):
    import gymnasium

    rig = "cartpole_mpc.gym:Rig-v0"
    made = {"InvertedPendulum-v5": (gymnasium.make("InvertedPendulum-v5"), 1)}
    for name in "cartpole", "dc_cart":
        made[name] = gymnasium.make(rig, task=name, randomize=0.1), 1
        made[f"256 of {name}"] = gymnasium.make_vec(rig, 256, task=name, randomize=0.1), 10
    rates = {name: [] for name in made}
    for seed in range(5):
        for name, (env, _) in made.items():
            env.reset(seed=seed)
            rates[name].append(steps_a_second(env, env.spec.max_episode_steps + 1))
    for name, (_, least) in made.items():
        ratio = np.median(np.divide(rates[name], rates["InvertedPendulum-v5"]))
        print(f"{name}: {np.median(rates[name]):.0f} steps a second, {ratio:.2f} x")
        at_least("that ratio", ratio, least)


if __name__ == "__main__":
    count = next((int(word) for word in sys.argv[1:] if word.isdigit()), 1000)
    for word in [w for w in sys.argv[1:] if not w.isdigit()] or ("random", "energy", "gym"):
        {"random": random, "energy": energy, "gym": gym}[word](count)
    finish()
