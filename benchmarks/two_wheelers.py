"""Random two-wheelers, untuned, as free bodies on MuJoCo's floor.

python benchmarks/two_wheelers.py [stand] [push] [ROBOTS [FIRST_SEED]]

Each has its masses 20% off, its centre of mass 5 mm off, a biased and noisy IMU that lags by 3 ms,
and 10 ms of delay. The controller is told none of that.

stand: let go at a lean of 0.03 rad, it must stay within 5 cm from the start. It must be back there
4 s after a push, and then follow a speed and a turn within 10%. The target is 97 of 100.
push: the largest that it survives, beside an LQR and a linear MPC of the same model, weights and
filter. A push lasts 50 ms, and is given as the speed that it would give the robot as one lump.
"""

import math
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

import numpy as np
from bench.two_wheelers import GRAVITY, OnFloor, Robot, random_flaws, random_robot
from checks import at_least, finish
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

from cartpole_mpc import Controller

PUSH_TIME = 0.05  # s
NODES = 25  # of the linear MPC, over the MPC's horizon


class Trial:
    def __init__(self, seed, law=None):
        rng = np.random.default_rng(seed)
        self.robot = robot = random_robot(rng) if seed else Robot()
        task = robot.task()
        self.controller = Controller(task, law=law and law(task))
        self.plant = OnFloor(robot, random_flaws(rng), pitch=0.03, seed=seed)
        self.natural_speed = math.sqrt(GRAVITY * (robot.radius + robot.height))
        self.fell = False

    def run(self, duration):
        """[steps, 3] the distance from the start, the speed and the turn."""
        plant, rows = self.plant, [[math.nan] * 3]
        for _ in range(round(duration / plant.period)):
            self.fell = self.fell or abs(plant.pitch) > 1 or bool(self.controller.condition.stop)
            if self.fell:
                return np.array(rows[:1])
            plant.step(self.controller.step(*plant.read()))
            rows.append([math.hypot(*plant.place), plant.speed, plant.turn_rate])
        return np.array(rows[1:])

    def push(self, speed):
        self.plant.force[0] = (self.robot.mass + 2 * self.robot.wheel_mass) * speed / PUSH_TIME
        self.run(PUSH_TIME)
        self.plant.force[0] = 0.0


def stand_and_drive(seed):
    """Each figure as a share of its bound."""
    trial = Trial(seed)
    stands = trial.run(4)[:, 0].max()
    trial.push(0.2 * trial.natural_speed * (-1) ** seed)
    returns = trial.run(4)[-1, 0]
    asked = np.array([0.35 * trial.natural_speed, 1.0])
    trial.controller.drive(*asked)
    trial.run(3)
    errors = np.sqrt(np.mean((trial.run(3)[:, 1:] / asked - 1) ** 2, axis=0))
    shares = np.array([stands / 0.05, returns / 0.05, *errors / 0.1])
    if not (shares <= 1).all():
        print(f"  seed {seed}: {shares.round(2)} of the bounds; {trial.controller.reason}")
    return shares


def stand(seeds):
    shares = np.array([stand_and_drive(seed) for seed in seeds])
    passed = (shares <= 1).all(axis=1).sum()
    print(f"{passed} of {len(seeds)} pass, and {np.isnan(shares).any(axis=1).sum()} fall or stop")
    names = "mm from its start", "mm after the push", "% off the speed", "% off the turn"
    for name, figures in zip(names, (shares * [50, 50, 10, 10]).T, strict=True):
        print(f"  {name}: median {np.nanmedian(figures):.2g}, worst {np.nanmax(figures):.2g}")
    at_least("the number that pass", passed, math.floor(0.97 * len(seeds)))


def weights(task):
    return np.diag(task.state_column("{}_weight")), np.diag(task.column("effort_weight")[1:])


def lqr(task):
    gain = task.linearize().discretize(1 / task.mrt.rate).lqr(*weights(task)).gain
    return lambda t, x, target: -gain @ (x - target)


def linear_mpc(task):
    """The commands are bounded, and the LQR's cost to go ends the horizon."""
    Q, R = weights(task)
    system = task.linearize().discretize(task.mpc.horizon / NODES)
    n, m = system.B.shape
    free, forced = np.eye(n), np.zeros((n, m * NODES))  # x = free x0 + forced u
    H, F = np.kron(np.eye(NODES), R), np.zeros((m * NODES, n))
    for k in range(NODES):
        free, forced = system.A @ free, system.A @ forced
        forced[:, m * k : m * (k + 1)] = system.B
        weight = Q if k < NODES - 1 else system.lqr(Q, R).cost
        H += forced.T @ weight @ forced
        F += forced.T @ weight @ free
    root = cholesky(H)
    right = -solve_triangular(root, F, trans="T")
    limit = task.rig.net(task.rig.command_limits.upper)[0]

    def law(t, x, target):
        return lsq_linear(root, right @ (x - target), (-limit, limit), "bvls").x[:m]

    return law


def largest_push(seed, law):
    """m/s, to within 2%."""
    survived, failed = 0.0, 2.0  # natural speeds
    for _ in range(7):
        trial, size = Trial(seed, law), (survived + failed) / 2
        trial.run(1.5)
        trial.push(size * trial.natural_speed)
        trial.run(2.5)
        survived, failed = (survived, size) if trial.fell else (size, failed)
    return survived * trial.natural_speed


def push(seeds):
    pushes = np.array([[largest_push(s, law) for law in (None, lqr, linear_mpc)] for s in seeds])
    print("m/s that the MPC, the LQR and the linear MPC survive; seed 0 is like `balancer`:")
    for seed, row in zip(seeds, pushes, strict=True):
        print(f"  seed {seed}: {row.round(2)}")
    for name, peer in zip(("LQR", "linear MPC"), pushes.T[1:], strict=True):
        ratios = np.percentile(pushes[:, 0] / np.maximum(peer, 1e-3), [0, 50, 100])
        print(f"  the MPC over the {name}: least, median and most {ratios.round(2)}")


if __name__ == "__main__":
    parts = [word for word in sys.argv[1:] if not word.isdigit()] or ["stand", "push"]
    count, first, *_ = [int(word) for word in sys.argv[1:] if word.isdigit()] + [0, 0]
    if "stand" in parts:
        stand(range(first, first + (count or 100)))
    if "push" in parts:
        push(range(first, first + (count or 10)))
    finish()
