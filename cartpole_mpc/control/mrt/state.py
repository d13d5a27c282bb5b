"""All that the MRT remembers, and what it is given at each step."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.modes import Phase
from cartpole_mpc.control.mrt.encoders import Encoders, first_encoders
from cartpole_mpc.control.mrt.estimator import Estimate, Filter, first_filter
from cartpole_mpc.control.mrt.fallback import Catch
from cartpole_mpc.control.mrt.guard import Guard, first_guard
from cartpole_mpc.control.mrt.history import History, first_history
from cartpole_mpc.control.mrt.motion import Motion, Sampler, first_motion, first_sampler
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.control.mrt.stepper import Setpoint
from cartpole_mpc.control.mrt.stopping import Stopping
from cartpole_mpc.control.mrt.timing import Timing
from cartpole_mpc.control.mrt.tracking import Plan, no_plan
from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.task.rig import Bounds


class Readings(NamedTuple):
    elapsed: Expr  # s since the last stamp
    position: Expr  # [n]
    velocity: Expr  # [n] NaN where it is not measured


class Source(IntEnum):
    """Of the command."""

    POLICY = 0
    LAW = auto()
    EXCITATION = auto()
    OTHER_MRT = auto()
    NONE = auto()


class Request(NamedTuple):
    source: Expr
    plan: Plan
    target: Expr  # [2 n] at present
    command: Expr  # [nu] of the user's law, of the excitation or of the other MRT
    setpoint: Setpoint  # of the other MRT; NaN if it gave none
    only_balances: Expr = 0.0  # the law cannot swing up


class Seen(NamedTuple):
    valid: Expr  # the measurement was
    filtered: Expr  # the estimate is the filter's, and not the measurement itself
    estimate: Estimate  # at the measurement
    reckoned: Expr  # [nx] the same, if a driven encoder that stands still were frozen
    predicted: Expr  # [nx] when the next command takes effect
    observation: Expr  # [nx] the same for the MPC: with whole turns, and the smoothed rig's drives


class Sent(NamedTuple):
    phase: Expr
    command: Expr  # [nu]
    setpoint: Setpoint
    drive_states: Expr  # as the smoothed rig has them, when the next command takes effect
    driving_for: Expr = 0.0  # s; 0 while it lets go


class State(NamedTuple):
    # Enabling keeps these three, and starts the rest again.
    timing: Timing
    encoders: Encoders
    seen: Seen
    history: History
    filter: Filter
    sampler: Sampler
    motion: Motion
    travel: Bounds
    guard: Guard
    # `command` writes these.
    catch: Catch
    rest: Expr  # [n] where the fallback brings the rig to rest
    stopping: Stopping
    dwell: Expr  # 1 once it has settled at its target
    sent: Sent


def first_state(numbers: Numbers) -> State:
    dynamics = numbers.structure.dynamics
    joints = np.zeros(dynamics.n)
    drives = np.zeros(dynamics.nu)
    x = np.zeros(dynamics.nx)
    return State(
        timing=Timing(numbers.period),
        encoders=first_encoders(numbers),
        history=first_history(numbers),
        filter=first_filter(numbers),
        sampler=first_sampler(numbers),
        motion=first_motion(numbers),
        travel=numbers.positions,
        guard=first_guard(numbers),
        seen=Seen(0.0, 0.0, Estimate(x, joints, joints), x, x, x),
        catch=Catch(),
        rest=joints,
        stopping=Stopping(drives, drives),
        dwell=0.0,
        sent=Sent(
            Phase.NO_MEASUREMENT, drives, Setpoint(drives + np.nan, drives), x[2 * dynamics.n :]
        ),
    )


def first_inputs(numbers: Numbers) -> tuple[Readings, Request]:
    joints = np.full(numbers.structure.n, np.nan)
    unknown = numbers.of_drives(joints)
    request = Request(
        Source.POLICY,
        no_plan(numbers),
        np.zeros(2 * len(joints)),
        np.zeros(len(unknown)),
        Setpoint(unknown, unknown),
    )
    return Readings(0.0, joints, joints), request
