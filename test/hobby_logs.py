"""Seeded logs of what people try first, on carts and rotary rigs with DC motors.

The equations are written out here, apart from the product's, and have effects that its model lacks.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_continuous_are

HEADER = "time,drive.position,pivot.position,drive.command"
EXPERIMENTS = ("one step", "several steps", "balancing")
EFFECTS = ("none", "dead band", "weaker one way", "holding gears", "air drag")
STEP = 5e-4  # s
STEPS_PER_ROW = 20
ROW = STEP * STEPS_PER_ROW
SUPPLY = 12.0  # V


class Hobby(NamedTuple):
    """A uniform rod hangs at 0, from a cart or from the tip of a level arm."""

    arm: float  # m; 0 for a cart
    inertia: float  # of the cart or the arm
    pole_mass: float
    length: float
    constant: float  # of the motor, through its gears
    resistance: float = 8.0
    friction: float = 0.0
    damping: float = 0.0
    pole_damping: float = 0.0
    late_steps: int = 0
    dead_band: float = 0.0
    reverse: float = 1.0  # its strength that way
    holds: bool = False  # with no command, no load moves it
    drag: float = 0.0

    @property
    def response(self):
        """Its acceleration for a volt, with the pole held."""
        load = self.inertia + self.pole_mass * (self.arm or 1.0) ** 2
        return self.constant / self.resistance / load

    def urdf(self):
        limit = '<limit lower="-0.5" upper="0.5" effort="0" velocity="0"/>'
        kind, axis, mass = ("continuous", "0 0 1", 0.1) if self.arm else ("prismatic", "1 0 0", 0)
        turning = self.inertia if self.arm else 0
        rod = self.pole_mass * self.length**2 / 12
        return f"""<robot name="hobby"><link name="base"/>
