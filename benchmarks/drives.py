"""The bundled tasks with real drives, untuned, on plants that share no code with the controller.

python benchmarks/drives.py [SEEDS]

The controller sees only encoder counts, and its guard is on, as on hardware. The exit status is 1
if any run misses a target.
"""

import math
import sys
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cartpole_mpc import Controller, Mode, load_task

GRAVITY = 9.81  # m/s^2
STEP = 1e-4  # s, of the plants' semi-implicit Euler
UPRIGHT = 0.1  # rad: the pole is up from the time that it stays within this
ZERO_ERROR = math.radians(1)


@dataclass(frozen=True)
class Machine:
    """A uniform rod on a cart or on an arm, in SI units. The effort is a force or a torque."""

    task: str
    drive: str  # effort, voltage, acceleration or steps
    carrier: float  # the cart's mass, or the arm's moment of inertia
    pole_mass: float
    pole_length: float
    travel: float  # each way
    counts: tuple[float, float]  # the size of one, for each encoder
    max_command: float
    max_speed: float = math.inf
    arm_length: float = 0.0  # 0 for a cart
    effort_per_volt: float = 1.0
    back_emf: float = 0.0  # effort for a unit of speed
    dead_band: float = 0.0
    lag: float = 0.0
    stiffness: float = 0.0
    damping: float = 0.0
    sliding_friction: float = 0.0
    static_friction: float = 0.0
    pole_damping: float = 0.0


ROTARY = Machine(
    task="desktop_rotary",
    drive="voltage",
    carrier=0.095 * 0.085**2 / 3,
    pole_mass=0.024,
    pole_length=0.129,
    travel=math.pi / 2,
    counts=(math.tau / 2048, math.tau / 2048),
    max_command=10.0,
    arm_length=0.085,
    effort_per_volt=0.042 / 8.4,
    back_emf=0.042**2 / 8.4,
    stiffness=0.002,
    damping=2.7e-4,
    pole_damping=5e-5,
)
STEPPER = Machine(
    task="stepper_cart",
    drive="acceleration",
    carrier=0.2,
    pole_mass=0.089,
    pole_length=0.4,
    travel=0.2,
    counts=(1e-3 / 80, math.tau / 2400),
    max_command=9.5,
    max_speed=0.6,
    pole_damping=1e-4,
)
WHOLE_STEPS = replace(STEPPER, drive="steps")
DC_CART = Machine(
    task="dc_cart",
    drive="voltage",
    carrier=0.5,
    pole_mass=0.12,
    pole_length=0.4,
    travel=0.4,
    counts=(5e-5, math.tau / 2400),
    max_command=12.0,
    back_emf=8.0,
    dead_band=1.5,
    lag=0.02,
    sliding_friction=1.5,
    static_friction=2.4,
    pole_damping=1e-4,
)
CARTPOLE = Machine(
    task="cartpole",
    drive="effort",
    carrier=2.0,
    pole_mass=0.2,
    pole_length=1.0,
    travel=1.0,
    counts=(1e-4, math.tau / 4096),
    max_command=5.0,
)


