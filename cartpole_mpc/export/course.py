"""A two-wheeler's trial. It stands, is pushed, drives round a curve, and stops."""

from typing import NamedTuple, Protocol

import numpy as np

from cartpole_mpc.control.goal import FALLEN
from cartpole_mpc.control.mrt.driving_limits import DrivingLimits
from cartpole_mpc.errors import Array, RunError
from cartpole_mpc.simulation.plant import Plant
from cartpole_mpc.task.task import Task

STAGE = 25.0  # time constants for each
PUSH = 2.0  # time constants of its greatest speeding up, all at once
SLACK = 0.1  # of the speed and of the turn, by which it may miss them


class Driven(Protocol):
    def step(self, t: float, position: Array, velocity: Array | None, imu: Array, /) -> Array: ...

    def drive(self, speed: float, turn_rate: float) -> object: ...


class Course(NamedTuple):
    push: float  # N s
    speed: float  # m/s
    turn_rate: float  # rad/s
    failure: str = ""  # in words


def run_course(task: Task, limits: DrivingLimits, controller: Driven) -> Course:
    axle, frequency = task.model.tree.axle, task.rig.scales.frequency
    assert axle
    acceleration = limits.acceleration * axle.radius
    speed = min(limits.top_speed * axle.radius / 2, acceleration * STAGE / 5 / frequency)
    speed = min(speed, limits.sideways / frequency * 2)
    turn_rate = min(limits.top_turn / 2, limits.sideways / speed / 2, speed / axle.track)
    push = task.rig.parameters.mass.sum() * acceleration * PUSH / frequency
    course = Course(float(push), float(speed), float(turn_rate))
    plant = Plant(task)

    def follows(*asked: float) -> bool:
        """Judged by the mean over the second half of a stage."""
        controller.drive(*asked)
        motions = []
        for _ in range(round(STAGE / frequency * task.mrt.rate)):
            plant.step(controller.step(*plant.simulator.measurement))
            q, v = plant.state.reshape(2, -1)
            if abs(q[0] - task.column("target_position")[0]) > FALLEN:
                return False
            motions.append(axle.rolling @ v)
        error = np.mean(motions[len(motions) // 2 :], axis=0) - asked
        return all(abs(error) < SLACK * np.array([speed, turn_rate]))

    try:
        if not follows(0, 0):
            return course._replace(failure="It did not stand still.")
        plant.simulator.push(axle.body, np.array([push / task.plant.push_duration, 0, 0, 0, 0, 0]))
        if not follows(0, 0):
            return course._replace(failure=f"It did not get over a push of {push:.2g} N s.")
        if not (follows(speed, turn_rate) and follows(0, 0)):
            words = f"It did not drive at {speed:.2g} m/s and {turn_rate:.2g} rad/s, and stop."
            return course._replace(failure=words)
    except RunError as error:
        return course._replace(failure=str(error))
    return course
