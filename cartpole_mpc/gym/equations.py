"""The equations of an environment's plant, sensors and reward, on CasADi symbols.

runtime/batch.c calls each as `plant_` and its name. The plant is `Simulator`'s, with `Rig.step`
for its physics.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from cartpole_mpc.control.goal import FALLEN
from cartpole_mpc.control.laws.observation import features
from cartpole_mpc.control.mrt.numbers import Numbers, Structure, disturbed
from cartpole_mpc.control.mrt.program import mrt_program
from cartpole_mpc.control.mrt.state import State, first_state
from cartpole_mpc.model.dynamics import Dynamics
from cartpole_mpc.model.imu import ideal_readings, movement
from cartpole_mpc.model.rigid_body import Pose
from cartpole_mpc.model.symbolic import Expr, any_of, clip, solve_positive
from cartpole_mpc.solver.c_text import header, runtime, structs
from cartpole_mpc.solver.routine import Routine, routines_source
from cartpole_mpc.task.rig import Bounds

HEADER = "batch_types.h"


@dataclass(frozen=True)
class Shape:
    """What shapes the equations. Batches of one shape share their compiled code."""

    mrt: Structure
    dynamics: Dynamics  # of the plant
    pushed: int  # the joint that carries plant.push_link
    slots: int  # for commands in flight
    pushes: int  # room for their times


class Setup(NamedTuple):
    """The same for every member of a batch. The names are mostly those of the task's keys."""

    shape: Shape
    repeat: Expr  # periods in a step
    period: Expr  # s
    jitter: Expr
    substeps: Expr  # in a period
    max_slew: Expr  # [nu]
    process_noise: Expr
    end_stops: Expr
    stops: Bounds  # [n]
    push_point: Expr  # [3] in the frame of the joint that carries it
    push_force: Expr  # [3] in the same
    push_duration: Expr
    push_times: Expr  # in order, and then infinity
    noise: Expr  # [2 n], and then the IMU's [6]
    encoders: Expr  # [n] whether each joint has one
    imu: Pose | None  # in the frame of the joint that carries it
    imu_lag: Expr
    resolution: Expr  # [n]
    measure_velocity: Expr
    target: Expr  # [2 n]
    size: Expr  # [2 n] natural
    frequency: Expr  # 1/s


class Plant(NamedTuple):
    p: Expr
    zero: Expr  # [n]
    delay: Expr  # periods
    x: Expr
    in_flight: Expr  # [slots, nu] the newest first
    applied: Expr  # [nu]
    effort: Expr  # [n] of a push
    normal: Expr  # a Gaussian sample for each of `noise`
    felt: Expr  # [6] by the IMU, or empty
    imu_bias: Expr
    seed: Expr = 0.0  # a whole number
    samples: Expr = 0.0  # that have been taken with it
    time: Expr = 0.0  # s
    h: Expr = 0.0  # s, of each substep in this period
    pushes: Expr = 0.0  # that have begun
    push_end: Expr = 0.0  # s


class Turn(NamedTuple):
    """An agent's action, and what came of it."""

    action: Expr  # [nu]
    observation: Expr
    reward: Expr = 0.0
    terminated: Expr = 0.0
    steps: Expr = 0.0  # of this episode
    sits_out: Expr = 0.0  # of the next step


class Member(NamedTuple):
    turn: Turn
    plant: Plant
    mrt: State


def first_member(numbers: Numbers, shape: Shape) -> Member:
    dynamics = shape.dynamics
    joints, drives = np.zeros(dynamics.n), np.zeros(dynamics.nu)
    imu = np.zeros(6 * bool(shape.mrt.imu))
    plant = Plant(
        p=numbers.p,
        zero=joints,
        delay=0.0,
        x=np.zeros(dynamics.nx),
        in_flight=np.zeros((shape.slots, dynamics.nu)),
        applied=drives,
        effort=joints,
        normal=np.zeros(2 * dynamics.n + len(imu)),
        felt=imu,
        imu_bias=imu,
    )
    observation = np.zeros(2 * dynamics.n + sum(shape.mrt.wraps))
    return Member(Turn(drives, observation), plant, first_state(numbers))


def push(setup: Setup, plant: Plant) -> Plant:
    dynamics = setup.shape.dynamics
    q, v = plant.x[: dynamics.n], plant.x[dynamics.n : 2 * dynamics.n]
    point = Pose(ca.SX.eye(3), setup.push_point)
    moving = movement(dynamics.bodies(plant.p), setup.shape.pushed, point, q, v)
    J = ca.jacobian(moving.velocity, v)
    return plant._replace(effort=J.T @ moving.pose.rotation @ setup.push_force)


