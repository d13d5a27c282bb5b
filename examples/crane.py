"""A gantry crane carries its load round a pillar, and sets it down without sway.

cartpole-mpc up examples/crane.yaml --terms examples/crane.py --dashboard
python examples/crane.py crane.html   # draws a run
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
    from plotly.subplots import make_subplots

    task = load_task(Path(__file__).with_suffix(".yaml"))
    titles = ["The load from above, every 0.5 s", "Sway"]
    figure = make_subplots(cols=2, column_widths=[3, 2], subplot_titles=titles)
    runs = {
        "no terms": (Controller(task), "darkgray"),
        "with the terms": (Controller(task, terms=terms), "darkorange"),
    }
    for name, (controller, color) in runs.items():
        q = simulate(task, controller, 8.0)
        load = np.array([task.model.link_poses(row)["load"][:2, 3] for row in q])
        offset = np.linalg.norm(load - q[:, :2], axis=1)
        figure.add_scatter(x=load[:, 0], y=load[:, 1], line_color=color, showlegend=False)
        figure.add_scatter(dx=PERIOD, y=100 * offset, line_color=color, name=name, row=1, col=2)

    def disc(centre: Any, radius: float, **look: Any) -> None:
        (x0, y0), (x1, y1) = np.subtract(centre, radius), np.add(centre, radius)
        figure.add_shape(type="circle", x0=x0, y0=y0, x1=x1, y1=y1, line_width=0, **look)

    for centre in load[:: round(0.5 / PERIOD)]:
        disc(centre, LOAD_RADIUS, fillcolor="darkorange", opacity=0.3)
    disc(PILLAR, PILLAR_RADIUS, fillcolor="dimgray", opacity=0.6, label_text="pillar")
    figure.update_layout(
        template="simple_white",
        height=360,
        margin_t=40,
        xaxis_title="x (m)",
        yaxis={"title": "y (m)", "scaleanchor": "x"},
        xaxis2_title="time (s)",
        yaxis2_title="load's offset from the trolley (cm)",
    )
    figure.write_html(file)


if __name__ == "__main__":
    draw(sys.argv[1] if sys.argv[1:] else "crane.html")
