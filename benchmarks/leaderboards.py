"""The three RealAIGym leaderboards, for the acrobot and the pendubot, in lock step.

python benchmarks/leaderboards.py [untuned] [performance] [uptime] [robustness] [thin] [ROBOT]

Targets: each task file has the best published score on each board. Untuned, each robot swings up.
"""

import math
import multiprocessing
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from checks import at_least, expect, finish
from two_links import DT, TwoLinks, clip, is_up

from cartpole_mpc import Controller, load_task

TASKS = Path(__file__).parent / "leaderboards"
URDF = "package://cartpole_mpc/urdf/pendubot.urdf"
MOTORS = {"acrobot": "elbow", "pendubot": "shoulder"}
BEST_PUBLISHED = {
    "performance": {"acrobot": 0.655, "pendubot": 0.682},
    "robustness": {"acrobot": 0.751, "pendubot": 0.913},
    "uptime": {"acrobot": 0.658, "pendubot": 0.799},
}
LEVELS = 21
TRIES = 10
THIN = 5, 1, 20  # levels, tries and pushes of an estimate that takes a sixth of the time
PUBLISHED_SEEDS = {"acrobot": 777, "pendubot": 333}  # of the uptime boards


class Fault(NamedTuple):
    plant: TwoLinks = TwoLinks()
    velocity_noise: float = 0.0  # rad/s
    torque_noise: float = 0.0  # N m
    response: float = 1.0  # the share of each change that the motor makes
    delay: float = 0.0  # s
    pushed: bool = False
    seed: int = 0


class Entry:
    """A controller as the boards see it: a state in, both torques out."""

    def __init__(self, task):
        self.motor = list(task.joints).index(task.actuated[0])
        self._controller = Controller(task)

    def torques(self, t, x):
        torques = [0.0, 0.0]
        torques[self.motor] = self._controller.step(t, x[:2], x[2:]).item()
        return torques


def swing_up(entry, fault):
    """10 s from hanging. Gives the states, and the torques that acted between them."""
    steps = round(10 / DT)
    rng = np.random.default_rng(fault.seed)
    pushes = (gaussian_pushes(rng, steps) if fault.pushed else np.zeros((steps, 2))).tolist()
    velocity_noise = rng.normal(0, [0, 0, fault.velocity_noise, fault.velocity_noise], (steps, 4))
    torque_noise = rng.normal(0, fault.torque_noise, steps).tolist()
    late = int(fault.delay / DT)
    states = [[0.0] * 4]
    applied = []
    torque = 0.0
    for k in range(steps):
        asked = entry.torques(k * DT, states[max(k - late, 0)] + velocity_noise[k])[entry.motor]
        torque = clip(torque + fault.response * (asked - torque) + torque_noise[k])
        applied.append(pushes[k])
        applied[-1][entry.motor] += torque
        states.append(fault.plant.step(states[-1], applied[-1]))
        if max(map(abs, states[-1])) > 1e4:  # negative damping can run away
            break
    return np.array(states), np.array(applied)


def gaussian_pushes(rng, steps):
    """[steps, 2] three on each joint, in any order, and at least 1 s apart."""
    centres = rng.permutation(np.cumsum(1 + rng.uniform(0, 0.5, 6)))
    widths = rng.uniform(0.05, 0.1, 6)
    peaks = rng.uniform(0.5, 5.0, 6) * rng.choice([-1, 1], 6)
    t = DT * np.arange(steps)[:, None]
    return (peaks * np.exp(-(((t - centres) / widths) ** 2) / 2)).reshape(steps, 2, 3).sum(axis=2)


def performance_costs(states, torques):
    """Each over its norm: the time, energy, torque, roughness and speed. None if it ends down."""
    down = [k for k, x in enumerate(states) if not is_up(x)]
    if down[-1] == len(states) - 1:
        return None
    return np.array(
        [
            (down[-1] + 1) * DT / 20,
            abs(torques * np.diff(states[:, :2], axis=0)).sum() / 60,
            (torques**2).sum() * DT / 20,
            np.diff(torques, axis=0).std(axis=0).sum() / 0.1,
            (states[:-1, 2:] ** 2).sum() * DT / 400,
        ]
    )


def performance(task):
    costs = performance_costs(*swing_up(Entry(task), Fault()))
    return 0.0 if costs is None else 1 - np.tanh(np.pi * costs).mean()


class Puller:
    """The PID controller that takes the rig over. It keeps its memory from one pull to the next.

    Its derivative and integral assume steps of 1 ms, as the leaderboard's do.
    """

    def __init__(self):
        self._integral = np.zeros(2)
        self._error = np.zeros(2)
        self._calls = 0

    def torques(self, pose, x):
        error = pose - x[:2]
        self._calls += 1
        self._integral += 0.001 * error
        change = (error - self._error) / 0.001 * (self._calls > 2)
        self._error = error
        pid = map(clip, 10 * error + 0.1 * self._integral + change)
        gravity = TwoLinks().gravity_torques(*x[:2])
        return [clip(float(a + b)) for a, b in zip(pid, gravity, strict=True)]


