"""What may befall a two-wheeler. Each mishap gives a Ride, from the moment that it is judged by."""

import math
from typing import NamedTuple

import numpy as np

from bench.two_wheelers import GRAVITY, Grip, OnFloor, random_flaws, random_robot, with_steppers
from cartpole_mpc import Controller


class Sample(NamedTuple):
    time: float
    pitch: float
    rim_speed: float  # m/s, of the faster wheel
    commanded: bool
    mode: str


class Ride:
    """A controller on its robot."""

    def __init__(self, robot, flaws, pitch=0.03, seed=0, keys=None):
        self.robot = robot
        self.plant = OnFloor(robot, flaws, pitch, seed=seed)
        self.controller = Controller(robot.task(keys))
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
        plant, first, (x, y) = self.plant, self.plant.pitch, self.plant.place

        def move(share):
            now = first + (pitch - first) * _eased(share)
            out = 2 * self.robot.height * math.sin(now)
            point = x + out * math.cos(heading), y + out * math.sin(heading), math.nan
            plant.grip = Grip(point, now)

        heading = plant.heading
        self.run(seconds, move)

    def pick_up(self, height, seconds):
        """A hand meets it at its own speed, and brings that to rest."""
        plant, first, pitch = self.plant, self.plant.top, self.plant.pitch
        velocity = np.append(plant.data.qvel[:2], 0.0)

        def move(share):
            on = velocity * seconds * (share - share**2 / 2)
            plant.grip = Grip(first + on + [0, 0, height * _eased(share)], pitch)

        self.run(seconds, move)

    def turning_after(self, start):
        """s from `start` until the wheels are at rest for good, with no command."""
        rest = 0.1 * self.speed
        turning = [each.time for each in self.samples if each.commanded or each.rim_speed > rest]
        return max([start, *turning]) - start

    @property
    def stands(self):
        last = self.samples[-100:]
        return all(abs(each.pitch) < 0.3 and each.mode == "tracking" for each in last)


def random_ride(seed, pitch=0.03, skid=0.0):
    """Every fourth has steppers."""
    rng = np.random.default_rng(seed)
    robot = random_robot(rng)._replace(skid=skid)
    return Ride(robot if seed % 4 else with_steppers(robot), random_flaws(rng), pitch, seed)


def _eased(share):
    return share**2 * (3 - 2 * share)
