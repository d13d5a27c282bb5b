"""Drives: what a command does to the joint that it drives.

    command -> dead band -> slew -> lag -> gain -> effort, or the joint's acceleration

What is left of a command after the dead band is the net command. A DC motor's back-EMF is part of
its joint's damping.
"""

from dataclasses import dataclass
from typing import NamedTuple

import casadi as ca

from cartpole_mpc.model.parameters import Parameters
from cartpole_mpc.model.symbolic import Expr, beyond


class Response(NamedTuple):
    output: Expr  # the mean over one step
    state: list[Expr]  # the drive's own state after it


@dataclass(frozen=True)
class Drive:
    joint: int
    kind: str = "effort"  # or voltage, or acceleration: what its command is
    slews: bool = False  # its first state is then the last net command
    lags: bool = False  # its last state is then the net command that has taken effect

    @property
    def prescribes(self) -> bool:
        """Whether it sets its joint's motion, whatever the load."""
        return self.kind == "acceleration"

    @property
    def state_size(self) -> int:
        """The entries of x that it owns. At rest, each is equal to the net command."""
        return self.slews + self.lags

    def respond(self, state: list[Expr], u: Expr, p: Parameters, h: Expr) -> Response:
        dead_band = p.dead_band[self.joint]
        mean = u if dead_band.is_zero() else beyond(u, -dead_band, dead_band)
        after = []
        if self.slews:
            # It ramps there at the limit. Those who command it keep the change within one step's.
            after.append(mean)
            change = mean - state[0]
            ramping = ca.fmin(ca.fabs(change) / (p.max_slew[self.joint] * h + 1e-12), 1)
            mean -= change * ramping / 2
        if self.lags:
            # A rational form of exp(-r): stable for any step, and with no call into libm.
            r = h * (1 / p.lag[self.joint])
            series = 1 + r / 2 * (1 + r / 3 * (1 + r / 4))
            decay = 1 / (1 + r * series)
            gap = state[-1] - mean
            after.append(mean + gap * decay)
            mean += gap * decay * series
        return Response(p.gain[self.joint] * mean, after)
