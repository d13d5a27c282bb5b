"""The plant of the RealAIGym leaderboards, in closed form. It shares no code with the controller.

The rules and the numbers are DFKI's: github.com/dfki-ric-underactuated-lab/double_pendulum.
The state is [shoulder, elbow] in rad, then their rates. At 0 both links hang.
"""

import math
from typing import NamedTuple

DT = 0.002  # s
MAX_TORQUE = 6.0  # N m
GRAVITY = 9.81
LENGTHS = (0.2, 0.3)  # m
GEAR = 6.0
UP = 0.45  # m: the tip's least height


class TwoLinks(NamedTuple):
    moment1: float = 0.5234602302310271 * 0.2  # kg m: mass times the distance to its centre
    inertia1: float = 0.031887199591513114  # kg m^2, about the joint
    mass2: float = 0.6255677234174437
    centre2: float = 0.25569305436052964
    inertia2: float = 0.05086984812807257
    rotor: float = 0.0
    damping1: float = 0.0
    damping2: float = 0.0
    friction1: float = 0.0
    friction2: float = 0.0

    def gravity_torques(self, q1, q2):
        lower = GRAVITY * self.mass2 * self.centre2 * math.sin(q1 + q2)
        return GRAVITY * (self.moment1 + self.mass2 * LENGTHS[0]) * math.sin(q1) + lower, lower

    def rate(self, x, torques):
        q1, q2, v1, v2 = x
        coupling = self.mass2 * LENGTHS[0] * self.centre2
        inline = coupling * math.cos(q2)
        across = coupling * math.sin(q2)
        m11 = self.inertia1 + self.inertia2 + self.mass2 * LENGTHS[0] ** 2 + 2 * inline
        m11 += (GEAR**2 + 1) * self.rotor
        m12 = self.inertia2 + inline - GEAR * self.rotor
        m22 = self.inertia2 + GEAR**2 * self.rotor
        g1, g2 = self.gravity_torques(q1, q2)
        f1 = torques[0] - g1 + across * v2 * (2 * v1 + v2)
        f2 = torques[1] - g2 - across * v1 * v1
        f1 -= self.damping1 * v1 + self.friction1 * math.atan(100 * v1)
        f2 -= self.damping2 * v2 + self.friction2 * math.atan(100 * v2)
        determinant = m11 * m22 - m12 * m12
        return v1, v2, (m22 * f1 - m12 * f2) / determinant, (m11 * f2 - m12 * f1) / determinant

    def step(self, x, torques):
        """By RK4."""

        def along(rate, h):
            return [value + h * change for value, change in zip(x, rate, strict=True)]

        k1 = self.rate(x, torques)
        k2 = self.rate(along(k1, DT / 2), torques)
        k3 = self.rate(along(k2, DT / 2), torques)
        k4 = self.rate(along(k3, DT), torques)
        return along(
            [a + 2 * b + 2 * c + d for a, b, c, d in zip(k1, k2, k3, k4, strict=True)], DT / 6
        )


def is_up(x):
    return -LENGTHS[0] * math.cos(x[0]) - LENGTHS[1] * math.cos(x[0] + x[1]) > UP


def clip(torque):
    return min(max(torque, -MAX_TORQUE), MAX_TORQUE)
