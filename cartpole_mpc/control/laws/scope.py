"""Which changes act on a running rig. Under a law most would not, and those are refused."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from cartpole_mpc.control.laws.law import Law
from cartpole_mpc.control.settings import Settings, moves_target
from cartpole_mpc.control.target import Target
from cartpole_mpc.errors import InputError
from cartpole_mpc.task.task import Task

COMMAND_LIMITS = ("min_effort", "max_effort", "max_voltage", "max_acceleration")
TERMS_NEED_MPC = "terms are for the MPC, so they cannot go with a law unless mrt.assist is on"


class Scope(NamedTuple):
    """By default that of the MPC, under which every live key acts."""

    law: str = ""  # the name of the one in the MPC's place
    follows_target: bool = True
    assisted: bool = False  # the MPC runs beside it

    @classmethod
    def of(cls, law: Law | None, task: Task) -> "Scope":
        return cls(law.name, law.sees_target, task.mrt.assist) if law else cls()

    @property
    def plans(self) -> bool:
        """Whether the MPC runs."""
        return not self.law or self.assisted

    def acts(self, settings: Settings, key: str) -> bool:
        if moves_target([key]):
            return self.follows_target
        if self.plans:
            return True
        task = settings.task
        joint, _, leaf = key.removeprefix("joints.").rpartition(".")
        if not key.startswith("joints."):
            return False
        if leaf in ("min_position", "max_position"):  # by the limit keeper, or else by the guard
            return joint in task.actuated or task.mrt.guard
        if leaf in ("min_velocity", "max_velocity"):  # by the limit keeper
            return joint in task.actuated
        return leaf in COMMAND_LIMITS

    def tuned(self, settings: Settings, changes: Mapping[str, Any]) -> Settings:
        """As `Settings.tuned`, if all of the changes act."""
        tuned = settings.tuned(changes)
        idle = [key for key in changes if not (moves_target([key]) or self.acts(settings, key))]
        if idle:
            raise InputError(
                f"{', '.join(idle)} would do nothing, as the law '{self.law}' is in the MPC's place"
            )
        self._check_target(settings, tuned.target)
        return tuned

    def aimed(self, settings: Settings, target: Target) -> Settings:
        """As `Settings.aimed`, if the rig would go there."""
        aimed = settings.aimed(target)
        self._check_target(settings, aimed.target)
        return aimed

    def _check_target(self, settings: Settings, target: Target) -> None:
        """The one in force may always be asked for, which makes up for one that was refused."""
        if self.follows_target:
            return
        if abs(settings.rig.difference(target.states, settings.target.states[-1])).max() > 1e-9:
            raise InputError(
                f"the law '{self.law}' cannot see a new target: give it a third parameter, `target`"
            )