<joint name="drive" type="{kind}"><parent link="base"/><child link="carrier"/>
<axis xyz="{axis}"/>{"" if self.arm else limit}</joint>
<link name="carrier"><inertial><mass value="{mass or self.inertia}"/>
<inertia ixx="{turning}" iyy="0" izz="{turning}"/></inertial></link>
<joint name="pivot" type="continuous"><parent link="carrier"/><child link="pole"/>
<origin xyz="0 {-self.arm} 0"/><axis xyz="0 1 0"/></joint>
<link name="pole"><inertial><origin xyz="0 0 {-self.length / 2}"/><mass value="{self.pole_mass}"/>
<inertia ixx="{rod}" iyy="{rod}" izz="0"/></inertial></link></robot>"""

    def keys(self):
        motor = {"max_voltage": SUPPLY, "torque_constant": self.constant}
        motor["resistance"] = self.resistance
        return {f"joints.drive.{key}": value for key, value in motor.items()}

    def record(self, law, seconds, angle=0.0, counts=2400):
        """Rows under HEADER. `law(t, positions, velocities)` sees only the encoders."""
        r, turns = self.arm or 1.0, float(bool(self.arm))
        moment, J = self.pole_mass * self.length / 2, self.pole_mass * self.length**2 / 3
        load = self.inertia + self.pole_mass * r * r
        viscous = self.damping + self.constant**2 / self.resistance
        count = np.array([math.tau / counts if self.arm else 5e-5, math.tau / counts])
        x = v = spin = 0.0
        rows, pending = [], [0.0] * self.late_steps
        last, rates = np.round([x, angle] / count) * count, np.zeros(2)
        for row in range(round(seconds / ROW)):
            seen = np.round([x, angle] / count) * count
            rates += 0.6 * ((seen - last) / ROW - rates)
            last = seen
            volts = min(max(float(law(row * ROW, seen, rates)), -SUPPLY), SUPPLY)
            rows.append([row * ROW, *seen, volts])
            pending += [volts] * STEPS_PER_ROW
            for u in pending[:STEPS_PER_ROW]:
                net = max(u - self.dead_band, 0) + self.reverse * min(u + self.dead_band, 0)
                s, c = math.sin(angle), math.cos(angle)
                A, B = load + turns * J * s * s, -moment * r * c
                force = self.constant / self.resistance * net - viscous * v
                force -= moment * r * s * spin**2 + turns * 2 * J * s * c * v * spin
                torque = turns * J * s * c * v * v - moment * 9.81 * s
                torque -= (self.pole_damping + self.drag * abs(spin)) * spin
                mass = A - B * B / J
                free = v + STEP * (force - B * torque / J) / mass
                slowed = math.copysign(max(abs(free) - STEP * self.friction / mass, 0), free)
                after = 0.0 if self.holds and not u and v * free <= 0 else slowed
                spin += (STEP * torque - B * (after - v)) / J
                v = after
                x += STEP * v
                angle += STEP * spin
            del pending[:STEPS_PER_ROW]
        return np.array(rows)

    def balancer(self, move):
        """An LQR with a push against friction, whose target jumps by `move` every 3 s."""
        r = self.arm or 1.0
        moment, J = self.pole_mass * self.length / 2, self.pole_mass * self.length**2 / 3
        gain = self.constant / self.resistance
        inverse = np.linalg.inv([[gain / self.response, moment * r], [moment * r, J]])
        forces = [[0, 0, -self.damping - gain * self.constant, 0], [0, moment * 9.81, 0, 0]]
        A = np.vstack([np.eye(2, 4, 2), inverse @ forces])
        B = np.append([0, 0], inverse @ [gain, 0])[:, None]
        K = (B.T @ solve_continuous_are(A, B, np.diag([400 * r * r, 400, 0, 0]), np.eye(1)))[0]

        def law(t, q, v):
            u = -K @ [q[0] - move / r * (t // 3 % 2), q[1] - math.pi, *v]
            u += np.sign(u) * 0.7 * self.friction / gain
            return np.sign(u) * self.dead_band + (u if u > 0 else u / self.reverse)

        return law


class Trial(NamedTuple):
    experiment: str
    effect: str
    true: Hobby
    sketch: Hobby  # what its owner would state
    rows: np.ndarray


def steps(levels, seconds):
    """Each of the `levels` for so long, from 1 s on."""
    return lambda t, *_: levels[int((t - 1) / seconds)] if 0 <= t - 1 < len(levels) * seconds else 0


def trial(seed):
    rng = np.random.default_rng(seed)
    experiment, effect = EXPERIMENTS[seed % 3], EFFECTS[seed % 5]
    sketch = Hobby(0.2, 0.006, 0.05, 0.3, 0.25) if seed % 2 else Hobby(0.0, 0.5, 0.08, 0.4, 8.0)
    inertia, pole_mass, length = np.array(sketch[1:4]) * 1.4 ** rng.uniform(-1, 1, 3)
    volt = sketch.constant / sketch.resistance
    J = pole_mass * length**2 / 3
    true = sketch._replace(
        inertia=inertia,
        pole_mass=pole_mass,
        length=length,
        friction=volt * rng.uniform(0.2, 1.2),
        damping=volt * sketch.constant * rng.uniform(0, 0.6),
        pole_damping=J * rng.uniform(0.03, 0.15),
        late_steps=int(rng.integers(0, 20)),
        dead_band=rng.uniform(0.5, 1.5) * (effect == "dead band"),
        reverse=rng.uniform(0.33, 0.8) if effect == "weaker one way" else 1.0,
        holds=effect == "holding gears",
        drag=J * rng.uniform(0.01, 0.04) * (effect == "air drag"),
    )
    counts = rng.choice([2400, 4096, 8192])
    if experiment == "balancing":
        rows = true.record(true.balancer(rng.choice([0, 0.1])), 12, math.pi + 0.04, counts)
    else:
        level = rng.uniform(4, 7) * rng.choice([-1, 1])
        levels = [level, -level][: rng.integers(1, 3)]
        if experiment == "several steps":
            levels = np.outer(rng.uniform(0.5, 1.2, 4) * level, [1, -1, 0]).ravel()
        rows = true.record(steps(levels, rng.uniform(0.3, 0.55)), 20, counts=counts)
    return Trial(experiment, effect, true, sketch, rows)


def errors(true, sketch, values):
    """Relative: of the pole's equivalent length, and of the motor's response.

    A motor that is weaker one way has any response between its two.
    """
    moment = values["pole.mass"] * values["pole.centre"]
    J = moment * values["pole.centre"] + values["pole.inertia"] + values["pivot.armature"]
    load = values["carrier.inertia" if true.arm else "carrier.mass"] + values["drive.armature"]
    load += values["pole.mass"] * values.get("pivot.offset", 1.0) ** 2
    response = values["drive.gain"] * sketch.constant / sketch.resistance / load / true.response
    off = max(response - 1, 1 - response / true.reverse, 0)
    return abs(J / moment / (2 * true.length / 3) - 1), off
