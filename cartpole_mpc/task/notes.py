"""Where a task asks for more than its URDF allows, or than its plans can follow."""

from collections.abc import Iterator, Mapping

import numpy as np

from cartpole_mpc.model.layout import hinges_in_line
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.drives import kind_of, max_command
from cartpole_mpc.task.scales import Scales
from cartpole_mpc.task.schema import JointKeys, MpcKeys

# In natural velocities: a joint that is rated for more is unlikely to reach its rating.
FASTEST_POLE = 3.0
FASTEST_CART = 0.7
STABLE = 2.8  # the most that RK4 bears of a decay rate times its step
ENFORCED = "which ros2_control enforces from Kilted on"


def beyond_ratings(
    model: Model, joints: Mapping[str, JointKeys], scales: Scales, controlled: bool
) -> Iterator[str]:
    """A rating of 0 is usually a blank, but not to ros2_control. `controlled` says it is in use."""
    description = model.tree.description
    for i, (name, keys) in enumerate(joints.items()):
        if name not in description.ratings:
            continue
        effort, velocity, lower, upper = description.ratings[name]
        kind = kind_of(keys)
        enforced = bool(kind) and (controlled or name in description.interfaces)
        tail = f", {ENFORCED}" * enforced
        asked = max(max_command(keys), -keys.min_effort)
        commands_effort = kind == "effort" or (kind == "voltage" and enforced)
        if commands_effort and asked > effort and (effort or enforced):
            yield (
                f"joints.{name}.max_{kind} allows {asked:g}, but the URDF's effort limit is"
                f" {effort:g}{tail}"
            )
        speed = max(keys.max_velocity, -keys.min_velocity)
        if speed >= UNLIMITED:
            speed = (FASTEST_POLE if scales.swinging[i] else FASTEST_CART) * scales.velocity[i]
        if kind == "voltage":  # it runs free at this speed
            speed = min(speed, keys.max_voltage / abs(keys.torque_constant * keys.gear_ratio))
        if enforced and not velocity:
            yield f"joint '{name}' has a velocity limit of 0 in the URDF{tail}"
        elif speed > velocity > 0:
            yield (
                f"joint '{name}' may move faster than the URDF's velocity limit{tail}."
                f" To plan within it, set joints.{name}.max_velocity={velocity:g}"
            )
        if keys.min_position < lower or keys.max_position > upper:
            yield (
                f"joint '{name}' may pass the URDF's soft limits{tail}. To plan within them, set"
                f" joints.{name}.min_position={lower:g} and joints.{name}.max_position={upper:g}"
            )


def idle_joints(joints: Mapping[str, JointKeys], scales: Scales) -> Iterator[str]:
    """A pole whose centre of mass was left on its axis is no pole, and nothing would move it."""
    if not scales.swinging.any():
        for name, keys in joints.items():
            if keys.wrap and not kind_of(keys):
                yield (
                    f"joint '{name}' has no drive, and gravity does not turn it. If it holds a"
                    " pole, check its <axis>, and the <origin> of that pole's <inertial>"
                )


def doubled_hinges(model: Model, joints: Mapping[str, JointKeys]) -> Iterator[str]:
    """As when a shaft's bearing and its clamp are both drawn as joints."""
    for pair in hinges_in_line(model):
        if not any(kind_of(joints[name]) for name in pair):
            yield (
                f"joints '{pair[0]}' and '{pair[1]}' turn freely about the same line, so no motor"
                " can tell them apart: make one of them fixed in the URDF"
            )


def too_quick(model: Model, joints: Mapping[str, JointKeys], mpc: MpcKeys) -> Iterator[str]:
    """The joints whose damping acts too fast for the planner's steps, as a marker's does."""
    decay = model.mobility.diagonal() * model.parameters.damping
    decay *= [not keys.max_acceleration for keys in joints.values()]  # a stepper feels none
    for i in np.flatnonzero(decay * mpc.horizon / mpc.steps > STABLE):
        name = model.joint_names[i]
        yield (
            f"joint '{name}' carries so little inertia that plans cannot follow it. If it only"
            f" holds a marker or a sensor, make it fixed in the URDF; otherwise raise mpc.steps"
            f" or joints.{name}.armature"
        )
