"""`identify` on seeded logs of hobby rigs: python benchmarks/identify.py [LOGS [FIRST SEED]]

Targets: no sound log is refused, no wrong model is called good, and no wrong fault is named.
"""

import os
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

import cart_logs
import flawed_logs
import hobby_logs
from checks import at_most, finish

from cartpole_mpc import load_task
from cartpole_mpc.errors import InputError, RunError
from cartpole_mpc.identify.parts import identify
from cartpole_mpc.identify.sources import read_logs

WRONG = 0.1  # an error in the pole's equivalent length, the motor's response or the decay
MISSES = ("falsely refused", "wrong and called good", "wrong fault named")
# The column that is reversed, and the words that name it.
MISWIRED = {1: "'drive' seems to be measured", 2: "'pivot' seems to be measured", 3: "motor seems"}


def fit(task, rows, header):
    """Gives the grade, the values and the words. A refusal that names a fault has no grade."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            logs = read_logs(cart_logs.save(Path(folder, "log.csv"), rows, header), task, {})
        found = identify(task, logs, frozenset(), [])
    except (InputError, RunError) as refusal:
        named = isinstance(refusal, InputError) or getattr(refusal, "cause", "")
        return None if named else "poor", {}, str(refusal)
    return str(found.grade), {value.name: value.after for value in found.values}, found.reason


def sound(grade, off):
    if grade in (None, "poor"):
        return "falsely refused"
    if off > WRONG:
        return "wrong and called good" if grade == "good" else "fair, and off"
    return grade


def shaken(seed):
    log = flawed_logs.flawed(seed)
    grade, values, words = fit(load_task("cartpole"), log.rows, cart_logs.HEADER)
    off = flawed_logs.error(log, values) if values else 1.0
    return "shaken or swinging cart", sound(grade, off), f"{log.flaw}, {off:.1%} off. {words}"


def hobby(seed, miswired):
    trial = hobby_logs.trial(seed)
    if miswired:
        trial.rows[:, miswired] *= -1
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sketch.urdf").write_text(trial.sketch.urdf())
        task = load_task(Path(folder, "sketch.urdf"), trial.sketch.keys())
    grade, values, words = fit(task, trial.rows, hobby_logs.HEADER)
    pole, motor = hobby_logs.errors(trial.true, trial.sketch, values) if values else (1.0, 1.0)
    rig = "rotary" if trial.true.arm else "cart"
    details = f"{rig}, {trial.effect}, pole {pole:.1%} and motor {motor:.1%} off. {words}"
    if not miswired:
        return trial.experiment, sound(grade, max(pole, motor)), details
    if grade is None:
        return "miswired", "named" if MISWIRED[miswired] in words else "wrong fault named", details
    return "miswired", "wrong and called good" if grade == "good" else grade, details


def outcome(seed):
    """Of each 7 logs, one is of a shaken cart. Of each 11 others, one has a wire reversed."""
    if seed % 7 == 6:
        return shaken(seed // 7)
    return hobby(seed, 1 + seed // 33 % 3 if seed % 11 == 10 else 0)


if __name__ == "__main__":
    count, first = (int(word) for word in [*sys.argv[1:], *["300", "0"][len(sys.argv) - 1 :]])
    seeds = range(first, first + count)
    results = defaultdict(Counter)
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for seed, (kind, result, details) in zip(seeds, pool.map(outcome, seeds), strict=True):
            print(f"  seed {seed}, {kind}: {result}: {details}", flush=True)
            results[kind][result] += 1
    for kind, counts in results.items():
        print(kind, dict(counts))
        for miss in MISSES:
            at_most(f"'{miss}'", counts[miss], 0)
    finish()
