"""All that is kept of a robot's file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from cartpole_mpc.model.hints import Hints


class Rating(NamedTuple):
    """What a joint's <limit> and <safety_controller> allow. Plans are not held to it."""

    effort: float
    velocity: float
    soft_lower: float
    soft_upper: float


@dataclass(frozen=True)
class Description:
    xml: str  # plain URDF with nothing left to a reader's defaults
    notes: tuple[str, ...] = ()  # one line for each thing repaired
    # The joints that <transmission> or <ros2_control> drive, with the commands that each takes.
    interfaces: Mapping[str, list[str]] = field(default_factory=dict)
    ratings: Mapping[str, Rating] = field(default_factory=dict)  # of each joint that has a <limit>
    defaults: str = ""  # for an error's message: the xacro arguments that were not given
    keys: Mapping[str, float] = field(default_factory=dict)  # of a task, which an MJCF file states
    # Its actuators that are like no drive of ours, by their joints. One on no joint is under "".
    odd_actuators: Mapping[str, str] = field(default_factory=dict)
    # What cannot be modelled, unless all of its joints are locked.
    obstacles: Mapping[str, list[str]] = field(default_factory=dict)
    drawn: Mapping[str, float] = field(default_factory=dict)  # where it shows a joint, if not at 0
    hints: Hints = field(default_factory=Hints)

    @property
    def from_mjcf(self) -> bool:
        return bool(self.keys)
