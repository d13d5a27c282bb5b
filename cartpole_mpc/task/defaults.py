"""What a task leaves out, derived from the rig's physics.

Each weight is a pure number over the square of a natural size, so that a rig twice as long, heavy
or slow poses the same problem.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from cartpole_mpc.errors import Array, InputError, unknown
from cartpole_mpc.model.equilibrium import equilibria, extreme_pose, periodic, rolls, swinging
from cartpole_mpc.model.imu import IMU_LAG
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.drives import (
    KINDS,
    check_drive,
    choose_drive,
    default_interface,
    with_drives,
    with_mechanics,
)
from cartpole_mpc.task.scales import Scales, natural_scales
from cartpole_mpc.task.schema import KEYS, JointKeys, MpcKeys, MrtKeys, section

# The horizon, in the slowest time constant. A weak motor needs more swings, and so more time.
HORIZON = 8.0
SWINGS = 2.0  # rad: it is added, over the lean that the motor can hold and the number of poles
LONGEST_HORIZON = 30.0
STEP = 0.2  # in the fastest time constant
MAX_STEPS = 400
SWING_WEIGHT = 10.0
TRAVEL_WEIGHT = 2.0
FLOOR_REACH = 0.3  # m: however tall a two-wheeler is, that is a large move from its place
SPEED_WEIGHT = 1.6
EFFORT_WEIGHT = 8.0
# Each final weight, in time constants of its running weight.
FINAL_POSITION = 40.0
FINAL_SPEED = 200.0
# The factors on those at an urgency of 0, 0.5 and 1. In between they are geometric.
URGENT_SPEED = (3.0, 1.0, 0.3)
URGENT_EFFORT = (30.0, 1.0, 0.01)
URGENT_FINAL = (1.0, 1.0, 0.1)
GENTLE_HORIZON = 1.5  # the factor on HORIZON at an urgency of 0
SHORTEST = 0.25  # and the least at 1
IDEAL_MARGIN = 0.03
IMPERFECT_MARGIN = (0.1, 0.2)  # the least and the most
BOARD_RATE = 200.0  # Hz, which the usual 115,200 baud can carry
BOARD_DELAY = 0.005  # s for a line each way
REACTION = 0.016  # s: the quicker a rig, the further it strays before feedback tells


class Defaults:
    """Adds to `values` each derived key that it lacks. `model` then has the joints' keys in it."""

    def __init__(self, model: Model, values: dict[str, Any], notes: list[str]) -> None:
        self.model = model
        self._values = values
        choose_drive(model, values, notes)
        if values.get("board.port"):
            values["plant.backend"] = "external"
            values.setdefault("mrt.rate", BOARD_RATE)
        values.setdefault("mrt.start_enabled", values.get("plant.backend") != "external")
        values.setdefault("mrt.swing_up", model.tree.axle is None)
        self._fill_joints()
        delay = BOARD_DELAY * bool(values.get("board.port"))
        if delay := delay + IMU_LAG * (not self._given("encoder").all()):
            values.setdefault("mrt.delay", delay)
        joints = [section(JointKeys, f"joints.{name}", values) for name in model.joint_names]
        for name, keys in zip(model.joint_names, joints, strict=True):
            check_drive(name, keys)
        self.model = with_mechanics(model, joints)
        self.scales = scales = natural_scales(self.model, joints)
        self._fill_margin(scales, joints)
        self._fill_poses()
        self._fill_weights(scales)
        self._fill_grid(scales, with_drives(self.model, joints))
        _fill_timeouts(values)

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
        free = periodic(model) & unlimited & (self._given("stiffness") == 0)
        self._fill("wrap", free & ~rolls(model))
        encoders = self._fill("encoder", np.arange(len(joints)) >= bool(model.tree.axle))
        self._fill("encoder_noise", np.where(slides, 1e-4, 1e-3))
        self._fill("damping", model.parameters.damping)
        self._fill("static_friction", self._fill("friction", model.parameters.friction))
        self._fill("full_scale", sum(self._given(f"max_{kind}") for kind in KINDS))
        self._fill("home", "rest")
        self._values.setdefault(
            "plant.measure_velocity", bool(encoders.all() and not self._given("counts").any())
        )
        for each, counts in zip(joints, self._given("counts"), strict=True):
            if counts:
                size = min((1 if each.slides else math.tau) / abs(float(counts)), 1.0)
                self._values.setdefault(f"plant.joints.{each.name}.resolution", size)
        pairs = zip(model.joint_names, self._given("max_acceleration") > 0, strict=True)
        self._fill("command_interface", [default_interface(model, *pair) for pair in pairs])

    def _fill_margin(self, scales: Scales, joints: list[JointKeys]) -> None:
        values = self._values
        # A rig with delay, the estimator or a cheap drive also strays further from its plans.
        imperfect = (
            values.get("mrt.delay") or values.get("mrt.estimator") or values.get("mrt.adapt")
        )
        imperfect = imperfect or any(k.max_voltage or k.max_acceleration for k in joints)
        strays = np.clip(REACTION * scales.frequency, *IMPERFECT_MARGIN)
        values.setdefault("mpc.limit_margin", _short([strays])[0] if imperfect else IDEAL_MARGIN)

    def _fill_poses(self) -> None:
        values = self._values
        share = values["mpc.limit_margin"]
        lower = self._given("min_position")
        upper = self._given("max_position")
        names = self.model.joint_names
        if name := values.get("mpc.equilibrium"):
            if self.model.tree.axle and name.startswith("down"):
                raise InputError("mpc.equilibrium: a two-wheeler cannot hang under the floor")
            values |= equilibrium_keys(self.model, lower, upper, name)
        if any(f"joints.{joint}.target_position" not in values for joint in names):
            margin = share * (upper - lower) / 2 * (upper - lower < UNLIMITED / 2)
            top = extreme_pose(self.model, lower + margin, upper - margin, highest=True)
            self._fill("target_position", top)
        if any(f"joints.{joint}.initial_position" not in values for joint in names):
            stands = self.model.tree.axle is not None
            self._fill("initial_position", extreme_pose(self.model, lower, upper, highest=stands))

    def _fill_weights(self, scales: Scales) -> None:
        self._values.setdefault("mpc.final_lqr", not any(".final_" in key for key in self._values))
        position = np.where(scales.swinging, SWING_WEIGHT, TRAVEL_WEIGHT) / scales.reach**2
        position[scales.wheels] = 0.0
        if axle := self.model.tree.axle:
            least = TRAVEL_WEIGHT / (FLOOR_REACH / axle.radius) ** 2
            position = np.maximum(position, least * scales.rolls)
        velocity = SPEED_WEIGHT / (scales.reach * scales.frequency) ** 2
        command = EFFORT_WEIGHT / np.where(scales.command, scales.gentle_command, 1) ** 2
        self._fill("position_weight", _short(position))
        self._fill("velocity_weight", _short(velocity * self._urgent(URGENT_SPEED)))
        self._fill("effort_weight", _short(command * self._urgent(URGENT_EFFORT)))
        self._fill("final_position_weight", _short(position * FINAL_POSITION / scales.frequency))
        final_speed = FINAL_SPEED * self._urgent(URGENT_FINAL)
        self._fill("final_velocity_weight", _short(velocity * final_speed / scales.frequency))

    def _fill_grid(self, scales: Scales, driven: Model) -> None:
        swings = SWINGS / scales.lean / max(scales.swinging.sum(), 1)

        def horizon(factor: float) -> float:
            time_constants = min(factor * HORIZON + swings, LONGEST_HORIZON)
            return min(_short([time_constants / scales.frequency])[0], KEYS["mpc.horizon"].high)

        # Only a strong motor gains by a shorter one: it has effort to spare, or holds a wide lean.
        hurried = max(min(scales.surplus**-0.5, SHORTEST * swings), SHORTEST)
        factor = self._urgent((GENTLE_HORIZON, 1.0, hurried))
        # The steps cannot follow a live change of urgency, so a hurry does not make them fewer.
        longest = self._values.get("mpc.horizon", horizon(max(factor, 1.0)))
        self._values.setdefault("mpc.horizon", horizon(factor))
        # An explicit integrator must also keep up with the decay of damping, and with any spring.
        loaded = self._given("max_acceleration") == 0  # no damping slows a stepper
        decay = (driven.mobility @ (loaded * driven.parameters.damping)).max()
        ringing = np.sqrt(driven.mobility @ driven.parameters.stiffness).max()
        steps = longest * max(scales.frequencies[-1] / STEP, decay / 1.5, ringing)
        self._values.setdefault("mpc.steps", int(np.clip(round(steps), 20, MAX_STEPS)))

    def _urgent(self, factors: tuple[float, float, float]) -> float:
        return _factor(self._values.get("mpc.urgency", MpcKeys.urgency), factors)


