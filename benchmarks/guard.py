"""How soon the guard stops each fault, and whether it ever stops a healthy rig.

python benchmarks/guard.py [faults] [healthy [COUNT]]

The plant is MuJoCo, with encoders only. The faults are put in here, between the plant and the
controller, where neither can see them.
"""

import math
import multiprocessing
import sys
from collections import Counter

import numpy as np

from cartpole_mpc import Controller, Mode, load_task
from cartpole_mpc.paths import bundled_tasks
from cartpole_mpc.simulation.simulator import Simulator
from cartpole_mpc.task.rig import Rig

RATE = 200.0  # Hz
RIGS = ("cartpole", "dc_cart", "stepper_cart", "desktop_rotary", "furuta", "reaction_wheel")
# Each fault, with a word that the stated cause must have.
FAULTS = {
    "reversed motor": "reversed",
    "unplugged motor": "unplugged",
    "stalled motor": "stalled",
    "frozen driven encoder": "frozen",
    "frozen pole encoder": "frozen",
    "frozen encoders": "frozen",
    "reversed driven encoder": "reversed",
    "reversed pole encoder": "reversed",
}
SHOWS = 0.2  # of the natural command: a fault shows once it is asked for so much beyond friction


def encoder_keys(name):
    """Encoders of 0.1 mm and 4,096 counts a turn, unless the task has its own."""
    task = load_task(name)
    keys = {"mrt.guard": True, "plant.measure_velocity": False}
    keys["mrt.rate"] = min(task.mrt.rate, RATE)
    for joint, angle in zip(task.joints, Rig.from_task(task).angles, strict=True):
        key = f"plant.joints.{joint}.resolution"
        keys[key] = task.values[key] or (math.tau / 4096 if angle else 1e-4)
    return keys


def faulty_run(name, fault, balancing):
    """The fault is there from the start, or begins after 2 s of balancing."""
    keys = encoder_keys(name)
    rig = Rig.from_task(load_task(name))
    driven = rig.driven[0]
    pole = int(np.flatnonzero(rig.scales.swinging)[0])
    if balancing:
        keys[f"joints.{rig.model.joint_names[pole]}.initial_position"] = 0.03
    task = load_task(name, keys)
    simulator = Simulator(task)
    controller = Controller(task)
    joints = [driven] if "driven" in fault else [pole] if "pole" in fault else list(range(rig.n))
    shows = SHOWS * rig.command_scale + rig.command_against(rig.parameters.static_friction)
    onset = None
    shown = None
    while simulator.time < 12:
        t, q, _ = simulator.measurement
        if onset is None and t >= 2 * balancing:
            onset = q.copy()
            if fault == "stalled motor":
                simulator.plant.hold(driven)
                simulator.plant.model.dof_armature[driven] *= 1e9
                simulator.plant.model.dof_armature[driven] += 1e9
        reading = q.copy()
        if onset is not None and "encoder" in fault:
            reading[joints] = onset[joints] if "frozen" in fault else -q[joints]
        command = controller.step(t, reading)
        if controller.mode is Mode.STOPPED:
            inside = (rig.state_limits.clip(q) == q).all()
            return t - (t if shown is None else shown), inside, controller.reason
        if onset is not None and shown is None and abs(rig.net(command)) > shows:
            shown = t
        gain = {"reversed motor": -1, "unplugged motor": 0}.get(fault, 1)
        simulator.step(command * (1 if onset is None else gain))
    return (math.inf, False, "it ran on") if shown else (0.0, False, "it never showed")


def faults(pool):
    for fault, word in FAULTS.items():
        cases = [(name, fault, balancing) for name in RIGS for balancing in (False, True)]
        results = pool.starmap(faulty_run, cases)
        print(
            f"{fault}: slowest stop {max(delay for delay, _, _ in results):.2f} s after it showed;"
            f" of {len(cases)}, {sum(inside for _, inside, _ in results)} inside the limits and"
            f" {sum(word in cause for _, _, cause in results)} named",
            flush=True,
        )
        for case, (delay, inside, cause) in zip(cases, results, strict=True):
            if delay > 1 or (fault == "reversed motor" and not inside) or word not in cause:
                print(
                    f"  {case[0]}, {'balancing' if case[2] else 'hanging'}: {delay:.2f} s, {cause}"
                )


def healthy_run(seed):
    """A swing-up or a catch, with wrong masses and friction, noise, delay and two hard pushes."""
    rng = np.random.default_rng(seed)
    names = list(bundled_tasks())
    name = names[seed % len(names)]
    plain = load_task(name)
    rig = Rig.from_task(plain)
    time_constant = 1 / rig.scales.frequency
    duration = min(20 * time_constant, 4.0)
    keys = encoder_keys(name) | {"plant.seed": seed, "plant.mass_error": rng.choice([0.1, 0.25])}
    keys["plant.measure_velocity"] = rng.random() < 0.3
    keys["mrt.delay"] = round(rng.uniform(0, 0.1 * time_constant) * RATE) / RATE
    keys["plant.delay"] = keys["mrt.delay"] + rng.choice([0, 1, 2]) / RATE
    upright = rng.random() < 0.4
    for i, joint in enumerate(plain.joints):
        noise = rng.uniform(0, 1) * keys[f"plant.joints.{joint}.resolution"]
        keys[f"plant.joints.{joint}.position_noise"] = noise
        keys[f"plant.joints.{joint}.position_spread"] = 0.02 * min(rig.scales.position[i], 1)
        keys[f"plant.joints.{joint}.friction"] = plain.joints[joint].friction * rng.uniform(
            0.8, 1.2
        )
        if upright:
            keys[f"joints.{joint}.initial_position"] = plain.joints[joint].target_position
    task = load_task(name, keys)
    simulator = Simulator(task)
    controller = Controller(task)
    pushes = sorted(rng.uniform(0.5, duration - 0.5, 2))
    while simulator.time < duration:
        command = controller.step(*simulator.measurement)
        q = simulator.plant.state[: rig.n]
        if (rig.state_limits.clip(q) != q).any():
            return name, "left its limits"  # and so is rightly stopped
        if controller.mode is Mode.STOPPED:
            return name, f"seed {seed} at {simulator.time:.2f} s: {controller.reason}"
        if pushes and simulator.time >= pushes[0]:
            pushes.pop(0)
            push(simulator, rig, rng)
        simulator.step(command)
    return name, ""


def push(simulator, rig, rng):
    """Along any joint, for 0.1 s, and hard enough to give it up to half its natural speed."""
    i = rng.integers(rig.n)
    q = simulator.plant.state[: rig.n]
    link = rig.model.tree.joints[i].link
    speed = rng.uniform(-0.5, 0.5) * rig.scales.velocity[i]
    impulse = speed / np.linalg.inv(rig.model.mass_matrix(q))[i, i]
    simulator.push(link, rig.model.jacobian(q, link)[:, i] * impulse / 0.1)


def healthy(pool, count):
    results = pool.map(healthy_run, range(count), chunksize=4)
    trips = [(name, outcome) for name, outcome in results if outcome.startswith("seed")]
    left = Counter(name for name, outcome in results if outcome == "left its limits")
    print(f"healthy runs: {len(trips)} false trips in {count}")
    print(f"  ended early, by really passing a limit: {dict(left)}")
    for name, outcome in trips:
        print(f"  {name}, {outcome}")


if __name__ == "__main__":
    words = sys.argv[1:] or ["faults", "healthy"]
    with multiprocessing.Pool() as workers:
        if "faults" in words:
            faults(workers)
        if "healthy" in words:
            healthy(workers, int(words[-1]) if words[-1].isdigit() else 1000)
