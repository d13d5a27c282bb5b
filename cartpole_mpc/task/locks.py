"""A task's keys for its locked joints, which are welded before the task is made."""

from collections.abc import Mapping
from typing import Any

from cartpole_mpc.errors import InputError
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.rigging import joint_of

WELDED = "To change that, load the robot's own file with this key"


def lock_keys(model: Model, values: Mapping[str, Any], notes: list[str]) -> dict[str, Any]:
    """Those of `values` that the welds were made by. It notes the others, which do nothing."""
    for joint in model.joint_names:
        if values.get(f"joints.{joint}.locked"):
            raise InputError(f"joints.{joint}.locked: the model has that joint free. {WELDED}")
    kept: dict[str, Any] = {}
    for joint, position in model.tree.locked.items():
        weld = {f"joints.{joint}.locked": True, f"joints.{joint}.initial_position": position}
        for key, value in weld.items():
            if values.get(key, value) != value:
                raise InputError(
                    f"{key}: the model has that joint locked at {position:g}. {WELDED}"
                )
        kept |= {key: value for key, value in weld.items() if key in values}
        if any(joint_of(key) == joint and key not in weld for key in values):
            notes.append(f"joint '{joint}' is locked, so its other keys do nothing")
    return kept
