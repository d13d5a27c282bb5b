"""What an MRT must not forget when it restarts, as JSON.

The MRT states it on `mrt_state`. The MPC keeps the latest on the latched `mrt_backup`, unread, and
a new MRT takes it from there before it sends its first command.
"""

import json
from typing import Any, NamedTuple

from cartpole_mpc.control.modes import Cause, Stop
from cartpole_mpc.errors import InputError, as_array

NOTHING = "{}"  # the backup of an MPC that has heard from no MRT


class MrtState(NamedTuple):
    stop: Stop
    learnt: list[float]  # with mrt.adapt
    braking: bool = False  # for its stop, so it still needs measurements


def stop_fields(stop: Stop) -> dict[str, str]:
    return {"disabled": stop.words, "cause": stop.cause.name.lower()}


def read_stop(fields: dict[str, Any]) -> Stop:
    """Earlier releases give only the words."""
    words = str(fields["disabled"])[:300]
    return Stop(Cause[str(fields.get("cause", "user")).upper()], words) if words else Stop()


def encode(state: MrtState, robot: int) -> str:
    fields = {"robot": robot, **stop_fields(state.stop)}
    return json.dumps(fields | {"learnt": state.learnt, "braking": state.braking})


def decode(text: str, robot: int | None) -> MrtState | None:
    """None if it holds nothing, or is for a robot other than `robot`, where that is given."""
    if text == NOTHING:
        return None
    try:
        fields = json.loads(text)
        if robot is not None and fields["robot"] != robot:
            return None
        learnt = as_array("learnt", fields.get("learnt", []), None)
        return MrtState(read_stop(fields), learnt.tolist(), fields.get("braking") is True)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise InputError("it is not the JSON that the nodes send") from None
