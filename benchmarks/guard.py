"""Whether the controller stops for broken hardware, goes on otherwise, and keeps off the stops.

python benchmarks/guard.py [faults] [named] [healthy] [COUNT] [pushes] [timing] [FILTER ...] [--all]

A case runs if its label has each FILTER as a word, as in `faults dc_cart frozen-pole balancing` or
`healthy seed=17`. Cases that miss are listed, and with --all the others too. A bundled task's name
stands for MuJoCo, and `closed-...` for closed-form equations. "Preventable" means that full
braking from the end of the last push, or from the start of the fault, keeps off the stop.

Targets: each fault is stopped within 1 s of showing, and is named. Of the runs with one trouble
from a random moment, 95% name it and nothing else, and none with broken hardware is driven on.
No healthy run is stopped, bad timing is said, and no stop is met that was preventable.
"""

import argparse
import functools
import math
import multiprocessing
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

import numpy as np
from bench import Bench, faults, random_machine
from bench.cases import BROKEN, CLOSED_FORM, PHASES, applies, broken_run, hardware_keys, stated
from bench.troubles import KINDS, troubled_run
from checks import at_least, expect, finish

from cartpole_mpc import Target, load_task
from cartpole_mpc.paths import bundled_tasks

ON_A_BASE = [name for name in bundled_tasks() if name != "balancer"]  # which has its own benchmarks
from cartpole_mpc.task.rig import Rig

MUJOCO = ("cartpole", "dc_cart", "stepper_cart", "desktop_rotary", "furuta", "reaction_wheel")
RIGS = {name: name for name in MUJOCO} | CLOSED_FORM
SHOWS = 0.2  # of the natural command: a fault shows once it is asked for so much beyond friction
SIZES = 30  # random machines among the healthy runs
# For each: the faults, the loop's rate over mrt.rate, the word to be said, and whether it goes on.
TIMING = {
    "half-rate": ([], 0.5, "mrt.rate", True),
    "five-times-rate": ([], 5, "mrt.rate", True),
    "pairs": ([faults.Bunched(2)], 1, "bunch", True),
    "fours": ([faults.Bunched(4)], 1, "bunch", True),
    "late-pairs": ([faults.Bunched(2, late=True)], 1, "bunch", True),
    "late-fours": ([faults.Bunched(4, late=True)], 1, "bunch", True),
    "nan": ([faults.LostReadings(0.05)], 1, "", True),
    "nan-reversed": ([faults.LostReadings(0.05), faults.Motor(-1)], 1, "reversed", False),
    "stopped-stamp": ([faults.StoppedStamp(at=0.3)], 1, "stamp", False),
    "milliseconds": ([faults.Milliseconds()], 1, "seconds", False),
}


class Outcome(NamedTuple):
    group: str
    counts: dict[str, bool]  # what is added up over the group. Capitals mark a miss.
    text: str
    delay: float = math.nan


def outcome(group, bench, counts, text="", delay=math.nan):
    trace = bench.trace()
    preventable = bool(trace.impact) and bench.could_have_braked()
    counts = counts | {"met a stop": bool(trace.impact), "PREVENTABLE": preventable}
    text += f"travel {trace.travel.max():.3f}"
    if trace.impact:
        text += f", a stop at {trace.impact.time:.2f} s and speed {trace.impact.speed:.2f}"
    if trace.stop_time is not None:
        text += f"; at {trace.stop_time:.2f} s"
    return Outcome(group, counts, f"{text}; {trace.reason}", delay)


def fault_run(fault, rig_name, phase):
    bench, onset, words = broken_run(RIGS[rig_name], fault, phase)
    trace = bench.trace().since(onset)
    rig = bench.rig
    if trace.stop_time is not None and trace.stop_time < onset:
        return outcome(fault, bench, {"FALSE TRIP": True})
    if trace.stop_time is None:
        return outcome(fault, bench, {"RAN ON": True})
    shows = SHOWS * rig.command_scale + rig.command_against(rig.parameters.static_friction)
    shown = trace.time[abs(rig.net(trace.command)) > shows].min(initial=trace.stop_time)
    delay = trace.stop_time - shown
    named = all(word in trace.reason for word in words)
    counts = {"named": named, "MISNAMED": not named, "SLOWER THAN 1 S": delay > 1}
    text = f"{trace.stop_time - onset:.2f} s after it began, {delay:.2f} s after it showed; "
    return outcome(fault, bench, counts, text, delay)


