"""All that the MRT's equations know of the rig and the task. A change makes new numbers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeVar

import casadi as ca
import numpy as np

from cartpole_mpc.control.goal import Goal, Offsets, tolerances
from cartpole_mpc.control.mrt.driving_limits import DrivingLimits, driving_limits
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.errors import Array
from cartpole_mpc.model.angles import wrap
from cartpole_mpc.model.dynamics import Dynamics
from cartpole_mpc.model.imu import Imu
from cartpole_mpc.model.parameters import Parameters
from cartpole_mpc.model.rigid_body import Pose
from cartpole_mpc.model.symbolic import Expr, clip
from cartpole_mpc.model.tree import UNLIMITED
from cartpole_mpc.task.rig import Bounds, Rig
from cartpole_mpc.task.task import Task

SAMPLE_SPACING = 0.25  # of the fastest time constant, between samples of the motion
MAX_SPACING = 0.05  # s
LONGEST_DELAY = 0.6  # of the fastest time constant: how much more delay mrt.adapt may find
UNSTATED_DELAY = 0.025  # s that the keeper allows for, until the delay has been measured
PROOF = 0.3  # s for which the motion must bear a fault out, which outlasts any push
SLOTS = 64  # in the history of commands. If the delay is longer, commands share them.
DELAYS = 48  # that the guard weighs

Made = TypeVar("Made")


@dataclass(frozen=True)
class Structure:
    """What shapes the equations. Rigs with the same structure share their compiled step."""

    dynamics: Dynamics
    smoothed: Dynamics
    wraps: tuple[bool, ...]  # [n] as in Rig and Scales
    angles: tuple[bool, ...]
    swinging: tuple[bool, ...]
    wheels: tuple[bool, ...]
    rolls: tuple[bool, ...]
    imu: Imu | None
    slots: int  # in the history of commands
    delays: int  # that the guard weighs

    @cached_property
    def n(self) -> int:
        return self.dynamics.n

    @cached_property
    def driven(self) -> list[int]:
        return [drive.joint for drive in self.dynamics.structure.drives]

    @cached_property
    def prescribed(self) -> np.ndarray:
        """[nu] 1 for a stepper."""
        return np.array([float(drive.prescribes) for drive in self.dynamics.structure.drives])

    @cached_property
    def selection(self) -> Expr:
        """S [n, nu], which puts each drive's value at its joint."""
        return ca.sparsify(ca.DM(np.eye(self.n)[:, self.driven]))

    @cached_property
    def poles(self) -> list[int]:
        """The joints whose zeros gravity can reveal. That takes one which swings with no drive."""
        swinging = np.flatnonzero(self.swinging).tolist()
        return swinging if set(swinging) - set(self.driven) else []

    def difference(self, x: Expr, other: Expr) -> Expr:
        """x - other, for states or for positions, without the turns that don't count."""
        return wrap(x - other, self.wraps + (False,) * (x.numel() - self.n))


