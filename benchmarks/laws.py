"""Laws of one's own: the limit keeper, mrt.assist, the energy law, and Rig-v0's speed.

python benchmarks/laws.py [random [RUNS]] [assist [GAINS]] [energy] [gym]

Targets: no reckless law meets a stop or passes a speed limit by over 10%, and the median one uses
85% of the travel. The energy law and the MPC swing up from each start.
Under mrt.assist no wrong gain drops the pole or meets a stop, and no good one is interrupted
in steps of an eighth or a quarter of the travel.
One Rig-v0 is as fast as InvertedPendulum-v5, and 256 take 10 times its steps.
"""

import copy
import multiprocessing
import sys
from pathlib import Path
from time import process_time

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

import numpy as np
from bench import Bench, encoder_keys, faults
from bench.laws import (
    CLASS_RIGS,
    ONE_POLE,
    blunder,
    class_bench,
    feedback,
    hand_over,
    lqr_gain,
    reckless_run,
    rescues,
    run_steps,
    unstable,
)
from checks import at_least, at_most, expect, finish

from cartpole_mpc import Controller, load_task
from cartpole_mpc.control.goal import FALLEN

# The pole's first angle, and the set-points as shares of the way to a limit. A rig that starts at
# the top has not shown its delay, so a long one is allowed for.
STEPS = {
    "steps": (np.pi, [0.25, 0]),
    "a step of twice the size": (np.pi, [0.25, -0.25]),
    "a step with no swing-up": (0.0, [0.25]),
}


def reckless(seed):
    trace, speed = reckless_run(seed)
    return bool(trace.impact), trace.stop_time is not None, trace.travel.max(), speed


def random(runs=1000):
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


def wrong_run(name, seed, wrong_law):
    """Every other rig differs from its task, and every fifth run starts with a swing-up."""
    rng = np.random.default_rng([seed, 7])
    keys, wrong = {}, []
    if seed % 2:
        keys["plant.delay"] = 0.005 * rng.integers(1, 4)
        wrong.append(faults.Masses(tuple(rng.uniform(0.9, 1.1, 2))))
        wrong += [faults.Motor(rng.uniform(0.85, 1.15))] * (CLASS_RIGS[name].drive != "stepper")
    if seed % 5 == 0:
        keys["joints.hinge.initial_position"] = np.pi
    bench = class_bench(name, wrong_law(name, seed), keys, wrong)
    hand_over(bench)
    handed_at = bench.time
    trace = bench.run(handed_at + 5).since(handed_at)
    failed = trace.tilt.max() > FALLEN or trace.impact or trace.stop_time
    return bool(failed), trace.tilt.max(), trace.travel.max(), rescues(trace)


def interruptions(name, gains, angle, places):
    """The LQRs that follow these steps alone but not under assist, from a start at `angle`."""
    gain = np.zeros(4)
    start = class_bench(name, feedback(gain), {"joints.hinge.initial_position": angle})
    hand_over(start)
    for seed in range(gains):
        gain[:] = lqr_gain(name, seed)
        if rescues(run_steps(copy.deepcopy(start), places, 1.5)):
            alone = run_steps(class_bench(name, feedback(gain), {"mrt.assist": False}), places, 1.5)
            if alone.tilt.max() < FALLEN and alone.stop_time is None:
                yield seed


def assist(gains=100):
    for name in CLASS_RIGS:
        for kind, law in {"unstable gains": unstable, "blunders": blunder}.items():
            runs = [wrong_run(name, seed, law) for seed in range(gains)]
            failed, tilt, travel, rescued = np.transpose(runs)
            print(
                f"{name}: {gains} {kind}, {rescued.sum():.0f} rescues, a lean of"
                f" {tilt.max():.2f} rad and {travel.max():.2f} of the travel at most",
                flush=True,
            )
            expect(not failed.any(), f"no pole falls, but seeds {np.flatnonzero(failed)} fail")
        for case, (angle, places) in STEPS.items():
            seeds = list(interruptions(name, gains, angle, places))
            print(f"  {case}: {len(seeds)} of {gains} LQRs are interrupted {seeds}", flush=True)
            expect(not seeds, "no good gain is interrupted")


def energy(_=None):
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


def gym(_=None):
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
    parts = {"random": random, "assist": assist, "energy": energy, "gym": gym}
    count = [int(word) for word in sys.argv[1:] if word.isdigit()]
    for word in [w for w in sys.argv[1:] if not w.isdigit()] or parts:
        parts[word](*count[:1])
    finish()
