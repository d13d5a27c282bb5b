"""What the user changed from one run to another, written as in a task file or a URDF."""

import math
import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import compress
from typing import Any

import numpy as np

from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import InputError
from cartpole_mpc.model.equilibrium import swinging
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.recording.run import Run
from cartpole_mpc.simulation.as_built import as_built
from cartpole_mpc.task.defaults import urged
from cartpole_mpc.task.drives import kind_of, with_drives
from cartpole_mpc.task.task import Task

DIGITS = (7, 17)  # the second only if the first hides a difference
ROUNDING = 2e-5  # of a weight that urgency has moved
EQUILIBRIUM = "mpc.equilibrium"

Rows = Iterator[tuple[str, list[Any]]]  # each a name, and a value for each run


def differences(runs: Mapping[str, Run]) -> list[list[str]]:
    """A table with its heading, or nothing if the tasks and the URDFs are the same."""
    settings = [run.settings for run in runs.values()]
    tasks = [each.base for each in settings]
    table = []
    for name, values in (*_urdf_rows(tasks), *_key_rows(tasks), *_tuned_rows(settings)):
        for digits in DIGITS:
            cells = [_text(value, digits) for value in values]
            if _differ(cells):
                table.append([name, *cells])
                break
    return [["What differs", *runs], *table] if table else []


def same_rig(runs: Mapping[str, Run]) -> bool:
    """Whether one plant ran them all, whatever its controller believed or was allowed."""
    tasks = [run.settings.base for run in runs.values()]
    kinds = [
        (task.plant.backend == "external", [(j, kind_of(keys)) for j, keys in task.joints.items()])
        for task in tasks
    ]
    if _differ(kinds):
        return False
    first, *others = (with_drives(*as_built(task)).parameters.vector() for task in tasks)
    return all(np.allclose(first, other, atol=1e-12) for other in others)


def _differ(values: Sequence[Any]) -> bool:
    return any(value != values[0] for value in values)


def _rows(columns: Sequence[Mapping[str, Any]]) -> Rows:
    for name in dict.fromkeys(name for column in columns for name in column):
        yield name, [column.get(name) for column in columns]


def _urdf_rows(tasks: Sequence[Task]) -> Rows:
    """A link or a joint that some of the robots lack takes one row."""
    robots = [ET.fromstring(task.model.tree.description.xml) for task in tasks]
    yield "robot name", [robot.get("name") for robot in robots]
    parts = [{f"{part.tag} '{part.get('name')}'": part for part in robot} for robot in robots]
    for name, elements in _rows(parts):
        if None in elements:
            yield name, ["absent" if element is None else "present" for element in elements]
        else:
            yield from _rows([dict(_attributes(element, f"{name}:")) for element in elements])


def _attributes(element: ET.Element, path: str) -> Iterator[tuple[str, Any]]:
    """Each is named by the tags that lead to it, such as "link 'cart': inertial mass value"."""
    for name, text in element.attrib.items():
        value: Any = text
        with suppress(ValueError):
            value = np.array(text.split(), dtype=float)
        if name != "name":
            yield f"{path} {name}", value
    seen: Counter[str] = Counter()
    for child in element:
        seen[child.tag] += 1
        number = f" {seen[child.tag]}" if seen[child.tag] > 1 else ""
        yield from _attributes(child, f"{path} {child.tag}{number}")


def _key_rows(tasks: Sequence[Task]) -> Rows:
    """Without the keys that only follow another key or the URDF, or whose joint some lack."""
    joints = [set(task.joints) for task in tasks]
    unshared = set.union(*joints) - set.intersection(*joints)
    differing = {
        key: values
        for key, values in _rows([_values(task) for task in tasks])
        if _differ(values) and key not in ("model.urdf", EQUILIBRIUM)
        if _joint_of(key) not in unshared and not _follows_urgency(key, tasks)
    }
    targets = [key for key in differing if key.endswith(".target_position")]
    if targets and not unshared:
        names = [_equilibrium(task) for task in tasks]
        if all(names) and _differ(names):
            yield EQUILIBRIUM, names
            poles = compress(tasks[0].joints, swinging(tasks[0].model))
            for pole in poles:
                differing.pop(f"joints.{pole}.target_position", None)
    derived = set.intersection(*(_derived(task, differing) for task in tasks))
    yield from ((key, values) for key, values in differing.items() if key not in derived)


def _values(task: Task) -> dict[str, Any]:
    """Without the limits that are none."""
    return {
        key: value
        for key, value in task.values.items()
        if not (key.rpartition(".")[2].startswith(("min_", "max_")) and abs(value) == UNLIMITED)
    }


def _joint_of(key: str) -> str:
    return key.removeprefix("plant.").removeprefix("joints.").rpartition(".")[0]


def _derived(task: Task, keys: Collection[str]) -> set[str]:
    """Those of `keys` without which the task is the same. A recording states derived keys too."""
    needed = dict(task.given)
    for key in task.given:
        if key in keys or key == "mpc.horizon":  # stating that changes the default of mpc.steps
            fewer = {name: value for name, value in needed.items() if name != key}
            with suppress(InputError):  # it cannot do without this one
                if Task(task.model, fewer).values == task.values:
                    needed = fewer
    return set(keys) - set(needed)


def _equilibrium(task: Task) -> str:
    """The name that gives the poles' targets to the last digit, or ""."""
    poles = swinging(task.model)
    target = task.column("target_position")
    poses = task.equilibria().items()
    return next((name for name, pose in poses if (pose == target)[poles].all()), "")


def _follows_urgency(key: str, tasks: Sequence[Task]) -> bool:
    """Whether it is a stated weight that mpc.urgency has moved."""
    if not key.endswith("_weight") or any(key not in task.values for task in tasks):
        return False
    first, *others = tasks
    stated = {key: first.values[key]}
    for other in others:
        moved = stated | urged(stated, first.mpc.urgency, other.mpc.urgency)
        if not math.isclose(moved[key], other.values[key], rel_tol=ROUNDING):
            return False
    return _differ([task.mpc.urgency for task in tasks])


def _tuned_rows(settings: Sequence[Settings]) -> Rows:
    changes = [{key: each.task.values[key] for key in each.changes} for each in settings]
    for key, values in _rows(changes):
        yield f"{key}, as tuned during the run", values


def _text(value: Any, digits: int) -> str:
    if isinstance(value, np.ndarray):  # of a URDF
        return " ".join(_text(item, digits) for item in value.tolist())
    if isinstance(value, tuple):
        return f"[{', '.join(_text(item, digits) for item in value)}]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(float(f"{value:z.{digits}g}")).removesuffix(".0")
    return "not set" if value in (None, "") else str(value)
