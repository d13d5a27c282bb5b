"""What a board's counts and commands stand for, and all that homing knows of the rig."""

from typing import NamedTuple

import numpy as np

from cartpole_mpc.board import lines
from cartpole_mpc.control.goal import Goal
from cartpole_mpc.control.mrt.numbers import Structure, numbers_of
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.model.angles import count_size
from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task

CREEP = 0.04  # of a joint's natural velocity
FASTEST_CREEP = (0.12, 0.8)  # m/s and rad/s
NUDGE = 0.03  # of its natural size
GENTLE = 0.5  # of its natural command
WIDEST_SWING = (0.1, 1.5)  # from side to side: of a cart's natural size, and in rad for a pole


class Scale(NamedTuple):
    count_size: Array  # [n] m or rad, with its sign
    command: Array  # [nu] what is sent for a unit of command, or of a stepper's velocity
    largest: Array  # [nu] that may be sent


class Numbers(NamedTuple):
    structure: Structure
    p: Expr
    frequency: Expr  # 1/s

    # [n] each.
    rests: Expr  # it is homed where it comes to rest
    initial: Expr
    count: Expr  # the size of one
    widest_swing: Expr

    # [nu] each.
    finds_ends: Expr
    middle: Expr
    travel: Expr  # from end to end
    least_travel: Expr  # in which plans still fit
    speed: Expr
    nudge: Expr
    response: Expr  # the acceleration for a unit of net command
    most: Expr  # net command
    dead_band: Expr


def scale_of(task: Task) -> Scale:
    rig = Rig.from_task(task)
    if lacking := [
        f"joints.{name}.counts" for name, keys in task.joints.items() if not keys.counts
    ]:
        raise InputError(
            f"a board needs {' and '.join(lacking)}: the counts for each turn, or for each metre"
        )
    count = count_size(task.column("counts"), rig.angles)
    full_scale = task.column("full_scale")[rig.driven]
    steps = np.sign(full_scale) / count[rig.driven]
    return Scale(
        count_size=count,
        command=np.where(rig.prescribed, steps, lines.FULL_SCALE / full_scale),
        largest=np.where(rig.prescribed, 1e9, lines.FULL_SCALE),
    )


def homing_numbers(task: Task) -> Numbers:
    settings = Settings.initial(task)
    rig = settings.rig
    scales = rig.scales
    driven = rig.driven
    homes = np.array([keys.home for keys in task.joints.values()])
    rests = homes == "rest"
    free = rests & scales.swinging & ~rig.limited
    if free.any() and Goal(rig, task.initial_state).topples:
        name = rig.model.joint_names[free.argmax()]
        raise InputError(
            f"'{name}' is homed where it comes to rest, so joints.{name}.initial_position must be"
            " where it hangs: leave that key out"
        )
    lower, upper = (bound[driven] for bound in rig.state_limits)
    speed = np.minimum(CREEP * scales.velocity, np.choose(rig.angles, FASTEST_CREEP))[driven]
    friction = abs(rig.command_against(rig.parameters.static_friction))
    inertia = rig.model.mass_matrix(task.initial_state[: rig.n]).diagonal()[driven]
    most = np.minimum(GENTLE * rig.command_scale + friction, rig.net(rig.command_limits.upper))
    count = abs(scale_of(task).count_size)
    return Numbers(
        structure=numbers_of(settings).structure,
        p=rig.p,
        frequency=scales.frequency,
        rests=rests,
        initial=task.column("initial_position"),
        count=count,
        widest_swing=np.where(scales.swinging, WIDEST_SWING[1], WIDEST_SWING[0] * scales.position),
        finds_ends=(homes == "ends")[driven],
        middle=(lower + upper) / 2,
        travel=upper - lower,
        least_travel=upper - lower - rig.margin[driven],
        speed=np.minimum(speed, task.column("max_velocity")[driven] / 2),
        nudge=np.maximum(NUDGE * np.minimum(scales.position, 1), 20 * count)[driven],
        response=rig.gain / np.where(rig.prescribed, 1, inertia),
        most=most,
        dead_band=rig.dead_band,
    )


def check_baud(task: Task) -> None:
    bits = lines.BITS * lines.usual_length(len(task.joints))  # for each measurement
    if bits * task.mrt.rate > task.board.baud:
        raise InputError(
            f"board.baud of {task.board.baud} carries about {task.board.baud // bits} lines a"
            f" second, but mrt.rate is {task.mrt.rate:g}: lower mrt.rate, or raise board.baud"
            f" and the sketch's BAUD to at least {bits * task.mrt.rate:.0f}"
        )
