"""Whether a two-wheeler stops when it must, and only then, and whether it names a fault.

python benchmarks/two_wheeler_safety.py [stops] [harmless] [named] [stick] [ROBOTS [FIRST_SEED]]

The robots and their flaws are those of two_wheelers.py, but every fourth has steppers.
test/bench/mishaps.py has what befalls them.

stops: the time until it gives up and says why, and until its wheels are at rest with no command.
That counts from when it is down for good, or from when the hand begins to rise. The target is
0.3 s for the median robot, as one that slides along the floor takes longer.
harmless: none of these may disable it. A fall is counted, but is no miss of the guard's.
named: the share of wrong IMUs and wirings that the reason names. The target is 85%.
stick: the same for a reaction wheel's IMU, in the product's own simulator.
"""

import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

import numpy as np
from bench import mishaps
from checks import at_least, at_most, expect, finish

STOPS = {
    "knocked over": (mishaps.knocked_over, "fell"),
    "onto a skid": (lambda c: mishaps.knocked_over(c, c.choice(0.4, 0.5, 0.6, 0.7, 0.8)), "fell"),
    "picked up": (mishaps.picked_up, "picked up"),
    "driving, and swayed": (partial(mishaps.picked_up, speed=0.35, sway=0.2), "picked up"),
}


def stops(cases):
    for name, (mishap, words) in STOPS.items():
        times = []
        for case in cases:
            ride, start = mishap(case)
            if not ride.stands or "picked" in words:  # some get up again
                figures = ride.trying_after, ride.powered_after, ride.turning_after
                times.append([figure(start) for figure in figures])
                expect(words in ride.controller.reason, f"{case.seed}: {ride.controller.reason}")
        median, worst = np.percentile(times or [[0, 0, 0]], [50, 100], axis=0)
        print(f"{name}, {len(times)} robots, in s at the median and at worst:")
        for figure in zip(("gives up", "motors off", "at rest"), median, worst, strict=True):
            print("  {}: {:.2f}, {:.2f}".format(*figure))
        at_most("the median time to rest", median[2], 0.3)


def harmless(cases):
    for mishap in mishaps.HARMLESS:
        controllers = {case.seed: mishap(case).run(2).controller for case in cases}
        stopped = {seed: c.reason for seed, c in controllers.items() if c.condition.stop}
        fell = [seed for seed, c in controllers.items() if "fell" in c.reason]
        print(f"{mishap.__name__}: {len(stopped)} of {len(cases)} are disabled; these fall: {fell}")
        expect(not stopped, f"none is disabled, but {stopped}")


def named(cases):
    count, faults = 0, [*mishaps.IMU_FAULTS, *mishaps.WIRING_FAULTS]
    for name in faults:
        for case in cases:
            ride, words = mishaps.with_fault(case, name)
            count += words in ride.controller.reason
            if words not in ride.controller.reason:
                print(f"  {name}, seed {case.seed}: {ride.controller.reason:.100}")
    print(f"{count} of {len(faults) * len(cases)} are named")
    at_least("the share that is named", count / len(faults) / len(cases), 0.85)


def stick(_):
    for name in mishaps.IMU_FAULTS:
        controller, time = mishaps.stick_with_fault(name)
        print(f"  {name}: {time:.2f} s, {controller.reason:.70}")
        expect("IMU" in controller.condition.stop.words, f"{name} is named")


if __name__ == "__main__":
    sections = {each.__name__: each for each in (stops, harmless, named, stick)}
    count, first, *_ = [int(word) for word in sys.argv[1:] if word.isdigit()] + [0, 0]
    seeds = range(first + 1, first + 1 + (count or 12))
    for word in [word for word in sys.argv[1:] if not word.isdigit()] or sections:
        sections[word](list(map(mishaps.random_case, seeds)))
    finish()
