"""The cart-pole swings up beside a wall that its tip must not touch.

cartpole-mpc up cartpole --terms examples/wall.py --dashboard
ros2 param set /mpc_node terms.wall 0.8    # moves the wall while it runs
python examples/wall.py wall.html          # draws a run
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
    from plotly.subplots import make_subplots

    task = load_task("cartpole")
    runs = {"No terms": Controller(task), "With the wall": Controller(task, terms=terms)}
    figure = make_subplots(cols=2, shared_yaxes=True, subplot_titles=list(runs))
    for column, controller in enumerate(runs.values(), 1):
        poses = [task.model.link_poses(q) for q in simulate(task, controller, 7.0)]
        # [measurement, the pole's two ends, x and z]
        pole = np.array([[pose[link][[0, 2], 3] for link in ("cart", "tip")] for pose in poses])
        gapped = np.pad(pole, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
        lines = {
            "rail": (np.array([[-1, 0], [1, 0]]), "gray", 2),
            "every 0.2 s": (np.vstack(gapped[:: round(0.2 / PERIOD)]), "lightsteelblue", 1),
            "tip": (pole[:, 1], "darkorange", 2),
            "pole": (pole[-1], "steelblue", 4),
        }
        panel = {"row": 1, "col": column}
        for name, (points, color, width) in lines.items():
            x, z = points.T
            style = {"mode": "lines", "line": {"color": color, "width": width}}
            figure.add_scatter(x=x, y=z, name=name, showlegend=column == 1, **style, **panel)
        figure.add_vrect(WALL, 1.5, fillcolor="gray", line_width=0, annotation_text="wall", **panel)
    figure.update_xaxes(title="x (m)", range=[-1.7, 1.5], scaleanchor="y", constrain="domain")
    figure.update_layout(template="simple_white", yaxis_title="z (m)", height=380, margin_t=40)
    figure.write_html(file)


if __name__ == "__main__":
    draw(sys.argv[1] if sys.argv[1:] else "wall.html")