def named_run(seed):
    run = troubled_run(seed)
    counts = {"named alone": run.is_right, "DRIVEN ON": run.is_driven_on}
    counts["met a stop"] = bool(run.bench.impact)
    return Outcome("named", counts, f"from {run.onset:.2f} s; {'; '.join(run.said)}")


def wrong_models(rig, rng):
    """Up to two, of those that this rig can have."""
    scales = rig.scales
    driven = rig.driven[0]
    pole = int(rng.choice(np.flatnonzero(scales.swinging)))
    choices = [
        faults.Lean(rng.uniform(-0.035, 0.035), rng.uniform(0, math.pi)),
        faults.Drift(pole, rng.uniform(-0.03, 0.03)),
        faults.Offset(pole, rng.uniform(-0.15, 0.15)),
    ]
    if not rig.prescribed[0]:
        choices.append(faults.Motor(rng.uniform(0.8, 1.25)))
        if not (scales.swinging[driven] or scales.wheels[driven]):
            stiffness = rng.uniform(0.05, 0.25) * scales.effort[driven] / scales.position[driven]
            rest = rng.uniform(-0.5, 0.5) * scales.position[driven]
            choices.append(faults.Spring(driven, stiffness, rest))
    return [choices[i] for i in rng.permutation(len(choices))[: rng.integers(3)]]


