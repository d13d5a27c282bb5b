"""What homing does, and what it found, in words."""

from collections.abc import Iterator

import numpy as np

from cartpole_mpc.board.creep import Leg
from cartpole_mpc.board.homing import Homing, Stage, Trouble
from cartpole_mpc.task.task import Task

DIFFERS = 0.06  # of the stated travel

LEGS = {
    Leg.TO_LOW: "moving '{joint}' gently toward its low end",
    Leg.TO_HIGH: "moving '{joint}' gently toward its high end",
}
TROUBLES = {
    Trouble.MOTOR_OR_ENCODER: (
        "'{joint}' moves the wrong way: its motor or its encoder is wired backwards. If it moved"
        " toward its high end, set {full_scale}, and otherwise {counts}"
    ),
    Trouble.REVERSED_MOTOR: (
        "the motor of '{joint}' is reversed, or wired backwards: set {full_scale}"
    ),
    Trouble.REVERSED_ENCODER: (
        "the encoder of '{joint}' is reversed, or wired backwards: set {counts}"
    ),
    Trouble.REVERSED_POLE: "the encoder of '{joint}' is reversed, or wired backwards: set {counts}",
    Trouble.STUCK: (
        "'{joint}' does not move: check its motor's power, its encoder and its switches. If it"
        " sticks, state joints.{joint}.static_friction"
    ),
    Trouble.NO_END: "'{joint}' found no end: check its switches, and joints.{joint}.counts",
    Trouble.SHORT: "{travel}",
    Trouble.OFF_CENTRE: (
        "'{joint}' met its end too soon, so it did not rest at its initial position: put it there"
        " and enable again, or set joints.{joint}.home=ends"
    ),
    Trouble.POLE_HELD: (
        "'{joint}' did not swing as the rig moved: let it hang freely, and enable again. If it"
        " does, check its encoder"
    ),
    Trouble.POLE_OFF_ZERO: (
        "'{joint}' does not swing about the zero that was taken at enable, so it was held aside or"
        " its encoder slips: let it hang freely, and enable again"
    ),
}


def activity(task: Task, homing: Homing) -> str:
    """Empty unless it is homing just now."""
    if homing.stage in (Stage.WATCHING, Stage.ZEROING):
        return "waiting for the rig to come to rest"
    if homing.stage not in (Stage.CREEPING, Stage.PAUSING):
        return ""
    slowest = homing.creep.leg.argmin()
    words = LEGS.get(Leg(int(homing.creep.leg[slowest])), "bringing '{joint}' home")
    return words.format(joint=task.actuated[slowest])


def trouble(task: Task, homing: Homing) -> str:
    name = list(task.joints)[int(homing.joint)]
    return _advice(task, Trouble(int(homing.trouble)), name, "; ".join(travels(task, homing, 0.0)))


def trouble_on_chip(task: Task, kind: Trouble) -> str:
    """The sketch tells only the kind, so each joint that may have it is named."""
    names = list(task.actuated)
    if kind in (Trouble.REVERSED_POLE, Trouble.POLE_HELD, Trouble.POLE_OFF_ZERO):
        poles = [name for name, keys in task.joints.items() if keys.encoder and name not in names]
        names = poles or names
    name, *others = names
    short = f"the travel of '{name}' is shorter than its limits: correct those, or its counts"
    elsewhere = "".join(f". Or that holds for '{other}'" for other in others)
    return _advice(task, kind, name, short) + elsewhere


def _advice(task: Task, kind: Trouble, name: str, travel: str) -> str:
    keys = task.joints[name]
    words = TROUBLES[kind].format(
        joint=name,
        counts=f"joints.{name}.counts={-keys.counts:g}",
        full_scale=f"joints.{name}.full_scale={-keys.full_scale:g}",
        travel=travel,
    )
    first = task.joints[task.actuated[0]]
    if kind is Trouble.REVERSED_POLE and first.max_acceleration:  # its count is of its own steps
        other = f"joints.{task.actuated[0]}.counts={-first.counts:g}"
        return f"{words}. If the stepper first moved toward its high end, set {other} instead"
    return words


def travels(task: Task, homing: Homing, tolerance: float = DIFFERS) -> Iterator[str]:
    """A remark for each travel that was found, and differs from the task's."""
    rig = task.rig
    spans = homing.creep.high - homing.creep.low
    for name, joint, found in zip(task.actuated, rig.driven, spans, strict=True):
        keys = task.joints[name]
        stated = keys.max_position - keys.min_position
        unit = rig.position_units[joint]
        if keys.home == "ends" and not np.isclose(found, stated, tolerance):
            yield (
                f"the travel of '{name}' is {found:.3g} {unit}, but its limits in the URDF or the"
                f" task span {stated:.3g} {unit}: correct those, or joints.{name}.counts"
            )
