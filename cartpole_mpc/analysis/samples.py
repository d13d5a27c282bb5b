"""One instant of a run."""

from typing import NamedTuple

from cartpole_mpc.control.policy import Policy
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array
from cartpole_mpc.protocol.health import Health


class Measurement(NamedTuple):
    time: float  # s
    position: Array  # [n]
    velocity: Array | None  # [n]


class Step(NamedTuple):
    measurement: Measurement
    effort: Array  # [nu] the command that answers it
    policy: Policy | None  # if the MPC updated at this step
    learnt: Array | None = None  # if mrt.adapt changed its model at this step
    health: Health | None = None  # the MRT's, if its mode changed or it is due
    settings: Settings | None = None  # if they changed


class Push(NamedTuple):
    time: float  # s, when it began
    link: str
    wrench: Array  # [6] force and torque, in the link's frame
