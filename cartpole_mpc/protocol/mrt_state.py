"""What an MRT must not forget when it restarts, as JSON.

The MRT states it on `mrt_state`. The MPC keeps the latest on the latched `mrt_backup`, unread, and
a new MRT takes it from there before it sends its first command.
"""

import json
from typing import NamedTuple

import msgspec

from cartpole_mpc.control.modes import Cause, Stop
from cartpole_mpc.protocol.fields import from_json

NOTHING = "{}"  # the backup of an MPC that has heard from no MRT


class MrtState(NamedTuple):
    stop: Stop
    learnt: list[float]  # with mrt.adapt
    braking: bool = False  # for its stop, so it still needs measurements


class _Sent(msgspec.Struct):
    robot: int
    disabled: str  # why, in words
    cause: str = "user"
    learnt: list[float] = msgspec.field(default_factory=list)
    braking: bool = False


def encode(state: MrtState, robot: int) -> str:
    (cause, words), learnt, braking = state
    return json.dumps(msgspec.to_builtins(_Sent(robot, words, cause.name.lower(), learnt, braking)))


def decode(text: str, robot: int | None) -> MrtState | None:
    """None if it holds nothing, or is for a robot other than `robot`, where that is given."""
    if text == NOTHING:
        return None
    sent = from_json(text, _Sent)
    if robot not in (None, sent.robot):
        return None
    cause = Cause.__members__.get(sent.cause.upper(), Cause.USER)
    stop = Stop(cause, sent.disabled[:300]) if sent.disabled else Stop()
    return MrtState(stop, sent.learnt, sent.braking)
