"""What the MRT may be doing, why it may be disabled, and the words for both."""

from collections.abc import Mapping
from enum import IntEnum, StrEnum, auto
from types import MappingProxyType
from typing import NamedTuple


class Mode(StrEnum):
    WAITING = "waiting"  # for a first measurement, a first policy, or a hand to lift the pole
    TRACKING = "tracking"  # a fresh policy, or a law
    BALANCING = "balancing"  # no policy, near the goal: LQR
    BRAKING = "braking"  # no policy, far from the goal, or just disabled: come to rest
    STOPPED = "stopped"  # disabled, or no measurements: a zero command
    EXCITING = "exciting"  # with mrt.excite: shaking the rig
    HOMING = "homing"  # a board finds its zeros, and tries its wiring
    ASSISTING = "assisting"  # with mrt.assist: a fresh policy, until the law may have the rig


class Phase(IntEnum):
    """A mode together with its reason. runtime/mrt.c has the table that chooses one."""

    NO_MEASUREMENT = 0
    NO_POLICY = auto()
    STANDING_BY = auto()
    AWAITING_HAND = auto()
    TRACKING = auto()
    BALANCING = auto()
    BRAKING = auto()
    FALLEN = auto()
    STOPPING = auto()
    DISABLED = auto()
    BAD_READING = auto()
    RELEASED = auto()
    EXCITING = auto()
    OWN_LAW = auto()
    LYING = auto()  # a two-wheeler, since it fell
    POISED = auto()  # and since a hand stood it up, until it moves


# The words may take the cause of a stop, or why there is no policy to follow or no swing-up.
PHASES = {
    Phase.NO_MEASUREMENT: (Mode.WAITING, "no measurement yet"),
    Phase.NO_POLICY: (Mode.WAITING, "no policy yet"),
    Phase.STANDING_BY: (Mode.WAITING, "standing by"),
    Phase.AWAITING_HAND: (Mode.WAITING, "lift the pole to the top, as {no_swing}"),
    Phase.TRACKING: (Mode.TRACKING, "following the MPC"),
    Phase.OWN_LAW: (Mode.TRACKING, "following the law '{law}'"),
    Phase.BALANCING: (Mode.BALANCING, "{no_policy}"),
    Phase.BRAKING: (Mode.BRAKING, "{no_policy}"),
    Phase.FALLEN: (Mode.BRAKING, "the pole fell, and {no_swing}"),
    Phase.STOPPING: (Mode.BRAKING, "disabled: {stop}"),
    Phase.DISABLED: (Mode.STOPPED, "disabled: {stop}"),
    Phase.BAD_READING: (Mode.STOPPED, "a position or velocity is NaN, infinite or absurdly large"),
    Phase.RELEASED: (Mode.STOPPED, "{release}"),
    Phase.EXCITING: (Mode.EXCITING, "shaking the rig, for `identify`"),
    Phase.LYING: (Mode.WAITING, "it fell{side}, and waits until it is stood up"),
    Phase.POISED: (Mode.BALANCING, "it is held upright, and its wheels start as it is let go"),
}
ROLLING_PHASES = {
    Phase.AWAITING_HAND: (
        Mode.WAITING,
        "it lies down, and waits until it is stood up; if it stands, check the IMU's axes",
    ),
    Phase.FALLEN: (Mode.BRAKING, "it fell, so its wheels are stopped"),
}
ASSISTED_PHASES = PHASES | {
    Phase.TRACKING: (Mode.ASSISTING, "the MPC steadies the rig for the law '{law}'")
}
ON_ITS_SIDE = " on its side, or else the IMU is mounted sideways"
LAW_ERROR = "law_error"  # the name of the remark on a law that failed under mrt.assist


class Cause(IntEnum):
    """Why the MRT is disabled. The nodes exchange the names."""

    NONE = 0
    STARTS_DISABLED = auto()
    USER = auto()
    CONFLICT = auto()
    BOARD = auto()
    EXCITED = auto()
    NOT_HANGING = auto()
    WRONG_WAY = auto()
    PASSED_LIMIT = auto()
    JUMPED_COUNT = auto()
    REVERSED_MOTOR = auto()
    DEAD_MOTOR = auto()
    STALLED_MOTOR = auto()
    LOST_STEPS = auto()
    FROZEN_ENCODER = auto()
    REVERSED_ENCODER = auto()
    FAILED_LAW = auto()
    MISSED_PERIODS = auto()
    BAD_READING = auto()
    WRONG_ZERO = auto()
    WRONG_VELOCITY = auto()
    IMU_GRAVITY = auto()
    IMU_GYRO = auto()
    IMU_MOUNT = auto()
    FROZEN_IMU = auto()
    # A two-wheeler's.
    PICKED_UP = auto()
    REVERSED_WHEELS = auto()
    SWAPPED_ENCODERS = auto()
    REVERSED_MOTORS = auto()
    SWAPPED_MOTORS = auto()
    DEAD_MOTORS = auto()
    STUCK = auto()


