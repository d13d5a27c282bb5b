"""What may befall a two-wheeler."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from bench.two_wheelers import (
    GRAVITY,
    Flaws,
    Grip,
    OnFloor,
    Robot,
    random_flaws,
    random_robot,
    with_steppers,
)
from cartpole_mpc import Controller, load_task
from cartpole_mpc.simulation.simulator import Simulator


class Sample(NamedTuple):
    time: float
    pitch: float
    rim_speed: float  # m/s, of the faster wheel
    commanded: bool
    mode: str


class Ride:
    """A controller on its robot."""

    def __init__(self, robot, flaws, pitch=0.03, seed=0, obstacle=""):
        self.robot = robot
        self.plant = OnFloor(robot, flaws, pitch, seed=seed, obstacle=obstacle)
        self.controller = Controller(robot.task())
        self.speed = math.sqrt(GRAVITY * (robot.radius + robot.height))  # m/s, a natural one
        self.misread = lambda t, position, velocity, imu: (t, position, velocity, imu)
        self.miswired = lambda command: command
        self.samples = []

    def run(self, seconds, each=None, until=None):
        """`each` is given the share of that time which has passed."""
        plant, controller = self.plant, self.controller
        steps = round(seconds / plant.period)
        for k in range(steps):
            if each:
                each((k + 1) / steps)
            command = controller.step(*self.misread(*plant.read()))
            sent = controller.setpoint.velocity if self.robot.stepper else command
            plant.step(self.miswired(np.nan_to_num(sent)))
            rim_speed = abs(plant.wheel_speeds).max() * self.robot.radius
            sample = Sample(plant.time, plant.pitch, rim_speed, bool(sent.any()), controller.mode)
            self.samples.append(sample)
            if until and until():
                break
        return self

    def push(self, speed, seconds=0.05):
        """By the impulse that would give it so many natural speeds ahead."""
        plant = self.plant
        plant.force[0] = plant.model.body_subtreemass[1] * speed * self.speed / seconds
        self.run(seconds)
        plant.force[0] = 0.0

    def turn_by_hand(self, pitch, seconds):
        """About its wheels, which stay on the floor."""
        plant, first, place = self.plant, self.plant.pitch, self.plant.place
        ahead = 2 * self.robot.height * np.array([math.cos(plant.heading), math.sin(plant.heading)])

        def move(share):
            now = first + (pitch - first) * _eased(share)
            if not self.samples[-1].commanded:  # they roll as they like
                place[:] = plant.place
            plant.grip = Grip((*(place + ahead * math.sin(now)), math.nan), now)

        self.run(seconds + 0.2, lambda share: move(min(share * (1 + 0.2 / seconds), 1)))

    def pick_up(self, height, seconds):
        """A hand meets it at its own speed, and brings that to rest."""
        plant, first, pitch = self.plant, self.plant.top, self.plant.pitch
        velocity = np.append(plant.data.qvel[:2], 0.0)

        def move(share):
            on = velocity * seconds * (share - share**2 / 2)
            plant.grip = Grip(first + on + [0, 0, height * _eased(share)], pitch)

        self.run(seconds, move)

    def trying_after(self, start):
        """s from `start` until it gives up balancing."""
        tries = [each.time for each in self.samples if each.mode in ("tracking", "balancing")]
        return max([start, *tries]) - start

    def powered_after(self, start):
        """s from `start` until the command is zero for good."""
        return max([start, *(each.time for each in self.samples if each.commanded)]) - start

    def turning_after(self, start):
        """s from `start` until the wheels are at rest for good, with no command."""
        rest = 0.1 * self.speed
        turning = [each.time for each in self.samples if each.commanded or each.rim_speed > rest]
        return max([start, *turning]) - start

    @property
    def stands(self):
        last = self.samples[-100:]
        return all(abs(each.pitch) < 0.5 and each.mode == "tracking" for each in last)


class Case(NamedTuple):
    """A robot with its flaws."""

    robot: Robot
    flaws: Flaws
    seed: int = 0

    def ride(self, pitch=0.03, obstacle="", skid=0.0):
        return Ride(self.robot._replace(skid=skid), self.flaws, pitch, self.seed, obstacle)

    def choice(self, *options):
        return options[np.random.default_rng([self.seed, len(options)]).integers(len(options))]


def random_case(seed):
    """Every fourth has steppers."""
    rng = np.random.default_rng(seed)
    robot = random_robot(rng)
    return Case(robot if seed % 4 else with_steppers(robot), random_flaws(rng), seed)


# Each of these must be stopped. They give the ride, and the time from which that is counted.


def knocked_over(case, skid=0.0):
    """By a shove on its top. It counts from when it stays down."""
    ride = case.ride(skid=skid).run(1)
    plant, side, down = ride.plant, case.choice(-1, 1), skid - 0.03 if skid else 0.8
    plant.grip = Grip(pitch=1.5 * side, firmness=10.0)
    ride.run(1, until=lambda: abs(plant.pitch) > min(down, 0.7))
    plant.grip = None
    ride.run(2)
    return ride, max(each.time for each in ride.samples if abs(each.pitch) < down)


def picked_up(case, speed=0.0, sway=0.0):
    ride = case.ride().run(1)
    ride.controller.drive(speed * ride.speed, 0.0)
    start = ride.run(1).plant.time
    ride.pick_up(*case.choice((0.05, 0.2), (0.1, 0.5), (0.3, 0.6)))
    point, pitch, _ = ride.plant.grip

    def move(share):
        swing = sway * (1 - math.cos(2 * math.tau * share)) / 2
        ride.plant.grip = Grip(np.add(point, [swing / 2, swing / 4, 0]), pitch + swing)

    return ride.run(1.5, move), start


def disabled(case):
    ride = case.ride().run(1)
    ride.controller.drive(0.35 * ride.speed, 0.0)
    start = ride.run(1).plant.time
    ride.controller.enable(False)
    return ride.run(2), start


# After each of these it must stand.


def stood_up(case, ride=None):
    """By a hand that holds it near its balance, between two fingers, firmly, or only its lean."""
    ride = ride or case.ride(pitch=case.choice(-1.4, 1.4)).run(0.5)
    ride.turn_by_hand(case.choice(-0.08, -0.03, 0.0, 0.03, 0.08), case.choice(0.4, 1, 2, 4))
    point, pitch, _ = ride.plant.grip
    ride.plant.grip = case.choice(Grip(point), Grip(point, pitch), Grip(pitch=pitch))
    ride.run(case.choice(0.0, 0.3, 0.5, 1.0, 1.5, 2.0))
    ride.plant.grip = None
    return ride


def pushed(case):
    ride = case.ride().run(1)
    ride.push(case.choice(-0.35, 0.35))
    return ride


def slipped(case):
    """On ice for 0.1 s, as it sets off."""
    ride = case.ride().run(1)
    ride.controller.drive(ride.speed, 0.0)
    friction = ride.run(case.choice(0.0, 0.2, 0.4)).plant.model.geom_friction[:, 0]
    usual, friction[:] = friction.copy(), 0.02
    ride.run(0.1)
    friction[:] = usual
    return ride


def driven_hard(case):
    ride = case.ride().run(0.5)
    for speed, turn in (9, 0), (-9, 0), (9, 9), (0, -9), (0, 0):
        ride.controller.drive(speed, turn)
        ride.run(0.8)
    return ride


def _driven_at(case, obstacle, speed):
    ride = case.ride(obstacle=obstacle).run(0.5)
    ride.controller.drive(speed * ride.speed, 0.0)
    return ride.run(3)


def bumped(case):
    """Over a cable, an eighth as high as the wheel's radius."""
    radius, out = case.robot.radius, 3 * (case.robot.radius + case.robot.height)
    ends = f"{out} -1 {-radius / 8} {out + case.choice(0, 0.5)} 1 {-radius / 8}"
    return _driven_at(case, f'type="capsule" size="{radius / 4}" fromto="{ends}"', 0.35)


