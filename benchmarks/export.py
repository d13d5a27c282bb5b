"""The exported C on an emulated Cortex-M4F, in closed loop with MuJoCo, beside the desktop.

python benchmarks/export.py [TASK ...] [SEEDS]

Computing takes its time at 84 MHz and 1.5 cycles an instruction, and the step interrupts the plan.
Each run starts within a tenth of the travel, and 0.3 rad of hanging. Three are knocked over.
Targets: all swing up, within 80 kB of flash, 16 kB of RAM and 3 kB of stack.
The balancer has random flaws. It must stand within 5 cm, take a push, and drive within 10%, on
half of a Nucleo-F401RE.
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
from bench.two_wheelers import OnFloor, Robot, random_flaws
from checks import at_least, at_most, finish

from cartpole_mpc import load_task
from cartpole_mpc.export.trial import CHIP
from cartpole_mpc.task.rig import Rig

TASKS = ("cartpole", "dc_cart", "stepper_cart", "desktop_rotary", "furuta", "pendulum", "balancer")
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


def drives(chip, seed):
    plant = OnFloor(Robot(), random_flaws(np.random.default_rng(seed)), 0.03, seed=seed)

    def run(seconds, push=0):
        plant.force[0] = push * (-1) ** seed
        rows = []
        for _ in range(round(seconds / plant.period)):
            plant.step(chip.step(*plant.read()))
            rows.append([np.hypot(*plant.place), plant.speed, plant.turn_rate])
        return np.array(rows)

    stood = run(3)[:, 0].max() < 0.05
    run(0.05, push=5)
    came_back = run(3)[-1, 0] < 0.05
    chip.drive(0.5, 1)
    run(2)
    return stood and came_back and np.allclose(run(2)[:, 1:].mean(0), [0.5, 1], rtol=0.1)


def export(name, folder):
    command = [sys.executable, "-c", "from cartpole_mpc.cli.main import main; main()", "export"]
    printed = subprocess.check_output([*command, name, "--out", folder, "--json"])
    return json.loads(printed), *build(folder)


def costs(said, flash, chips):
    steps, plans = (np.concatenate([getattr(c, k) for c in chips]) for k in ("steps", "plans"))
    return (
        f"  flash {flash / 1e3:.0f} kB (it said {said['library_flash'] / 1e3:.0f}), RAM"
        f" {said['library_ram'] / 1e3:.1f} kB, stack {max(c.stack for c in chips) / 1e3:.1f} kB"
        f" ({said['stack'] / 1e3:.1f})\n"
        f"  instructions: step {steps.mean():.0f} on average, {steps.max():.0f} at most"
        f" ({said['step_instructions']}); plan {plans.mean():.0f} on average,"
        f" {np.median(plans):.0f} at the median ({said['plan_instructions']}),"
        f" {plans.max():.0f} at worst; pass {max(c.longest_pass for c in chips):.0f} at most"
    )


def measure_driving(name, seeds, folder):
    said, program, flash = export(name, folder)
    passed, chips = 0, []
    for seed in range(seeds):
        with Cortex(program) as chip:
            passed += drives(chip, seed)
        chips.append(chip)
    load = max(sum(c.steps + c.plans) / len(c.steps) for c in chips) * said["rate"] / CHIP
    print(
        f"{name}, {said['steps']} steps: {passed} of {seeds} stood, took a push and drove, on"
        f" {load:.0%} of the processor\n{costs(said, flash, chips)}",
        flush=True,
    )
    at_least("the runs", passed, seeds)
    at_most("the share of the processor", load, 0.5)
    at_most("the flash", said["flash"], 256e3)
    at_most("the RAM", said["ram"], 48e3)


def measure(name, seeds, folder):
    said, program, flash = export(name, folder)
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
    print(
        f"{name}, {said['steps']} steps: {np.isfinite(times).sum()} of {seeds} up, in"
        f" {np.median(times):.2f} s, which is {np.median(times) / np.median(desktop):.2f} x the"
        f" desktop's; after a knock in {np.round(again, 2)} s\n{costs(said, flash, chips)}",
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
            rolls = load_task(task_name).model.tree.axle
            (measure_driving if rolls else measure)(task_name, count, scratch)
    finish()
