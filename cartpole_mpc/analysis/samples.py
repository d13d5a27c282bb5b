"""One instant of a run."""

from typing import NamedTuple

from cartpole_mpc.control.policy import Policy
from cartpole_mpc.errors import Array


class Measurement(NamedTuple):
    time: float  # s
    position: Array  # [n]
    velocity: Array | None  # [n]


class Step(NamedTuple):
    measurement: Measurement
    effort: Array  # [nu] the command that answers it
    policy: Policy | None  # if the MPC updated at this step
    learnt: Array | None = None  # if mrt.adapt changed its model at this step
