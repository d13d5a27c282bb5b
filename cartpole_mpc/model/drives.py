"""Drives: what a command does to the joint that it drives."""

from dataclasses import dataclass
from typing import NamedTuple

from cartpole_mpc.model.parameters import Parameters
from cartpole_mpc.model.symbolic import Expr


class Response(NamedTuple):
    output: Expr  # the effort, held over one step
    state: list[Expr]  # the drive's own state after it


@dataclass(frozen=True)
class Drive:
    joint: int

    @property
    def state_size(self) -> int:
        """The entries of x that it owns. At rest, each is equal to the command."""
        return 0

    def respond(self, state: list[Expr], u: Expr, p: Parameters, h: Expr) -> Response:
        return Response(p.gain[self.joint] * u, state)
