"""The physics, in closed form or in MuJoCo. Neither shares an equation with the controller.

Both have lists `q` and `v`, the factor `gain` on the drive, and the same methods. A stepper's
command is its acceleration. Hard stops stand a little beyond the limits.
"""

import math
from dataclasses import replace

import mujoco
import numpy as np

from bench.machines import GRAVITY
from cartpole_mpc.simulation.simulator import Simulator
from cartpole_mpc.task.rig import Rig

OVERTRAVEL = 0.05  # of the half travel: from a limit to its stop
LONGEST_STEP = 0.0025  # s, of the midpoint rule


class ClosedForm:
    """Lagrange's equations, with s and c the sine and cosine of the pole's angle from upright:

        (A + C s^2) x'' + B c theta'' = effort - 2 C s c x' theta' + B s theta'^2
        B c x''         + J theta''   = torque + C s c x'^2

    x is the cart's position or the arm's angle. C is J on an arm, and 0 on a cart.
    """

    def __init__(self, machine, state, period):
        self.q = [float(state[0]), float(state[1])]
        self.v = [float(state[2]), float(state[3])]
        self.gain = 1.0
        self._period = period
        self._lagged = 0.0  # the net command that has taken effect
        self._jammed = False
        self._build(machine)
        self.lean(0.0, 0.0)

    def scale_masses(self, factors):
        machine = self._machine
        carrier = factors[0] * machine.carrier
        self._build(replace(machine, carrier=carrier, pole_mass=factors[1] * machine.pole_mass))

    def lean(self, angle, toward):
        self._gravity = _gravity(GRAVITY, angle, toward)

    def jam(self):
        self.set_speed(0, 0.0)
        self._jammed = True

    def set_speed(self, joint, speed):
        """By a blow to the driven joint, which the pole feels. The pole's speed is just set."""
        if joint == 0:
            self.v[1] -= self._B * math.cos(self.q[1]) * (speed - self.v[0]) / self._J
        self.v[joint] = speed

    def advance(self, command, efforts):
        """One period on. Gives the speed at which it met a stop, or 0."""
        machine = self._machine
        prescribed = None
        net = 0.0
        if self._jammed:
            prescribed = 0.0
        elif machine.drive != "stepper":
            command = min(max(command, -machine.max_command), machine.max_command)
            net = math.copysign(max(abs(command) - machine.dead_band, 0.0), command)
        elif machine.ramps:
            prescribed = command
        else:
            self.set_speed(0, self.v[0] + command * self._period)
            prescribed = 0.0

        impact = 0.0
        stop = machine.travel * (1 + OVERTRAVEL)
        left = self._period
        while left > 1e-12:
            left -= self._substep(min(left, LONGEST_STEP), net, prescribed, efforts)
            if abs(self.q[0]) > stop:
                impact = max(impact, abs(self.v[0]))
                self.q[0] = math.copysign(stop, self.q[0])
                self.set_speed(0, 0.0)
        return impact

    def _build(self, machine):
        self._machine = machine
        arm = machine.arm_length
        lever = arm or 1.0
        self._pole_moment = machine.pole_mass * machine.pole_length / 2
        carrier_moment = 1.5 * machine.carrier / arm if arm else machine.carrier
        self._driven_moment = carrier_moment + machine.pole_mass * lever
        self._J = machine.pole_mass * machine.pole_length**2 / 3
        self._A = machine.carrier + machine.pole_mass * lever**2
        self._B = self._pole_moment * lever
        self._C = self._J if arm else 0.0

    def _substep(self, h, net, prescribed, efforts):
        """Gives the time taken, which is less than `h` if friction has to change its sign."""
        machine = self._machine
        x, theta = self.q
        speed, spin = self.v
        lag = machine.lag
        gap = self._lagged - net
        acting = net + gap * math.exp(-h / 2 / lag) if lag else net
        effort = self.gain * machine.effort_per_volt * acting + efforts[0]
        torque = efforts[1]

        a, alpha = self._accelerations(x, theta, speed, spin, effort, torque, prescribed)
        half = h / 2
        middle = x + half * speed, theta + half * spin, speed + half * a, spin + half * alpha
        a, alpha = self._accelerations(*middle, effort, torque, prescribed)

        next_speed = speed + h * a
        if machine.static_friction and next_speed * speed < 0:
            h = -speed / a
            next_speed = 0.0
        next_spin = spin + h * alpha
        self.q = [x + h * (speed + next_speed) / 2, theta + h * (spin + next_spin) / 2]
        self.v = [next_speed, next_spin]
        if lag:
            self._lagged = net + gap * math.exp(-h / lag)
        return h

    def _accelerations(self, x, theta, speed, spin, effort, torque, prescribed):
        machine = self._machine
        s = math.sin(theta)
        c = math.cos(theta)
        forward, inward, up = self._gravity
        if machine.arm_length:
            sin_x = math.sin(x)
            cos_x = math.cos(x)
            forward, inward = forward * cos_x + inward * sin_x, inward * cos_x - forward * sin_x
            effort += self._pole_moment * s * inward
        Bc = self._B * c
        Csc = self._C * s * c
        torque += self._pole_moment * (c * forward - s * up)
        torque += Csc * speed * speed - machine.pole_damping * spin
        if prescribed is not None:
            return prescribed, (torque - Bc * prescribed) / self._J

        # The first equation, with theta'' eliminated.
        effort += self._driven_moment * forward - machine.stiffness * x
        effort -= (machine.back_emf + machine.damping) * speed
        effort += (self._B * s * spin - 2 * Csc * speed) * spin - Bc * torque / self._J
        inertia = self._A + self._C * s * s - Bc * Bc / self._J
        sliding = self.v[0]
        if not sliding and abs(effort) <= machine.static_friction:
            return 0.0, torque / self._J
        a = (effort - math.copysign(machine.sliding_friction, sliding or effort)) / inertia
        return a, (torque - Bc * a) / self._J


