"""What a real drive needs beyond the net command, to behave like the smoothed rig of the laws."""

import casadi as ca

from cartpole_mpc.control.mrt.numbers import Numbers, disturbed
from cartpole_mpc.model.friction import smooth_friction
from cartpole_mpc.model.symbolic import Expr, clip

# Compensation sets in over a range and not at once, so that noise does not make it chatter.
DEAD_BAND_ONSET = 0.1  # of the dead band
FRICTION_ONSET = 0.0004  # of the joint's natural velocity
LOOK_AHEAD = 0.02  # time constants, beyond the drive's lag: when the joint's direction is judged

LEAD = 2.0  # how many times as fast as its drive the compensation takes effect


def past_dead_band(numbers: Numbers, net: Expr) -> Expr:
    dead_band = numbers.of_drives(numbers.model.dead_band)
    return net + clip(net / DEAD_BAND_ONSET, -dead_band, dead_band)


def against_friction(
    numbers: Numbers, net: Expr, x: Expr, planned: Expr, disturbance: Expr
) -> Expr:
    """[nu] the real friction, in the direction that the joint will take, less the smoothed.

    That goes by the velocities [n] as they are `planned`, from a two-wheeler's moving place.
    """
    structure = numbers.structure
    model = numbers.model
    q, v = x[: structure.n], x[structure.n : 2 * structure.n]
    p = disturbed(numbers.smoothed_p, disturbance)
    acceleration = structure.smoothed.affine_function(q, planned, p) @ ca.vertcat(
        1, numbers.gain * net
    )
    soon = v + acceleration * (LOOK_AHEAD / numbers.frequency + model.lag / LEAD)
    onset = FRICTION_ONSET * numbers.speed
    direction = clip(soon / onset, -1, 1)
    under_way = clip(v * ca.sign(soon) / onset, 0, 1)
    friction = model.static_friction + (model.friction - model.static_friction) * under_way
    effort = friction * direction - smooth_friction(planned, structure.smoothed.named(p))
    return numbers.of_drives(effort) * (1 - structure.prescribed) / numbers.gain


def ahead_of_lag(numbers: Numbers, wanted: Expr, real: Expr, smoothed: Expr) -> Expr:
    """[nu] what brings the compensation that has taken effect to `wanted` sooner than the lag.

    That is how far the drives' `real` states are from the `smoothed` rig's. Left to the lag, a
    joint would stick for several lags at each reversal.
    """
    led = ca.SX(wanted)
    last = -1
    for i, drive in enumerate(numbers.structure.dynamics.structure.drives):
        last += drive.state_size
        if drive.lags and not drive.prescribes:
            led[i] += (LEAD - 1) * (wanted[i] - (real[last] - smoothed[last]))
    return led
