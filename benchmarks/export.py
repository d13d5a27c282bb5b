"""The exported C on an emulated Cortex-M4F, in closed loop with MuJoCo, beside the desktop.

python benchmarks/export.py [TASK ...] [SEEDS]

Computing takes its time at 84 MHz and 1.5 cycles an instruction, and the step interrupts the plan.
Each run starts within a tenth of the travel, and 0.3 rad of hanging. Three are knocked over.
Targets: all swing up, within 80 kB of flash, 16 kB of RAM and 3 kB of stack.
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

import numpy as np
from bench import Bench, encoder_keys, faults
from bench.cortex import Cortex, build
from checks import at_least, at_most, finish

from cartpole_mpc import load_task
from cartpole_mpc.task.rig import Rig

TASKS = ("cartpole", "dc_cart", "stepper_cart", "desktop_rotary", "furuta", "pendulum")
KNOCKED = 3
PATIENCE = 50  # time constants
HELD = 4


def swing_up(bench):
    """The time that it takes to get the poles up for good."""
    time_constant = 1 / bench.rig.scales.frequency
    began = bench.time
    while bench.time < began + PATIENCE * time_constant and bench.stop_time is None:
        trace = bench.run(bench.time + 2 * time_constant)
        if trace.up_since < bench.time - HELD * time_constant:
            return trace.up_since - began if trace.travel.max() < 1 else math.inf
    return math.inf


def start(name, rate, seed):
    task = load_task(name)
    rig = Rig.from_task(task)
    spread = np.where(rig.scales.swinging, 0.3, 0.1 * rig.scales.position)
    keys = encoder_keys(name) | {"mrt.rate": rate, "plant.seed": seed}
    pairs = zip(task.joints, spread, strict=True)
    return keys | {f"plant.joints.{joint}.position_spread": size for joint, size in pairs}


def measure(name, seeds, folder):
    command = [sys.executable, "-c", "from cartpole_mpc.cli.main import main; main()", "export"]
    printed = subprocess.check_output([*command, name, "--out", folder, "--json"])
    said = json.loads(printed)
    program, flash = build(folder)
    times, again, desktop, chips = [], [], [], []
    for seed in range(seeds):
        keys = start(name, said["rate"], seed)
        desktop.append(swing_up(Bench(name, keys)))
        with Cortex(program) as chip:
            bench = Bench(name, keys, controller=chip)
            times.append(swing_up(bench))
            if seed < KNOCKED:
                bench.add(faults.Push(bench.rig.n - 1, 1.5 * (-1) ** seed, 0.02))
                again.append(swing_up(bench))
        chips.append(chip)
    steps, plans = (np.concatenate([getattr(c, k) for c in chips]) for k in ("steps", "plans"))
    print(
        f"{name}, {said['steps']} steps: {np.isfinite(times).sum()} of {seeds} up, in"
        f" {np.median(times):.2f} s, which is {np.median(times) / np.median(desktop):.2f} x the"
        f" desktop's; after a knock in {np.round(again, 2)} s\n"
        f"  flash {flash / 1e3:.0f} kB (it said {said['library_flash'] / 1e3:.0f}), RAM"
        f" {said['library_ram'] / 1e3:.1f} kB, stack {max(c.stack for c in chips) / 1e3:.1f} kB\n"
        f"  instructions: step {steps.max():.0f} at most ({said['step_instructions']}); plan"
        f" {np.median(plans):.0f} at the median ({said['plan_instructions']}),"
        f" {plans.max():.0f} at worst; pass {max(c.longest_pass for c in chips):.0f} at most",
        flush=True,
    )
    at_least("the swing-ups", np.isfinite(times + again).sum(), len(times + again))
    at_most("the flash", flash, 80e3)
    at_most("the RAM", said["library_ram"], 16e3)
    at_most("the stack", max(c.stack for c in chips), 3e3)


if __name__ == "__main__":
    count = next((int(word) for word in sys.argv[1:] if word.isdigit()), 20)
    for task_name in [word for word in sys.argv[1:] if not word.isdigit()] or TASKS:
        with tempfile.TemporaryDirectory() as scratch:
            measure(task_name, count, scratch)
    finish()
