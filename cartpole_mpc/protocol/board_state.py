"""What the board's node tells the MRT on `board_state`, as JSON."""

import json
from typing import NamedTuple

from cartpole_mpc.errors import InputError


class BoardState(NamedTuple):
    session: str  # it changes whenever the zeros are lost
    homed: bool
    homing: str  # what it does just now, if it is homing
    stop: str  # why the MRT is to be disabled; it is repeated until it is
    quitting: bool = False  # it waits for the MRT to brake the rig


def encode(state: BoardState) -> str:
    return json.dumps(state._asdict())


def decode(text: str) -> BoardState:
    try:
        session, homed, homing, stop, quitting = BoardState(**json.loads(text))
    except (ValueError, TypeError, RecursionError):
        raise InputError("it is not the JSON that the nodes send") from None
    return BoardState(
        str(session), homed is True, str(homing)[:300], str(stop)[:300], quitting is True
    )
