"""What users have changed since the start: the target, and tuned keys.

The MPC and the MRT each keep a copy and pass it to the other, so either can restart without
losing it. Each change raises the revision, and the higher revision wins.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from cartpole_mpc.control.goal import target_state
from cartpole_mpc.control.target import Target
from cartpole_mpc.errors import InputError
from cartpole_mpc.task.task import Task


@dataclass(frozen=True)
class Settings:
    base: Task  # as started
    task: Task  # with the changes
    target: Target
    changes: Mapping[str, float] = field(default_factory=dict)
    revision: int = 0

    @classmethod
    def initial(cls, task: Task) -> "Settings":
        return cls(task, task, Target.set_point(target_state(task)))

    def aimed(self, target: Target) -> "Settings":
        return replace(self, target=target, revision=self.revision + 1)

    def tuned(self, changes: Mapping[str, float]) -> "Settings":
        task = self.base._tuned(merged := {**self.changes, **changes})
        return replace(
            self.aimed(self.target._retargeted(task, changes)), task=task, changes=merged
        )

    def to_json(self) -> str:
        target = {
            name: getattr(self.target, name).tolist() for name in ("times", "states", "events")
        }
        head = {"robot": self.base._fingerprint, "revision": self.revision}
        return json.dumps(head | {"changes": self.changes, "target": target})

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
        target._check(self.base)
        task = self.task if changes == self.changes else self.base._tuned(changes)
        return Settings(self.base, task, target, changes, revision)
