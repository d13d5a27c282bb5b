"""What a board's counts and commands stand for, and all that homing knows of the rig."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cartpole_mpc.analysis.samples import ImuMeasurement, Measurement
from cartpole_mpc.board import lines
from cartpole_mpc.control.goal import Goal
from cartpole_mpc.control.mrt.numbers import Structure, numbers_of
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.angles import count_size
from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.task.drives import kind_of, max_command, min_command
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

CREEP = 0.04  # of a joint's natural velocity
FASTEST_CREEP = (0.12, 0.8)  # m/s and rad/s
NUDGE = 0.03  # of its natural size
GENTLE = 0.5  # of its natural command
WIDEST_SWING = (0.1, 1.5)  # from side to side: of a cart's natural size, and in rad for a pole
STICKING = 0.05  # rad from hanging, at which friction that no task states may hold a pole
PLAIN_SWING = 10  # counts: a pole that should swing so far does move, whatever its friction


class Scale(NamedTuple):
    counted: np.ndarray  # [n] bool: it has an encoder
    count_size: Array  # [n] m or rad, with its sign
    command: Array  # [nu] what is sent for a unit of command, or of a stepper's velocity
    largest: Array  # [nu] that may be sent

    def by_joint(self, counts: Array | list[int]) -> Array:
        """[n] from a line's counts, with 0 for a joint that has no encoder."""
        spread = np.zeros(len(self.counted))
        spread[self.counted] = counts
        return spread

    def measurement(
        self, t: float, position: Array, imu: list[int]
    ) -> Measurement | ImuMeasurement:
        """`imu` is its six counts, or empty."""
        if not imu:
            return Measurement(t, position, None)
        position = np.where(self.counted, position, np.nan)
        return ImuMeasurement(t, position, None, lines.IMU_UNITS * imu)


class Numbers(NamedTuple):
    structure: Structure
    p: Expr
    frequency: Expr  # 1/s

    # [n] each.
    rests: Expr  # it is homed where it comes to rest
    initial: Expr
    count: Expr  # the size of one
    widest_swing: Expr
    hangs: Expr  # gravity brings it back to where it came to rest
    slack: Expr  # rad between two places where it may do so
    must_swing: Expr  # by many counts, as the drives creep

    # [nu] each.
    finds_ends: Expr
    sweeps: Expr  # it is homed at rest, where only a hand has put it, so its room is tried
    middle: Expr
    travel: Expr  # from end to end
    least_travel: Expr  # in which plans still fit
    speed: Expr
    nudge: Expr
    response: Expr  # the acceleration for a unit of net command
    most: Expr  # net command
    dead_band: Expr


def layout_of(task: Task) -> lines.Layout:
    encoders = sum(keys.encoder for keys in task.joints.values())
    return lines.Layout(encoders, task.reads_imu, len(task.actuated))


def scale_of(task: Task) -> Scale:
    rig = task.rig
    counted = task.column("encoder") > 0
    if lacking := [
        f"joints.{name}.counts"
        for name, keys in task.joints.items()
        if keys.encoder and not keys.counts
    ]:
        raise InputError(
            f"a board needs {' and '.join(lacking)}: the counts for each turn, or for each metre"
        )
    count = count_size(np.where(counted, task.column("counts"), 1), rig.angles)
    full_scale = task.column("full_scale")[rig.driven]
    steps = np.sign(full_scale) / count[rig.driven]
    return Scale(
        counted=counted,
        count_size=count,
        command=np.where(rig.prescribed, steps, lines.FULL_SCALE / full_scale),
        largest=np.where(rig.prescribed, 1e9, lines.FULL_SCALE),
    )


