"""Seeded logs with the flaws of hobby rigs, and whether a fit of one is right."""

import math
from typing import NamedTuple

import numpy as np
from cart_logs import Cart

FLAWS = ("none", "pushes", "bursts", "camera", "modest", "free swing")


class Flawed(NamedTuple):
    flaw: str
    true: Cart
    rows: np.ndarray
    push_times: list[float]


def flawed(seed):
    rng = np.random.default_rng(seed)
    flaw = FLAWS[seed % len(FLAWS)]
    mass, pole_mass, length = np.array([2.0, 0.2, 1.0]) * 1.6 ** rng.uniform(-1, 1, 3)
    true = Cart(mass, pole_mass, length, rng.uniform(0.5, 2), rng.uniform(0.001, 0.004))
    options = {"seconds": 16, "force": 2 * mass, "seed": seed}
    times = []
    if flaw == "pushes":
        times = (np.array([3, 8, 13]) + rng.uniform(-1, 1, 3)).tolist()
        size = rng.choice([-1, 1], 3) * rng.uniform(1, 3, 3) * pole_mass * length * 9.81 / 2
        options["pushes"] = list(zip(times, size, strict=True))
    elif flaw == "camera":
        options["noise"] = 1e-3
    elif flaw == "modest":
        options["force"] /= 8
    elif flaw == "free swing":
        options |= {"force": 0.0, "swing": rng.uniform(0.3, 1.5), "seconds": 30}
    rows = true.record(**options)
    if flaw == "bursts":
        rows = rows[rows[:, 0] % 4 < 3]
    elif flaw == "camera":  # the commands are still logged at their own rate
        frame = np.floor(30 * rows[:, 0] + 1e-9)
        rows[np.diff(frame, prepend=-1) == 0, 1:3] = math.nan
    return Flawed(flaw, true, rows, times)


def error(log, values):
    """The largest relative error among what such a log can show."""
    true = log.true
    moment = values["pole.mass"] * values["pole.centre"]
    inertia = moment * values["pole.centre"] + values["pole.inertia"] + values["hinge.armature"]
    mass = values["cart.mass"] + values["pole.mass"] + values["slider.armature"]
    ratios = [inertia / moment / (2 * true.length / 3)]
    if log.flaw == "free swing":
        decay = true.hinge_damping / (true.pole_mass * true.length**2 / 3)
        ratios.append(values["hinge.damping"] / inertia / decay)
    else:
        ratios.append(mass / values["slider.gain"] / (true.mass + true.pole_mass))
    return max(abs(ratio - 1) for ratio in ratios)
