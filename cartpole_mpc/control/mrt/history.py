"""The one history of commands: which of them acted, and where those in flight will take the rig."""

from typing import NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.mrt.numbers import Numbers, disturbed
from cartpole_mpc.model.symbolic import Expr, clip


class History(NamedTuple):
    """The newest comes first. Commands that follow each other closely share a slot."""

    commands: Expr  # [nu, slots] the mean of each slot
    durations: Expr  # [slots] s
    delay: Expr  # s


def first_history(numbers: Numbers) -> History:
    slots = numbers.structure.slots
    commands = np.zeros((len(numbers.structure.driven), slots))
    return History(commands, np.full(slots, numbers.period), numbers.delay)


def record(numbers: Numbers, history: History, command: Expr, dt: Expr) -> History:
    """`command` [nu] has been held for the last `dt` seconds."""
    commands, durations, delay = history
    if numbers.structure.slots == 1:
        return History(command, dt, delay)
    shared = ca.SX(commands)
    shared[:, 0] += (command - commands[:, 0]) * dt / (durations[0] + dt)
    longer = ca.SX(durations)
    longer[0] += dt
    opens_slot = (durations[0] >= numbers.slot) * (dt > 0)
    return History(
        commands=ca.if_else(opens_slot, ca.horzcat(command, commands[:, :-1]), shared),
        durations=ca.if_else(opens_slot, ca.vertcat(dt, durations[:-1]), longer),
        # A learnt delay comes in gradually, or the observations' time could step back.
        delay=clip(numbers.delay, delay - dt / 2, delay + dt / 2),
    )


def acting_command(history: History, dt: Expr) -> Expr:
    """[nu] the mean of what reached the plant during the last `dt` seconds."""
    if history.durations.numel() == 1:
        return history.commands
    shares = _overlaps(history, history.delay, history.delay + dt)
    return history.commands @ shares / ca.fmax(dt, 1e-9)


def predict(numbers: Numbers, history: History, x: Expr, disturbance: Expr) -> Expr:
    """The state one delay after `x`, once the commands in flight have acted."""
    structure = numbers.structure
    if structure.slots == 1:
        return x
    durations = _overlaps(history, 0, history.delay)
    p = disturbed(numbers.p, disturbance)
    return structure.dynamics.roll_out(x, history.commands[:, ::-1], p, durations[::-1])[:, -1]


def _overlaps(history: History, newest: Expr, oldest: Expr) -> Expr:
    """[slots] how much of each slot's age lies between the two. The last reaches back for ever."""
    ages = clip(ca.cumsum(history.durations)[:-1], newest, oldest)
    return ca.diff(ca.vertcat(newest, ages, oldest))
