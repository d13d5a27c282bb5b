"""A gantry crane carries its load round a pillar, and sets it down without sway.

cartpole-mpc up examples/crane.yaml --terms examples/crane.py --dashboard
python examples/crane.py crane.png    # draws a run
"""

import sys
from pathlib import Path
from typing import Any

import casadi as ca
import numpy as np

from cartpole_mpc import Controller, Cost, Limit, Task, load_task

PILLAR = (0.0, -0.1)  # m, its centre as seen from above
PILLAR_RADIUS = 0.3  # m
LOAD_RADIUS = 0.08  # m
CLEARANCE = 0.02  # m, as a limit of your own gets no margin
PERIOD = 0.01  # s between measurements


def terms(s: Any) -> list[Cost | Limit]:
    load = s.position("load")[:2]
    sway = load - s.position("carriage")[:2]
    most = s.parameter("most_sway", 0.05)  # m, along each axis
    pillar = ca.vertcat(s.parameter("pillar_x", PILLAR[0]), s.parameter("pillar_y", PILLAR[1]))
    nearest = PILLAR_RADIUS + LOAD_RADIUS + CLEARANCE
    return [
        # The distance is squared, because a root is not smooth at zero.
        Limit(ca.sumsqr(load - pillar), lower=nearest**2, name="pillar"),
        Limit(sway, lower=-most, upper=most, name="most sway"),
        Cost(sway, weight=s.parameter("sway_weight", 300.0), name="sway"),
    ]


def simulate(task: Task, controller: Controller, duration: float) -> np.ndarray:
    """The joints' positions at each measurement, with the task's own model as the plant."""
    plant = task.model.system(task.actuated)
    x = task.initial_state
    positions = []
    for t in np.arange(0, duration, PERIOD):
        positions.append(x[:4])
        x = plant.step(x, controller.step(t, x[:4], x[4:]), PERIOD)
    return np.array(positions)


def draw(file: str) -> None:
    from matplotlib.figure import Figure
    from matplotlib.patches import Circle

    task = load_task(Path(__file__).with_suffix(".yaml"))
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    above, sway = figure.subplots(1, 2, width_ratios=[3, 2])
    runs = {
        "no terms": (Controller(task), "0.6"),
        "with the terms": (Controller(task, terms=terms), "tab:orange"),
    }
    for label, (controller, colour) in runs.items():
        q = simulate(task, controller, 8.0)
        load = np.array([task.model.link_poses(row)["load"][:2, 3] for row in q])
        offset = np.linalg.norm(load - q[:, :2], axis=1)
        above.plot(*load.T, color=colour)
        sway.plot(PERIOD * np.arange(len(q)), 100 * offset, color=colour, label=label)
    for centre in load[:: round(0.5 / PERIOD)]:
        above.add_patch(Circle(centre, LOAD_RADIUS, color="tab:orange", alpha=0.3, linewidth=0))
    above.add_patch(Circle(PILLAR, PILLAR_RADIUS, color="0.3"))
    above.text(PILLAR[0], PILLAR[1] - 0.08, "pillar", color="white", ha="center")
    above.set(title="The load from above, every 0.5 s", xlabel="x (m)", ylabel="y (m)", aspect=1)
    sway.set(title="Sway", xlabel="time (s)", ylabel="load's offset from the trolley (cm)")
    sway.legend()
    figure.savefig(file, dpi=100)


if __name__ == "__main__":
    draw(sys.argv[1] if sys.argv[1:] else "crane.png")
