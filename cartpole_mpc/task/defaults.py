"""What a task leaves out, derived from the rig's physics.

Each weight is a pure number over the square of a natural size, so that a rig twice as long, heavy
or slow poses the same problem.
"""

import shlex
from typing import Any

import numpy as np

from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.equilibrium import extreme_pose
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.scales import natural_scales
from cartpole_mpc.task.schema import KEYS, MpcKeys, MrtKeys

HORIZON = 20.0  # in the slowest time constant
STEP = 0.2  # in the fastest time constant
MAX_STEPS = 400
SWING_WEIGHT = 10.0
TRAVEL_WEIGHT = 2.0
SPEED_WEIGHT = 1.6
EFFORT_WEIGHT = 2.5
# Each final weight, in time constants of its running weight.
FINAL_POSITION = 40.0
FINAL_SPEED = 200.0


def fill_defaults(model: Model, values: dict[str, Any], notes: list[str]) -> None:
    """Add to `values` each derived key that it lacks."""

    def column(leaf: str, defaults: Any) -> Array:
        names = [f"joints.{joint}.{leaf}" for joint in model.joint_names]
        key, spread = KEYS[f"joints.<joint>.{leaf}"], np.broadcast_to(defaults, len(names))
        spread = (spread if key.kind is bool else spread.clip(key.low, key.high)).tolist()
        return np.array([values.setdefault(n, d) for n, d in zip(names, spread, strict=True)])

    _choose_actuators(model, values, notes)
    slides = np.array([joint.slides for joint in model.tree.joints])
    strength = np.array([values.get(f"joints.{j}.max_effort", 0.0) for j in model.joint_names])
    column("min_effort", -strength)
    column("min_velocity", -column("max_velocity", UNLIMITED))
    lower = column("min_position", [joint.lower for joint in model.tree.joints])
    upper = column("max_position", [joint.upper for joint in model.tree.joints])
    for joint, low, high in zip(model.joint_names, lower, upper, strict=True):
        if low >= high:
            raise InputError(
                f"joints.{joint}.min_position ({low:g}) must be below max_position ({high:g})"
            )
    column("wrap", ~slides & (lower <= -UNLIMITED) & (upper >= UNLIMITED))
    column("encoder_noise", np.where(slides, 1e-4, 1e-3))
    # A rig that has delay or needs the estimator also strays further from its plans.
    imperfect = values.get("mrt.delay") or values.get("mrt.estimator")
    share = values.setdefault("mpc.limit_margin", 0.1 if imperfect else 0.03)
    if any(f"joints.{joint}.target_position" not in values for joint in model.joint_names):
        margin = share * (upper - lower) / 2 * (upper - lower < UNLIMITED / 2)
        column("target_position", extreme_pose(model, lower + margin, upper - margin, highest=True))
    if any(f"joints.{joint}.initial_position" not in values for joint in model.joint_names):
        column("initial_position", extreme_pose(model, lower, upper, highest=False))

    scales = natural_scales(model, (upper - lower) / 2, strength)
    slow, fast = scales.frequencies[[0, -1]]
    position = np.where(scales.swinging, SWING_WEIGHT, TRAVEL_WEIGHT) / scales.position**2
    velocity = SPEED_WEIGHT / (slow * scales.position) ** 2
    column("position_weight", _short(position))
    column("velocity_weight", _short(velocity))
    column("final_position_weight", _short(position * FINAL_POSITION / slow))
    column("final_velocity_weight", _short(velocity * FINAL_SPEED / slow))
    column("effort_weight", _short(EFFORT_WEIGHT / np.where(strength, scales.effort, 1) ** 2))

    natural = min(_short([HORIZON / slow])[0], KEYS["mpc.horizon"].high)
    horizon = values.setdefault("mpc.horizon", natural)
    # An explicit integrator must also keep up with the fastest decay that damping causes.
    decay = (model.mobility @ model.parameters.damping).max()
    steps = horizon * max(fast / STEP, decay / 1.5)
    values.setdefault("mpc.steps", int(np.clip(round(steps), 20, MAX_STEPS)))
    _fill_timeouts(values)


def _fill_timeouts(values: dict[str, Any]) -> None:
    mrt_period = 1 / values.get("mrt.rate", MrtKeys.rate)
    mpc_period = max(1 / values.get("mpc.rate", MpcKeys.rate), mrt_period)
    values.setdefault("mrt.policy_timeout", max(0.25, values["mpc.horizon"] / 10, 3 * mpc_period))
    values.setdefault("mrt.measurement_timeout", max(0.1, 4 * mrt_period))
    values.setdefault("plant.command_timeout", max(0.1, 4 * mrt_period))


def _choose_actuators(model: Model, values: dict[str, Any], notes: list[str]) -> None:
    """With no max_effort in the task, trust the URDF only if it points to the joints clearly."""
    if any(f"joints.{joint}.max_effort" in values for joint in model.joint_names):
        return
    transmitted = [j for j in model.tree.joints if j.name in model.tree.description.transmitted]
    rated = [joint for joint in model.tree.joints if joint.effort > 0]
    candidates = transmitted or rated or model.tree.joints
    if len(candidates) == 1 and (joint := candidates[0]).effort > 0:
        effort = values[f"joints.{joint.name}.max_effort"] = min(joint.effort, UNLIMITED)
        notes.append(f"joint '{joint.name}': taken as driven, with the URDF's limit of {effort:g}")
        return
    options = [
        f"\n  --set {shlex.quote(f'joints.{joint.name}.max_effort=LIMIT')}"
        f"    ({joint.kind}{', likely' if joint in transmitted else ''})"
        for joint in model.tree.joints
    ]
    raise InputError(
        "which joint is driven, and how hard? Give its limit, in N or N m, with one of:"
        + "".join(options)
    )


def _short(values: Any) -> list[float]:
    """Three digits, for a file that people edit."""
    return [float(f"{value:.3g}") for value in values]
