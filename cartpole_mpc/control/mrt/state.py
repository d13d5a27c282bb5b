"""All that the MRT remembers, and what it is given at each step."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.modes import Phase
from cartpole_mpc.control.mrt.attitude import Attitude, first_attitude
from cartpole_mpc.control.mrt.driving import Place, first_place
from cartpole_mpc.control.mrt.encoders import Encoders, Reading, first_encoders
from cartpole_mpc.control.mrt.estimator import Estimate, Filter, first_filter
from cartpole_mpc.control.mrt.fallback import Hand
from cartpole_mpc.control.mrt.falling import Fall
from cartpole_mpc.control.mrt.footing import Footing, first_footing
from cartpole_mpc.control.mrt.guard import Guard, first_guard
from cartpole_mpc.control.mrt.history import History, first_history
from cartpole_mpc.control.mrt.motion import Motion, Sampler, first_motion, first_sampler
from cartpole_mpc.control.mrt.numbers import Numbers
from cartpole_mpc.control.mrt.stepper import Setpoint
from cartpole_mpc.control.mrt.stopping import Stopping
from cartpole_mpc.control.mrt.tilt import Tilt, first_tilt
from cartpole_mpc.control.mrt.timing import Timing
from cartpole_mpc.control.mrt.wheel_brake import WheelBrake, first_brake
from cartpole_mpc.model.symbolic import Expr, is_in
from cartpole_mpc.task.rig import Bounds


class Readings(NamedTuple):
    stamp: Expr  # s, on the clock of the policies
    elapsed: Expr  # s since the last stamp
    position: Expr  # [n]
    velocity: Expr  # [n] NaN where it is not measured
    imu: Expr  # [6], or empty for a rig that has none


class Source(IntEnum):
    """Of the command."""

    POLICY = 0
    AWAITED = auto()  # the first policy, which another process has been asked for
    LAW = auto()
    EXCITATION = auto()
    OTHER_MRT = auto()
    HELD = auto()  # none yet, as a board is homing
    NONE = auto()


class Request(NamedTuple):
    target: Expr  # [2 n] at present
    command: Expr  # [nu] of the user's law, of the excitation or of the other MRT
    setpoint: Setpoint  # of the other MRT; NaN if it gave none
    drive: Expr  # a two-wheeler's speed and turn [2], or empty
    only_balances: Expr = 0.0  # the law cannot swing up


class Seen(NamedTuple):
    now: Expr  # s, when the next command takes effect
    valid: Expr  # the measurement was
    filtered: Expr  # the estimate is the filter's, and not the measurement itself
    estimate: Estimate  # at the measurement
    reckoned: Expr  # [nx] the same, if a driven encoder that stands still were frozen
    predicted: Expr  # [nx] when the next command takes effect
    observation: Expr  # [nx] the same for the MPC: with whole turns, and the smoothed rig's drives
    disturbance: Expr  # [n] for the MPC


class Demand(NamedTuple):
    net: Expr  # [nu] the command that a law, the fallback or the brake asks for
    asked: Expr  # [nu] the real command that gives that
    friction: Expr  # [nu] the net part of that which makes up for friction
    kept: Expr  # [nu] the net command that the limit keeper makes of it
    is_kept: Expr = 0.0  # the keeper has a say
    balances: Expr = 0.0  # the fallback could keep the poles up
    brakes: Expr = 0.0  # a rig that is disabled has still to be brought to rest


class Sent(NamedTuple):
    phase: Expr
    command: Expr  # [nu]
    setpoint: Setpoint
    drive_states: Expr  # as the smoothed rig has them, when the next command takes effect
    real_drive_states: Expr  # as the real one has them
    driving_for: Expr = 0.0  # s; 0 while it lets go


class State(NamedTuple):
    # The caller writes these.
    readings: Readings
    request: Request
    # Enabling keeps these too, and starts the rest again.
    timing: Timing
    tilt: Tilt | None
    attitude: Attitude | None
    footing: Footing | None
    encoders: Encoders
    reading: Reading
    seen: Seen
    place: Place | None
    history: History
    outputs: History  # of the drives, as if there were no delay
    filter: Filter
    sampler: Sampler
    motion: Motion
    travel: Bounds
    guard: Guard
    # `mrt_command` writes these.
    hand: Hand
    fall: Fall | None
    demand: Demand
    rest: Expr  # [n] where the fallback brings the rig to rest
    stopping: Stopping | WheelBrake
    dwell: Expr  # 1 once it has settled at its target
    sent: Sent


def pursues(state: State) -> Expr:
    """Whether its last command was for its target."""
    return is_in(state.sent.phase, Phase.TRACKING, Phase.OWN_LAW, Phase.BALANCING)


def first_state(numbers: Numbers) -> State:
    dynamics = numbers.structure.dynamics
    joints = np.zeros(dynamics.n)
    drives = np.zeros(dynamics.nu)
    x = np.zeros(dynamics.nx)
    lagging = x[2 * dynamics.n :]
    unset = Setpoint(drives + np.nan, drives + np.nan)
    return State(
        readings=Readings(0.0, 0.0, joints, joints, np.full(6 if numbers.imu else 0, np.nan)),
        request=Request(x[: 2 * dynamics.n], drives, unset, np.zeros(2 if numbers.driving else 0)),
        timing=Timing(numbers.period),
        tilt=first_tilt(numbers)._replace(rests=1.0) if numbers.imu else None,
        attitude=first_attitude() if numbers.imu else None,
        footing=first_footing(numbers) if numbers.driving else None,
        place=first_place(numbers) if numbers.driving else None,
        encoders=first_encoders(numbers),
        reading=Reading(0.0, joints, 0.0, joints),
        history=first_history(numbers),
        outputs=first_history(numbers),
        filter=first_filter(numbers),
        sampler=first_sampler(numbers),
        motion=first_motion(numbers),
        travel=numbers.positions,
        guard=first_guard(numbers),
        seen=Seen(-np.inf, 0.0, 0.0, Estimate(x, joints, joints), x, x, x, joints),
        hand=Hand(),
        fall=Fall() if numbers.driving else None,
        demand=Demand(drives, drives, drives, drives),
        rest=joints,
        stopping=first_brake(numbers) if numbers.driving else Stopping(drives, drives),
        dwell=0.0,
        sent=Sent(
            Phase.NO_MEASUREMENT, drives, Setpoint(drives + np.nan, drives), lagging, lagging
        ),
    )
