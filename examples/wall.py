"""The cart-pole swings up beside a wall that its tip must not touch.

cartpole-mpc up cartpole --terms examples/wall.py --dashboard
ros2 param set /mpc_node terms.wall 0.8    # moves the wall while it runs
python examples/wall.py wall.png           # draws a run
"""

import sys
from typing import Any

import numpy as np

from cartpole_mpc import Controller, Limit, Task, load_task

WALL = 0.5  # m to the right of the rail's middle
CLEARANCE = 0.02  # m, as a limit of your own gets no margin
PERIOD = 0.01  # s between measurements


def terms(s: Any) -> list[Limit]:
    face = s.parameter("wall", WALL)
    return [Limit(s.position("tip")[0], upper=face - CLEARANCE, name="wall")]


def simulate(task: Task, controller: Controller, duration: float) -> np.ndarray:
    """The joints' positions at each measurement, with the task's own model as the plant."""
    plant = task.model.system(task.actuated)
    x = task.initial_state
    positions = []
    for t in np.arange(0, duration, PERIOD):
        positions.append(x[:2])
        x = plant.step(x, controller.step(t, x[:2], x[2:]), PERIOD)
    return np.array(positions)


def draw(file: str) -> None:
    from matplotlib.figure import Figure

    task = load_task("cartpole")
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    runs = {"No terms": Controller(task), "With the wall": Controller(task, terms=terms)}
    for panel, (title, controller) in zip(panels, runs.items(), strict=True):
        poses = [task.model.link_poses(q) for q in simulate(task, controller, 7.0)]
        # [measurement, the pole's two ends, x and z]
        pole = np.array([[pose[link][[0, 2], 3] for link in ("cart", "tip")] for pose in poses])
        panel.axvspan(WALL, 2, color="0.85")
        panel.text(1.1, 0.9, "wall", color="0.3")
        panel.plot([-1, 1], [0, 0], color="0.4", label="rail")
        panel.plot(*pole[:, 1].T, color="tab:orange", label="tip")
        for ends in pole[:: round(0.2 / PERIOD)]:
            panel.plot(*ends.T, color="tab:blue", alpha=0.25, linewidth=1)
        panel.plot(*pole[-1].T, color="tab:blue", linewidth=3, label="pole")
        panel.set(title=title, xlabel="x (m)", xlim=(-1.7, 1.5), aspect=1)
    panels[0].set(ylabel="z (m)")
    panels[0].legend(loc="upper left")
    figure.savefig(file, dpi=80)


if __name__ == "__main__":
    draw(sys.argv[1] if sys.argv[1:] else "wall.png")