class Numbers(NamedTuple):
    structure: Structure

    # The model.
    p: Expr
    smoothed_p: Expr
    trusted_p: Expr  # the guard's, as an unsettled model may have learnt from the very fault
    unsettled: Expr  # the model may be far off, as it is still to be learnt
    learning: Expr  # and it is being learnt just now
    zero: Expr  # [n]
    least_noise: Expr  # [n] RMS of each encoder
    measures_noise: Expr  # [n]
    imu: Pose | None  # in the frame of the joint that carries it

    # Natural sizes, as in Scales.
    frequency: Expr  # 1/s
    size: Expr  # [n]
    natural_effort: Expr  # [n]
    drive_effort: Expr  # [nu]
    natural_command: Expr  # [nu]

    # Limits.
    positions: Bounds  # [n]
    velocities: Bounds  # [n]
    commands: Bounds  # [nu]
    margin: Expr  # [n] how far inside the position limits plans stay
    rocking: Expr  # [nu] how far swinging poles may move a joint that is let go with no momentum
    tolerance: Expr  # [n] within which a joint is at its target
    driving: DrivingLimits | None

    # Times, in s.
    period: Expr  # as mrt.rate states it
    delay: Expr
    unstated_delay: Expr
    first_delay: Expr  # of those that the guard weighs
    delay_step: Expr  # between them
    delay_proof: Expr  # of contradiction, after which one is no longer plausible
    memory: Expr  # of commands, beyond the delay
    output_memory: Expr  # of the drives' outputs
    spacing: Expr  # between samples of the motion
    longest_step: Expr  # that the model can take at once
    substeps: Expr  # of the model in one period
    policy_timeout: Expr

    # Switches.
    estimates: Expr  # even if velocities are measured
    guards: Expr
    measures_delay: Expr  # and allows for it in place of the stated one
    keeps: Expr  # a driven joint has a limit
    probes: Expr
    swings_up: Expr

    # The fallback.
    offsets: Offsets
    balancing_gain: Expr  # [nu, nx]

    @property
    def delay_index(self) -> int:
        """Of the stated one, among those that the guard weighs."""
        index = round((self.delay - self.first_delay) / self.delay_step)
        return min(max(index, 0), self.structure.delays - 1)

    @property
    def speed(self) -> Expr:
        """[n] the natural size of each velocity."""
        return self.size * self.frequency

    @property
    def model(self) -> Parameters:
        """`p` by name, on symbols."""
        return self.structure.dynamics.named(self.p)

    @property
    def gain(self) -> Expr:
        """[nu] each drive's output for a unit of net command."""
        return self.of_drives(self.model.gain)

    def net(self, command: Expr) -> Expr:
        """[nu] what the dead band leaves."""
        dead_band = self.of_drives(self.model.dead_band)
        return command - clip(command, -dead_band, dead_band)

    def gross(self, net: Expr) -> Expr:
        """[nu] the command that leaves `net`."""
        return net + self.of_drives(self.model.dead_band) * ca.sign(net)

    def within_slew(self, command: Expr, last: Expr, dt: Expr) -> Expr:
        """[nu] as near to `command` as the drives can come in `dt` seconds."""
        command = ca.SX(command)
        for i, drive in enumerate(self.structure.dynamics.structure.drives):
            if drive.slews:
                most = self.model.max_slew[drive.joint] * dt
                command[i] = clip(command[i], last[i] - most, last[i] + most)
        return command

    def response(self, q: Expr) -> Expr:
        """[nu] the acceleration for a unit of net command, with all that the joint carries."""
        inertia = self.of_drives(ca.diag(self.mass_matrix(q)))
        return self.gain / ca.if_else(ca.SX(self.structure.prescribed), 1, inertia)

    def own_inertia(self) -> Expr:
        """[n] of each joint's own body, as of a wheel in the air."""
        bodies = self.structure.dynamics.bodies(self.p)
        inertia = ca.SX(self.model.armature)
        for body in bodies:
            inertia[body.joint] += body.ratio**2 * ca.bilin(body.inertia, body.spin, body.spin)
        return inertia

    def free_acceleration(self) -> Expr:
        """[nu] the most that each drive can give that."""
        own = ca.if_else(ca.SX(self.structure.prescribed), 1, self.of_drives(self.own_inertia()))
        return ca.fabs(self.gain) * self.net(self.commands.upper) / own

    def common_velocity(self, q: Expr, v: Expr) -> Expr:
        """[nu] from each joint's momentum, which the swinging of its poles does not change."""
        M = self.mass_matrix(q)
        common = self.of_drives(M @ v / ca.diag(M))
        return ca.if_else(ca.SX(self.structure.prescribed), self.of_drives(v), common)

    def mass_matrix(self, q: Expr) -> Expr:
        return self.structure.dynamics.terms(q, 0 * q, self.p).mass_matrix

    def of_drives(self, values: Expr) -> Expr:
        """[nu] from [n]."""
        return values[self.structure.driven]


def by_structure(make: Callable[[Numbers], Made]) -> Callable[[Numbers], Made]:
    """Remembers what `make` gives, which must be the same for all numbers of one structure."""

    @lru_cache(maxsize=16)
    def remembered(structure: Structure) -> list[Made]:
        return []

    def shared(numbers: Numbers) -> Made:
        if not (made := remembered(numbers.structure)):
            made.append(make(numbers))
        return made[0]

    return shared


def disturbed(p: Expr, disturbance: Expr) -> Expr:
    """`p` with a steady effort [n] on each joint, on symbols."""
    p = ca.SX(p)
    p[Parameters.places(disturbance.numel()).disturbance.tolist()] = disturbance
    return p


def longest_delay(task: Task, rig: Rig) -> float:
    return task.mrt.delay + task.mrt.adapt * LONGEST_DELAY / rig.scales.frequencies.item(-1)


