"""What an MRT must not forget when it restarts, as JSON.

The MRT states it on `mrt_state`. The MPC keeps the latest on the latched `mrt_backup`, unread, and
a new MRT takes it from there before it sends its first command.
"""

import json
from typing import NamedTuple

from cartpole_mpc.errors import InputError, as_array

NOTHING = "{}"  # the backup of an MPC that has heard from no MRT


class MrtState(NamedTuple):
    disabled: str  # why; empty if it is enabled
    learnt: list[float]  # with mrt.adapt


def encode(state: MrtState, robot: int) -> str:
    return json.dumps({"robot": robot, **state._asdict()})


def decode(text: str, robot: int | None) -> MrtState | None:
    """None if it holds nothing, or is for a robot other than `robot`, where that is given."""
    if text == NOTHING:
        return None
    try:
        fields = json.loads(text)
        if robot is not None and fields["robot"] != robot:
            return None
        learnt = as_array("learnt", fields.get("learnt", []), None)
        return MrtState(str(fields["disabled"])[:300], learnt.tolist())
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise InputError("it is not the JSON that the nodes send") from None
