"""All that the planner knows of the rig and the task. C has each record as a struct."""

from typing import NamedTuple

from cartpole_mpc.control.goal import Offsets
from cartpole_mpc.control.mpc.effort import Effort
from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.solver.variables import SolverNumbers
from cartpole_mpc.task.rig import Bounds


class Model(NamedTuple):
    p: Expr  # of the smoothed rig
    commands: Bounds  # [nu] net
    dead_band: Expr  # [nu]


class Weights(NamedTuple):
    Q: Expr
    R: Expr
    Q_f: Expr


class Guessing(NamedTuple):
    centring_gain: Expr  # [nu, nx]
    balancing_gain: Expr  # [nu, nx]
    command_scale: Expr  # [nu]
    frequencies: Expr  # [n] ascending, and then the last again
    modes: Expr  # how many of them there are
    carts: Expr  # [nx] 1 for the position of a cart or an arm
    stride: Expr  # from one law's draw to the next


class Limits(NamedTuple):
    states: Bounds  # [nx] that plans keep
    margin: Expr  # [limits] of the real limits, beyond the plan's
    slack: Expr  # [limits] by which a plan may pass those, and still keep them
    tilt: Expr  # [n] rad, of a balanced pole; infinite for the other joints
    patience: Expr  # s for which plans may break that, before it goes
    jump: Expr  # [2 n] the most that the state can move between updates at once,
    jump_rate: Expr  # and so much more in each second


class Braking(NamedTuple):
    """How far each joint goes until the limit keeper's backup has stopped it. Arrays are [n]."""

    reaction: Expr  # s
    per_deceleration: Expr  # 0 for the joints that it does not stop
    least_duration: Expr  # s, however strong the drive is
    room: Expr  # between the limits of plans and the keeper's


class Pace(NamedTuple):
    speeds: Bounds  # [n] at which the reference may leave a joint that balances poles
    lag: Expr  # [n] s by which the joint follows a set-point that moves steadily


class PlannerNumbers(NamedTuple):
    # These follow a model that is being learnt.
    model: Model
    offsets: Offsets
    weights: Weights
    guessing: Guessing
    shortfall: Expr  # how far the target is out of reach

    limits: Limits
    braking: Braking
    pace: Pace
    tunables: Expr  # the parameters of the user's terms
    solver: SolverNumbers
    effort: Effort


class Given(NamedTuple):
    """What the planner sets, for the passes."""

    lower: Expr  # [nx] the bounds on the state
    upper: Expr
    disturbance: Expr  # [n]
    time: Expr  # s, of the plant at the first node
    # Of the law that a guess follows.
    draw: Expr  # each in [0, 1)
    shakes_for: Expr  # s
    stays: Expr  # the carts and arms where they are
