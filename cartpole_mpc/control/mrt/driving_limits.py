"""How fast a two-wheeler may be driven. The rest of what its motors can do is kept for balance."""

from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.goal import WIDEST_LEAN, Goal
from cartpole_mpc.errors import Array
from cartpole_mpc.task.rig import Rig

SPEED_SHARE = 0.6  # of a wheel's top speed
SPEEDING_SHARE = 0.25  # of its command, and of the widest lean
GRIP = 0.3  # of gravity, to the side. It is less for a robot that would tip over sooner.
LEAD = 2.0  # natural sizes by which its place may be ahead of it


class DrivingLimits(NamedTuple):
    wheel_speeds: Array  # [n, 2] for a unit of speed ahead, and of turn
    top_speed: float  # rad/s of a wheel
    acceleration: float  # rad/s² of a wheel
    top_turn: float  # rad/s
    sideways: float  # m/s²
    lead: float  # rad of a wheel


def driving_limits(rig: Rig, goal: Goal) -> DrivingLimits | None:
    axle, scales = rig.model.tree.axle, rig.scales
    if axle is None:
        return None
    wheel_speeds = np.zeros((rig.n, 2))
    wheel_speeds[scales.rolls] = np.linalg.inv(axle.rolling[:, scales.rolls])
    speeds = np.minimum(rig.drive_speed, rig.state_limits.half_range[rig.n : 2 * rig.n])

    # What a unit of the wheels' acceleration takes, ahead and in a turn.
    efforts = rig.model.mass_matrix(goal.state[: rig.n]) @ np.sign(wheel_speeds)
    lean = abs(goal.offsets.state @ efforts).max() / min(scales.lean, WIDEST_LEAN)
    commands = abs(goal.offsets.command @ efforts).T + rig.prescribed / abs(rig.gain)
    command = (commands / rig.command_limits.half_range).max()

    p = rig.parameters
    height = axle.radius + np.linalg.norm(p.first_moment[0]) / p.mass.sum()
    return DrivingLimits(
        wheel_speeds=wheel_speeds,
        top_speed=SPEED_SHARE * speeds[scales.rolls].min(),
        acceleration=SPEEDING_SHARE / max(lean, command),
        top_turn=scales.frequency / 2,  # faster, its spin would topple it as much as gravity does
        sideways=GRIP * rig.model.gravity * min(axle.track / 2 / height, 1),
        lead=LEAD * scales.position[scales.rolls].max(),
    )
