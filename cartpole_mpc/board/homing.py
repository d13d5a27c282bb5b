"""Finding each joint's zero, and trying the wiring, as equations that a board can run too.

It watches the rig come to rest, and waits to be enabled. Each drive then creeps to its low end,
to its high end, and back between them. A joint that is not homed by its ends only moves a little.
"""

import math
from enum import IntEnum, auto
from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.board.creep import Creep, Leg, begin_creep, creep, first_creep
from cartpole_mpc.board.numbers import Numbers
from cartpole_mpc.board.wiring import Wiring, first_wiring, observe_wiring, pole_sense
from cartpole_mpc.model.symbolic import Expr, all_of, any_of, is_in
from cartpole_mpc.solver.vector import choose

WATCH = 3.5  # periods of the slowest swing, over which its middle is found
STILL = 0.5  # of a period: if nothing has moved in that time, the rig is at rest
PAUSE = 1.5  # time constants after the last move, in which the pole answers it


class Stage(IntEnum):
    WATCHING = 0
    WAITING = auto()
    CREEPING = auto()
    PAUSING = auto()
    HOMED = auto()
    FAILED = auto()


class Trouble(IntEnum):
    NONE = 0
    MOTOR_OR_ENCODER = auto()
    REVERSED_MOTOR = auto()
    REVERSED_ENCODER = auto()
    REVERSED_POLE = auto()
    STUCK = auto()
    NO_END = auto()
    SHORT = auto()


class Sensed(NamedTuple):
    elapsed: Expr  # s
    moved: Expr  # [n] m or rad: the counts, from wherever they began
    switches: Expr  # [nu] either of that joint's is closed
    enabled: Expr


class Watch(NamedTuple):
    """[n] each."""

    lowest: Expr
    highest: Expr
    mean: Expr
    weight: Expr = 0.0


class Homing(NamedTuple):
    watch: Watch
    creep: Creep
    wiring: Wiring
    offset: Expr  # [n] from `moved` to the position
    command: Expr  # [nu] in each drive's unit, but a stepper's velocity
    stage: Expr = 0.0
    time: Expr = 0.0  # s in this stage
    trouble: Expr = 0.0
    joint: Expr = 0.0  # that has it


def first_homing(numbers: Numbers) -> Homing:
    none = np.zeros(numbers.structure.n)
    watch = Watch(none + math.inf, none - math.inf, none)
    command = np.zeros(len(numbers.structure.driven))
    return Homing(watch, first_creep(numbers), first_wiring(numbers), none, command)


def first_sensed(numbers: Numbers) -> Sensed:
    structure = numbers.structure
    return Sensed(0.0, np.zeros(structure.n), np.zeros(len(structure.driven)), 0.0)


def home(numbers: Numbers, last: Homing, sensed: Sensed) -> Homing:
    structure = numbers.structure
    time = last.time + sensed.elapsed
    watch, rested, restless = _watch(numbers, last.watch, sensed, time)
    watching = last.stage == Stage.WATCHING
    moving = is_in(last.stage, Stage.CREEPING, Stage.PAUSING)

    offset = ca.if_else(watching, numbers.rests * (numbers.initial - watch.mean), last.offset)
    q = sensed.moved + offset
    driven = structure.driven
    crept, command = creep(numbers, last.creep, q[driven], sensed.switches, sensed.elapsed)
    crept = choose(last.stage == Stage.CREEPING, crept, last.creep)
    crept = choose(moving, crept, begin_creep(numbers, q[driven], sensed.switches))
    wiring = observe_wiring(numbers, last.wiring, q, sensed.elapsed, moving)
    trouble, joint = _trouble(numbers, crept, pole_sense(wiring))
    paused = (last.stage == Stage.PAUSING) * (time * numbers.frequency > PAUSE)
    over = ca.logic_or(all_of(crept.leg == Leg.BACK_HOME), any_of(crept.leg > Leg.BACK_HOME))

    # The table of transitions. The first line that holds gives the stage.
    transitions = [
        (watching * rested, Stage.WAITING),
        ((moving + (last.stage == Stage.FAILED)) * (1 - sensed.enabled), Stage.WAITING),
        ((last.stage == Stage.WAITING) * sensed.enabled, Stage.CREEPING),
        ((last.stage == Stage.CREEPING) * over, Stage.PAUSING),
        (paused * (trouble != Trouble.NONE), Stage.FAILED),
        (paused, Stage.HOMED),
    ]
    stage = last.stage
    for condition, entered in reversed(transitions):
        stage = ca.if_else(condition, int(entered), stage)

    centring = numbers.finds_ends * (numbers.middle - (crept.low + crept.high) / 2)
    begins = ca.logic_or(stage != last.stage, watching * restless)
    return Homing(
        watch=choose(begins, first_homing(numbers).watch, watch),
        creep=choose(stage >= Stage.HOMED, last.creep, crept),
        wiring=wiring,
        offset=offset + (stage == Stage.HOMED) * paused * (structure.selection @ centring),
        command=ca.if_else((stage == Stage.CREEPING) * moving, command, 0),
        stage=stage,
        time=ca.if_else(begins, 0, ca.fmin(time, 1e3)),
        trouble=ca.if_else(paused, trouble, last.trouble),
        joint=ca.if_else(paused, joint, last.joint),
    )


def _watch(numbers: Numbers, last: Watch, sensed: Sensed, time: Expr) -> tuple[Watch, Expr, Expr]:
    """Also whether that is over, and whether it must begin again.

    Under a Hann window, the mean of a swing is its middle, whatever its phase or frequency.
    """
    periods = time * numbers.frequency / math.tau
    gained = ca.sin(math.pi * periods / WATCH) ** 2 * sensed.elapsed + 1e-9
    weight = last.weight + gained
    watch = Watch(
        lowest=ca.fmin(last.lowest, sensed.moved),
        highest=ca.fmax(last.highest, sensed.moved),
        mean=last.mean + gained / weight * (sensed.moved - last.mean),
        weight=weight,
    )
    span = numbers.rests * (watch.highest - watch.lowest)
    still = all_of(span < 2.5 * numbers.count) * (periods > STILL)
    restless = any_of(span > numbers.widest_swing)
    return watch, ca.logic_or(still, periods > WATCH) * (1 - restless), restless


def _trouble(numbers: Numbers, crept: Creep, sense: Expr) -> tuple[Expr, Expr]:
    """`sense` is 1 if the pole answered the driven joint as both read, -1 if not, or else 0."""
    structure = numbers.structure
    trouble = (sense < 0) * Trouble.REVERSED_POLE
    joint = ca.SX(numbers.structure.n - 1 - structure.driven[0])  # where there is a `sense`
    wrong_way = Trouble.MOTOR_OR_ENCODER + (sense > 0) + 2 * (sense < 0)
    found = crept.high - crept.low
    for i, driven in enumerate(structure.driven):
        for condition, named in [
            (numbers.finds_ends[i] * (found[i] < numbers.least_travel[i]), int(Trouble.SHORT)),
            (crept.leg[i] == Leg.STUCK, int(Trouble.STUCK)),
            (crept.leg[i] == Leg.NO_END, int(Trouble.NO_END)),
            (crept.leg[i] == Leg.WRONG_WAY, wrong_way),
        ]:
            trouble = ca.if_else(condition, named, trouble)
            joint = ca.if_else(condition, driven, joint)
    return trouble, joint