CAUSES = {
    Cause.NONE: "",
    Cause.STARTS_DISABLED: "it starts disabled",
    Cause.USER: "by enable(False)",
    Cause.EXCITED: "the excitation is over",
    Cause.NOT_HANGING: (
        "the rig must hang at the start, but '{joint}' reads {value:.2f} rad from there:"
        " check its zero"
    ),
    Cause.WRONG_WAY: "'{joint}' moves the wrong way: its motor or its encoder is reversed",
    Cause.PASSED_LIMIT: "'{joint}' passed its position limit, at {value:.4g}{unit}",
    Cause.JUMPED_COUNT: (
        "the reading of '{joint}' jumped by {value:.3g}{unit}: its encoder slipped, or its counter"
        " wrapped round"
    ),
    Cause.REVERSED_MOTOR: (
        "the motor of '{joint}' pushes the wrong way: it is reversed, or every encoder is"
    ),
    Cause.DEAD_MOTOR: "the motor of '{joint}' has no effect: it is unplugged, or has no power",
    Cause.STALLED_MOTOR: (
        "'{joint}' does not move: its motor is stalled or unplugged, or its encoder frozen"
    ),
    Cause.LOST_STEPS: (
        "the stepper of '{joint}' has lost steps: lower its max_acceleration or max_velocity,"
        " and check that it is not stalled, unplugged or reversed"
    ),
    Cause.FROZEN_ENCODER: "the encoder of '{joint}' is frozen, or else that joint is stalled",
    Cause.REVERSED_ENCODER: "the encoder of '{joint}' counts the wrong way: it is reversed",
    Cause.WRONG_ZERO: (
        "'{joint}' does not swing about its zero: let it hang and start the rig anew, or correct"
        " joints.{joint}.zero, and check that the encoder of '{joint}' is not reversed"
    ),
    Cause.WRONG_VELOCITY: (
        "the velocity of '{joint}' disagrees with its position: check its sign and its unit"
    ),
    Cause.MISSED_PERIODS: "the chip missed too many periods: it is too slow, or was held up",
    Cause.BAD_READING: "a reading is NaN, infinite or absurdly large: check the sensors' wires",
    Cause.IMU_GRAVITY: (
        "the IMU's accelerometer reads {value:.3g}, which cannot be gravity: check that it has"
        " power, that its unit is m/s², and that gravity is left in it"
    ),
    Cause.IMU_GYRO: (
        "the IMU's gyro and accelerometer disagree on how it turns: check that the gyro's unit is"
        " rad/s, its range, and the sign and the order of the axes of both"
    ),
    Cause.IMU_MOUNT: (
        "the IMU does not move as '{joint}' must: check that it is mounted as its link is drawn,"
        " and the sign and the unit of each axis"
    ),
    Cause.FROZEN_IMU: "the IMU's gyro or accelerometer is frozen: check its wires and its driver",
    Cause.PICKED_UP: (
        "it was picked up, as its wheels turn and it does not follow: put it down and enable it,"
        " or else check their grip and the IMU's axes"
    ),
    Cause.REVERSED_WHEELS: (
        "it moves against its wheels: both are reversed, and perhaps swapped, or else the IMU"
        " is mounted back to front"
    ),
    Cause.SWAPPED_ENCODERS: (
        "it turns against its wheels: left and right are swapped, or else the IMU's gyro has the"
        " wrong sign about the vertical"
    ),
    Cause.REVERSED_MOTORS: "both motors push the wrong way: they are reversed",
    Cause.SWAPPED_MOTORS: "the left and the right motor are swapped",
    Cause.DEAD_MOTORS: (
        "the motors do not drive it: they have no power or are reversed, or the wheels are blocked"
    ),
    Cause.STUCK: (
        "all that its wheels can do does not change its lean: it is held or blocked, or else it"
        " lies down and the IMU is mounted turned"
    ),
}


class Stop(NamedTuple):
    """Programs read the cause, and people the words. It is false if there is no stop."""

    cause: Cause = Cause.NONE
    words: str = ""

    @classmethod
    def of(cls, cause: Cause, joint: str = "", value: float = 0.0, unit: str = "") -> "Stop":
        return cls(cause, CAUSES[cause].format(joint=joint, value=value, unit=f" {unit}".rstrip()))

    def __bool__(self) -> bool:
        return self.cause is not Cause.NONE


class Condition(NamedTuple):
    """What an MRT says of itself."""

    mode: Mode
    reason: str
    stop: Stop
    remarks: dict[str, str]  # how the rig differs from its task, each by a name that stays the same
    law: str = ""  # the name of the one in the MPC's place
    zeros: Mapping[str, float] = MappingProxyType({})  # what the encoders are found to read at 0
    deviations: Mapping[str, float] = MappingProxyType({})  # of the values that mrt.adapt learns


class Hold(NamedTuple):
    mode: Mode
    reason: str