def healthy_name(seed):
    """Two in three runs go round the bundled tasks."""
    names = ON_A_BASE
    return names[(seed - seed // 3) % len(names)] if seed % 3 < 2 else "random"


def healthy_run(name, seed):
    """A swing-up or a catch, with a wrong model, noise, delay and two hard pushes."""
    rng = np.random.default_rng(seed)
    source = random_machine(seed // 3 % SIZES) if name == "random" else name
    keys = hardware_keys(source) | {"plant.seed": seed}
    plain = stated(source)
    rig = Rig.from_task(plain)
    time_constant = 1 / rig.scales.frequencies[0]
    duration = min(20 * time_constant, 4.0)
    keys["plant.measure_velocity"] = rng.random() < 0.3
    keys["mrt.delay"] = round(rng.uniform(0, 0.1 * time_constant) * 200) / 200
    keys["plant.delay"] = keys["mrt.delay"] + 0.005 * rng.integers(6)
    keys["plant.mass_error"] = 0
    upright = rng.random() < 0.4
    for i, (joint, own) in enumerate(plain.joints.items()):
        prefix = f"plant.joints.{joint}"
        keys[f"{prefix}.position_noise"] = rng.random() * plain.plant_joints[i].resolution
        keys[f"{prefix}.position_spread"] = 0.02 * min(rig.scales.position[i], 1)
        keys[f"{prefix}.friction"] = own.friction * rng.uniform(0.8, 1.2)
        if upright:
            keys[f"joints.{joint}.initial_position"] = own.target_position
    masses = 1 + rng.choice([0.1, 0.25]) * rng.choice([-1, 1], rig.n)
    wrong = [faults.Masses(tuple(masses.tolist())), *wrong_models(rig, rng)]
    pushes = [
        faults.Push(int(rng.integers(rig.n)), rng.uniform(-0.5, 0.5), at=at)
        for at in rng.uniform(0.5, duration - 0.5, 2)
    ]
    bench = Bench(source, keys, wrong + pushes)
    trace = bench.run(duration, after_stop=1.0)
    stopped = trace.stop_time is not None
    passed = (trace.travel[trace.time <= (trace.stop_time if stopped else duration)] > 1).any()
    counts = {"FALSE TRIP": stopped and not passed, "really passed a limit": passed}
    kinds = ", ".join(type(fault).__name__ for fault in wrong)
    return outcome("healthy", bench, counts, f"{kinds}; ")


def pushed_run(name, guard):
    """It swings up, is knocked over by hard pushes, and has its target moved and moved back."""
    task = load_task(name)
    rig = Rig.from_task(task)
    horizon = task.mpc.horizon
    swinging = rig.scales.swinging
    pole = int(np.flatnonzero(swinging)[-1])
    pushes = [faults.Push(pole, -1.0, at=0.5 * horizon), faults.Push(pole, 2.0, at=1.6 * horizon)]
    keys = {"mrt.rate": min(task.mrt.rate, 200), "mrt.guard": guard == "guarded"}
    bench = Bench(name, keys, pushes)
    home = task.column("target_position")
    flipped = np.pi * (np.arange(rig.n) == rig.n - 1)
    away = home + np.where(swinging, flipped, 0.2 * rig.scales.position)
    for horizons, target in ((2.8, away), (3.6, home)):
        bench.run(horizons * horizon)
        bench.controller.set_target(Target.at_rest(target))
    trace = bench.run(6 * horizon)
    counts = {"up at the end": trace.up_since < math.inf, "passed a limit": trace.travel.max() > 1}
    counts["stopped"] = trace.stop_time is not None
    return outcome(f"pushes, {guard}", bench, counts)


def timing_run(kind, rig_name):
    wrong, speed, word, goes_on = TIMING[kind]
    source = RIGS[rig_name]
    bench = Bench(source, hardware_keys(source), wrong, speed * stated(source).mrt.rate)
    trace = bench.run(10.0 if goes_on else 2.0, after_stop=1.0)
    counts = {"NOT SAID": word not in trace.reason}
    if goes_on:
        counts["NOT UP"] = trace.up_since > trace.time[-1] - 1 or trace.stop_time is not None
    else:
        counts["STILL DRIVING"] = trace.command[-20:].any()
    return outcome(kind, bench, counts, f"up from {trace.up_since:.2f} s; ")


def cases(section, count):
    """The label and the call of each."""
    if section == "faults":
        grid = [(f, r, p) for f in BROKEN for r in RIGS for p in PHASES if applies(RIGS[r], f, p)]
        return {" ".join(case): functools.partial(fault_run, *case) for case in grid}
    if section == "named":
        labels = (f"{KINDS[seed % len(KINDS)]} seed={seed}" for seed in range(count))
        return {label: functools.partial(named_run, seed) for seed, label in enumerate(labels)}
    if section == "healthy":
        grid = [(healthy_name(seed), seed) for seed in range(count)]
        return {f"{n} seed={seed}": functools.partial(healthy_run, n, seed) for n, seed in grid}
    if section == "pushes":
        grid = [(name, guard) for guard in ("unguarded", "guarded") for name in ON_A_BASE]
        return {" ".join(case): functools.partial(pushed_run, *case) for case in grid}
    grid = [(kind, name) for kind in TIMING for name in CLOSED_FORM]
    return {" ".join(case): functools.partial(timing_run, *case) for case in grid}


def call(run):
    return run()


def report(labels, outcomes, show_all):
    groups = defaultdict(list)
    for label, result in zip(labels, outcomes, strict=True):
        groups[result.group].append(result)
        misses = [name for name, true in result.counts.items() if true and name.isupper()]
        expect(not misses, f"{label}: {', '.join(misses)}; {result.text}")
        if not result.counts.get("named alone", True):
            print(f"  {label}: misnamed, {result.text}", flush=True)
        elif not misses and (show_all or (result.counts["met a stop"] and result.group != "named")):
            print(f"  {label}: ok; {result.text}", flush=True)
    for group, results in groups.items():
        totals = Counter()
        for result in results:
            totals.update({name: int(true) for name, true in result.counts.items()})
        line = ", ".join(f"{total} {name.lower()}" for name, total in totals.items())
        delays = [result.delay for result in results if not math.isnan(result.delay)]
        line += f"; slowest stop {max(delays):.2f} s after it showed" if delays else ""
        print(f"{group}, of {len(results)}: {line}", flush=True)
        if group == "named":
            at_least("the share that is named alone", totals["named alone"] / len(results), 0.95)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--all", action="store_true", help="list each case")
    parser.add_argument("--jobs", type=int, help="processes; by default one for each core")
    arguments = parser.parse_intermixed_args()
    words = arguments.words
    known = ("faults", "named", "healthy", "pushes", "timing")
    count = next((int(word) for word in words if word.isdigit()), 1000)
    filters = {word for word in words if word not in known and not word.isdigit()}
    ran = False
    with multiprocessing.Pool(arguments.jobs) as pool:
        for section in [word for word in words if word in known] or known:
            runs = {k: run for k, run in cases(section, count).items() if filters <= {*k.split()}}
            show_all = arguments.all or section == "pushes" or len(runs) == 1
            report(runs, pool.imap(call, runs.values()), show_all)
            ran |= bool(runs)
    if not ran:
        parser.error(f"no case has all of these words: {' '.join(filters)}")
    finish()


if __name__ == "__main__":
    main()
