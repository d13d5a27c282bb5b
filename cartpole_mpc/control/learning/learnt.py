"""What `mrt.adapt` learns, and the rig that it stands for. The MPC and the MRT share this."""

import casadi as ca
import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.friction import SLIP_SPEED
from cartpole_mpc.model.memo import per_object
from cartpole_mpc.model.parameters import Parameters
from cartpole_mpc.model.symbolic import Evaluator, clip, function
from cartpole_mpc.task.rig import SMOOTH_SLIP, Rig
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


@per_object
def learnt_numbers(rig: Rig, unknowns: Unknowns, dt: float) -> Evaluator:
    """Theta -> p, beside that of Rig.smoothed. Making those rigs would slow a control step."""
    theta = ca.SX.sym("theta", unknowns.size)
    lower = np.maximum(unknowns.lower, -MAX_DEVIATIONS)
    p = unknowns.p.function(clip(theta, lower, MAX_DEVIATIONS))
    places = Parameters.places(rig.n)
    slip_speed = SLIP_SPEED + ca.DM(1.5 * dt * rig.model.mobility) @ p[places.friction]
    smoothed = ca.SX(p)
    smoothed[places.slip_speed] = ca.fmax(slip_speed, SMOOTH_SLIP * rig.scales.velocity)
    smoothed[places.dead_band] = 0
    return Evaluator(function([theta], ca.horzcat(p, smoothed)), matrix=True)


def learnt_values(unknowns: Unknowns, theta: Array) -> dict[str, float]:
    """By name, without those that are never learnt."""
    values = unknowns.values(theta)
    return {q.name: values[q.name] for q in unknowns.quantities if q.entries}
