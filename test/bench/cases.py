"""Each kind of broken hardware, on any rig and at any phase, with the words that name it."""

import functools
import math

import numpy as np

from bench import faults
from bench.loop import Bench, encoder_keys
from bench.machines import CARTPOLE, DC_CART, ROTARY, SMALL_CART, STEPPER, Machine
from cartpole_mpc import load_task
from cartpole_mpc.task.rig import Rig

CLOSED_FORM = {
    "closed-cartpole": CARTPOLE,
    "closed-small": SMALL_CART,
    "closed-dc": DC_CART,
    "closed-stepper": STEPPER,
    "closed-rotary": ROTARY,
}
PHASES = ("hanging", "swinging", "balancing")
BROKEN = (
    "reversed-motor",
    "unplugged",
    "stalled",
    "frozen-driven",
    "frozen-pole",
    "frozen-both",
    "reversed-driven",
    "reversed-pole",
    "jump-driven",
    "jump-pole",
    "wrap-driven",
    "wrap-pole",
    "lost-steps-counted",
    "lost-steps-encoder",
)


def hardware_keys(source):
    return {} if isinstance(source, Machine) else encoder_keys(source)


@functools.cache
def stated(source):
    """The task, with encoders and the guard."""
    keys = hardware_keys(source)
    return source.task(keys) if isinstance(source, Machine) else load_task(source, keys)


def applies(source, kind, phase):
    task = stated(source)
    rig = Rig.from_task(task)
    if kind.startswith("lost-steps"):  # balancing asks too little of a stepper
        return phase != "balancing" and bool(rig.prescribed[0])
    if kind.startswith("wrap"):  # by whole turns, it changes nothing
        j = _joint(rig, kind)
        turns = 2**16 * task.plant_joints[j].resolution / math.tau
        return not (rig.angles[j] and abs(turns - round(turns)) < 1e-3)
    return not (kind.startswith("jump") and phase == "hanging")  # that is a wrong zero


def breakage(bench, kind):
    """The faults, for the bench as it now is, and the words that the reason must have."""
    rig = bench.rig
    j = _joint(rig, kind)
    name = f"'{list(bench.task.joints)[j]}'"
    match kind.removesuffix("-driven").removesuffix("-pole"):
        case "reversed-motor":
            return [faults.Motor(-1)], [name, "pushes the wrong way", "reversed"]
        case "unplugged":
            return [faults.Motor(0)], [name, "unplugged"]
        case "stalled":
            return [faults.Stalled()], [name, "stalled"]
        case "frozen":
            return [faults.Frozen(j)], [name, "frozen"]
        case "frozen-both":
            return [faults.Frozen(i) for i in range(rig.n)], ["frozen"]
        case "reversed":
            return [faults.Mirrored(j)], [f"encoder of {name}", "reversed"]
        case "sign" | "unit":
            factor = -1 if kind.startswith("sign") else 180 / math.pi if rig.angles[j] else 1e3
            return [faults.WrongVelocity(j, factor)], [f"velocity of {name}", "sign", "unit"]
        case "jump":
            size = 0.15 * min(rig.scales.position[j], 1)
            return [faults.Offset(j, size)], [name, "jump", "slipped"]
        case "wrap":
            return [_NextWrap(j, 0)], [name, "jump", "slipped"]
        case "lost-steps-counted" | "lost-steps-encoder":
            most = 0.3 * rig.command_limits.upper[0]
            return [faults.LostSteps(most, kind.endswith("counted"))], [name, "lost steps"]
    raise ValueError(kind)


def _joint(rig, kind):
    return int(np.flatnonzero(rig.scales.swinging)[0]) if kind.endswith("pole") else rig.driven[0]


class _NextWrap(faults.Wrap):
    """The counter is at the end of its range, in whichever direction the joint first moves."""

    def misread(self, bench, readings):
        move = bench.plant.q[self.joint] + bench.zero[self.joint] - self._origin
        if not self.count and abs(move) > bench.resolution[self.joint]:
            self.count = int(math.copysign(2**15, move))
        super().misread(bench, readings)


def broken_run(source, kind, phase, wait=6.0, after_stop=1.5):
    """The bench after the run, the time at which the fault began, and the words that name it."""
    keys = hardware_keys(source)
    task = stated(source)
    scales = Rig.from_task(task).scales
    if phase == "balancing":
        pole = list(task.joints)[np.flatnonzero(scales.swinging)[0]]
        keys[f"joints.{pole}.initial_position"] = 0.03
    onset = {"hanging": 0.0, "swinging": 3 / scales.frequencies[0], "balancing": 2.0}[phase]
    bench = Bench(source, keys)
    while bench.time < onset:
        bench.step()
    onset = bench.time
    broken, words = breakage(bench, kind)
    for fault in broken:
        bench.add(fault)
    bench.run(onset + wait, after_stop)
    if bench.stop_time is not None:  # a late stop has its time to coast, too
        bench.run(bench.stop_time + after_stop)
    return bench, onset, words
