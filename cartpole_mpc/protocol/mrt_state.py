"""What an MRT must not forget when it restarts, as JSON.

The MRT states it on `mrt_state`. The MPC keeps the latest on the latched `mrt_backup`, unread, and
a new MRT takes it from there before it sends its first command.
"""

import json
from typing import NamedTuple

from cartpole_mpc.errors import InputError

NOTHING = "{}"  # the backup of an MPC that has heard from no MRT


class MrtState(NamedTuple):
    disabled: str  # why; empty if it is enabled


def encode(state: MrtState, robot: int) -> str:
    return json.dumps({"robot": robot, **state._asdict()})


def decode(text: str, robot: int) -> MrtState | None:
    if text == NOTHING:
        return None
    try:
        fields = json.loads(text)
        if fields["robot"] != robot:
            return None
        return MrtState(str(fields["disabled"])[:300])
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError("it is not the JSON that the nodes send") from None