def homing_numbers(task: Task) -> Numbers:
    settings = Settings.initial(task)
    rig = settings.rig
    scales = rig.scales
    driven = rig.driven
    homes = np.array([keys.home if keys.encoder else "none" for keys in task.joints.values()])
    rests = homes == "rest"
    free = rests & scales.swinging & ~rig.limited
    topples = Goal(rig, task.initial_state).topples
    if task.model.tree.axle and (homed := ~scales.rolls & (homes != "none")).any():
        name = rig.model.joint_names[homed.argmax()]
        raise InputError(
            f"a two-wheeler cannot move to home '{name}': set joints.{name}.locked, or"
            f" joints.{name}.home=none if its count is absolute"
        )
    if free.any() and topples:
        name = rig.model.joint_names[free.argmax()]
        raise InputError(
            f"'{name}' is homed where it comes to rest, so joints.{name}.initial_position must be"
            " where it hangs: leave that key out"
        )
    lower, upper = (bound[driven] for bound in rig.state_limits)
    speed = np.minimum(CREEP * scales.velocity, np.choose(rig.angles, FASTEST_CREEP))[driven]
    friction = abs(rig.command_against(rig.parameters.static_friction))
    M = rig.model.mass_matrix(task.initial_state[: rig.n])
    inertia = M.diagonal()[driven]
    most = np.minimum(GENTLE * rig.command_scale + friction, rig.net(rig.command_limits.upper))
    most = np.minimum(most, -rig.net(rig.command_limits.lower))
    count = abs(scale_of(task).count_size)
    if lacking := list(_unstated(task, rig)):
        raise InputError("; ".join(lacking))
    _check_full_scale(task)
    speed = np.minimum(speed, task.column("max_velocity")[driven] / 2)
    hangs = rests & scales.swinging & rig.angles & (not topples)
    hangs &= (rests | ~scales.swinging)[driven].all()  # or it may end in another pose
    sticking = rig.parameters.static_friction / (M.diagonal() * scales.frequency**2)  # rad
    is_centred = scales.swinging | (task.column("stiffness") > 0)
    return Numbers(
        structure=numbers_of(settings).structure,
        p=rig.p,
        frequency=scales.frequency,
        rests=rests,
        initial=task.column("initial_position"),
        count=count,
        widest_swing=np.where(scales.swinging, WIDEST_SWING[1], WIDEST_SWING[0] * scales.position),
        hangs=hangs,
        slack=2 * (STICKING + sticking) + count,
        must_swing=hangs & (_swing(rig, M, speed) - sticking > PLAIN_SWING * count),
        finds_ends=(homes == "ends")[driven],
        sweeps=(rests & rig.limited & ~is_centred)[driven],
        middle=(lower + upper) / 2,
        travel=upper - lower,
        least_travel=upper - lower - rig.margin[driven],
        speed=speed,
        nudge=np.maximum(NUDGE * np.minimum(scales.position, 1), 20 * count)[driven],
        response=rig.gain / np.where(rig.prescribed, 1, inertia),
        most=most,
        dead_band=rig.dead_band,
    )


def _unstated(task: Task, rig: Rig) -> Iterator[str]:
    """A wrong guess at either of these keys would do harm."""
    for name, joint, is_stepper in zip(task.actuated, rig.driven, rig.prescribed, strict=True):
        keys = task.joints[name]
        if not keys.encoder:
            yield f"a board needs an encoder on '{name}', to try its motor's wiring"
        if rig.limited[joint] and f"joints.{name}.home" not in task.given:
            yield (
                f"a board needs joints.{name}.home: add `home: ends` under '{name}' to find its"
                " middle from its ends, or `home: rest` if you always put it at"
                f" {keys.initial_position:g} {rig.position_units[joint]} yourself"
            )
        if not is_stepper and f"joints.{name}.full_scale" not in task.given:
            meaning = "the supply's volts" if keys.max_voltage else "the effort at full power"
            yield (
                f"a board needs joints.{name}.full_scale: add `full_scale: NUMBER` under '{name}',"
                f" with {meaning}, whatever its max_{kind_of(keys)} is"
            )


def _check_full_scale(task: Task) -> None:
    for name in task.actuated:
        keys = task.joints[name]
        limit = max(max_command(keys), -min_command(keys))
        if not keys.max_acceleration and limit > abs(keys.full_scale):
            raise InputError(
                f"'{name}' may be commanded {limit:g}, but full power is only"
                f" {abs(keys.full_scale):g}: lower joints.{name}.max_{kind_of(keys)}, or correct"
                f" joints.{name}.full_scale"
            )


def _swing(rig: Rig, M: Array, speed: Array) -> Array:
    """[n] rad by which each pole swings at least, when the drives turn round at `speed` [nu]."""
    poles = [i for i in range(rig.n) if i not in rig.driven]
    kick = np.linalg.solve(M[np.ix_(poles, poles)], M[np.ix_(poles, rig.driven)] @ (2 * speed))
    swing = np.zeros(rig.n)
    swing[poles] = abs(kick) / rig.scales.frequencies[-1]
    return swing


def check_baud(task: Task) -> None:
    bits = lines.BITS * layout_of(task).usual_length  # for each measurement
    if bits * task.mrt.rate > task.board.baud:
        raise InputError(
            f"board.baud of {task.board.baud} carries about {task.board.baud // bits} lines a"
            f" second, but mrt.rate is {task.mrt.rate:g}: lower mrt.rate, or raise board.baud"
            f" and the sketch's BAUD to at least {bits * task.mrt.rate:.0f}"
        )
