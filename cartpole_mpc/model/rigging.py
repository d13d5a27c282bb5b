"""From a file's mechanism to a task's: on its wheels if it has two, and with joints locked."""

import xml.etree.ElementTree as ET
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from cartpole_mpc.errors import InputError
from cartpole_mpc.model.constraints import followers, held_positions, join_followers, lock
from cartpole_mpc.model.description import Description
from cartpole_mpc.model.drawing import Drawing, child_of, stops_of
from cartpole_mpc.model.two_wheeler import (
    PITCH,
    free_names,
    redraw,
    redrawn_wheels,
    set_radius,
)
from cartpole_mpc.model.wheels import NAME_THEM, NO_WHEELS, Stance, Survey, listed

T = TypeVar("T")


@dataclass(frozen=True)
class Choices:
    """The keys of a task that decide which joints it has."""

    wheels: Sequence[str] = ()
    wheel_radius: float = 0.0
    locked: Mapping[str, bool] = field(default_factory=dict)  # by joint
    positions: Mapping[str, float] = field(default_factory=dict)  # the initial ones
    driven: Collection[str] = ()


def rigged(description: Description, choices: Choices) -> Description:
    """What it gives can be saved, and then comes through unchanged."""
    drawing, keys = Drawing(description.xml), dict(description.keys)
    _remove_loose_bodies(drawing)
    join_followers(drawing, keys)
    saved = _wheels_as_saved(drawing, choices)
    stance = None if saved else _stance(drawing, description, choices)
    wheels = (stance.left.joint, stance.right.joint) if stance else saved
    if choices.wheel_radius and not wheels:
        raise InputError(f"model.wheel_radius needs a two-wheeler: name its wheels, {NAME_THEM}")
    renamed = free_names(drawing, stance) if stance else {}

    locks = _to_lock(drawing, choices, wheels, stance)
    unasked = [name for name in locks if name not in (*choices.locked, *followers(drawing))]
    _lock_all(drawing, locks, choices.positions, description.drawn)
    _check_obstacles(description, drawing.moving)
    _check_wheels_are_bare(drawing, wheels)
    own = drawing.moving.keys() - followers(drawing)

    notes = list(description.notes)
    if unasked:
        notes.append(f"locked at their initial positions: {listed(unasked)}")
    if stance:
        renamed |= redraw(drawing, stance)
        notes += stance.notes
        notes += [
            f"the name '{old}' is needed; the file's is now '{renamed[old]}'" for old in renamed
        ]
    hints = description.hints
    return replace(
        description,
        xml=drawing.xml,
        notes=tuple(notes),
        interfaces=_only(description.interfaces, own),
        ratings=_only(description.ratings, own),
        odd_actuators=_only(description.odd_actuators, ["", *own]),
        keys={k: v for k, v in keys.items() if joint_of(k) in ("", *own)},
        hints=hints._replace(imu=renamed.get(hints.imu, hints.imu)),
    )


def joint_of(key: str) -> str:
    """The joint that a task's key belongs to, or ""."""
    section, _, joint = key.removeprefix("plant.").rpartition(".")[0].partition(".")
    return joint if section == "joints" else ""


def _wheels_as_saved(drawing: Drawing, choices: Choices) -> tuple[str, ...]:
    wheels = redrawn_wheels(drawing)
    if wheels and tuple(choices.wheels) not in ((), wheels):
        raise InputError(f"model.wheels must be {listed(wheels)}, as its <two_wheeler> says")
    if wheels and choices.wheel_radius:
        set_radius(drawing, choices.wheel_radius)
    return wheels


