"""The task and the target in force, with what users have changed since the start.

The two nodes each keep a copy and pass it to the other, so either can restart without
losing it. Each change raises the revision, and the higher revision wins.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cartpole_mpc.control.goal import target_state
from cartpole_mpc.control.target import Target
from cartpole_mpc.errors import InputError, as_array, as_dict
from cartpole_mpc.task.task import Task


@dataclass(frozen=True)
class Settings:
    base: Task  # as started
    task: Task  # with the changes
    target: Target
    changes: Mapping[str, Any] = field(default_factory=dict)
    revision: int = 0

    @classmethod
    def initial(cls, task: Task) -> "Settings":
        return cls(task, task, Target.set_point(target_state(task)))

    def aimed(self, target: Target) -> "Settings":
        if not isinstance(target, Target):
            raise InputError("set_target takes a Target, such as Target.set_point(state)")
        as_array("the target's states", target.states, None, 2 * len(self.task.joints))
        if target.inputs is not None:
            as_array("the target's inputs", target.inputs, None, len(self.task.actuated))
        return replace(self, target=target, revision=self.revision + 1)

    def tuned(self, changes: Mapping[str, Any]) -> "Settings":
        """A new target_position makes the target a set-point; other joints keep their last."""
        changes = as_dict("changes", changes)
        merged = {**self.changes, **changes}
        task, target = self.base._tuned(merged), self.target
        moved = [f"joints.{joint}.target_position" in changes for joint in task.joints]
        if any(moved):
            q = np.where(moved, task._column("target_position"), target.states[-1, : len(moved)])
            target = Target.set_point(np.append(q, 0 * q))
        return Settings(self.base, task, target, merged, self.revision + 1)

    def to_json(self) -> str:
        parts = {key: getattr(self.target, key).tolist() for key in ("times", "states", "events")}
        head = {"robot": self.base._fingerprint, "revision": self.revision}
        return json.dumps(head | {"changes": self.changes, "target": parts})

    def from_json(self, text: str) -> "Settings":
        """Another node's copy, applied to this one's base task."""
        try:
            theirs: dict[str, Any] = json.loads(text)
            robot = theirs["robot"]
            revision = int(theirs["revision"])
            changes = dict(theirs["changes"])
            target = Target(**theirs["target"])
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            raise InputError("it is not the JSON that the nodes send") from None
        if robot != self.base._fingerprint or not 0 <= revision < 2**50:
            raise InputError("it is for another robot")
        task = self.task if changes == self.changes else self.base._tuned(changes)
        return replace(self.aimed(target), task=task, changes=changes, revision=revision)