def uptime(task, seed):
    """The share of 60 s spent up, when the rig is pulled toward 15 random poses."""
    random = np.random.RandomState(seed)
    poses = random.uniform(0, math.tau, (151, 4))[:, :2] - math.pi
    times = np.linspace(3.75, 56.25, 15) + 2 * (random.rand(15) - 0.5)
    pulls = {}
    for time, pose in zip(times, poses, strict=False):
        first = math.ceil(time / DT)
        pulls |= dict.fromkeys(range(first, first + round(0.2 / DT) + 1), pose)
    entry = Entry(task)
    puller = Puller()
    plant = TwoLinks()
    steps = round(60 / DT)
    x = [0.0] * 4
    up = 0
    for k in range(steps):
        x = plant.step(x, puller.torques(pulls[k], x) if k in pulls else entry.torques(k * DT, x))
        up += is_up(x)
    return up / steps


def model_faults(levels):
    true = TwoLinks()
    ranges = {name: (0.75 * value, 1.25 * value) for name, value in true._asdict().items() if value}
    ranges |= {"rotor": (0, 1e-4), "damping1": (-0.1, 0.1), "damping2": (-0.1, 0.1)}
    ranges |= {"friction1": (-0.2, 0.2), "friction2": (-0.2, 0.2)}
    for name, ends in ranges.items():
        for value in np.linspace(*ends, levels).tolist():
            yield Fault(plant=true._replace(**{name: value}))


def robustness_trials(levels=LEVELS, tries=TRIES, pushed=50):
    """For each kind of fault, its levels. A level is a list of tries, most of which must pass."""

    def graded(field, low, high, tries=1):
        values = np.linspace(low, high, levels).tolist()
        return [[Fault(**{field: value}, seed=seed) for seed in range(tries)] for value in values]

    return {
        "model": [[fault] for fault in model_faults(levels)],
        "velocity noise": graded("velocity_noise", 0, 0.5, tries),
        "torque noise": graded("torque_noise", 0, 1.1, tries),
        "response": graded("response", 0.1, 2.0),
        "delay": graded("delay", 0, 0.04),
        "pushes": [[Fault(pushed=True, seed=seed)] for seed in range(pushed)],
    }


def ends_up(entry, fault):
    q1, q2, v1, v2 = swing_up(entry, fault)[0][-1]
    errors = math.remainder(q1 - math.pi, math.tau), math.remainder(q2, math.tau)
    return max(map(abs, errors)) < 0.35 and max(abs(v1), abs(v2)) < 1


def passes(task, tries):
    """It stops as soon as the majority is certain."""
    results = []
    for fault in tries:
        results.append(ends_up(Entry(task), fault))
        if sum(results) > len(tries) / 2 or results.count(False) >= len(tries) / 2:
            break
    return sum(results) > len(tries) / 2


def robustness(task, thin):
    shares = {}
    for kind, levels in robustness_trials(*THIN if thin else ()).items():
        shares[kind] = np.mean(in_parallel(passes, task, levels))
        print(f"  {kind}: {shares[kind]:.3f}", flush=True)
    return np.mean(list(shares.values()))


def in_parallel(function, task, arguments):
    with multiprocessing.Pool() as pool:
        return pool.map(partial(function, task), arguments, chunksize=1)


def limit_only(robot, keys=None):
    """The board calls at 500 Hz, and the controller is not even told that."""
    return load_task(URDF, {f"joints.{MOTORS[robot]}.max_effort": 6.0} | (keys or {}))


def uptimes(robot, task):
    """Gives the one with the published seed."""
    published, *others = in_parallel(uptime, task, [PUBLISHED_SEEDS[robot], *range(3)])
    print(f"{robot} uptime with 3 other seeds: {min(others):.3f} to {max(others):.3f}")
    return published


def untuned(robot):
    score = performance(limit_only(robot))
    print(f"{robot}, given only the limit: performance {score:.3f}")
    expect(score > 0, f"the {robot} swings up untuned")
    score = uptimes(robot, limit_only(robot, {"mpc.urgency": 1, "mrt.guard": False}))
    print(f"{robot}, given the limit, mpc.urgency 1 and no guard: uptime {score:.3f}")


def tuned(robot, board):
    task = load_task(TASKS / f"{robot}.yaml")
    if board == "uptime":
        score = uptimes(robot, task)
    elif board == "performance":
        score = performance(task)
    else:
        score = robustness(task, board == "thin")
        board = "robustness"
    best = BEST_PUBLISHED[board][robot]
    print(f"{robot} {board}: {score:.3f}; the best published is {best}")
    at_least(f"the {robot}'s {board}", score, best)


if __name__ == "__main__":
    for word in [w for w in sys.argv[1:] if w not in MOTORS] or ("untuned", *BEST_PUBLISHED):
        for name in [w for w in sys.argv[1:] if w in MOTORS] or MOTORS:
            untuned(name) if word == "untuned" else tuned(name, word)
    finish()
