"""Logs of a two-wheeler on the bench's floor, under a controller that shares nothing with ours."""

import math

import numpy as np
from bench.two_wheelers import GRAVITY, VOLTS, OnFloor
from scipy.linalg import solve_continuous_are

from cartpole_mpc.task.file import task_file_text

HEADER = (
    "time,left.position,right.position,left.command,right.command,"
    "imu.gx,imu.gy,imu.gz,imu.ax,imu.ay,imu.az"
)


def misjudged(robot, rng):
    """With motors that are not quite those of their data sheet."""
    spreads = {"armature": 0.4, "friction": 0.6, "dead_band": 0.5, "free_speed": 0.1}
    return robot._replace(
        **{k: getattr(robot, k) * (1 + rng.uniform(-s, s)) for k, s in spreads.items()}
    )


def task_file(folder, robot):
    folder.mkdir(exist_ok=True)
    (folder / "mine.urdf").write_text(robot.urdf())
    keys = robot.task().given | {"model.urdf": "mine.urdf"}
    (folder / "mine.yaml").write_text(task_file_text(keys))
    return folder / "mine.yaml"


def record(robot, flaws, seconds, speed=0.3, turn=1.5, controller=None, meddle=None):
    """Rows under HEADER, and then the true pitch. `speed` is a share of its natural one.

    `meddle` is given the plant before each step, and says whether the motors are off.
    """
    rng = np.random.default_rng(0)
    plant = OnFloor(robot, flaws)
    feedback = _lqr(robot)
    most = np.array([speed * math.sqrt(GRAVITY * (robot.radius + robot.height)), turn])
    rows = []
    while plant.time < seconds:
        if plant.steps % 240 == 0:
            asked = most * rng.uniform(-1, 1, 2) * (plant.time > 1)
        t, q, _, imu = seen = plant.read()
        if controller:
            controller.drive(*asked)
        command = controller.step(*seen) if controller else feedback(plant, *asked)
        if meddle and meddle(plant):
            command = np.zeros(2)
        rows.append([t, *q[1:], *command, *imu, plant.pitch])
        plant.step(command)
    return np.array(rows)


def save(path, rows):
    np.savetxt(path, rows[:, :-1], "%.7g", ",", header=HEADER, comments="")
    return path


def _lqr(robot):
    """On the true pitch, its rate and the speed, by the textbook's planar model."""
    m, h, r = robot.mass, robot.height, robot.radius
    rolling = (m + 3.2 * robot.wheel_mass) * r * r
    M = np.array([[robot.moments[1] + m * h * h, m * h * r], [m * h * r, rolling]])
    M += 2 * robot.armature * np.array([[1, -1], [-1, 1]])
    falling, driven = np.linalg.solve(M, [[m * GRAVITY * h, -2], [0, 2]]).T
    A, B = np.array([[0, 1, 0], [falling[0], 0, 0], [falling[1], 0, 0]]), np.c_[[0, *driven]]
    weight = (m * GRAVITY * r) ** -2 * 10
    Q = np.diag([1, 0, r * r / (GRAVITY * (r + h))])
    K = B.T @ solve_continuous_are(A, B, Q, weight) / weight

    def feedback(plant, speed, turn):
        ahead, _, up = plant.model.body_ipos[1]
        error = [plant.pitch + math.atan2(ahead, up), plant.data.qvel[4], (plant.speed - speed) / r]
        steering = 10 * (turn - plant.turn_rate) * robot.moments[2] * r / robot.track
        torque = steering * np.array([-2, 2]) - K @ error
        if not robot.free_speed:
            return torque.clip(-robot.stall_torque, robot.stall_torque)
        share = torque / robot.stall_torque + 0.9 * plant.wheel_speeds / robot.free_speed
        return (VOLTS * share + robot.dead_band * np.sign(share)).clip(-VOLTS, VOLTS)

    return feedback
