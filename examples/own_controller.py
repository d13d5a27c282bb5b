"""An LQR of your own beside the MPC: the same plant, the same verdict and the same report.

python examples/own_controller.py runs
cartpole-mpc report runs/lqr runs/mpc
"""

import sys
from pathlib import Path

import numpy as np

from cartpole_mpc import Task, load_task, simulate


class Lqr:
    def __init__(self, task: Task) -> None:
        self.gain = task.linearize().lqr(Q=np.diag([5.0, 10.0, 1.0, 1.0]), R=[[0.5]]).gain

    def step(self, t: float, position: np.ndarray, velocity: np.ndarray) -> np.ndarray:
        return -self.gain @ np.append(position, velocity)


if __name__ == "__main__":
    leaning = load_task("cartpole", {"joints.hinge.initial_position": 0.1})
    for name, controller in {"lqr": Lqr(leaning), "mpc": None}.items():
        out = Path(sys.argv[1], name) if sys.argv[1:] else None
        run = simulate(leaning, duration=6.0, controller=controller, out=out)
        travel = abs(run.positions[:, 0]).max()
        print(f"{name}: settled {run.verdict['settled']}, after moving the cart {travel:.2f} m")
