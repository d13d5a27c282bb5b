"""A policy as the flat array on `mpc_policy`: a header, then a row for each node."""

from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.policy import Policy, Status
from cartpole_mpc.errors import Array, InputError
from cartpole_mpc.task.schema import KEYS
from cartpole_mpc.task.task import Task

VERSION = 1
HEADER = ("version", "robot", "revision", "status", "cost", "violation", "iterations", "solve_time")
_STATUSES = list(Status)


class Dimension(NamedTuple):
    label: str
    size: int
    stride: int


def dimensions(task: Task) -> list[Dimension]:
    """The layout of a std_msgs/Float64MultiArray, whose data_offset is the header's length."""
    nx, nu = 2 * len(task.joints), len(task.actuated)
    nodes = min(task.mpc.steps + 1, task.mpc.policy_nodes)
    width = 1 + nx + nu + nu * nx
    return [
        Dimension(f"cartpole_mpc policy v{VERSION}: node", nodes, nodes * width),
        Dimension(f"time, states[{nx}], inputs[{nu}], gains[{nu}x{nx}]", width, width),
    ]


def encode(task: Task, policy: Policy, revision: int = 0) -> Array:
    header: list[float] = [VERSION, task._fingerprint, revision, _STATUSES.index(policy.status)]
    header += [policy.cost, policy.violation, policy.iterations, policy.solve_time]
    gains = policy.gains.reshape(len(policy.times), -1)
    rows = np.concatenate([policy.times[:, None], policy.states, policy.inputs, gains], axis=1)
    return np.concatenate([header, rows[: task.mpc.policy_nodes].ravel()])


def decode(task: Task, data: Array) -> tuple[Policy, int]:
    """The policy, and the revision of the settings that it was solved for."""
    if len(data) < len(HEADER) or data[0] != VERSION:
        raise InputError(f"it is not a policy of version {VERSION}")
    _, robot, revision, status, cost, violation, iterations, seconds = data[: len(HEADER)].tolist()
    if robot != task._fingerprint:
        raise InputError("it is for another robot")
    nx, nu = 2 * len(task.joints), len(task.actuated)
    nodes, spare = divmod(len(data) - len(HEADER), 1 + nx + nu + nu * nx)
    if spare or not 2 <= nodes <= KEYS["mpc.policy_nodes"].high:
        raise InputError(f"its length, {len(data)}, is wrong")
    if not abs(data).max() < 1e100 or status not in range(len(_STATUSES)):
        raise InputError("it has NaN, infinite or absurd numbers")
    rows = data[len(HEADER) :].reshape(nodes, -1)
    times, gains = rows[:, 0], rows[:, 1 + nx + nu :].reshape(nodes, nu, nx)
    if (times[1:] <= times[:-1]).any():
        raise InputError("its times do not increase")
    plan = times, rows[:, 1 : 1 + nx], rows[:, 1 + nx : 1 + nx + nu], gains, rows[:, :0]
    policy = Policy(*plan, cost, _STATUSES[int(status)], violation, int(iterations), seconds)
    return policy, int(revision)
