"""Every key of a task, with its default, range and description.

The checks, the ROS parameter descriptors and docs/task.md all come from here.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, get_args, get_origin

import numpy as np

from cartpole_mpc.errors import Array, InputError, unknown
from cartpole_mpc.model.integrators import INTEGRATORS
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.model.urdf import INTERFACES

VERSION = 1
MAX_LIST = 1000
REHEARSAL = "rehearsal"  # as a port: the simulator plays the board


@dataclass(frozen=True)
class Key:
    kind: Any  # bool, int, float, str, or a tuple of float or str
    default: Any  # None: derived from the rig
    text: str
    low: float = -UNLIMITED
    high: float = UNLIMITED
    choices: tuple[str, ...] = ()
    live: bool = False  # may change while the MPC runs

    def parse(self, name: str, value: Any) -> Any:
        """The checked value, from text or from any type that means the same."""
        if get_origin(self.kind) is not tuple:
            return self._scalar(name, value, self.kind)
        if isinstance(value, str):
            value = [item.strip(" '\"") for item in value.strip("[] ").split(",") if item.strip()]
        items = list(value) if hasattr(value, "__len__") else [value]
        if len(items) > MAX_LIST:
            raise InputError(f"{name} has {len(items)} entries; the limit is {MAX_LIST}")
        return tuple(self._scalar(name, item, get_args(self.kind)[0]) for item in items)

    def _scalar(self, name: str, value: Any, kind: type) -> Any:
        text = str(value).strip()
        if kind is bool:
            if text.lower() not in _TRUTH:
                raise InputError(f"{name} must be true or false, not '{text:.60}'")
            return _TRUTH[text.lower()]
        if kind is str:
            if isinstance(value, list | tuple | dict) or value is None:
                raise InputError(f"{name} must be one value, not {text:.60}")
            if self.choices and text not in self.choices:
                raise unknown(name, text, self.choices)
            return text
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"{name} must be a finite number such as 2.5, not '{text:.60}'")
        if kind is int and not number.is_integer():
            raise InputError(f"{name} must be a whole number, not {text}")
        if not self.low <= number <= self.high:
            raise InputError(f"{name} must be from {self.low:g} to {self.high:g}, not {text:.60}")
        return kind(number)


DURATION = Key(float, None, "Of a run, s.", 1e-6, 1e9)
SPEED = Key(float, None, "", -UNLIMITED, UNLIMITED)  # at which a two-wheeler is to drive or turn
_TRUTH = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)


def key(
    default: Any, text: str, low: float = -UNLIMITED, high: float = UNLIMITED, **more: Any
) -> Any:
    return field(default=default, metadata={"text": text, "low": low, "high": high, **more})


def _limit(text: str) -> Any:
    return key(0.0, text, 1e-9, live=True)


def _as_built(leaf: str) -> Any:
    """The simulator's own value of a joint's key."""
    (entry,) = (entry for entry in fields(JointKeys) if entry.name == leaf)
    text = f"The simulator's `{leaf}`; by default the joint's."
    return key(None, text, entry.metadata["low"], entry.metadata["high"])


def _weight(text: str, low: float = 0.0) -> Any:
    return key(None, text, low, 1e12, live=True)


@dataclass(frozen=True)
class ModelKeys:
    urdf: str = key(
        "", "URDF, xacro or MJCF file: package://, absolute, or relative to the task file."
    )
    gravity: float = key(9.81, "Gravity along -z, m/s^2.", 0, 100)
    wheels: tuple[str, ...] = key(
        None, "A two-wheeler's left and right joints, or none; by default found."
    )
    wheel_radius: float = key(None, "Their radius; by default that of their shapes.", 1e-3, 10)
    imu: str = key(
        None, "The IMU's link; by default one named imu or mpu6050, or a two-wheeler's body."
    )


@dataclass(frozen=True)
class JointKeys:
    max_effort: float = _limit("Largest effort, for a drive that is commanded in N or N m.")
    max_voltage: float = _limit("Largest voltage, for a DC motor that is commanded in V.")
    max_acceleration: float = _limit("Largest acceleration, for a stepper or a stiff servo.")
    min_effort: float = key(None, "Smallest effort; by default -max_effort.", high=0, live=True)
    min_position: float = key(None, "Lower position limit; by default the URDF's.", live=True)
    max_position: float = key(None, "Upper position limit; by default the URDF's.", live=True)
    max_velocity: float = key(UNLIMITED, "Upper velocity limit.", 1e-6, live=True)
    min_velocity: float = key(
        None, "Lower velocity limit; by default -max_velocity.", high=0, live=True
    )
    locked: bool = key(None, "Hold it at initial_position, or 0; by default a two-wheeler's legs.")
    initial_position: float = key(None, "Where the simulator starts; by default hanging.")
    initial_velocity: float = key(0.0, "The simulator's starting velocity.", -1e3, 1e3)
    target_position: float = key(None, "The goal; by default the highest equilibrium.", live=True)
    position_weight: float = _weight("Running weight on position error (diagonal of Q).")
    velocity_weight: float = _weight("Running weight on velocity error (diagonal of Q).")
    effort_weight: float = _weight(
        "Running weight on the command, in its unit (diagonal of R).", 1e-15
    )
    final_position_weight: float = _weight("Weight on position error at the end and at waypoints.")
    final_velocity_weight: float = _weight("Weight on velocity error at the end and at waypoints.")
    wrap: bool = key(None, "Aim for the nearest equivalent angle; by default if it turns freely.")
    encoder: bool = key(None, "If false, the IMU tells its angle; by default true but for pitch.")
    encoder_noise: float = key(None, "Position error, RMS; by default it is measured.", 1e-9, 1)
    zero: float = key(0.0, "What the encoder reads at the URDF's zero.")
    damping: float = key(None, "Viscous friction; by default the URDF's.", 0)
    friction: float = key(None, "Sliding Coulomb friction; by default the URDF's.", 0)
    static_friction: float = key(None, "The effort that breaks it loose; by default friction.", 0)
    armature: float = key(0.0, "A rotor's inertia, as the joint feels it.", 0)
    stiffness: float = key(0.0, "A spring toward 0, such as a cable.", 0)
    torque_constant: float = key(0.0, "Of a DC motor, N m/A.", 1e-9)
    resistance: float = key(0.0, "Of a DC motor, ohm.", 1e-9)
    gear_ratio: float = key(1.0, "A DC motor's radians for each metre or radian.", 1e-9)
    gain: float = key(1.0, "Factor on what the command produces.", -1e3, 1e3)
    dead_band: float = key(0.0, "The size of command that does nothing.", 0)
    lag: float = key(0.0, "The drive's first-order time constant, s.", 0, 10)
    max_slew: float = key(UNLIMITED, "Most change of the command in a second.", 1e-6)
    command_interface: str = key(
        None, "What mrt.controller takes; by default the URDF's.", choices=INTERFACES
    )
    counts: float = key(0.0, "For each turn or metre; negative if it counts the other way.")
    full_scale: float = key(
        None, "What a bridge gives at full power, which a board needs. Negative reverses the motor."
    )
    home: str = key(
        None,
        "How a board finds its zero: rest, but a driven joint with limits must say.",
        choices=("rest", "ends", "none"),
    )


@dataclass(frozen=True)
class MpcKeys:
    horizon: float = key(None, "How far ahead to plan, s.", 1e-3, 1e3)
    steps: int = key(None, "Intervals in the horizon.", 2, 5000)
    urgency: float = key(
        0.5, "From 0, gentle, to 1, as fast as it can. It shifts the weights.", 0, 1, live=True
    )
    recovery_urgency: float = key(None, "If given, the urgency of a swing-up after a fall.", 0, 1)
    recovery_horizon: float = key(None, "The horizon that goes with it, s.", 1e-3, 1e3)
    equilibrium: str = key("", "The poles' target by name, such as up-down.", live=True)
    final_lqr: bool = key(None, "Add the LQR's cost at the end; by default with no final weight.")
    rate: float = key(100.0, "Updates a second; at most one for each measurement.", 0.1, 1e4)
    integrator: str = key("rk4", "The planner's discrete map.", choices=tuple(INTEGRATORS))
    iterations: int = key(4, "Most solver iterations in an update.", 1, 1000)
    guesses: int = key(12, "First guesses to try, at the start and when a plan goes bad.", 1, 256)
    warm_start: bool = key(True, "Start from the last plan. If false, solve afresh each update.")
    feedback: bool = key(True, "Give feedback gains. If false, the policy is feedforward only.")
    policy_nodes: int = key(
        5001, "Most nodes sent on mpc_policy; fewer suit a lossy network.", 2, 5001
    )
    limit_margin: float = key(None, "Share of each position and velocity limit in reserve.", 0, 0.5)


@dataclass(frozen=True)
class MrtKeys:
    rate: float = key(400.0, "Measurements, and so commands, a second.", 1, 1e4)
    delay: float = key(0.0, "Known time from measurement to applied effort, s.", 0, 1)
    estimator: bool = key(False, "Use the Kalman filter even when velocities are measured.")
    policy_timeout: float = key(None, "Plant time for which a policy is followed, s.", 1e-3, 1e3)
    measurement_timeout: float = key(None, "Silence after which the command is zero, s.", 1e-3, 1e3)
    controller: str = key("", "A ros2_control controller to command as well, by name.")
    heartbeat: bool = key(True, "Send `controller` one more number, which always changes.")
    start_enabled: bool = key(None, "Start with no `enable`; by default only in the simulator.")
    swing_up: bool = key(
        None, "Lift the pole, or wait for a hand to; by default a two-wheeler waits."
    )
    assist: bool = key(False, "With a law, the MPC swings up, and rescues the pole from it.")
    standby: bool = key(False, "Run two MRTs, so that one takes over if the other falls silent.")
    adapt: bool = key(False, "Learn masses, friction, gain and delay while it runs.")
    excite: bool = key(False, "Shake the hanging rig for `identify`, and then stop.")
    guard: bool = key(True, "Stop if the rig does not answer its commands.")


@dataclass(frozen=True)
class PlantKeys:
    backend: str = key("mujoco", "What plays the plant.", choices=("mujoco", "dummy", "external"))
    lockstep: bool = key(False, "Step once for each command, not on the wall clock.")
    seed: int = key(0, "Seed of all that is random in the simulator.", 0, 2**31 - 1)
    command_timeout: float = key(None, "Silence after which zero effort is applied, s.", 1e-3, 1e3)
    delay: float = key(0.0, "Time before a command takes effect, s, rounded to whole steps.", 0, 1)
    measure_velocity: bool = key(
        None, "Report velocities too; by default unless `counts` are stated."
    )
    mass_error: float = key(
        0.0, "Each link is heavier or lighter by this fraction; the seed picks.", 0, 0.9
    )
    length_error: float = key(0.0, "The same for each link's length.", 0, 0.9)
    jitter: float = key(0.0, "Each period is longer or shorter by up to this fraction.", 0, 0.9)
    end_stops: bool = key(False, "Put hard stops at the position limits.")
    initial_noise: float = key(0.0, "Gaussian spread of each entry of the initial state.", 0, 100)
    process_noise: float = key(
        0.0, "Dummy only: random walk of each velocity, per root second.", 0, 100
    )
    floor_friction: float = key(1.0, "A two-wheeler's grip, as a share of its weight.", 0.01, 10)
    gyro_bias: float = key(0.02, "On each axis, rad/s; the seed picks its sign.", 0, 10)
    gyro_noise: float = key(0.003, "Gaussian, rad/s.", 0, 10)
    accelerometer_bias: float = key(0.1, "Likewise, m/s^2.", 0, 10)
    accelerometer_noise: float = key(0.05, "Gaussian, m/s^2.", 0, 10)
    imu_lag: float = key(0.003, "The IMU's first-order time constant, s.", 0, 1)
    push_link: str = key(
        "", "What timed pushes act on; by default the last link, or a two-wheeler's centre of mass."
    )
    push_force: tuple[float, ...] = key((0.0, 0.0, 0.0), "Their force [x, y, z] in its frame, N.")
    push_times: tuple[float, ...] = key((), "When they begin, s.", 0)
    push_duration: float = key(
        0.1, "How long a push lasts, timed or from external_wrench, s.", 1e-3, 1e3
    )
    drive_times: tuple[float, ...] = key((), "When a two-wheeler gets each new command, s.", 0)
    drive_speeds: tuple[float, ...] = key((), "Their speeds ahead, m/s; by default 0.")
    drive_turn_rates: tuple[float, ...] = key((), "Their turns to the left, rad/s; likewise.")
    wrench_sensors: tuple[str, ...] = key((), "MuJoCo only: joints with a force and torque sensor.")
    camera: bool = key(False, "MuJoCo only: publish camera images.")
    camera_rate: float = key(15.0, "Most images a second.", 0.1, 60)
    camera_width: int = key(320, "Pixels.", 16, 1920)
    camera_height: int = key(240, "Pixels.", 16, 1080)


@dataclass(frozen=True)
class PlantJointKeys:
    resolution: float = key(0.0, "One encoder count; by default from `counts`. 0 is exact.", 0, 1)
    position_noise: float = key(0.0, "Gaussian noise on the measured position.", 0, 1)
    velocity_noise: float = key(0.0, "Gaussian noise on the measured velocity.", 0, 100)
    mass_scale: float = key(
        1.0, "Factor on the mass and inertia that the joint carries.", 0.01, 100
    )
    length_scale: float = key(1.0, "Factor on the lengths of what the joint carries.", 0.1, 10)
    centre_shift: tuple[float, ...] = key(
        (0.0, 0.0, 0.0), "Moves their centre of mass by [x, y, z] in its frame, m.", -1, 1
    )
    extra_damping: float = key(0.0, "Viscous friction added to the URDF's; the sum stops at 0.")
    extra_friction: float = key(0.0, "Coulomb friction added to the URDF's; the sum stops at 0.")
    steady_effort: float = key(0.0, "A constant disturbance on the joint.")
    position_spread: float = key(
        0.0, "The start is uniformly random within this of the initial one.", 0
    )
    velocity_spread: float = key(0.0, "The same for the starting velocity.", 0, 1e3)
    zero: float = _as_built("zero")
    damping: float = _as_built("damping")
    friction: float = _as_built("friction")
    static_friction: float = _as_built("static_friction")
    armature: float = _as_built("armature")
    stiffness: float = _as_built("stiffness")
    torque_constant: float = _as_built("torque_constant")
    resistance: float = _as_built("resistance")
    gear_ratio: float = _as_built("gear_ratio")
    gain: float = _as_built("gain")
    dead_band: float = _as_built("dead_band")
    lag: float = _as_built("lag")
    max_slew: float = _as_built("max_slew")


@dataclass(frozen=True)
class BoardKeys:
    port: str = key("", "A board's serial port, such as /dev/ttyACM0, or rehearsal.")
    baud: int = key(115200, "Its bits a second.", 300, 2e7)


@dataclass(frozen=True)
class DashboardKeys:
    port: int = key(8080, "Port on 127.0.0.1; if it is taken, the next free one.", 1024, 65535)


SECTIONS: dict[str, type] = {
    "model": ModelKeys,
    "joints.<joint>": JointKeys,
    "mpc": MpcKeys,
    "mrt": MrtKeys,
    "plant": PlantKeys,
    "plant.joints.<joint>": PlantJointKeys,
    "board": BoardKeys,
    "dashboard": DashboardKeys,
}
ARGUMENTS = "model.arguments."
TERMS = "terms."
KEYS: dict[str, Key] = {
    "version": Key(int, VERSION, "Version of the file format.", 1, VERSION),
    f"{ARGUMENTS}<name>": Key(str, "", "The value of a xacro argument."),
    f"{TERMS}<name>": Key(float, None, "A parameter of your own terms.", -1e12, 1e12, live=True),
} | {
    f"{prefix}.{entry.name}": Key(entry.type, entry.default, **entry.metadata)
    for prefix, kind in SECTIONS.items()
    for entry in fields(kind)
}


def xacro_arguments(values: Mapping[str, Any]) -> dict[str, str]:
    return {k.removeprefix(ARGUMENTS): v for k, v in values.items() if k.startswith(ARGUMENTS)}


def column(joints: Iterable[JointKeys | PlantJointKeys], leaf: str) -> Array:
    """[n] one key of every joint."""
    return np.array([getattr(keys, leaf) for keys in joints], dtype=float)


def section(kind: Any, prefix: str, values: Mapping[str, Any]) -> Any:
    """One of the SECTIONS, from the dotted keys under `prefix` and its own defaults."""
    return kind(**{f.name: values.get(f"{prefix}.{f.name}", f.default) for f in fields(kind)})