def move(setup: Setup, plant: Plant) -> Plant:
    dynamics = setup.shape.dynamics
    p = disturbed(plant.p, dynamics.named(plant.p).disturbance + plant.effort)
    x = dynamics.step(plant.x, plant.applied, p, plant.h)
    if not (setup.imu and (imu := setup.shape.mrt.imu)):
        return plant._replace(x=x)
    n = dynamics.n
    q, v = plant.x[:n], plant.x[n : 2 * n]
    a = (x[n : 2 * n] - v) / plant.h
    ideal = ideal_readings(dynamics.bodies(p), imu.carrier, setup.imu, q, v, a)
    felt = plant.felt + (ideal - plant.felt) * plant.h / (plant.h + setup.imu_lag)
    return plant._replace(x=x, felt=felt)


def stop(setup: Setup, plant: Plant) -> Plant:
    """An inelastic impact for each joint past a stop."""
    dynamics = setup.shape.dynamics
    n = dynamics.n
    q, v = plant.x[:n], plant.x[n : 2 * n]
    inside = clip(q, *setup.stops)
    response = solve_positive(dynamics.terms(q, v, plant.p).mass_matrix, ca.SX.eye(n))
    for i in range(n):
        hits = (q[i] - inside[i]) * v[i] > 0
        v -= hits * response[:, i] * v[i] / response[i, i]
    return plant._replace(x=ca.vertcat(inside, v, plant.x[2 * n :, 0]))


def measure(setup: Setup, state: State, plant: Plant) -> State:
    n = setup.shape.dynamics.n
    noise = setup.noise * plant.normal
    x = ca.if_else(ca.repmat(setup.encoders, 2), plant.x[: 2 * n] + noise[: 2 * n], np.nan)
    q, count = x[:n] + plant.zero, setup.resolution
    readings = state.readings._replace(
        stamp=plant.time,
        elapsed=plant.time - state.readings.stamp,
        position=ca.if_else(count > 0, ca.floor(q / count + 0.5) * count, q),
        velocity=ca.if_else(setup.measure_velocity, x[n:], np.nan),
    )
    if setup.imu:
        readings = readings._replace(imu=plant.felt + plant.imu_bias + noise[2 * n :])
    return state._replace(readings=readings)


def judge(setup: Setup, turn: Turn, plant: Plant, state: State) -> Turn:
    """A reward from 0 to 1: poles near their targets, and then the rest, with little effort."""
    structure = setup.shape.mrt
    n = structure.n
    errors = state.seen.observation[: 2 * n] - setup.target
    seen = features(errors.elements(), setup.size.elements(), structure.wraps)

    reward = 1 - 0.1 * ca.fmin(ca.sumsqr(turn.action) / turn.action.numel(), 1)
    error = plant.x[: 2 * n] - setup.target
    for i in range(n):
        if structure.swinging[i]:
            spin = error[n + i] / setup.frequency
            reward *= (1 + ca.cos(error[i])) / 2 * (1 + ca.exp(-(spin**2))) / 2
        elif not structure.wheels[i]:
            reward *= (1 + ca.exp(-2 * (error[i] / setup.size[i]) ** 2)) / 2
    if any(structure.rolls):  # these equations have no floor for its body to lie on
        turn = turn._replace(terminated=any_of(turn.terminated, ca.fabs(error[0]) > FALLEN))
    reward = ca.if_else(turn.terminated, 0, reward)
    return turn._replace(observation=ca.vertcat(*seen), reward=reward)


def batch_program(numbers: Numbers, setup: Setup) -> dict[str, str]:
    """The MRT's files, and those of the plant."""
    files = _shared(setup.shape)
    if not files:
        turn, plant, state = first_member(numbers, setup.shape)

        def routine(equations: Callable[..., Any], *records: Any) -> Routine:
            return Routine(f"plant_{equations.__name__}", equations, setup, *records)

        routines = [routine(each, plant) for each in (push, move, stop)]
        routines += [routine(measure, state, plant), routine(judge, turn, plant, state)]
        signatures = (f"{each.signature};" for each in routines)
        types = header('#include "mrt.h"\n', structs(setup, plant, turn), *signatures)
        own = {HEADER: types, "plant.c": routines_source(routines, HEADER)}
        files |= mrt_program(numbers).files | runtime("batch.c") | own
    return files


@lru_cache(maxsize=16)
def _shared(shape: Shape) -> dict[str, str]:
    return {}
