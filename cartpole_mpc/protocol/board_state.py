"""What the board's node tells the MRT on `board_state`, as JSON."""

import json
from typing import NamedTuple

from cartpole_mpc.protocol.fields import from_json


class BoardState(NamedTuple):
    session: str  # it changes whenever the zeros are lost
    homed: bool
    homing: str  # what it does just now, if it is homing
    stop: str  # why the MRT is to be disabled; it is repeated until it is
    quitting: bool = False  # it waits for the MRT to brake the rig


def encode(state: BoardState) -> str:
    return json.dumps(state)


def decode(text: str) -> BoardState:
    return from_json(text, BoardState)