class Plant:
    """Lagrange's equations, with s and c the sine and cosine of the pole's angle from upright:

        (A + C s^2) x'' + B c theta'' = effort - 2 C s c x' theta' + B s theta'^2
        B c x''         + J theta''   = G s + C s c x'^2 - pole_damping theta'

    x is the cart's position or the arm's angle. C is J on an arm, and 0 on a cart.
    """

    def __init__(self, machine, x, theta):
        self.machine = machine
        self.x = x
        self.theta = theta
        self.speed = 0.0
        self.spin = 0.0
        self._lagged = 0.0  # the net command that has taken effect
        self._rate = 0.0  # of the step pulses, in m/s
        self._remainder = 0.0  # m, of a step that is not yet whole

        mass = machine.pole_mass
        half = machine.pole_length / 2
        lever = machine.arm_length or 1.0
        self._J = mass * machine.pole_length**2 / 3
        self._A = machine.carrier + mass * lever**2
        self._B = mass * lever * half
        self._C = self._J if machine.arm_length else 0.0
        self._G = mass * GRAVITY * half

    @property
    def true_speed(self):
        """A stepper's jumps from step to step are not its speed; the rate of its pulses is."""
        return self._rate if self.machine.drive == "steps" else self.speed

    def read(self, zero_error):
        positions = self.x, self.theta + zero_error
        pairs = zip(positions, self.machine.counts, strict=True)
        return [count * round(position / count) for position, count in pairs]

    def advance(self, command, velocity_setpoint, duration):
        machine = self.machine
        command = min(max(command, -machine.max_command), machine.max_command)
        net = math.copysign(max(abs(command) - machine.dead_band, 0.0), command)
        self._rate = velocity_setpoint
        for _ in range(round(duration / STEP)):
            s = math.sin(self.theta)
            c = math.cos(self.theta)
            torque = self._G * s + self._C * s * c * self.speed**2
            torque -= machine.pole_damping * self.spin
            if machine.drive == "acceleration":
                speed = self.speed + net * STEP
            elif machine.drive == "steps":
                speed = self._take_steps()
            else:
                speed = self._push(net, s, c, torque)
            self.spin += (torque * STEP - self._B * c * (speed - self.speed)) / self._J
            self.speed = speed
            self.x += self.speed * STEP
            self.theta += self.spin * STEP

    def _take_steps(self):
        size = self.machine.counts[0]
        self._remainder += self._rate * STEP
        move = size * round(self._remainder / size)
        self._remainder -= move
        return move / STEP

    def _push(self, net, s, c, torque):
        """The next speed, from the first equation with theta'' eliminated."""
        machine = self.machine
        share = 1 - math.exp(-STEP / machine.lag) if machine.lag else 1.0
        self._lagged += share * (net - self._lagged)
        effort = machine.effort_per_volt * self._lagged
        effort -= (machine.back_emf + machine.damping) * self.speed + machine.stiffness * self.x
        effort += self._B * s * self.spin**2 - 2 * self._C * s * c * self.speed * self.spin
        effort -= self._B * c * torque / self._J
        inertia = self._A + self._C * s**2 - (self._B * c) ** 2 / self._J
        if self.speed == 0 and abs(effort) <= machine.static_friction:
            return 0.0
        effort -= math.copysign(machine.sliding_friction, self.speed or effort)
        speed = self.speed + effort / inertia * STEP
        return 0.0 if machine.static_friction and speed * self.speed < 0 else speed


class Trace(NamedTuple):
    """The plant's true values, at each measurement."""

    time: np.ndarray
    x: np.ndarray
    speed: np.ndarray
    tilt: np.ndarray
    command: np.ndarray
    stopped: np.ndarray


def run(machine, seed, duration, upright=False, zero_error=0.0):
    """From rest, within a tenth of the travel, and within 0.1 rad of hanging or 0.02 of upright."""
    task = load_task(machine.task, {"plant.backend": "external"})
    controller = Controller(task)
    rng = np.random.default_rng(seed)
    x = rng.uniform(-0.1, 0.1) * machine.travel
    theta = rng.uniform(-0.02, 0.02) if upright else math.pi + rng.uniform(-0.1, 0.1)
    plant = Plant(machine, x, theta)
    period = 1 / task.mrt.rate
    rows = []
    for k in range(round(duration / period) + 1):
        command = controller.step(k * period, plant.read(zero_error)).item()
        tilt = math.remainder(plant.theta, math.tau)
        stopped = controller.mode is Mode.STOPPED
        rows.append((k * period, plant.x, plant.true_speed, tilt, command, stopped))
        plant.advance(command, controller.setpoint.velocity.item(), period)
    if controller.mode is Mode.STOPPED:
        print(f"  seed {seed} was {controller.reason}")
    return Trace(*np.transpose(rows))


