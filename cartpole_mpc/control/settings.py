"""The task and the target in force, with what users have changed since the start."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from cartpole_mpc.control.goal import Goal
from cartpole_mpc.control.learning.learnt import learnable, learnt_numbers
from cartpole_mpc.control.target import Target, Waypoints
from cartpole_mpc.errors import Array, InputError, as_array, as_dict
from cartpole_mpc.model.angles import short_way
from cartpole_mpc.model.memo import per_object
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.parameters import Parameters
from cartpole_mpc.task.defaults import equilibrium_keys
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.task.task import Task
from cartpole_mpc.task.unknowns import Unknowns


class PhysicalNumbers(NamedTuple):
    real: Array
    smoothed: Array


@dataclass(frozen=True, eq=False)
class Settings:
    """Each change makes new settings with a higher revision."""

    base: Task  # as started
    task: Task  # with the changes
    target: Target
    changes: Mapping[str, Any] = field(default_factory=dict)
    revision: int = 0
    # With mrt.adapt: what can be learnt, and its theta. These are no change, and have no revision.
    unknowns: Unknowns | None = None
    learnt: Array | None = None

    @classmethod
    def initial(cls, task: Task) -> "Settings":
        settings = cls(task, task, Target.at_rest(task.column("target_position")))
        if task.mrt.adapt:
            unknowns = learnable(task)
            return replace(settings, unknowns=unknowns, learnt=np.zeros(unknowns.size))
        return settings

    @cached_property
    def nominal(self) -> Rig:
        """The rig before anything is learnt. A learnt one differs from it only in `p`."""
        return _nominal(self.task, self.unknowns)

    @cached_property
    def p(self) -> PhysicalNumbers:
        """Of `rig` and of `smoothed`, without the time that it takes to make those."""
        if self.unknowns is None or self.learnt is None:
            return PhysicalNumbers(self.rig.p, self.smoothed.p)
        step = self.task.mpc.horizon / self.task.mpc.steps
        both = learnt_numbers(self.nominal, self.unknowns, step)(self.learnt)
        return PhysicalNumbers(both[:, 0], both[:, 1])

    @cached_property
    def rig(self) -> Rig:
        rig = self.nominal
        if self.learnt is None:
            return rig
        return replace(rig, model=Model(rig.model.tree, Parameters.from_vector(self.p.real)))

    @cached_property
    def smoothed(self) -> Rig:
        """The rig that plans and laws are made for."""
        return self.rig.smoothed(self.task.mpc.horizon / self.task.mpc.steps)

    @cached_property
    def goal(self) -> Goal:
        return Goal(self.nominal, self.target.states[-1], self.p.real)

    def believing(self, learnt: Array | None) -> "Settings":
        if learnt is None or learnt is self.learnt:
            return self
        # `replace` would take a tenth of a control step.
        stated = self.base, self.task, self.target, self.changes, self.revision, self.unknowns
        return Settings(*stated, learnt)

    def aimed(self, target: Target) -> "Settings":
        """With a target that a user asks for. It is refused unless the rig may go there."""
        settings = self.following(target)
        _check_reach(self.task, target.states, self.task.joints)
        return settings

    def following(self, target: Target) -> "Settings":
        """With a target that was accepted elsewhere: by another node, or in a recording."""
        if not isinstance(target, Target):
            raise InputError("set_target takes a Target, such as Target.set_point(state)")
        as_array("the target's states", target.states, None, 2 * len(self.task.joints))
        if target.inputs is not None:
            as_array("the target's inputs", target.inputs, None, len(self.task.actuated))
        return replace(self, target=self._unwound(target), revision=self.revision + 1)

    def target_through(self, waypoints: Waypoints) -> Target:
        """For a run that has yet to start."""
        return waypoints.target(list(self.task.joints), self.target, 0.0, 0.0)

    def _unwound(self, target: Target) -> Target:
        """With no more than half a turn from one waypoint to the next, on joints that wrap."""
        n = len(self.task.joints)
        states = target.states.copy()
        states[:, :n] = short_way(states[:, :n], self.task.column("wrap") > 0)
        if (states == target.states).all():
            return target
        return Target(target.times, states, target.inputs, target.events)

    @property
    def equilibrium(self) -> str:
        """The name of the equilibrium at which the target ends, or ""."""
        rig = self.rig
        for name, pose in self.task.equilibria().items():
            apart = rig.difference(self.target.states[-1, : rig.n], pose)
            if abs(apart[rig.scales.swinging]).max() < 0.01:
                return name
        return ""

    def tuned(self, changes: Mapping[str, Any]) -> "Settings":
        """A new target_position makes the target a set-point; other joints keep their last."""
        changes = dict(as_dict("changes", changes))
        if name := changes.pop("mpc.equilibrium", ""):
            lower = self.task.column("min_position")
            upper = self.task.column("max_position")
            changes |= equilibrium_keys(self.task.model, lower, upper, str(name).strip())
        merged = {**self.changes, **changes}
        task = self.base.tuned(merged)
        target = self.target
        moved = [f"joints.{joint}.target_position" in changes for joint in task.joints]
        if any(moved):
            last = target.states[-1, : len(moved)]
            target = Target.at_rest(np.where(moved, task.column("target_position"), last))
            _check_reach(task, target.states, list(compress(task.joints, moved)))
        for i, (joint, keys) in enumerate(task.joints.items()):
            q = target.states[-1, i]
            excluded = {
                "min_position": q < keys.min_position,
                "max_position": q > keys.max_position,
            }
            for leaf in (leaf for leaf in excluded if f"joints.{joint}.{leaf}" in changes):
                if excluded[leaf]:
                    raise InputError(
                        f"joints.{joint}.{leaf} would leave the target, {q:g}, outside the limits:"
                        " move the target first"
                    )
        return replace(self, task=task, target=target, changes=merged, revision=self.revision + 1)


@per_object  # each new model that is learnt asks again
def _nominal(task: Task, unknowns: Unknowns | None) -> Rig:
    rig = Rig.from_task(task)
    return rig if unknowns is None else replace(rig, model=unknowns.model(np.zeros(unknowns.size)))


def moves_target(keys: Collection[str]) -> bool:
    """Whether tuning these keys asks for a target."""
    return any(str(key).endswith((".target_position", "mpc.equilibrium")) for key in keys)


def _check_reach(task: Task, states: Array, joints: Collection[str]) -> None:
    """Raise if the waypoints `states` [P, 2 n] take one of `joints` where no plan may go."""
    rig = _nominal(task, None)
    for i, joint in enumerate(task.joints):
        lower, upper = (bound[i] for bound in rig.planning_limits)
        excess = abs(states[:, i] - states[:, i].clip(lower, upper))
        if joint in joints and excess.max() > 1e-9:  # the margin's own rounding
            unit = rig.position_units[i]
            raise InputError(
                f"the target of '{joint}', {states[excess.argmax(), i]:g} {unit}, is out of reach:"
                f" its limits, less mpc.limit_margin, are {lower:g} to {upper:g} {unit}"
            )