def _stance(drawing: Drawing, description: Description, choices: Choices) -> Stance | None:
    """None for a fixed base. A saved file lacks the shapes that showed that, so it is marked."""
    given = {name: q for name, q in choices.positions.items() if name != PITCH}
    survey = Survey(drawing, held_positions(drawing, given, description.drawn), description.hints)
    fixed = drawing.robot.find("fixed_base") is not None
    pair = None
    if choices.wheels and tuple(choices.wheels) != (NO_WHEELS,):
        pair = survey.named(choices.wheels)
    elif not (choices.wheels or fixed):
        if drawing.free or not description.from_mjcf:
            pair = survey.found(choices.driven)
        if not pair:
            survey.check_not_guided({*choices.driven, *_actuated(description)})
    for name in drawing.free:
        carried = drawing.carried(name)
        holds_all = all(child_of(joint) in carried for joint in drawing.moving.values())
        if not (pair and holds_all and name == drawing.free[0]):
            raise InputError(
                f"joint '{name}' is {drawing.joints[name].get('type')}, which only a two-wheeler's"
                f" body may be. If it is one, name its wheels with {NAME_THEM}"
            )
    if pair:
        drawing.robot[:] = [each for each in drawing.robot if each.tag != "fixed_base"]
        return survey.stance(pair, choices.wheel_radius)
    if survey.pairs() and not fixed:
        ET.SubElement(drawing.robot, "fixed_base")
    return None


def _actuated(description: Description) -> list[str]:
    """The joints that an MJCF file gives actuators."""
    limits = (key for key in description.keys if key.endswith((".max_effort", ".max_voltage")))
    return [*map(joint_of, limits), *description.odd_actuators]


def _remove_loose_bodies(drawing: Drawing) -> None:
    """Such as a ball in the scene of a robot that is free too."""
    moved = set(map(child_of, drawing.moving.values()))
    loose = [name for name in drawing.free if moved.isdisjoint(drawing.carried(name))]
    if len(loose) < len(drawing.free):
        links = {link for name in loose for link in drawing.carried(name)}
        parts = [each for each in drawing.joints.values() if child_of(each) in links]
        for each in (*parts, *(drawing.links[link] for link in links)):
            drawing.robot.remove(each)


def _to_lock(
    drawing: Drawing, choices: Choices, wheels: Sequence[str], stance: Stance | None
) -> list[str]:
    """By default, all that are on a two-wheeler, but for its wheels and what the task drives."""
    leaders = {name: mimic.leader for name, mimic in followers(drawing).items()}
    for name in (PITCH, *wheels) if wheels else ():
        if choices.locked.get(name):
            raise InputError(f"joints.{name}.locked: a two-wheeler needs that joint to balance")

    def is_locked(name: str) -> bool:
        by_default = bool(stance) and name not in (*wheels, *choices.driven)
        return choices.locked.get(name, by_default)

    names = [name for name in drawing.moving if is_locked(leaders.get(name, name))]
    for name in stance.legs if stance else ():
        if name in drawing.moving and name not in names:
            raise InputError(
                f"joint '{name}' carries a wheel, so it must be locked: give it no drive, or set"
                f" joints.{leaders.get(name, name)}.locked=true"
            )
    return names


def _lock_all(
    drawing: Drawing, names: list[str], given: Mapping[str, float], drawn: Mapping[str, float]
) -> None:
    held = held_positions(drawing, given, drawn)
    for name in names:
        lower, upper = stops_of(drawing.joints[name])
        if name in given and not lower <= held[name] <= upper:
            raise InputError(f"joints.{name}.initial_position must be from {lower:g} to {upper:g}")
        lock(drawing.joints[name], held[name])
    if not drawing.moving:
        raise InputError("every joint is locked")


def _check_wheels_are_bare(drawing: Drawing, wheels: Sequence[str]) -> None:
    for wheel in wheels:
        for name, joint in drawing.moving.items():
            if child_of(joint) in drawing.carried(wheel)[1:]:
                raise InputError(f"joint '{name}' is on the wheel '{wheel}', so it must be locked")


def _check_obstacles(description: Description, moving: Collection[str]) -> None:
    left = [what for what, joints in description.obstacles.items() if set(joints) & set(moving)]
    if left:
        raise InputError(f"this cannot be modelled: {'; '.join(left):.500}")


def _only(values: Mapping[str, T], joints: Collection[str]) -> dict[str, T]:
    return {joint: value for joint, value in values.items() if joint in joints}