def built_wrong(machine, seed):
    """Each mass and each kind of friction is 10 to 20% too large or too small."""
    rng = np.random.default_rng([seed, 1])
    groups = [
        ["carrier"],
        ["pole_mass"],
        ["damping"],
        ["pole_damping"],
        ["sliding_friction", "static_friction"],
    ]
    changes = {}
    for names in groups:
        factor = 1 + rng.choice([-1, 1]) * rng.uniform(0.1, 0.2)
        changes |= {name: factor * getattr(machine, name) for name in names}
    return replace(machine, **changes)


def swing_up_time(trace):
    down = np.flatnonzero(abs(trace.tilt) > UPRIGHT)
    if not len(down):
        return 0.0
    return trace.time[down[-1] + 1] if down[-1] + 1 < len(trace.time) else math.inf


def holding(trace):
    """The second half of the run."""
    return Trace(*(column[len(column) // 2 :] for column in trace))


def reversals(trace):
    """Changes of the command's sign in a second."""
    signs = np.sign(trace.command[trace.command != 0])
    return np.count_nonzero(np.diff(signs)) / np.ptp(trace.time)


class Scorecard:
    def __init__(self):
        self.missed = False

    def show(self, name, values, limit=math.inf):
        misses = sum(not value <= limit or math.isinf(value) for value in values)
        self.missed |= misses > 0
        line = f"  {name}: median {np.median(values):.3g}, worst {max(values):.3g}"
        line += f", limit {limit:.3g}" if limit < math.inf else ""
        line += f"  MISSED in {misses} of {len(values)}" if misses else ""
        print(line, flush=True)

    def show_safety(self, machine, traces):
        unit = "rad" if machine.arm_length else "m"
        self.show(f"furthest travel ({unit})", [abs(t.x).max() for t in traces], machine.travel)
        if machine.max_speed < math.inf:
            speeds = [abs(t.speed).max() for t in traces]
            self.show("top speed (m/s)", speeds, machine.max_speed)
        self.show("stopped by the guard", [t.stopped.max() for t in traces], 0)


def swing_up_and_hold(card, machine, seeds, wrong):
    print(f"{machine.task}, by {machine.drive}, {'10 to 20% off' if wrong else 'as modelled'}")
    duration = 20.0 if machine is DC_CART else 10.0
    traces = [run(built_wrong(machine, s) if wrong else machine, s, duration) for s in seeds]
    held = list(map(holding, traces))
    card.show("swing-up (s)", list(map(swing_up_time, traces)))
    card.show_safety(machine, traces)
    if machine is ROTARY:
        card.show("holding (V RMS)", [math.sqrt(np.mean(t.command**2)) for t in held], 0.2)
    if machine is DC_CART:
        card.show("hunting of the cart (mm)", [1e3 * np.ptp(t.x) for t in held], 20)
        card.show("hunting of the pole (deg)", [math.degrees(np.ptp(t.tilt)) for t in held], 1.5)
        card.show("reversals a second", list(map(reversals, held)))


def wrong_zero(card, machine, seeds, upright):
    start = "upright" if upright else "hanging"
    print(f"{machine.task}, by {machine.drive}, zero 1 degree off, from {start}")
    traces = [run(machine, s, 10.0, upright, ZERO_ERROR * (-1) ** s) for s in seeds]
    card.show("swing-up (s)", list(map(swing_up_time, traces)))
    card.show_safety(machine, traces)
    card.show("the cart's error at 10 s (mm)", [1e3 * abs(t.x[-1]) for t in traces], 20)


def main(count=6):
    card = Scorecard()
    for machine in (ROTARY, STEPPER, WHOLE_STEPS, DC_CART):
        for wrong in (False, True):
            swing_up_and_hold(card, machine, range(count), wrong)
    for machine in (CARTPOLE, DC_CART, WHOLE_STEPS):
        for upright in (False, True):
            wrong_zero(card, machine, range(count), upright)
    return int(card.missed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
