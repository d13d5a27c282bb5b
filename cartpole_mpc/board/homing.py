"""Finding each joint's zero, and trying the wiring, as equations that a board can run too.

Once enabled, it watches the rig come to rest, and takes the zeros there. Each drive then creeps
low, high, and back: to its ends, through the room that plans need, or else only a little. A pole
that hangs freely swings as they do, and goes on swinging about its zero. A joint with no
encoder takes no part. A two-wheeler has no zero to find, and cannot move before it balances.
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
PAUSE = 1.5  # periods after the last move, in which a pole reaches both ends of its swing
LOPSIDED = 0.25  # of its amplitude, by which the middle of a damped swing may be off
GREETING = 0.5  # s in which a two-wheeler's board takes its rate, and tells of its motors
FLICKER = 2.5  # counts from side to side, of a joint at rest


class Stage(IntEnum):
    WATCHING = 0  # for zeros that serve until it is enabled
    WAITING = auto()
    ZEROING = auto()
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
    OFF_CENTRE = auto()
    POLE_HELD = auto()
    POLE_OFF_ZERO = auto()


class Order(IntEnum):
    STOP = 0
    GO = auto()
    WAIT = auto()  # the drives are off for a moment, but the poles swing on


class Sensed(NamedTuple):
    elapsed: Expr  # s
    moved: Expr  # [n] m or rad: the counts, from wherever they began; 0 with no encoder
    switches: Expr  # [nu] either of that joint's is closed
    order: Expr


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
    swung: Expr  # [n] from side to side, while the drives crept
    has_zeros: Expr = 0.0
    displaced: Expr = 0.0  # a stop may have left the drives far from where they were put
    stage: Expr = 0.0
    time: Expr = 0.0  # s in this stage
    trouble: Expr = 0.0
    joint: Expr = 0.0  # that has it


def first_homing(numbers: Numbers) -> Homing:
    none = np.zeros(numbers.structure.n)
    watch = Watch(none + math.inf, none - math.inf, none)
    command = np.zeros(len(numbers.structure.driven))
    return Homing(watch, first_creep(numbers), first_wiring(numbers), none, command, none)


def first_sensed(numbers: Numbers) -> Sensed:
    structure = numbers.structure
    return Sensed(0.0, np.zeros(structure.n), np.zeros(len(structure.driven)), 0.0)


def home(numbers: Numbers, last: Homing, sensed: Sensed) -> Homing:
    structure = numbers.structure
    time = last.time + sensed.elapsed
    if any(structure.rolls):
        return _stand_by(numbers, last, sensed, time)
    watch, rested, restless = _watch(numbers, last.watch, sensed, time)
    watching = is_in(last.stage, Stage.WATCHING, Stage.ZEROING)
    moving = is_in(last.stage, Stage.CREEPING, Stage.PAUSING)

    zeroed = numbers.rests * (numbers.initial - watch.mean)
    kept = last.displaced * (structure.selection @ numbers.sweeps)
    offset = ca.if_else(watching * rested * (1 - kept), zeroed, last.offset)
    q = sensed.moved + offset
    driven = structure.driven
    crept, command = creep(numbers, last.creep, q[driven], sensed.switches, sensed.elapsed)
    crept = choose(sensed.order == Order.WAIT, last.creep, crept)
    crept = choose(moving, crept, begin_creep(numbers, q[driven], sensed.switches))
    wiring = observe_wiring(numbers, last.wiring, sensed.moved, offset, sensed.elapsed, moving)
    swung = ca.if_else(last.stage == Stage.CREEPING, watch.highest - watch.lowest, last.swung)
    held = numbers.must_swing * (swung < FLICKER * numbers.count)
    off_zero = _off_zero(numbers, watch, offset)
    trouble, joint = _trouble(numbers, crept, pole_sense(wiring), held, off_zero)
    paused = (last.stage == Stage.PAUSING) * (time * numbers.frequency > PAUSE * math.tau)
    sound = all_of(crept.leg <= Leg.BACK_HOME)
    over = ca.logic_or(all_of(crept.leg == Leg.BACK_HOME), 1 - sound)
    goes = sensed.order == Order.GO
    begun = moving + is_in(last.stage, Stage.ZEROING, Stage.FAILED)

    # The table of transitions. The first line that holds gives the stage.
    transitions = [
        (begun * (sensed.order == Order.STOP), Stage.WAITING),
        (is_in(last.stage, Stage.WATCHING, Stage.WAITING) * goes, Stage.ZEROING),
        ((last.stage == Stage.WATCHING) * rested, Stage.WAITING),
        ((last.stage == Stage.ZEROING) * rested, Stage.CREEPING),
        ((last.stage == Stage.CREEPING) * over, Stage.PAUSING),
        (paused * (trouble != Trouble.NONE), Stage.FAILED),
        (paused, Stage.HOMED),
    ]
    stage = last.stage
    for condition, entered in reversed(transitions):
        stage = ca.if_else(condition, int(entered), stage)

    centring = numbers.finds_ends * (numbers.middle - (crept.low + crept.high) / 2)
    drives = goes * moving * sound * is_in(stage, Stage.CREEPING, Stage.PAUSING)
    begins = ca.logic_or(stage != last.stage, watching * restless)
    return Homing(
        watch=choose(begins, first_homing(numbers).watch, watch),
        creep=choose(stage >= Stage.HOMED, last.creep, crept),
        wiring=wiring,
        offset=offset + (stage == Stage.HOMED) * paused * (structure.selection @ centring),
        command=ca.if_else(drives, command, 0),
        swung=swung,
        has_zeros=ca.logic_or(last.has_zeros, watching * rested),
        displaced=ca.logic_or(last.displaced, moving) * (stage != Stage.FAILED),
        stage=stage,
        time=ca.if_else(begins, 0, ca.fmin(time, 1e3)),
        trouble=ca.if_else(paused, trouble, last.trouble),
        joint=ca.if_else(paused, joint, last.joint),
    )


def _stand_by(numbers: Numbers, last: Homing, sensed: Sensed, time: Expr) -> Homing:
    begins = (sensed.order == Order.GO) * (time > GREETING)
    homed = ca.logic_or(begins, last.stage == Stage.HOMED)
    return last._replace(
        offset=numbers.rests * numbers.initial,
        has_zeros=1.0,
        stage=ca.if_else(homed, int(Stage.HOMED), int(Stage.WAITING)),
        time=ca.fmin(time, 1e3),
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
    still = all_of(span < FLICKER * numbers.count) * (periods > STILL)
    restless = any_of(span > numbers.widest_swing)
    return watch, ca.logic_or(still, periods > WATCH) * (1 - restless), restless


def _off_zero(numbers: Numbers, watch: Watch, offset: Expr) -> Expr:
    """[n] whether a pole swings about some other place than its zero."""
    middle = (watch.lowest + watch.highest) / 2 + offset - numbers.initial
    amplitude = (watch.highest - watch.lowest) / 2
    return numbers.hangs * (ca.fabs(middle) > numbers.slack + LOPSIDED * amplitude)


def _trouble(
    numbers: Numbers, crept: Creep, sense: Expr, held: Expr, off_zero: Expr
) -> tuple[Expr, Expr]:
    """The last that holds is named, as it may have caused those before it.

    `sense` is 1 if the pole answered the driven joint as both read, -1 if not, or else 0.
    """
    structure = numbers.structure
    pole = structure.n - 1 - structure.driven[0]  # where there is a `sense`
    wrong_way = Trouble.MOTOR_OR_ENCODER + (sense > 0) + 2 * (sense < 0)
    short = numbers.finds_ends * (crept.high - crept.low < numbers.least_travel)
    room = 2 * ca.fmin(numbers.middle - crept.low, crept.high - numbers.middle)
    trouble, joint = ca.SX(Trouble.NONE), ca.SX(0)
    for conditions, joints, named in [
        (sense < 0, [pole], int(Trouble.REVERSED_POLE)),
        (held, range(structure.n), int(Trouble.POLE_HELD)),
        (short, structure.driven, int(Trouble.SHORT)),
        (numbers.sweeps * (room < numbers.least_travel), structure.driven, int(Trouble.OFF_CENTRE)),
        (crept.leg == Leg.STUCK, structure.driven, int(Trouble.STUCK)),
        (crept.leg == Leg.NO_END, structure.driven, int(Trouble.NO_END)),
        (crept.leg == Leg.WRONG_WAY, structure.driven, wrong_way),
        (off_zero, range(structure.n), int(Trouble.POLE_OFF_ZERO)),
    ]:
        for i, place in enumerate(joints):
            trouble = ca.if_else(conditions[i], named, trouble)
            joint = ca.if_else(conditions[i], place, joint)
    return trouble, joint
