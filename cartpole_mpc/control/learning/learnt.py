"""What `mrt.adapt` learns, and the rig that it stands for. The MPC and the MRT share this."""

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.model import Model
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task
from cartpole_mpc.task.unknowns import Unknowns

LEARNT = ("mass", "centre", "inertia", "damping", "friction", "gain", "delay")
MAX_DEVIATIONS = 3.5  # of its prior: no entry of theta is larger


def learnable(task: Task) -> Unknowns:
    """The delay is the last entry of their theta."""
    rig = Rig.from_task(task)
    names = [quantity.name for quantity in Unknowns(task, rig).quantities]
    kept = {name for name in names if name.rpartition(".")[2] not in LEARNT}
    # A dead band is easily confused with friction, so a stated one is trusted. But nearly every
    # DC motor's bridge has one.
    for joint, keys in task.joints.items():
        if keys.max_voltage and not keys.dead_band:
            kept.remove(f"{joint}.dead_band")
    return Unknowns(task, rig, frozenset(kept))


def learnt_model(unknowns: Unknowns, theta: Array) -> Model:
    return unknowns.model(theta.clip(np.maximum(unknowns.lower, -MAX_DEVIATIONS), MAX_DEVIATIONS))


def learnt_values(unknowns: Unknowns, theta: Array) -> dict[str, float]:
    """By name, without those that are never learnt."""
    values = unknowns.values(theta)
    return {q.name: values[q.name] for q in unknowns.quantities if q.entries}
