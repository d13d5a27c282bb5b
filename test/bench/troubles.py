"""Runs with one fault or one mismatch, from a random moment, and what the controller made of it."""

import functools
import math
from typing import NamedTuple

import numpy as np

from bench import faults
from bench.cases import BROKEN, CLOSED_FORM, applies, breakage
from bench.loop import Bench
from bench.machines import random_machine
from cartpole_mpc import Target

VELOCITIES = ("sign-driven", "sign-pole", "unit-driven", "unit-pole")
# Each with the word that names it.
MISMATCHES = {
    "delay": "answers",
    "weak": "weaker",
    "spring": "spring",
    "zero": "zero",
    "push": "pushed",
}
KINDS = (*BROKEN, *VELOCITIES, *MISMATCHES, *MISMATCHES)
MACHINES = 60  # random ones
LATEST = 20  # time constants, by which it begins
LASTING = 30  # and for which it then goes on
MOVES = 6  # between two targets, as a rig that stands still shows little


class Named(NamedTuple):
    kind: str
    bench: Bench
    onset: float  # s
    said: list[str]  # each remark, as it last stood, and then why it stopped
    words: list[str]  # that name the trouble

    @property
    def is_right(self):
        """It names the trouble, and nothing else."""
        return bool(self.said) and all(word in text for word in self.words for text in self.said)

    @property
    def is_driven_on(self):
        return self.kind not in MISMATCHES and self.bench.stop_time is None


@functools.cache
def machines():
    return [*CLOSED_FORM.values(), *map(random_machine, range(MACHINES))]


def troubled_run(seed):
    """With up to 25 ms of unstated delay besides."""
    rng = np.random.default_rng([seed, 5])
    kind = KINDS[seed % len(KINDS)]
    machine = next(m for m in rng.permutation(machines()) if _can_have(m, kind))
    keys = {"plant.seed": seed, "mrt.delay": 0.005, "plant.delay": 0.005 * rng.integers(1, 7)}
    bench = Bench(machine, keys | {"plant.measure_velocity": kind in VELOCITIES})
    time_constant = 1 / bench.rig.scales.frequency
    onset = rng.uniform(0, LATEST) * time_constant
    if kind.startswith("lost-steps"):  # only a swing-up asks enough of a stepper
        onset /= 10
    # A zero that changes is a jump, and a jump at the start is a zero.
    if kind == "zero" or (rng.random() < 0.2 and not kind.startswith("jump")):
        onset = 0.0
    remarks = {}
    words = None
    moved_at = 0.0
    while bench.time < onset + LASTING * time_constant and bench.stop_time is None:
        if words is None and bench.time >= onset:
            wrong, words = (
                _mismatch(bench, kind, rng) if kind in MISMATCHES else breakage(bench, kind)
            )
            for fault in wrong:
                bench.add(fault)
        if bench.time > moved_at + MOVES * time_constant:
            moved_at = bench.time
            side = -math.copysign(0.3, bench.plant.q[0])
            bench.controller.set_target(Target.at_rest([side * machine.travel, 0.0]))
        bench.step()
        if bench.steps % 100 == 0:
            remarks |= bench.controller.condition.remarks
    # What is said of broken hardware before it is proven is a guess, which the stop replaces.
    stop = bench.controller.condition.stop
    said = [*remarks.values()] * (kind in MISMATCHES) + [stop.words] * bool(stop)
    return Named(kind, bench, onset, said, words or ["nothing, as it had not begun"])


def _can_have(machine, kind):
    if kind in ("weak", "spring"):
        return machine.drive != "stepper"
    return kind not in BROKEN or applies(machine, kind, "swinging")


def _mismatch(bench, kind, rng):
    scales = bench.rig.scales
    sign = rng.choice([-1, 1])
    match kind:
        case "delay":
            fault = faults.Delay(rng.uniform(0.04, 0.08))
        case "weak":
            fault = faults.Motor(rng.uniform(0.6, 0.8))
        case "spring":
            stiffness = rng.uniform(0.15, 0.3) * scales.effort[0] / scales.position[0]
            fault = faults.Spring(0, stiffness, sign * 0.5 * scales.position[0])
        case "zero":
            fault = faults.Offset(1, sign * rng.uniform(0.05, 0.2))
        case "push":
            fault = faults.Push(
                1 if bench.rig.prescribed[0] else int(rng.integers(2)), sign * rng.uniform(0.3, 0.6)
            )
    return [fault], [MISMATCHES[kind]]
