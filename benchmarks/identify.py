"""`identify` on seeded logs with the flaws of hobby rigs: python benchmarks/identify.py [LOGS]"""

import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from cart_logs import save
from flawed_logs import FLAWS, error, flawed

from cartpole_mpc import load_task
from cartpole_mpc.errors import InputError, RunError
from cartpole_mpc.identify.identification import Identification
from cartpole_mpc.identify.sources import read_logs

RIGHT = 0.05  # the largest error of a good fit
WRONG = 0.1


def outcome(seed):
    log = flawed(seed)
    task = load_task("cartpole")
    with tempfile.TemporaryDirectory() as folder:
        logs = read_logs(save(Path(folder, "log.csv"), log.rows), task, {})
    try:
        fit = Identification(task).run(logs)
    except (InputError, RunError) as refusal:
        print(f"  seed {seed}, {log.flaw}: {refusal}", flush=True)
        return log.flaw, "refused"
    off = error(log, {value.name: value.after for value in fit.values})
    if off < RIGHT and fit.grade != "poor":
        return log.flaw, "fitted well"
    print(f"  seed {seed}, {log.flaw}: {off:.1%} off, and called {fit.grade}", flush=True)
    return log.flaw, "wrong and called good" if off > WRONG and fit.grade == "good" else "rough"


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(outcome, range(int(sys.argv[1]) if sys.argv[1:] else 200)))
    for flaw in FLAWS:
        print(flaw, dict(Counter(result for kind, result in results if kind == flaw)))
    print("all", dict(Counter(result for _, result in results)))