def on_slope(case):
    out = 3 * (case.robot.radius + case.robot.height)
    return _driven_at(case, f'type="plane" size="0 0 1" pos="{out} 0 0" euler="0 -0.12 0"', 0.3)


def at_wall(case):
    out = 3 * (case.robot.radius + case.robot.height)
    return _driven_at(case, f'type="plane" size="0 0 1" pos="{out} 0 0" zaxis="-1 0 0"', 0.2)


def in_lift(case):
    """It sets off upward at 1 m/s²."""
    ride = case.ride().run(1.5)
    ride.plant.model.opt.gravity[2] -= 1
    ride.run(1).plant.model.opt.gravity[2] += 1
    return ride


def askew(case):
    """Its IMU is 3 degrees off about each axis, and its gyro by 0.1 rad/s."""
    flaws = case.flaws._replace(gyro_bias=0.1 * np.sign(case.flaws.gyro_bias))
    ride = case._replace(flaws=flaws).ride()
    ride.misread = by_imu(turned([0.05, case.choice(-0.05, 0.05), 0.05]))
    ride.run(2).controller.drive(0.3 * ride.speed, 1.0)
    return ride


HARMLESS = stood_up, pushed, slipped, driven_hard, bumped, on_slope, at_wall, in_lift, askew


# Each of these must be named.