def numbers_of(settings: Settings, slots: int = SLOTS, delays: int = DELAYS) -> Numbers:
    task = settings.task
    keys = task.mrt
    rig = settings.rig
    scales = rig.scales
    period = 1 / keys.rate
    spacing = max(min(SAMPLE_SPACING / scales.frequencies[-1], MAX_SPACING), period)
    # Learning looks back over a whole sample of the motion.
    memory = UNSTATED_DELAY + keys.adapt * (longest_delay(task, rig) + 2 * (spacing + period))
    delay_step = max(period, UNSTATED_DELAY / 5)
    first_delay = keys.delay - delay_step * min(
        math.floor(keys.delay / delay_step + 1e-6), delays // 4
    )
    longest_step = longest_step_of(rig)
    structure = Structure(
        dynamics=rig.dynamics,
        smoothed=settings.smoothed.dynamics,
        wraps=rig.wraps,
        angles=tuple(rig.angles),
        swinging=tuple(scales.swinging.tolist()),
        wheels=tuple(scales.wheels.tolist()),
        rolls=tuple(scales.rolls.tolist()),
        imu=task.imu,
        slots=slots,
        delays=delays,
    )
    lower, upper = rig.state_limits
    n = rig.n
    goal = settings.goal
    return Numbers(
        structure=structure,
        p=rig.p,
        smoothed_p=settings.smoothed.p,
        trusted_p=rig.p,
        unsettled=keys.excite,
        learning=False,
        zero=rig.zero,
        least_noise=task.column("encoder_noise"),
        measures_noise=np.array([f"joints.{j}.encoder_noise" in task.derived for j in task.joints]),
        imu=task.imu.mount(task.model.tree) if task.imu else None,
        frequency=scales.frequency,
        size=scales.position,
        natural_effort=scales.natural_effort,
        drive_effort=scales.effort[rig.driven],
        natural_command=rig.command_scale,
        positions=Bounds(lower[:n], upper[:n]),
        velocities=Bounds(lower[n : 2 * n], upper[n : 2 * n]),
        commands=rig.command_limits,
        margin=rig.margin[:n],
        rocking=_rocking(rig),
        tolerance=np.where(scales.swinging, 1, 0.5) * tolerances(task, rig),
        driving=driving_limits(rig, goal),
        period=period,
        delay=keys.delay,
        unstated_delay=UNSTATED_DELAY,
        first_delay=first_delay,
        delay_step=delay_step,
        delay_proof=PROOF / 3,
        memory=memory,
        output_memory=first_delay + delays * delay_step + 2 * spacing,
        spacing=spacing,
        longest_step=longest_step,
        substeps=math.ceil(period / longest_step),
        policy_timeout=keys.policy_timeout,
        estimates=keys.estimator or rig.nx > 2 * n or task.reads_imu,
        guards=keys.guard or keys.excite,
        measures_delay=keys.guard and not keys.adapt,
        keeps=bool(
            (np.minimum(-lower, upper)[: 2 * n].reshape(2, n)[:, rig.driven] < UNLIMITED).any()
        ),
        probes=keys.guard and goal.topples,
        swings_up=keys.swing_up,
        offsets=goal.offsets,
        balancing_gain=balancing_gain(goal, period, longest_step),
    )


def balancing_gain(goal: Goal, period: float, longest_step: float) -> Array:
    return goal.balancing_gain(max(period, longest_step / 4), longest_step / 4)


def _rocking(rig: Rig) -> Array:
    """From one side to the other, but no more than half of the way from an end to the middle."""
    M = abs(rig.model.tree.mass_matrices + np.diag(rig.parameters.armature))[:, rig.driven]
    own = M[:, range(rig.nu), rig.driven]
    recoil = (M @ rig.scales.swinging / own).max(axis=0) * ~rig.scales.swinging[rig.driven]
    return np.minimum(2 * recoil * ~rig.prescribed, rig.state_limits.half_range[rig.driven] / 2)


def longest_step_of(rig: Rig) -> float:
    """RK4 must follow the swing, and stay stable with any damping or spring."""
    decay = (rig.model.mobility @ rig.parameters.damping).max()
    ringing = np.sqrt(rig.model.mobility @ rig.parameters.stiffness).max()
    return 1 / max(2.5 * rig.scales.frequencies[-1], decay / 2, ringing)
