"""What a task leaves out, derived from the rig's physics.

Each weight is a pure number over the square of a natural size, so that a rig twice as long, heavy
or slow poses the same problem.
"""

from typing import Any

import numpy as np

from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.equilibrium import extreme_pose
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.drives import (
    check_drive,
    choose_drive,
    default_interface,
    with_drives,
    with_mechanics,
)
from cartpole_mpc.task.scales import Scales, natural_scales
from cartpole_mpc.task.schema import KEYS, JointKeys, MpcKeys, MrtKeys, section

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


class Defaults:
    """Adds to `values` each derived key that it lacks. `model` then has the joints' keys in it."""

    def __init__(self, model: Model, values: dict[str, Any], notes: list[str]) -> None:
        self.model = model
        self._values = values
        choose_drive(model, values, notes)
        self._fill_joints()
        joints = [section(JointKeys, f"joints.{name}", values) for name in model.joint_names]
        for name, keys in zip(model.joint_names, joints, strict=True):
            check_drive(name, keys)
        self.model = with_mechanics(model, joints)
        self._fill_poses(joints)
        scales = natural_scales(self.model, joints)
        self._fill_weights(scales)
        self._fill_grid(scales, with_drives(self.model, joints))
        _fill_timeouts(values)
        values.setdefault("mrt.guard", values.get("plant.backend") == "external")

    def _fill(self, leaf: str, defaults: Any) -> Array:
        """Give each joint's key its default if it has no value. Returns the values [n]."""
        names = [f"joints.{joint}.{leaf}" for joint in self.model.joint_names]
        key = KEYS[f"joints.<joint>.{leaf}"]
        spread = np.broadcast_to(defaults, len(names))
        if key.kind is float:
            spread = spread.astype(float).clip(key.low, key.high)
        pairs = zip(names, spread.tolist(), strict=True)
        return np.array([self._values.setdefault(name, default) for name, default in pairs])

    def _given(self, leaf: str) -> Array:
        """[n] each joint's value, or 0."""
        names = self.model.joint_names
        return np.array([self._values.get(f"joints.{joint}.{leaf}", 0.0) for joint in names])

    def _fill_joints(self) -> None:
        model = self.model
        joints = model.tree.joints
        self._fill("min_effort", -self._given("max_effort"))
        self._fill("min_velocity", -self._fill("max_velocity", UNLIMITED))
        lower = self._fill("min_position", [joint.lower for joint in joints])
        upper = self._fill("max_position", [joint.upper for joint in joints])
        for joint, low, high in zip(model.joint_names, lower, upper, strict=True):
            if low >= high:
                raise InputError(
                    f"joints.{joint}.min_position ({low:g}) must be below max_position ({high:g})"
                )
        slides = np.array([joint.slides for joint in joints])
        unlimited = (lower <= -UNLIMITED) & (upper >= UNLIMITED)
        self._fill("wrap", ~slides & unlimited & (self._given("stiffness") == 0))
        self._fill("encoder_noise", np.where(slides, 1e-4, 1e-3))
        self._fill("damping", model.parameters.damping)
        self._fill("static_friction", self._fill("friction", model.parameters.friction))
        pairs = zip(model.joint_names, self._given("max_acceleration") > 0, strict=True)
        self._fill("command_interface", [default_interface(model, *pair) for pair in pairs])

    def _fill_poses(self, joints: list[JointKeys]) -> None:
        values = self._values
        # A rig with delay, the estimator or a cheap drive also strays further from its plans.
        imperfect = (
            values.get("mrt.delay") or values.get("mrt.estimator") or values.get("mrt.adapt")
        )
        imperfect = imperfect or any(k.max_voltage or k.max_acceleration for k in joints)
        share = values.setdefault("mpc.limit_margin", 0.1 if imperfect else 0.03)
        lower = self._given("min_position")
        upper = self._given("max_position")
        names = self.model.joint_names
        if any(f"joints.{joint}.target_position" not in values for joint in names):
            margin = share * (upper - lower) / 2 * (upper - lower < UNLIMITED / 2)
            top = extreme_pose(self.model, lower + margin, upper - margin, highest=True)
            self._fill("target_position", top)
        if any(f"joints.{joint}.initial_position" not in values for joint in names):
            self._fill("initial_position", extreme_pose(self.model, lower, upper, highest=False))

    def _fill_weights(self, scales: Scales) -> None:
        position = np.where(scales.swinging, SWING_WEIGHT, TRAVEL_WEIGHT) / scales.position**2
        position[scales.wheels] = 0.0
        velocity = SPEED_WEIGHT / scales.velocity**2
        command = EFFORT_WEIGHT / np.where(scales.command, scales.command, 1) ** 2
        self._fill("position_weight", _short(position))
        self._fill("velocity_weight", _short(velocity))
        self._fill("final_position_weight", _short(position * FINAL_POSITION / scales.pace))
        self._fill("final_velocity_weight", _short(velocity * FINAL_SPEED / scales.pace))
        self._fill("effort_weight", _short(command))

    def _fill_grid(self, scales: Scales, driven: Model) -> None:
        natural = min(_short([HORIZON / scales.pace])[0], KEYS["mpc.horizon"].high)
        horizon = self._values.setdefault("mpc.horizon", natural)
        # An explicit integrator must also keep up with the decay of damping, and with any spring.
        decay = (driven.mobility @ driven.parameters.damping).max()
        ringing = np.sqrt(driven.mobility @ driven.parameters.stiffness).max()
        steps = horizon * max(scales.frequencies[-1] / STEP, decay / 1.5, ringing)
        self._values.setdefault("mpc.steps", int(np.clip(round(steps), 20, MAX_STEPS)))


def _fill_timeouts(values: dict[str, Any]) -> None:
    mrt_period = 1 / values.get("mrt.rate", MrtKeys.rate)
    mpc_period = max(1 / values.get("mpc.rate", MpcKeys.rate), mrt_period)
    values.setdefault("mrt.policy_timeout", max(0.25, values["mpc.horizon"] / 10, 3 * mpc_period))
    values.setdefault("mrt.measurement_timeout", max(0.1, 4 * mrt_period))
    values.setdefault("plant.command_timeout", max(0.1, 4 * mrt_period))


def _short(values: Any) -> list[float]:
    """Three digits, for a file that people edit."""
    return [float(f"{value:.3g}") for value in values]