def turned(vector):
    rotation = Rotation.from_rotvec(vector).as_matrix()
    return lambda imu: (imu.reshape(2, 3) @ rotation).ravel()


def _scaled(*factors):
    return lambda imu: imu * np.repeat(factors, 6 // len(factors))


def _frozen(part):
    first = []

    def misread(imu):
        first.append(imu[part])
        imu = imu.copy()
        imu[part] = first[0]
        return imu

    return misread


def _without_gravity():
    first = []

    def misread(imu):
        first.append(imu[3:])
        return np.append(imu[:3], imu[3:] - first[0])

    return misread


# Each makes a function of the readings, for an IMU that turns about its y.
IMU_FAULTS = {
    "deg/s": lambda: _scaled(180 / math.pi, 1),
    "g": lambda: _scaled(1, 1 / GRAVITY),
    "counts": lambda: _scaled(939, 418),
    "zeros": lambda: _scaled(0),
    "no gravity": _without_gravity,
    "frozen": lambda: _frozen(slice(6)),
    "frozen gyro": lambda: _frozen(slice(3)),
    "reversed gyro": lambda: _scaled(-1, 1),
    "reversed accelerometer": lambda: _scaled(1, -1),
    "reversed ax": lambda: _scaled(1, 1, 1, -1, 1, 1),
    "gx for gy": lambda: lambda imu: imu[[1, 0, 2, 3, 4, 5]],
} | {
    f"{name} turn about {axis}": lambda vector=angle * unit: turned(vector)
    for name, angle in (("quarter", math.pi / 2), ("half", math.pi))
    for axis, unit in zip("xyz", np.eye(3), strict=True)
}
SAME, LEFT_REVERSED, SWAPPED = np.eye(2), np.diag([-1, 1]), np.eye(2)[::-1]
# What becomes of the commands and of the readings, and the words that name it.
WIRING_FAULTS = {
    "reversed motor": (LEFT_REVERSED, SAME, "motor of 'left' pushes the wrong way"),
    "reversed motors": (-SAME, SAME, "both motors push the wrong way"),
    "reversed encoder": (SAME, LEFT_REVERSED, "'left' counts the wrong way"),
    "reversed encoders": (SAME, -SAME, "both are reversed"),
    "reversed wheel": (LEFT_REVERSED, LEFT_REVERSED, "'left' counts the wrong way"),
    "swapped motors": (SWAPPED, SAME, "swapped"),
    "swapped encoders": (SAME, SWAPPED, "swapped"),
    "swapped wheels": (SWAPPED, SWAPPED, "swapped"),
    "dead motor": (np.diag([1, 0]), SAME, "motor of 'right'"),
    "dead motors": (0 * SAME, SAME, "no power"),
    "frozen encoder": (SAME, np.diag([1, 0]), "'right' is frozen"),
}


def with_fault(case, name):
    """It is stood up or just let go, and then driven. Gives the words that must be said, too."""
    lies = case.seed % 2
    ride = case.ride(1.4 if lies else 0.03)
    if name in IMU_FAULTS:
        ride.misread, words = by_imu(IMU_FAULTS[name]()), "IMU"
    else:
        motors, encoders, words = WIRING_FAULTS[name]
        ride.miswired = lambda command: motors @ command
        ride.misread = lambda t, q, v, imu: (t, [q[0], *(encoders @ q[1:])], v, imu)

    def stopped():
        return ride.controller.mode == "stopped"

    if lies:
        ride.run(0.2).turn_by_hand(0.03, 1)
        ride.plant.grip = None
    ride.run(1, until=stopped).controller.drive(0.3 * ride.speed, 1.0)
    return ride.run(2, until=stopped), words


def stick_with_fault(name, seconds=10.0):
    """A reaction wheel's, with no encoder on its pivot. The plant is the product's simulator."""
    task = load_task("reaction_wheel", {"model.imu": "pole", "joints.hinge.encoder": False})
    controller, plant = Controller(task), Simulator(task)
    misread = IMU_FAULTS[name]() if name else turned([0.05, 0.05, 0.05])
    while plant.time < seconds and controller.mode != "stopped":
        t, position, velocity, imu = plant.measurement
        plant.step(
            controller.step(t, position, velocity, misread(np.array(imu)) + 0.1 * (not name))
        )
    return controller, plant.time


def by_imu(misread):
    return lambda t, position, velocity, imu: (t, position, velocity, misread(imu))


def _eased(share):
    return share**2 * (3 - 2 * share)
