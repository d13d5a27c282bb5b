"""Real drives, untuned, on plants that share no code with the controller.

python benchmarks/drives.py [swing] [zero] [hunting] [SEEDS]

The controller sees only encoder counts, and its guard is on, as on hardware.

Targets: each run swings up inside its limits, and is not stopped. The rotary rig holds with 0.15 V
RMS, and a sticky cart within 15 mm and 1.5 degrees. A zero that is 1 degree off costs 20 mm.
"""

import math
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

import numpy as np
from bench import CARTPOLE, DC_CART, ROTARY, STEPPER, Bench, faults, sticky_cart
from checks import expect, finish

ZERO_ERROR = math.radians(1)
HUNTING = 15  # mm, peak to peak
STICKY_SIZES = ((0.25, 0.25), (0.5, 0.4), (1.5, 0.6), (4.0, 1.0))  # the cart's kg and the pole's m
JUMPING_STEPPER = replace(STEPPER, ramps=False)


def run(machine, seed, duration, upright=False, wrong=()):
    """From rest, within a tenth of the travel, and within 0.1 rad of hanging or 0.02 of upright."""
    keys = {"plant.seed": seed, "joints.hinge.initial_position": 0.0 if upright else math.pi}
    keys[f"plant.joints.{machine.joint}.position_spread"] = 0.1 * machine.travel
    keys["plant.joints.hinge.position_spread"] = 0.02 if upright else 0.1
    trace = Bench(machine, keys, wrong).run(duration)
    if trace.stop_time is not None:
        print(f"  seed {seed} was {trace.reason}")
    return trace


def built_wrong(machine, seed):
    """Each mass and each kind of friction is 10 to 20% too large or too small."""
    rng = np.random.default_rng([seed, 1])
    groups = [
        ["carrier"],
        ["pole_mass"],
        ["damping"],
        ["pole_damping"],
        ["sliding_friction", "static_friction"],
    ]
    changes = {}
    for names in groups:
        factor = 1 + rng.choice([-1, 1]) * rng.uniform(0.1, 0.2)
        changes |= {name: factor * getattr(machine, name) for name in names}
    return replace(machine, **changes)


def holding(trace):
    """The second half of the run."""
    return trace.since(trace.time[-1] / 2)


def title(machine):
    jumps = "" if machine.ramps else " that jumps to each velocity"
    return f"{machine.bundled}, by {machine.drive}{jumps}"


def reversals(trace):
    """Changes of the command's sign in a second."""
    signs = np.sign(trace.command[trace.command != 0])
    return np.count_nonzero(np.diff(signs)) / np.ptp(trace.time)


def show(name, values, limit=math.inf):
    line = f"  {name}: median {np.median(values):.3g}, worst {max(values):.3g}"
    print(line + f", limit {limit:.3g}" * (limit < math.inf), flush=True)
    misses = sum(not value <= limit or math.isinf(value) for value in values)
    expect(not misses, f"{name}, in {misses} of {len(values)}")


def show_swing_up(machine, traces):
    show("swing-up (s)", [t.up_since for t in traces])
    unit = "rad" if machine.arm_length else "m"
    furthest = [abs(t.position[:, 0]).max() for t in traces]
    show(f"furthest travel ({unit})", furthest, machine.travel)
    if machine.max_speed < math.inf:
        speeds = [abs(t.velocity[:, 0]).max() for t in traces]
        show("top speed (m/s)", speeds, machine.max_speed)
    show("stopped by the guard", [int(t.stop_time is not None) for t in traces], 0)


def show_hunting(traces):
    held = list(map(holding, traces))
    cart, pole = np.transpose([np.ptp(t.position, axis=0) for t in held])
    show("hunting of the cart (mm)", 1e3 * cart, HUNTING)
    show("hunting of the pole (deg)", np.degrees(pole), 1.5)
    show("reversals a second", list(map(reversals, held)))


def swing(seeds):
    for machine, wrong in product((ROTARY, STEPPER, JUMPING_STEPPER, DC_CART), (False, True)):
        print(f"{title(machine)}, {'10 to 20% off' if wrong else 'as modelled'}")
        duration = 20.0 if machine is DC_CART else 10.0
        traces = [run(built_wrong(machine, s) if wrong else machine, s, duration) for s in seeds]
        show_swing_up(machine, traces)
        if machine is ROTARY:
            volts = [math.sqrt(np.mean(holding(t).command ** 2)) for t in traces]
            show("holding (V RMS)", volts, 0.15)
        if machine is DC_CART:
            show_hunting(traces)


def zero(seeds):
    for machine, upright in product((CARTPOLE, DC_CART, JUMPING_STEPPER), (False, True)):
        print(f"{title(machine)}, zero 1 degree off, from {'upright' if upright else 'hanging'}")
        traces = [
            run(machine, s, 10.0, upright, [faults.Offset(1, ZERO_ERROR * (-1) ** s)])
            for s in seeds
        ]
        show_swing_up(machine, traces)
        errors = [1e3 * abs(t.position[-1, 0]) for t in traces]
        show("the cart's error at 10 s (mm)", errors, 20)


def hunting(seeds):
    for (mass, length), dead_band in product(STICKY_SIZES, (0.0, 1.5)):
        print(f"a sticky DC cart of {mass} kg, a pole of {length} m, a dead band of {dead_band} V")
        machine = sticky_cart(mass, length, dead_band)
        traces = [run(machine, s, 20.0) for s in seeds]
        show_swing_up(machine, traces)
        show_hunting(traces)


def main(words):
    parts = {"swing": swing, "zero": zero, "hunting": hunting}
    count = next((int(word) for word in words if word.isdigit()), 6)
    for word in [word for word in words if not word.isdigit()] or parts:
        parts[word](range(count))
    finish()


if __name__ == "__main__":
    main(sys.argv[1:])
