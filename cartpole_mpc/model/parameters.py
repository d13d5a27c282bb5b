"""The physical numbers of a rig, which enter its equations at run time as the vector p."""

import functools
from dataclasses import dataclass, fields
from typing import Annotated

import casadi as ca
import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.symbolic import Expr

# The entries of `Parameters.inertia`, as (rows, columns) of the tensor: xx, yy, zz, xy, xz, yz.
INERTIA_ENTRIES = ((0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2))


@dataclass(frozen=True)
class Parameters:
    """Each field has a row for each joint, of numbers or of symbols. Some give their width.

    A body is all that one joint carries rigidly, and is described in that joint's frame. Units are
    SI, with m and N for a prismatic joint, and rad and N m for the others.
    """

    rotation: Annotated[Expr, 9]  # of the joint's frame in its parent's at q = 0, row by row
    offset: Annotated[Expr, 3]  # of the joint's frame in its parent's
    axis: Annotated[Expr, 3]
    rolling: Annotated[Expr, 2]  # a two-wheeler's travel ahead and its turn left, for each rad
    gravity: Expr  # along -z of the root link
    mass: Expr
    first_moment: Annotated[Expr, 3]  # mass times the centre of mass
    inertia: Annotated[Expr, 6]  # about the joint's origin, so that the dynamics are linear in it

    armature: Expr  # a rotor's inertia, as the joint feels it
    stiffness: Expr  # of a spring toward q = 0
    damping: Expr
    friction: Expr  # Coulomb
    static_friction: Expr  # the effort that breaks the joint loose
    slip_speed: Expr  # at which Coulomb friction reaches its full size, if it is smoothed
    disturbance: Expr  # a steady effort

    # Of the joint's drive.
    gain: Expr  # effort, or prescribed acceleration, for each unit of command
    dead_band: Expr  # in the command's unit
    lag: Expr  # s
    max_slew: Expr  # in the command's unit a second

    @classmethod
    def zeros(cls, n: int) -> "Parameters":
        return cls.from_vector(np.zeros(n * sum(_WIDTHS.values())))

    @classmethod
    def from_vector(cls, p: Expr) -> "Parameters":
        n = p.shape[0] // sum(_WIDTHS.values())
        parts = {}
        start = 0
        for name, width in _WIDTHS.items():
            part = p[start : start + n * width]
            start += n * width
            if width == 1:
                parts[name] = part
            elif isinstance(p, ca.SX):
                parts[name] = ca.reshape(part, width, n).T
            else:
                parts[name] = part.reshape(n, width)
        return cls(**parts)

    def inertia_about_centre(self, i: int) -> Array:
        """[3, 3] of one body."""
        tensor = np.zeros((3, 3))
        tensor[INERTIA_ENTRIES] = tensor[INERTIA_ENTRIES[::-1]] = self.inertia[i]
        moment = self.first_moment[i]
        return tensor - (moment @ moment * np.eye(3) - np.outer(moment, moment)) / self.mass[i]

    def vector(self) -> Array:
        return np.concatenate([getattr(self, name) for name in _WIDTHS], None, dtype=float)

    @classmethod
    @functools.cache
    def places(cls, n: int) -> "Parameters":
        """Where each number is in p."""
        return cls.from_vector(np.arange(n * sum(_WIDTHS.values())))


_WIDTHS = {entry.name: getattr(entry.type, "__metadata__", [1])[0] for entry in fields(Parameters)}
