"""The one history of commands. runtime/history.c keeps it."""

from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.model.symbolic import Expr


class History(NamedTuple):
    """The newest comes first. Commands that follow each other closely share a slot."""

    commands: Expr  # [nu, slots] the mean of each slot
    durations: Expr  # [slots] s
    delay: Expr  # s
    acting: Expr  # [nu] the mean of what reached the plant since the last measurement


def first_history(numbers: Numbers) -> History:
    slots = numbers.structure.slots
    commands = np.zeros((len(numbers.structure.driven), slots))
    return History(commands, np.full(slots, numbers.period), numbers.delay, commands[:, 0])
