"""`cartpole-mpc solve`."""

from argparse import Namespace

import numpy as np

from cartpole_mpc.cli.common import load
from cartpole_mpc.cli.result import Result
from cartpole_mpc.control.goal import FALLEN
from cartpole_mpc.control.mpc.mpc import Mpc
from cartpole_mpc.control.mpc.terms import load_terms
from cartpole_mpc.control.policy import Status
from cartpole_mpc.view.joints import error_texts


def command(arguments: Namespace) -> Result:
    task = load(arguments)
    mpc = Mpc(task, load_terms(arguments.terms))
    rig = mpc.settings.rig
    policy = mpc.solve(0.0, task.initial_state)
    off_target = rig.difference(policy.states[-1, : rig.n], task.column("target_position"))
    names = "cost", "violation", "iterations", "solve_time"
    figures = {name: getattr(policy, name) for name in names}
    figures["final_error"] = dict(zip(task.joints, off_target.tolist(), strict=True))
    figures |= {"converged": policy.status is Status.CONVERGED, "status": policy.message}
    figures |= {name: getattr(policy, name).tolist() for name in ("times", "states", "inputs")}

    titles = ["time", *task.joints, *(f"{joint}'" for joint in task.joints)]
    titles += map("{} ({})".format, task.actuated, rig.units)
    table = np.column_stack([policy.times, policy.states[:, : 2 * rig.n], policy.inputs])
    rows = table[np.unique(np.linspace(0, len(table) - 1, 21).round().astype(int))]
    widths = [max(len(title), 8) + 2 for title in titles]
    errors = error_texts(task, rig, off_target.tolist())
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
        "Ends off target by: " + ", ".join(f"{joint} {error}" for joint, error in errors.items()),
    ]
    if (abs(off_target) * rig.scales.swinging > FALLEN).any():
        needs = [f"max_{drive.kind}" for drive in rig.drives]
        needs += ["max_velocity"] * bool(rig.prescribed.any())
        rise = "stand" if task.model.tree.axle else "swing"
        lines.append(
            f"This plan does not {rise} up: it needs more {', '.join(dict.fromkeys(needs))},"
            " travel or mpc.horizon."
        )
    return Result(figures, lines, policy.status not in (Status.CONVERGED, Status.IMPROVING))