class Mujoco:
    """Any task with one drive, through the simulator, so that its `plant` keys hold."""

    def __init__(self, task):
        rig = Rig.from_task(task)
        self.gain = 1.0
        self._simulator = Simulator(task)
        self._model = self._simulator.plant.model
        self._data = self._simulator.plant.data
        self._dofs = [self._model.joint(name).dofadr[0] for name in task.joints]
        self._driven = rig.driven[0]
        self._stepper = rig.prescribed[0]
        self._steady = self._data.qfrc_applied[self._dofs]
        self._jammed = False
        self._stops = {}
        for i in np.flatnonzero(rig.limited):
            beyond = OVERTRAVEL * rig.state_limits.half_range[i]
            self._stops[i] = rig.state_limits.lower[i] - beyond, rig.state_limits.upper[i] + beyond
        self._look()

    def scale_masses(self, factors):
        for dof, factor in zip(self._dofs, factors, strict=True):
            body = self._model.dof_bodyid[dof]
            welded = self._model.body_weldid == body
            self._model.body_mass[welded] *= factor
            self._model.body_inertia[welded] *= factor
        mujoco.mj_setConst(self._model, mujoco.MjData(self._model))

    def lean(self, angle, toward):
        size = np.linalg.norm(self._model.opt.gravity)
        self._model.opt.gravity = _gravity(size, angle, toward)

    def jam(self):
        self.set_speed(self._driven, 0.0)
        self._jammed = True
        if not self._stepper:  # whose rotor is already too heavy for any load
            dof = self._dofs[self._driven]
            huge = 1e9 * self._model.dof_M0[dof]
            self._model.dof_armature[dof] += huge
            self._model.dof_M0[dof] += huge

    def set_speed(self, joint, speed):
        """By a blow to the driven joint, which the others feel. Another's speed is just set."""
        dof = self._dofs[joint]
        response = np.eye(self._model.nv)[[dof]]
        if joint == self._driven:
            mujoco.mj_forward(self._model, self._data)
            mujoco.mj_solveM(self._model, self._data, response, response.copy())
        self._data.qvel += response[0] / response[0, dof] * (speed - self._data.qvel[dof])
        self._look()

    def advance(self, command, efforts):
        """One period on. Gives the speed at which it met a stop, or 0."""
        self._model.actuator_gear[0, 0] = 1.0 if self._stepper else self.gain
        self._data.qfrc_applied[self._dofs] = self._steady + efforts
        self._simulator.step(np.array([0.0 if self._jammed else command]))
        self._look()
        impact = 0.0
        for i, (lower, upper) in self._stops.items():
            if not lower <= self.q[i] <= upper:
                impact = abs(self.v[i])
                self._data.qpos[self._dofs[i]] = min(max(self.q[i], lower), upper)
                self.set_speed(i, 0.0)
        return impact

    def _look(self):
        self.q = self._data.qpos[self._dofs].tolist()
        self.v = self._data.qvel[self._dofs].tolist()


def _gravity(size, lean, toward):
    level = size * math.sin(lean)
    return level * math.cos(toward), level * math.sin(toward), -size * math.cos(lean)
