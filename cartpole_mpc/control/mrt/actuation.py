"""From the net command that a law asks for to the command that the real drive needs.

Laws are made for the smoothed rig. This adds what makes the real one behave like it, and keeps
each command within the drive's limits.
"""

from typing import NamedTuple

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.friction import smooth_friction
from cartpole_mpc.model.symbolic import Evaluator, function
from cartpole_mpc.task.rig import Rig

# Compensation sets in over a range and not at once, so that noise does not make it chatter.
DEAD_BAND_ONSET = 0.1  # of the dead band
FRICTION_ONSET = 0.008  # of the joint's natural velocity
LOOK_AHEAD = 0.05  # time constants, beyond the drive's lag: when the joint's direction is judged
RECONCILE = 5.0  # time constants in which a stepper's set-point comes to agree with its encoder


class Setpoint(NamedTuple):
    """[nu] each: where a stepper is to be at the next measurement. NaN for other drives."""

    position: Array  # as its encoder would read it
    velocity: Array


class Actuation:
    def __init__(self, rig: Rig, smoothed: Rig, period: float) -> None:
        self._period = period
        self._affine = Evaluator(smoothed.dynamics.affine_function, matrix=True)
        self._advance_drives = Evaluator(smoothed.dynamics.drive_function)
        x, _, p, _ = smoothed.dynamics.symbols()
        friction = smooth_friction(x[: rig.n], smoothed.dynamics.named(p))
        self._smooth_friction = Evaluator(function([x[: rig.n], p], friction))
        self.use(rig, smoothed)
        self.clear()

    def use(self, rig: Rig, smoothed: Rig) -> None:
        """Take other limits or numbers, for the same structure."""
        self._rig = rig
        self._smoothed = smoothed
        self._sliding = rig.parameters.friction[rig.driven] * ~rig.prescribed
        self._static = rig.parameters.static_friction[rig.driven] * ~rig.prescribed
        self._most_change = rig.parameters.max_slew[rig.driven] * self._period
        velocities = np.add(rig.driven, rig.n)
        self._min_velocity, self._max_velocity = (bound[velocities] for bound in rig.state_limits)
        self._has_friction = bool(self._static.any())
        self._has_dead_band = bool(rig.dead_band.any())
        self._has_stepper = bool(rig.prescribed.any())
        self._slews = any(drive.slews for drive in rig.drives)

    def clear(self) -> None:
        rig = self._rig
        self.command = np.zeros(rig.nu)  # the last one
        # As the smoothed rig has them, with no compensation, when the next command takes effect.
        self.drive_states = np.zeros(rig.nx - 2 * rig.n)
        self.setpoint = Setpoint(np.full(rig.nu, np.nan), np.full(rig.nu, np.nan))
        self._moving = False

    def drive(self, net: Array, x: Array, disturbance: Array | None) -> Array:
        """The command [nu] for the state `x` in which it will take effect."""
        rig = self._rig
        if self._has_stepper:
            net = self._within_speed(net, x)
        against_friction = self._against_friction(net, x, disturbance) if self._has_friction else 0
        command = net + against_friction
        if self._has_dead_band:
            command += (command / DEAD_BAND_ONSET).clip(-rig.dead_band, rig.dead_band)
        return self._send(command, against_friction, x)

    def pass_on(self, command: Array, x: Array) -> Array:
        """A command as it is, with no compensation, but within the drive's limits."""
        return self._send(self._within_speed(command, x), 0, x)

    def adopt(self, command: Array, setpoint: Setpoint | None, x: Array) -> Array:
        """Go on from what another controller has sent."""
        self.command = command
        self._send(command, 0, x)
        self.setpoint = setpoint or self.setpoint
        return self.command

    def _send(self, command: Array, against_friction: Array | float, x: Array) -> Array:
        rig = self._rig
        if self._slews:
            command = command.clip(
                self.command - self._most_change, self.command + self._most_change
            )
        self.command = rig.command_limits.clip(command)
        if self._has_stepper or len(self.drive_states):
            outputs = self._advance(rig.net(self.command) - against_friction)
            if self._has_stepper:
                self._move_setpoint(outputs, x)
        return self.command

    def release(self, x: Array | None) -> Array:
        """A zero command at once. A stepper is to stop where it is, if `x` tells where that is."""
        rig = self._rig
        self.command = np.zeros(rig.nu)
        self._advance(self.command)
        position = self.setpoint.position
        if x is not None and np.isnan(position[rig.prescribed]).any():
            position = (x[: rig.n] + rig.zero)[rig.driven]
        self._set(position, np.zeros(rig.nu))
        self._moving = False
        return self.command

    def _advance(self, net: Array) -> Array:
        """Move the drives' states on by one period, and give their mean outputs during it."""
        result = self._advance_drives(self.drive_states, net, self._smoothed.p, self._period)
        self.drive_states = result[len(net) :]
        return result[: len(net)]

    def _against_friction(self, net: Array, x: Array, disturbance: Array | None) -> Array:
        """The real friction, in the direction that the joint will take, less the smoothed."""
        rig = self._rig
        q = x[: rig.n]
        v = x[rig.n : 2 * rig.n]
        p = self._smoothed.disturbed(disturbance)
        acceleration = self._affine(q, v, p) @ np.append(1.0, rig.gain * net)
        soon = v + acceleration * (LOOK_AHEAD / rig.scales.frequency + rig.parameters.lag)
        onset = FRICTION_ONSET * rig.scales.velocity
        direction = (soon / onset).clip(-1, 1)[rig.driven]
        under_way = (v * np.sign(soon) / onset).clip(0, 1)[rig.driven]
        friction = self._static + (self._sliding - self._static) * under_way
        smoothed = self._smooth_friction(v, p)[rig.driven] * ~rig.prescribed
        return (friction * direction - smoothed) / rig.gain

    def _within_speed(self, net: Array, x: Array) -> Array:
        """A stepper loses steps above its speed limit, so it may approach that but not pass it."""
        rig = self._rig
        v = x[rig.n : 2 * rig.n][rig.driven]
        approach = 2 * self._period + 4 * rig.parameters.lag[rig.driven]  # s
        # The estimate is noisy and the set-point drifts, so neither may pass.
        slowest = np.fmin(v, self.setpoint.velocity)
        fastest = np.fmax(v, self.setpoint.velocity)
        least = (self._min_velocity - slowest) / approach
        most = (self._max_velocity - fastest) / approach
        return np.where(rig.prescribed, (rig.gain * net).clip(least, most) / rig.gain, net)

    def _move_setpoint(self, acceleration: Array, x: Array) -> None:
        """It is the integral of the commands, so that a servo's own lag does not hold it back."""
        rig = self._rig
        dt = self._period
        q = (x[: rig.n] + rig.zero)[rig.driven]
        v = x[rig.n : 2 * rig.n][rig.driven]
        if self._moving:
            keep = 1 - dt * rig.scales.frequency / RECONCILE
            q += keep * (self.setpoint.position - q)
            v += keep * (self.setpoint.velocity - v)
        v_next = (v + acceleration * dt).clip(self._min_velocity, self._max_velocity)
        self._set(q + (v + v_next) / 2 * dt, v_next)
        self._moving = True

    def _set(self, position: Array, velocity: Array) -> None:
        self.setpoint = Setpoint(*np.where(self._rig.prescribed, [position, velocity], np.nan))
