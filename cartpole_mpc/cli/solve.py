"""`cartpole-mpc solve`."""

from argparse import Namespace

import numpy as np

from cartpole_mpc.cli.common import Result, load
from cartpole_mpc.control.mpc import Mpc
from cartpole_mpc.control.policy import Status


def command(arguments: Namespace) -> Result:
    task = load(arguments)
    policy = Mpc(task).solve(0.0, task.initial_state)
    figures = {
        name: getattr(policy, name) for name in ("cost", "violation", "iterations", "solve_time")
    }
    figures |= {"converged": policy.status is Status.CONVERGED, "status": policy.message}
    figures |= {name: getattr(policy, name).tolist() for name in ("times", "states", "inputs")}

    titles = [
        "time",
        *task.joints,
        *(f"{j}'" for j in task.joints),
        *(f"{j} effort" for j in task.actuated),
    ]
    table = np.column_stack([policy.times, policy.states, policy.inputs])
    rows = table[np.unique(np.linspace(0, len(table) - 1, 21).round().astype(int))]
    widths = [max(len(title), 8) + 2 for title in titles]
    lines = [
        "".join(title.rjust(width) for title, width in zip(titles, widths, strict=True)),
        *(
            "".join(f"{value:{width}.3f}" for value, width in zip(row, widths, strict=True))
            for row in rows
        ),
        "",
        f"Cost: {policy.cost:.6g}",
        f"Status: {policy.message}, after {policy.iterations} iterations"
        f" in {policy.solve_time * 1e3:.1f} ms",
        f"Constraint violation: {policy.violation:.3g}",
    ]
    return Result(figures, lines, policy.status not in (Status.CONVERGED, Status.IMPROVING))
