"""What the machine is: its dynamics, drives, limits and natural scales."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import casadi as ca
import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.model.drives import Drive
from cartpole_mpc.model.dynamics import Dynamics
from cartpole_mpc.model.model import Model
from cartpole_mpc.model.parameters import Parameters
from cartpole_mpc.model.symbolic import Expr
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.drives import drives_of, max_command, min_command, with_drives
from cartpole_mpc.task.scales import Scales, natural_scales
from cartpole_mpc.task.schema import JointKeys, MpcKeys, column

SMOOTH_SLIP = 0.15  # of its natural velocity: where a joint's smoothed friction is at its full size
# Of a command: for a joint that slides, and for one that turns.
UNITS = {"effort": ("N", "N m"), "voltage": ("V", "V"), "acceleration": ("m/s²", "rad/s²")}


class Bounds(NamedTuple):
    lower: Array
    upper: Array

    @property
    def half_range(self) -> Array:
        return (self.upper - self.lower) / 2

    def clip(self, values: Array) -> Array:
        """The last axis of `values` matches the first entries of the bounds."""
        count = values.shape[-1]
        return values.clip(self.lower[:count], self.upper[:count])


class Stated(Protocol):
    """What a rig is made from, which a task has."""

    model: Model
    joints: dict[str, JointKeys]
    mpc: MpcKeys


@dataclass(frozen=True, eq=False)
class Rig:
    """The state is x = [q, v, the drives' own states]. The input u has each drive's command."""

    model: Model  # with the drives' numbers in it
    drives: tuple[Drive, ...]
    state_limits: Bounds  # [nx]
    command_limits: Bounds  # [nu]
    limit_margin: float  # the share of each limit of the state that plans keep in reserve
    wraps: tuple[bool, ...]  # [n] the angles whose whole turns don't count
    zero: Array  # [n] what each encoder reads at q = 0
    scales: Scales
    sticks: bool = True  # Coulomb friction really sticks, and is not smoothed

    @classmethod
    def from_task(cls, task: Stated) -> "Rig":
        joints = list(task.joints.values())
        drives = drives_of(joints)
        driven = [joints[drive.joint] for drive in drives]
        unlimited = np.full(sum(drive.state_size for drive in drives), UNLIMITED)
        return cls(
            model=with_drives(task.model, joints),
            drives=drives,
            state_limits=Bounds(
                np.r_[column(joints, "min_position"), column(joints, "min_velocity"), -unlimited],
                np.r_[column(joints, "max_position"), column(joints, "max_velocity"), unlimited],
            ),
            command_limits=Bounds(
                np.array([min_command(keys) for keys in driven]),
                np.array([max_command(keys) for keys in driven]),
            ),
            limit_margin=task.mpc.limit_margin,
            wraps=tuple(keys.wrap for keys in joints),
            zero=column(joints, "zero"),
            scales=natural_scales(task.model, joints),
        )

    def smoothed(self, dt: float) -> "Rig":
        """This rig as an optimiser needs it, for steps of `dt` seconds.

        Its input is the net command, so it has no dead band, and its friction sets in gradually.
        The MRT's compensation makes the real rig behave so.
        """
        slip_speed = np.maximum(self.model.slip_speed(dt), SMOOTH_SLIP * self.scales.velocity)
        model = self.model.changed(slip_speed=slip_speed, dead_band=np.zeros(self.n))
        limits = Bounds(*map(self.net, self.command_limits))
        return replace(self, model=model, command_limits=limits, sticks=False)

    @property
    def parameters(self) -> Parameters:
        return self.model.parameters

    # Its equations.

    @cached_property
    def dynamics(self) -> Dynamics:
        return self.model.dynamics(self.drives, self.sticks)

    def step(self, x: Expr, u: Expr, p: Expr, h: Expr, integrator: str = "rk4") -> Expr:
        """The one discrete map, on symbols."""
        return self.dynamics.step(x, u, p, h, integrator)

    @cached_property
    def p(self) -> Array:
        return self.parameters.vector()

    def disturbed(self, disturbance: Expr | None, p: Expr | None = None) -> Expr:
        """`p`, by default the rig's own, with a steady effort [n] on each joint."""
        p = self.p if p is None else p
        if disturbance is None:
            return p
        p = ca.SX(p) if isinstance(disturbance, ca.SX) else p.copy()
        p[self._disturbance_places] = disturbance
        return p

    @cached_property
    def _disturbance_places(self) -> slice:
        places = Parameters.places(self.n).disturbance
        return slice(int(places[0]), int(places[-1]) + 1)

    # Its states.

    @cached_property
    def n(self) -> int:
        return len(self.wraps)

    @cached_property
    def nx(self) -> int:
        return len(self.state_limits.lower)

    @cached_property
    def nu(self) -> int:
        return len(self.drives)

    @cached_property
    def angles(self) -> list[bool]:
        """[n] the joints that turn, as opposed to those that slide."""
        return [not joint.slides for joint in self.model.tree.joints]

    @cached_property
    def limited(self) -> np.ndarray:
        """[n] bool: the joints that have a position limit."""
        return self.state_limits.half_range[: self.n] < UNLIMITED

    def difference(self, x: Expr, other: Expr) -> Expr:
        """x - other, for states or for positions, without the turns that don't count."""
        error = x - other
        size = error.shape[0 if isinstance(error, ca.SX) else -1]
        return wrap(error, self.wraps + (False,) * (size - self.n))

    def full_state(self, mechanical: Array, command: Array) -> Array:
        """x from [q, v], with the drives settled on `command`. A last axis may be nodes."""
        sizes = [drive.state_size for drive in self.drives]
        return np.concatenate([mechanical, np.repeat(command, sizes, axis=0)])

    @cached_property
    def state_scale(self) -> Array:
        """[nx] the natural size of each entry."""
        scales = self.scales
        return self.full_state(np.append(scales.position, scales.velocity), self.command_scale)

    @cached_property
    def margin(self) -> Array:
        """[nx] how far inside its limits a plan stays, as limits hold only at its nodes."""
        half = self.state_limits.half_range
        return self.limit_margin * np.where(half < UNLIMITED / 4, half, self.state_scale)

    @cached_property
    def planning_limits(self) -> Bounds:
        return Bounds(self.state_limits.lower + self.margin, self.state_limits.upper - self.margin)

    # Its drives.

    @cached_property
    def driven(self) -> list[int]:
        """[nu] the joint of each drive."""
        return [drive.joint for drive in self.drives]

    @cached_property
    def selection(self) -> Array:
        """S [n, nu], which puts each drive's value at its joint."""
        return np.eye(self.n)[:, self.driven]

    @cached_property
    def units(self) -> list[str]:
        """[nu] of each command."""
        return [UNITS[drive.kind][self.angles[drive.joint]] for drive in self.drives]

    @cached_property
    def position_units(self) -> list[str]:
        return ["rad" if angle else "m" for angle in self.angles]

    @cached_property
    def prescribed(self) -> np.ndarray:
        """[nu] bool: the drives that set their joint's motion."""
        return np.array([drive.prescribes for drive in self.drives])

    @cached_property
    def gain(self) -> Array:
        """[nu] each drive's output for a unit of net command."""
        return self.parameters.gain[self.driven]

    @cached_property
    def dead_band(self) -> Array:
        return self.parameters.dead_band[self.driven]

    @property
    def drive_speed(self) -> Array:
        """[n] at which friction, damping and back-EMF take all of a drive's effort, or infinite."""
        efforts = abs(self.gain) * self.command_limits.half_range * ~self.prescribed
        left, damping = self.selection @ efforts - self.parameters.friction, self.parameters.damping
        return np.divide(
            left, damping, out=np.full(self.n, np.inf), where=(left > 0) & (damping > 0)
        )

    def net(self, command: Array) -> Array:
        """What is left of commands [..., nu] after the dead band."""
        return command - command.clip(-self.dead_band, self.dead_band)

    def gross(self, net: Array) -> Array:
        """The commands [..., nu] that leave `net`."""
        return net + self.dead_band * np.sign(net)

    def command_against(self, load: Array) -> Array:
        """[nu] the net commands that balance an effort [n]. A stepper needs none."""
        return load[self.driven] / self.gain * ~self.prescribed

    @cached_property
    def command_scale(self) -> Array:
        """[nu] the natural size of each net command."""
        return self.scales.command[self.driven]