def _factor(urgency: float, factors: tuple[float, float, float]) -> float:
    return float(np.exp(np.interp(urgency, (0.0, 0.5, 1.0), np.log(factors))))


def urged(stated: Mapping[str, Any], before: float, after: float) -> dict[str, float]:
    """Weights that were stated for one urgency, at another."""
    leaves = {"velocity_weight": URGENT_SPEED, "effort_weight": URGENT_EFFORT}
    leaves["final_velocity_weight"] = URGENT_FINAL
    return {
        key: float(f"{float(value) * _factor(after, factors) / _factor(before, factors):.6g}")
        for key, value in stated.items()
        if (factors := leaves.get(key.rpartition(".")[2])) and key.startswith("joints.")
        if before != after
    }


def equilibrium_keys(model: Model, lower: Array, upper: Array, name: str) -> dict[str, float]:
    """The target positions that a name such as "up-down" stands for."""
    poses = equilibria(model, lower, upper)
    if name in ("up", "down"):  # every pole
        name = next((full for full in poses if set(full.split("-")) == {name}), name)
    if name not in poses:
        raise InputError(f"mpc.equilibrium: {unknown('equilibrium', name, poses)}")
    pairs = zip(model.joint_names, poses[name].tolist(), swinging(model), strict=True)
    return {f"joints.{joint}.target_position": q for joint, q, swings in pairs if swings}


def _fill_timeouts(values: dict[str, Any]) -> None:
    mrt_period = 1 / values.get("mrt.rate", MrtKeys.rate)
    mpc_period = max(1 / values.get("mpc.rate", MpcKeys.rate), mrt_period)
    values.setdefault("mrt.policy_timeout", max(0.25, values["mpc.horizon"] / 10, 3 * mpc_period))
    values.setdefault("mrt.measurement_timeout", max(0.1, 4 * mrt_period))
    values.setdefault("plant.command_timeout", max(0.1, 4 * mrt_period))


def _short(values: Any) -> list[float]:
    """Three digits, for a file that people edit."""
    return [float(f"{value:.3g}") for value in values]
