"""`identify` on random two-wheelers: python benchmarks/identify_driving.py [ROBOTS]

Each drives for 20 s on the bench's floor, under a controller with its wrong model. The target: none
is refused, and each is predicted better.
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

import numpy as np
from bench.two_wheelers import GRAVITY, random_flaws, random_robot
from checks import at_most, finish
from driving_logs import misjudged, record, save

from cartpole_mpc import Controller
from cartpole_mpc.identify.parts import identify
from cartpole_mpc.identify.sources import read_logs


def errors(values, true, flaws):
    """Motion shows only the ratios of the masses to the motors' gain, so that is divided out."""
    gain = (values["left.gain"] + values["right.gain"]) / 2
    height = true.height + flaws.centre[2]
    mass = flaws.mass * true.mass
    ahead = flaws.centre[0] + height * flaws.accelerometer_bias[0] / GRAVITY  # as the IMU sees it
    shares = {
        "mass": values["body.mass"] / gain / mass,
        "centre": values["body.centre"] / height,
        "mass times centre": values["body.mass"] * values["body.centre"] / gain / (mass * height),
        "inertia": values["body.inertia"] / gain / (flaws.mass * true.moments[1]),
        "turn_inertia": values["body.turn_inertia"] / gain / (flaws.mass * true.moments[2]),
        "armature": values["left.armature"] / gain / true.armature,
        "friction": values["left.friction"] / gain / true.friction,
    }
    return {f"{name}, %": 100 * abs(share - 1) for name, share in shares.items()} | {
        "centre_ahead, mm": 1e3 * abs(values["body.centre_ahead"] - ahead),
        "delay and lag, ms": 1e3 * abs(values["delay"] + values["left.lag"] - flaws.delay),
    }


def trial(seed):
    """The grade, and the errors before and after."""
    rng = np.random.default_rng(seed)
    robot, flaws = random_robot(rng), random_flaws(rng)
    true, task = misjudged(robot, rng), robot.task()
    rows = record(true, flaws, 20, controller=Controller(task))
    with tempfile.TemporaryDirectory() as folder:
        logs = read_logs(save(Path(folder, "log.csv"), rows), task, {})
    found = identify(task, logs, frozenset(), [])
    sides = (
        errors({value.name: getattr(value, side) for value in found.values}, true, flaws)
        | {"prediction of the pitch, mrad": 1e3 * found.check.rms(getattr(found.check, side))[0]}
        for side in ("before", "after")
    )
    print(f"  seed {seed}: {found.grade}. {found.reason}", flush=True)
    return found.grade, *sides


if __name__ == "__main__":
    grades, before, after = zip(*map(trial, range(int([*sys.argv, 12][1]))), strict=True)
    for name in before[0]:
        old, new = (np.array([each[name] for each in side]) for side in (before, after))
        print(f"{name}: median {np.median(old):.2g} to {np.median(new):.2g},", end=" ")
        print(f"worst {old.max():.3g} to {new.max():.2g}")
    at_most("poor fits", grades.count("poor"), 0)
    at_most("predictions that are no better", (new >= old).sum(), 0)
    finish()
